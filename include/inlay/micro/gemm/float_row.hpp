// One row of floats times packed panels, in little code. It adds in the order of the GEMM's tiles.
#pragma once

#include "inlay/micro/gemm/float_gemm.hpp"

namespace inlay::detail {

/// output = clamp(input * weights + bias + residual). The residual may be null, or the output itself.
struct FloatRow {
  const float* input;
  const float* panels;
  const float* residual;
  float* output;
  std::size_t columns;
  std::size_t depth;
  float low;
  float high;
};

template <class V>
class FloatRowProduct {
 public:
  [[gnu::noinline]] static void multiply(const FloatRow& row) {
    const float* panel = row.panels;
    for (std::size_t column = 0; column < row.columns; column += V::tile.nr()) {
      const std::size_t width = round_up(std::min(V::tile.nr(), row.columns - column), V::lanes);
      if (width == V::tile.nr()) {
        multiply_vectors<V::tile.nr_vectors>(row, column, panel, width);
      }
      for (std::size_t first = 0; width != V::tile.nr() && first < width; first += V::lanes) {
        multiply_vectors<1>(row, column + first, panel + first, width);
      }
      panel += width * (1 + row.depth);
    }
  }

 private:
  template <std::size_t Vectors>
  INLAY_FORCE_INLINE static void multiply_vectors(const FloatRow& row, std::size_t column, const float* weights,
                                                  std::size_t pitch) {
    std::array<typename V::Float, Vectors> sums;
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      sums[v] = V::load(weights + v * V::lanes);
    }
    for (const float *x = row.input, *end = x + row.depth; x != end; ++x) {
      weights += pitch;
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        sums[v] = accumulate_scalar<V>(V::load(weights + v * V::lanes), *x, sums[v]);
      }
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      finish(row, column + v * V::lanes, sums[v]);
    }
  }

  [[gnu::noinline]] static void finish(const FloatRow& row, std::size_t column, typename V::Float sum) {
    const std::size_t count = std::min(V::lanes, row.columns - column);
    sum = row.residual != nullptr ? sum + V::load_part(row.residual + column, count) : sum;
    V::store_part(row.output + column, VectorMath<V>::clamp(sum, V::splat(row.low), V::splat(row.high)), count);
  }
};

}  // namespace inlay::detail
