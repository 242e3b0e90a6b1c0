// Budget: what one context has used up of the limits on memory and on loops.
#pragma once

#include <algorithm>

#include "inlay/core/limits.hpp"
#include "inlay/core/memory.hpp"

namespace inlay::detail {

/// An execution shares it with those nested in it.
struct Budget {
  std::uint64_t byte_limit = 0;
  /// Arenas, tables and the values outside them.
  std::uint64_t planned_bytes = 0;
  /// Inputs and state, which outlast a plan.
  std::uint64_t source_bytes = 0;
  /// Whether the limit on bytes has refused something.
  bool exhausted = false;
  std::int64_t trips = 0;
  std::size_t open_loops = 0;

  explicit Budget(const Limits& limits) : byte_limit(std::min<std::uint64_t>(limits.arena_bytes, SIZE_MAX / 2)) {}

  [[gnu::noinline]] Status check_room(std::uint64_t more) {
    const std::uint64_t held = planned_bytes + source_bytes;
    if (more > byte_limit || held > byte_limit - more) {
      exhausted = true;
      return over_limit("{} bytes of memory exceed the limit of {}", held + more, byte_limit);
    }
    return {};
  }

  /// Buffer::reserve, within the limit.
  [[gnu::noinline]] Status reserve(Buffer& buffer, std::uint64_t bytes, const Allocator& allocator) {
    if (const std::size_t held = buffer.size(); bytes > held) {
      INLAY_TRY(check_room(bytes - held));
      INLAY_TRY(buffer.reserve(static_cast<std::size_t>(bytes), allocator));
      planned_bytes += bytes - held;
    }
    return {};
  }
};

}  // namespace inlay::detail
