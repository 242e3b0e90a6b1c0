// Bounds on what a model may ask for. Each is checked before the memory or the time is spent.
#pragma once

#include <cstddef>
#include <cstdint>

#include "inlay/core/tensor_info.hpp"

namespace inlay {

struct Limits {
  std::uint64_t file_bytes = std::uint64_t{16} << 30;
  /// One tensor, whether it is stored or computed.
  std::uint64_t tensor_bytes = std::uint64_t{8} << 30;
  /// All of a graph's constants, and again all of them once packed.
  std::uint64_t weight_bytes = std::uint64_t{16} << 30;
  /// All the working memory of one context.
  std::uint64_t arena_bytes = std::uint64_t{16} << 30;
  /// What folding constants may compute while a model loads. The rest is left for when it is prepared or run.
  std::uint64_t folded_bytes = std::uint64_t{16} << 30;
  /// Of a graph and its subgraphs, once functions are expanded and operators are lowered to layers.
  std::size_t nodes = 1'000'000;
  /// If and Loop bodies inside each other.
  std::size_t subgraph_depth = 32;
  /// Iterations of one Loop in one run, with those of the loops inside it.
  std::int64_t loop_trips = 10'000'000;
};

namespace detail {

/// For a shape that has passed check_shape. An empty axis counts as 1, since kernels still walk the others.
[[gnu::cold, gnu::noinline]] inline Status check_bytes(const TensorInfo& info, std::uint64_t limit) {
  std::uint64_t bytes = size_of(info.type);
  for (const std::int64_t extent : info.shape) {
    bytes *= static_cast<std::uint64_t>(std::max<std::int64_t>(extent, 1));
  }
  return bytes <= limit ? Status() : over_limit("{} exceeds the memory limit of {} bytes", info, limit);
}

[[gnu::cold]] inline Status check_file_size(std::uint64_t bytes, const Limits& limits) {
  return bytes <= std::min<std::uint64_t>(limits.file_bytes, SIZE_MAX / 2)
             ? Status()
             : over_limit("the file is larger than the limit of {} bytes", limits.file_bytes);
}

}  // namespace detail
}  // namespace inlay
