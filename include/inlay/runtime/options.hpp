// What a caller may choose when making a Network.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inlay/core/executor.hpp"
#include "inlay/core/limits.hpp"
#include "inlay/core/memory.hpp"
#include "inlay/core/shape.hpp"
#include "inlay/plan/precision.hpp"
#include "inlay/target/caches.hpp"

namespace inlay {

class WeightStore;

struct NetworkOptions {
  /// Fixes dynamic extents for good, by input name. Context::reshape sets them for a while.
  std::map<std::string, Shape> input_shapes{};
  /// The tensors to compute, in this order; inner ones too. Empty means the model's own outputs.
  std::vector<std::string> outputs{};
  /// Whether Network::create folds and fuses the graph. Network::load takes a file's graph as it was saved.
  bool optimize = true;
  /// Whether the plan may run several nodes as one step. Without it each writes a whole tensor, for an Observer to see.
  bool merge_steps = true;
  /// Whether 3 x 3 convolutions may use Winograd's method. It is faster, takes more memory, and in float rounds more.
  bool winograd = true;
  /// For weights read from a file, packed weights, arenas and inputs.
  Allocator allocator{};
  /// Null means the calling thread alone. It must outlive the network and its contexts.
  Executor* executor = nullptr;
  Limits limits{};
  /// A feature level, such as "neon" or "avx2". Empty means the backend's fastest that the processor runs.
  std::string target{};
  /// What blocks are sized for, which changes no result. A size of 0 is detected, or else is the target's usual one.
  CacheSizes caches{};
  /// Float16 runs most float layers in that type, if the processor computes in it. Context::precision tells.
  Precision precision = Precision::Float32;
  /// The layers that then stay in float32, each by its own name or by that of its output.
  std::vector<std::string> float32_layers{};
  /// By an output's name: the input that it becomes for the next run. Such an output is not listed. The input starts as
  /// zeros: empty along its last dynamic axis, and 1 along any other.
  std::map<std::string, std::string> carry{};
  /// The positions that a carried cache gets room for at once. Beyond them, its room doubles when it is full.
  std::size_t carry_capacity = 64;
  /// A WeightCache, from runtime/weight_cache.hpp. It is needed only while the network loads.
  const WeightStore* weight_cache = nullptr;
};

}  // namespace inlay
