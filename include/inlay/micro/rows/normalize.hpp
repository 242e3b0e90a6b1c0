// Layer normalization and local response normalization of one row.
#pragma once

#include <algorithm>
#include <cmath>

#include "inlay/layers/normalize.hpp"
#include "inlay/micro/rows/arithmetic.hpp"

namespace inlay::detail {

/// The mean of x - centre, or of its square. Long rows are summed in pieces, to bound the rounding error.
template <class V, bool Squared>
float mean_of(const float* x, std::size_t count, float centre) {
  using Float = typename V::Float;
  constexpr std::size_t step = 2 * V::lanes;
  const auto add = [centre](Float sum, const float* from) {
    const Float deviation = V::load(from) - V::splat(centre);
    return Squared ? V::fma(deviation, deviation, sum) : sum + deviation;
  };
  double total = 0;
  std::size_t i = 0;
  while (i + step <= count) {
    Float even = V::splat(0);
    Float odd = even;
    for (const std::size_t end = std::min(count, i + 64 * step); i + step <= end; i += step) {
      even = add(even, x + i);
      odd = add(odd, x + i + V::lanes);
    }
    total += V::sum(even + odd);
  }
  for (; i < count; ++i) {
    total += Squared ? (x[i] - centre) * (x[i] - centre) : x[i] - centre;
  }
  return static_cast<float>(total / static_cast<double>(count));
}

/// It takes the mean first and the deviations after, which stays accurate far from zero. `scale` and `bias` may be
/// null.
template <class V>
void layer_norm_row(const LayerNorm& layer, const float* x, const float* scale, const float* bias, float* output,
                    std::size_t count) {
  const float mean = layer.subtract_mean ? mean_of<V, false>(x, count, 0) : 0;
  const float factor = 1 / std::sqrt(mean_of<V, true>(x, count, mean) + layer.epsilon);
  std::size_t i = 0;
  for (; i + V::lanes <= count; i += V::lanes) {
    const auto normal = (V::load(x + i) - V::splat(mean)) * V::splat(factor);
    V::store(output + i, V::fma(normal, scale != nullptr ? V::load(scale + i) : V::splat(1),
                                bias != nullptr ? V::load(bias + i) : V::splat(0)));
  }
  for (; i < count; ++i) {
    output[i] = (x[i] - mean) * factor * (scale != nullptr ? scale[i] : 1) + (bias != nullptr ? bias[i] : 0);
  }
}

/// output = x / (bias + alpha * squares)^beta, for a beta of 0.5 or 0.75.
template <class V>
void divide_by_response(const Lrn& original, const float* x, const float* squares, float* output, std::size_t count) {
  const auto scaled = [layer = original](auto value, auto sum) {
    const auto root = V::sqrt(V::fma(sum, V::splat(layer.alpha), V::splat(layer.bias)));
    return V::div(value, layer.beta == 0.5F ? root : root * V::sqrt(root));
  };
  map_rows<V>(output, count, scaled, x, squares);
}

}  // namespace inlay::detail
