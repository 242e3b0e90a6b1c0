// Conversions between runs of float16 and of float32.
#pragma once

#include <cstddef>

#include "inlay/core/half.hpp"

namespace inlay::detail {

template <class V>
[[gnu::noinline]] void widen_halves(const Half* from, float* to, std::size_t count) {
  std::size_t i = 0;
  for (; i + V::lanes <= count; i += V::lanes) {
    V::widen(from + i, to + i);
  }
  for (; i < count; ++i) {
    to[i] = static_cast<float>(from[i]);
  }
}

template <class V>
[[gnu::noinline]] void narrow_floats(const float* from, Half* to, std::size_t count) {
  std::size_t i = 0;
  for (; i + V::lanes <= count; i += V::lanes) {
    V::narrow(from + i, to + i);
  }
  for (; i < count; ++i) {
    to[i] = Half(from[i]);
  }
}

}  // namespace inlay::detail
