// Ranges along one axis, for the rewrites that run a sliding-window layer on a part of its input.
#pragma once

#include "inlay/graph/op.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/integer_maps.hpp"

namespace inlay::detail {

/// Null for a layer that is no pool.
inline Pool* pool_of(Op& op) {
  auto* integer_pool = op.get_if<IntegerPool>();
  return integer_pool != nullptr ? &integer_pool->pool : op.get_if<Pool>();
}

/// Null for a layer without one.
inline Window* window_of(Op& op) {
  if (Pool* pool = pool_of(op)) {
    return &pool->window;
  }
  auto* integer_conv = op.get_if<IntegerConv>();
  auto* conv = op.get_if<Conv>();
  return integer_conv != nullptr ? &integer_conv->window : conv != nullptr ? &conv->window : nullptr;
}

/// [first, last)
struct Rows {
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] std::size_t count() const { return static_cast<std::size_t>(last - first); }
  [[nodiscard]] bool empty() const { return first >= last; }

  /// The input rows that these output rows read, padding included.
  [[nodiscard]] Rows reach(const WindowAxis& a) const {
    return {first * a.stride - a.pad_begin, (last - 1) * a.stride - a.pad_begin + a.span()};
  }

  [[nodiscard]] Rows within(const Rows& other) const {
    return {std::max(first, other.first), std::min(last, other.last)};
  }

  /// The least range that holds both.
  [[nodiscard]] Rows with(const Rows& other) const {
    if (empty() || other.empty()) {
      return empty() ? other : *this;
    }
    return {std::min(first, other.first), std::max(last, other.last)};
  }

  friend constexpr bool operator==(const Rows&, const Rows&) = default;
};

}  // namespace inlay::detail
