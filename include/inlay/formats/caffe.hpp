// The Caffe parser. Link protobuf, or the CMake target inlay::caffe. docs/caffe.md says what it reads.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "inlay/formats/caffe/model.hpp"

namespace inlay {

/// One file that holds the whole net, binary or text. Only the weights that the outputs need are read.
inline Result<Graph> load_caffe(const std::string& path, const ImportOptions& options = {}) {
  detail::caffe::Model model(options);
  INLAY_TRY_ASSIGN(detail::caffe::ByteSource source, detail::caffe::open_source(path));
  INLAY_TRY(detail::in_file(path, model.read(std::move(source))));
  return detail::in_file(path, model.import());
}

/// The same from memory. The graph owns copies of the weights.
inline Result<Graph> load_caffe(std::span<const std::byte> bytes, const ImportOptions& options = {}) {
  detail::caffe::Model model(options);
  INLAY_TRY(model.read(detail::caffe::ByteSource(bytes)));
  return model.import();
}

/// The usual pair: the net's description, and weights that are matched to its layers by name.
/// It is a template so that it loses ties: g++ 12 would also take `{.outputs = {"a"}}` for the second path.
template <class = void>
Result<Graph> load_caffe(const std::string& prototxt, const std::string& caffemodel,
                         const ImportOptions& options = {}) {
  detail::caffe::Model model(options);
  INLAY_TRY_ASSIGN(detail::caffe::ByteSource description, detail::caffe::open_source(prototxt));
  INLAY_TRY(detail::in_file(prototxt, model.read(std::move(description))));
  INLAY_TRY_ASSIGN(detail::caffe::ByteSource weights, detail::caffe::open_source(caffemodel));
  INLAY_TRY(detail::in_file(caffemodel, model.read_weights(std::move(weights))));
  return detail::in_file(prototxt + " with " + caffemodel, model.import());
}

/// The text of a prototxt, with any weights written in it as `blobs`.
inline Result<Graph> parse_caffe_text(std::string_view text, const ImportOptions& options = {}) {
  detail::caffe::Model model(options);
  INLAY_TRY(model.read_text(text));
  return model.import();
}

}  // namespace inlay
