// Reads ONNX models, with every operator that inlay has. It links protobuf and ONNX.
#pragma once

#include "armnn/detail/parser.hpp"
#include "inlay/formats/onnx.hpp"

namespace armnnOnnxParser {

using BindingPointInfo = armnn::BindingPointInfo;

/// An input with dynamic extents needs its shape in `shapes`.
class IOnnxParser : public armnn::detail::Factory<IOnnxParser>, armnn::detail::Parser {
 public:
  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<std::uint8_t>& bytes, const Shapes& shapes = {}) {
    return Adopt(inlay::load_onnx(std::as_bytes(std::span(bytes)), Options(shapes)));
  }
  armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path, const Shapes& shapes = {}) {
    return Adopt(inlay::load_onnx(Text(path), Options(shapes)));
  }
  armnn::INetworkPtr CreateNetworkFromTextFile(const char* path, const Shapes& shapes = {}) {
    return Adopt(inlay::load_onnx_text(Text(path), Options(shapes)));
  }
  armnn::INetworkPtr CreateNetworkFromString(const std::string& text, const Shapes& shapes = {}) {
    return Adopt(inlay::parse_onnx_text(text, Options(shapes)));
  }

  [[nodiscard]] BindingPointInfo GetNetworkInputBindingInfo(const std::string& name) const { return Input(name); }
  [[nodiscard]] BindingPointInfo GetNetworkOutputBindingInfo(const std::string& name) const { return Output(name); }
};

using IOnnxParserPtr = armnn::detail::Owner<IOnnxParser>;

}  // namespace armnnOnnxParser
