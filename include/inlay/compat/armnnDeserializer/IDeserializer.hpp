// Reads .armnn files.
#pragma once

#include <istream>
#include <iterator>

#include "armnn/detail/parser.hpp"
#include "inlay/formats/armnn/reader.hpp"

namespace armnnDeserializer {

struct BindingPointInfo {
  armnn::LayerBindingId m_BindingId;
  armnn::TensorInfo m_TensorInfo;
};

class IDeserializer : public armnn::detail::Factory<IDeserializer>, armnn::detail::Parser {
 public:
  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<std::uint8_t>& bytes) {
    return Adopt(armnn::detail::file::read_model({std::as_bytes(std::span(bytes)), nullptr}));
  }

  armnn::INetworkPtr CreateNetworkFromBinary(std::istream& stream) {
    armnn::detail::Require<armnn::ParseException>(!stream.fail(), "the stream cannot be read");
    return CreateNetworkFromBinary(std::vector<std::uint8_t>(std::istreambuf_iterator<char>(stream), {}));
  }

  /// The first layer of that name. Arm NN does not read the layer id either.
  [[nodiscard]] BindingPointInfo GetNetworkInputBindingInfo(unsigned int /*layerId*/, const std::string& name) const {
    return {Input(name).first, Input(name).second};
  }
  [[nodiscard]] BindingPointInfo GetNetworkOutputBindingInfo(unsigned int /*layerId*/, const std::string& name) const {
    return {Output(name).first, Output(name).second};
  }
};

using IDeserializerPtr = armnn::detail::Owner<IDeserializer>;

}  // namespace armnnDeserializer
