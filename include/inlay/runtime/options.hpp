// What a caller may choose when making a Network.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inlay/core/executor.hpp"
#include "inlay/core/limits.hpp"
#include "inlay/core/memory.hpp"
#include "inlay/core/shape.hpp"

namespace inlay {

struct NetworkOptions {
  /// Fixes dynamic extents for good, by input name. Context::reshape sets them for a while.
  std::map<std::string, Shape> input_shapes{};
  /// The tensors to compute, in this order; inner ones too. Empty means the model's own outputs.
  std::vector<std::string> outputs{};
  /// Whether Network::create folds and fuses the graph. Network::load runs a file as it was saved.
  bool optimize = true;
  /// For weights read from a file, packed weights, arenas and inputs.
  Allocator allocator{};
  /// Null means the calling thread alone. It must outlive the network and its contexts.
  Executor* executor = nullptr;
  Limits limits{};
};

}  // namespace inlay
