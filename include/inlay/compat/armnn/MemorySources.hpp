// Sets of MemorySource, as bits.
#pragma once

#include <concepts>

#include "armnn/Types.hpp"

namespace armnn {

using MemorySourceFlags = unsigned int;

constexpr MemorySourceFlags Combine(std::same_as<MemorySource> auto... sources) {
  return (static_cast<MemorySourceFlags>(sources) | ...);
}

constexpr bool CheckFlag(MemorySourceFlags flags, MemorySource source) { return (flags & Combine(source)) != 0; }

}  // namespace armnn
