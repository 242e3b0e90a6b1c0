// Arithmetic on runs of floats, for kernels that are a chain of such steps. Outputs may be inputs too.
#pragma once

#include <array>
#include <cstddef>

#include "inlay/isa/portable/floats.hpp"

namespace inlay::detail {

/// out[i] = function(inputs[i]...)
template <class V, class Function, class... Floats>
INLAY_FORCE_INLINE void map_rows(typename V::Scalar* out, std::size_t count, Function function,
                                 const Floats*... inputs) {
  std::size_t i = 0;
  for (; i + V::lanes <= count; i += V::lanes) {
    V::store(out + i, function(V::load(inputs + i)...));
  }
  if (i < count) {
    V::store_part(out + i, function(V::load_part(inputs + i, count - i)...), count - i);
  }
}

template <class V, class Scalar = typename V::Scalar>
[[gnu::noinline]] void add_rows(Scalar* out, std::size_t count, const Scalar* a, const Scalar* b) {
  map_rows<V>(out, count, [](auto x, auto y) { return x + y; }, a, b);
}

template <class V>
[[gnu::noinline]] void multiply_rows(float* out, std::size_t count, const float* a, const float* b) {
  map_rows<V>(out, count, [](auto x, auto y) { return x * y; }, a, b);
}

/// out += a * b
template <class V, class Scalar = typename V::Scalar>
[[gnu::noinline]] void add_product_of_rows(Scalar* out, std::size_t count, const Scalar* a, const Scalar* b) {
  map_rows<V>(out, count, [](auto x, auto y, auto sum) { return V::fma(x, y, sum); }, a, b, out);
}

/// out = weight * out + (1 - weight) * other
template <class V>
[[gnu::noinline]] void mix_rows(float* out, std::size_t count, const float* weight, const float* other) {
  map_rows<V>(out, count, [](auto w, auto x, auto y) { return V::fma(w, x - y, y); }, weight, out, other);
}

template <class V>
[[gnu::noinline]] void divide_row(float* row, std::size_t count, float divisor) {
  map_rows<V>(row, count, [divisor](auto x) { return V::div(x, V::splat(divisor)); }, row);
}

}  // namespace inlay::detail
