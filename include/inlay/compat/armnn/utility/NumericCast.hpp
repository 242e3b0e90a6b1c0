#pragma once

#include <utility>

#include "armnn/utility/Assert.hpp"

namespace armnn {

/// Without NDEBUG, it asserts that an integer keeps its value.
template <class To, class From>
To numeric_cast(From value) {  // NOLINT(readability-identifier-naming)
  if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    ARMNN_ASSERT(std::cmp_equal(+static_cast<To>(value), +value));
  }
  return static_cast<To>(value);
}

}  // namespace armnn
