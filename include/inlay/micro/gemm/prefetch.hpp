// A product of one row streams its weights from memory, which the processor's own prefetch does not keep up with.
#pragma once

#include <cstddef>
#include <cstdint>

#include "inlay/core/macros.hpp"

namespace inlay::detail {

inline constexpr std::size_t prefetched_line = 64;
inline constexpr std::size_t prefetch_distance = 2048;

/// Call it for each line that is read. The address that it fetches may lie past the weights.
INLAY_FORCE_INLINE void fetch_ahead_of(const void* weights, std::size_t distance = prefetch_distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(weights) + distance));
}

}  // namespace inlay::detail
