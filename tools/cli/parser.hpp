// One model format, as the command line sees it. Each is defined by one file in parsers/.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inlay/formats/common/recognize.hpp"
#include "inlay/graph/graph.hpp"
#include "inlay/graph/import_options.hpp"

namespace inlay::cli {

struct ModelFiles {
  std::string path;
  /// Empty unless the model is a Caffe one.
  std::string weights;
  detail::FileFormat format;
  /// The shapes of the --input files, for a format in which they may override what the model states.
  std::map<std::string, Shape> given_shapes{};
};

struct Parser {
  Result<Graph> (*load)(const ModelFiles&, const ImportOptions&);
  /// The operators that it reads, for docs/operators.md.
  std::vector<std::string> (*operators)();
  /// Optional: those in a file that it does not read.
  Result<std::vector<std::string>> (*unsupported)(const ModelFiles&) = nullptr;
};

// Weak, so that the address of a parser that the build leaves out is null.
[[gnu::weak]] extern const Parser onnx_parser;
[[gnu::weak]] extern const Parser caffe_parser;
[[gnu::weak]] extern const Parser tflite_parser;
[[gnu::weak]] extern const Parser armnn_parser;

}  // namespace inlay::cli
