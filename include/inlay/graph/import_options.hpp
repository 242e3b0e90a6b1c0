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
  /// For TFLite: the signature to load, whose names the inputs and outputs then have.
  std::string signature{};
  /// For ONNX: reads a later opset than this release knows as if it were the newest one.
  bool allow_newer_opset = false;
  /// Is told of each choice that the parser makes for the caller.
  std::function<void(const std::string&)> on_note{};
};

namespace detail {

/// For the formats whose extents have no names.
inline Status refuse_named_extents(const ImportOptions& options) {
  return options.named_extents.empty() ? Status()
                                       : wrong_argument("no extent is named '{}': only ONNX files name theirs",
                                                        options.named_extents.begin()->first);
}

inline Status refuse_signature(const ImportOptions& options) {
  return options.signature.empty()
             ? Status()
             : wrong_argument("there is no signature '{}': only TFLite files have them", options.signature);
}

/// Null if the program has none of that name.
inline const CustomRule* find_custom_rule(const ImportOptions& options, std::string_view name) {
  const auto found = options.custom_operators.find(name);
  return found != options.custom_operators.end() ? &found->second : nullptr;
}

inline void note(const ImportOptions& options, const std::string& text) {
  if (options.on_note) {
    options.on_note(text);
  }
}

}  // namespace detail

}  // namespace inlay
