// What a caller may ask of any parser.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inlay/graph/custom_operator.hpp"

namespace inlay {

struct ImportOptions {
  /// Fixes or overrides the shapes of inputs, by name.
  std::map<std::string, Shape> input_shapes{};
  /// The tensors to compute, in this order; inner ones too. Empty means the model's own outputs.
  std::vector<std::string> outputs{};
  Limits limits{};
  /// For ONNX: fixes every extent of an input that the file calls by that name, such as "batch".
  std::map<std::string, std::int64_t> named_extents{};
  /// By the operator's name, with ONNX's domain before it as in "com.example.Warp". A rule here replaces inlay's own.
  std::map<std::string, CustomRule, std::less<>> custom_operators{};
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
