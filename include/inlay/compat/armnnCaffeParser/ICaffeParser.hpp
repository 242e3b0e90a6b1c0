// Reads Caffe models, as Arm NN did up to release 21.02. It links protobuf.
#pragma once

#include "armnn/detail/parser.hpp"
#include "inlay/formats/caffe.hpp"

namespace armnnCaffeParser {

using BindingPointInfo = armnn::BindingPointInfo;

class ICaffeParser : public armnn::detail::Factory<ICaffeParser>, armnn::detail::Parser {
 public:
  armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path, const Shapes& shapes,
                                                 const std::vector<std::string>& outputs) {
    return Adopt(inlay::load_caffe(Text(path), Options(shapes, outputs)));
  }
  armnn::INetworkPtr CreateNetworkFromTextFile(const char* path, const Shapes& shapes,
                                               const std::vector<std::string>& outputs) {
    return CreateNetworkFromBinaryFile(path, shapes, outputs);
  }
  armnn::INetworkPtr CreateNetworkFromString(const char* text, const Shapes& shapes,
                                             const std::vector<std::string>& outputs) {
    return Adopt(inlay::parse_caffe_text(Text(text), Options(shapes, outputs)));
  }

  [[nodiscard]] BindingPointInfo GetNetworkInputBindingInfo(const std::string& name) const { return Input(name); }
  [[nodiscard]] BindingPointInfo GetNetworkOutputBindingInfo(const std::string& name) const { return Output(name); }
};

using ICaffeParserPtr = armnn::detail::Owner<ICaffeParser>;

}  // namespace armnnCaffeParser
