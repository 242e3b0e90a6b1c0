// Weighted sums of neighbouring cells, for resizing along one axis. A cell is all the floats of the later axes.
#pragma once

#include <algorithm>

#include "inlay/core/half.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// The tables of one axis, from some output cell on. Output cell i blends counts[i] input cells from firsts[i] on.
struct ResizeCells {
  const std::uint32_t* firsts;
  const std::uint32_t* counts;
  /// `taps` for each output cell.
  const float* weights;
  std::size_t taps;
  /// The elements of one cell.
  std::size_t size;
};

/// Writes `count` output cells.
using Blender = void (*)(const ResizeCells&, std::size_t count, const void* from, void* to);

/// For cells that are shorter than a vector.
template <class V>
void blend_short_halves(const ResizeCells& cells, std::size_t count, const Half* from, Half* to) {
  for (std::size_t i = 0; i < count; ++i, to += cells.size) {
    const Half* x = from + cells.firsts[i] * cells.size;
    auto sum = V::splat(0);
    for (std::size_t tap = 0; tap < cells.counts[i]; ++tap, x += cells.size) {
      sum = V::fma(V::load_part(x, cells.size), V::splat(cells.weights[i * cells.taps + tap]), sum);
    }
    V::store_part(to, sum, cells.size);
  }
}

/// A last vector that would not fit overlaps the one before it.
template <class V, class Scalar = typename V::Scalar>
void blend_floats(const ResizeCells& cells, std::size_t count, const void* from, void* to) {
  const std::size_t size = cells.size;
  if constexpr (in_half<V>) {
    if (size < V::lanes) {
      return blend_short_halves<V>(cells, count, static_cast<const Half*>(from), static_cast<Half*>(to));
    }
  } else if constexpr (V::lanes > 1) {
    if (size < V::lanes) {
      return blend_floats<ScalarVectors>(cells, count, from, to);
    }
  }
  const std::size_t last = size - V::lanes;
  const float* weights = cells.weights;
  auto* y = static_cast<Scalar*>(to);
  for (std::size_t i = 0; i < count; ++i, weights += cells.taps, y += size) {
    const Scalar* x = static_cast<const Scalar*>(from) + cells.firsts[i] * size;
    const std::size_t taps = cells.counts[i];
    const auto weight = V::splat(weights[0]);
    if (taps == 2) {
      const auto other = V::splat(weights[1]);
      for (std::size_t at = 0; at < last; at += V::lanes) {
        V::store(y + at, V::fma(V::load(x + size + at), other, V::load(x + at) * weight));
      }
      V::store(y + last, V::fma(V::load(x + size + last), other, V::load(x + last) * weight));
      continue;
    }
    for (std::size_t next = 0; taps > 0 && next < size; next += V::lanes) {
      const std::size_t at = std::min(next, last);
      auto sum = V::load(x + at) * weight;
      for (std::size_t tap = 1; tap < taps; ++tap) {
        sum = V::fma(V::load(x + tap * size + at), V::splat(weights[tap]), sum);
      }
      V::store(y + at, sum);
    }
  }
}

}  // namespace inlay::detail
