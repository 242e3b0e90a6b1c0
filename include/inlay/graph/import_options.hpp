// What a caller may ask of any parser.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inlay/core/limits.hpp"
#include "inlay/core/shape.hpp"

namespace inlay {

struct ImportOptions {
  /// Fixes or overrides the shapes of inputs, by name.
  std::map<std::string, Shape> input_shapes{};
  /// The tensors to compute, in this order; inner ones too. Empty means the model's own outputs.
  std::vector<std::string> outputs{};
  Limits limits{};
  /// For ONNX: fixes every extent of an input that the file calls by that name, such as "batch".
  std::map<std::string, std::int64_t> named_extents{};
};

namespace detail {

/// For the formats whose extents have no names.
inline Status refuse_named_extents(const ImportOptions& options) {
  return options.named_extents.empty() ? Status()
                                       : wrong_argument("no extent is named '{}': only ONNX files name theirs",
                                                        options.named_extents.begin()->first);
}

}  // namespace detail

}  // namespace inlay
