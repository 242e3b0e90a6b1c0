// The associative operations that reductions, running totals and scatters share, on the wide types.
#pragma once

#include <cmath>
#include <cstdint>

#include "inlay/layers/reduce.hpp"

namespace inlay::detail {

/// Integers wrap, and NaN wins. Mean and LogSumExp add.
template <class Wide>
Wide combine(ReduceOp op, Wide a, Wide b) {
  using Wrapping = std::conditional_t<std::floating_point<Wide>, Wide, std::uint64_t>;
  if (op == ReduceOp::Min || op == ReduceOp::Max) {
    if constexpr (std::floating_point<Wide>) {
      if (std::isnan(b)) {
        return b;
      }
    }
    return op == ReduceOp::Min ? std::min(a, b) : std::max(a, b);
  }
  const auto left = static_cast<Wrapping>(a);
  const auto right = static_cast<Wrapping>(b);
  return static_cast<Wide>(op == ReduceOp::Product ? left * right : left + right);
}

}  // namespace inlay::detail
