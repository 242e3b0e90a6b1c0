// ONNX models, binary and in protobuf's text form. Links onnx_proto and protobuf.
#pragma once

#include "inlay/formats/onnx/model.hpp"
#include "inlay/formats/onnx/parse.hpp"

namespace inlay {
namespace detail::onnx {

[[gnu::cold]] inline Result<Graph> import_file(const std::string& path, bool text, const ImportOptions& options) {
  INLAY_TRY_ASSIGN(proto::ModelProto model, parse_file(path, text, options.limits));
  std::error_code error;
  const std::filesystem::path folder =
      std::filesystem::canonical(std::filesystem::absolute(path, error).parent_path(), error);
  return import_model(model, error ? std::nullopt : std::optional(folder), options);
}

}  // namespace detail::onnx

/// External data is read from inside the model's folder only.
inline Result<Graph> load_onnx(const std::string& path, const ImportOptions& options = {}) {
  return detail::in_file(path, detail::onnx::import_file(path, false, options));
}

/// The graph keeps no pointer into `bytes`. A model with external data needs its path instead.
inline Result<Graph> load_onnx(std::span<const std::byte> bytes, const ImportOptions& options = {}) {
  INLAY_TRY_ASSIGN(auto model, detail::onnx::parse_binary(bytes));
  return detail::onnx::import_model(model, std::nullopt, options);
}

inline Result<Graph> load_onnx_text(const std::string& path, const ImportOptions& options = {}) {
  return detail::in_file(path, detail::onnx::import_file(path, true, options));
}

inline Result<Graph> parse_onnx_text(std::string_view text, const ImportOptions& options = {}) {
  INLAY_TRY_ASSIGN(auto model, detail::onnx::parse_text(text));
  return detail::onnx::import_model(model, std::nullopt, options);
}

}  // namespace inlay
