// Reads TFLite models, with every operator that inlay has.
#pragma once

#include "armnn/detail/parser.hpp"
#include "inlay/formats/tflite.hpp"

namespace armnnTfLiteParser {

using BindingPointInfo = armnn::BindingPointInfo;

class ITfLiteParser;
using ITfLiteParserPtr = armnn::detail::Owner<ITfLiteParser>;

class ITfLiteParser : armnn::detail::Parser {
 public:
  /// None has an effect: shapes are always inferred, and an unsupported operator is always an error.
  struct TfLiteParserOptions {
    bool m_AllowExpandedDims = false;
    bool m_StandInLayerForUnsupported = false;
    bool m_InferAndValidate = false;
  };

  static ITfLiteParser* CreateRaw(const armnn::Optional<TfLiteParserOptions>& /*options*/ = armnn::EmptyOptional()) {
    return new ITfLiteParser();
  }
  static ITfLiteParserPtr Create(const armnn::Optional<TfLiteParserOptions>& options = armnn::EmptyOptional()) {
    return {CreateRaw(options), Destroy};
  }
  static void Destroy(ITfLiteParser* parser) { delete parser; }

  armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path) { return Adopt(inlay::load_tflite(Text(path))); }
  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<std::uint8_t>& bytes) {
    return Adopt(inlay::load_tflite(std::as_bytes(std::span(bytes))));
  }

  /// Only the main subgraph counts. Those that it calls are part of it.
  [[nodiscard]] std::size_t GetSubgraphCount() const { return bindings_.outputs.empty() ? 0 : 1; }

  [[nodiscard]] BindingPointInfo GetNetworkInputBindingInfo(std::size_t subgraph, const std::string& name) const {
    return Check(subgraph), Input(name);
  }
  [[nodiscard]] BindingPointInfo GetNetworkOutputBindingInfo(std::size_t subgraph, const std::string& name) const {
    return Check(subgraph), Output(name);
  }
  [[nodiscard]] std::vector<std::string> GetSubgraphInputTensorNames(std::size_t subgraph) const {
    return Check(subgraph), Names(bindings_.inputs);
  }
  [[nodiscard]] std::vector<std::string> GetSubgraphOutputTensorNames(std::size_t subgraph) const {
    return Check(subgraph), Names(bindings_.outputs);
  }

 private:
  void Check(std::size_t subgraph) const {
    armnn::detail::Require<armnn::ParseException>(subgraph < GetSubgraphCount(), "there is no subgraph {}", subgraph);
  }

  static std::vector<std::string> Names(const std::vector<armnn::detail::Binding>& bindings) {
    std::vector<std::string> names(bindings.size());
    std::transform(bindings.begin(), bindings.end(), names.begin(), [](const auto& binding) { return binding.name; });
    return names;
  }
};

}  // namespace armnnTfLiteParser
