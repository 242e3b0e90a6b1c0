// Bounds on what a model may ask for. Each is checked before the memory or the time is spent.
#pragma once

#include <cstddef>
#include <cstdint>

namespace inlay {

struct Limits {
  /// One arena, or one tensor that lives outside the arenas.
  std::uint64_t arena_bytes = std::uint64_t{16} << 30;
  /// If and Loop bodies inside each other.
  std::size_t subgraph_depth = 32;
  /// Iterations of one Loop in one run.
  std::int64_t loop_trips = 10'000'000;
};

}  // namespace inlay
