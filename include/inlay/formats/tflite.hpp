// The TFLite parser. It needs the flatbuffers headers, and nothing to link.
#pragma once

#include "inlay/formats/tflite/importer.hpp"

namespace inlay {

inline Result<Graph> load_tflite(const std::string& path, const ImportOptions& options = {}) {
  INLAY_TRY_ASSIGN(detail::FileBytes file, detail::read_file(path, options.limits));
  return detail::in_file(path, detail::tflite::load(std::move(file), options));
}

/// The graph keeps a copy of the bytes.
inline Result<Graph> load_tflite(std::span<const std::byte> bytes, const ImportOptions& options = {}) {
  auto copy = std::make_shared<detail::Buffer>();
  INLAY_TRY(copy->reserve(bytes.size()));
  detail::copy_bytes(copy->data(), bytes.data(), bytes.size());
  return detail::tflite::load({{copy->data(), bytes.size()}, copy}, options);
}

}  // namespace inlay
