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
};

}  // namespace inlay
