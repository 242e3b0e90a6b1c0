// The softmax between attention's two products, with its division apart.
#pragma once

#include <limits>

#include "inlay/core/shape.hpp"
#include "inlay/micro/rows/arithmetic.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

struct ScoreRows {
  std::size_t rows;
  std::size_t columns;
  /// The length of a row in memory, which is whole vectors.
  std::size_t padded;
  float scale;
  /// May be null. Its column stride is 1 or 0.
  const float* mask;
  std::size_t mask_row_stride;
  std::size_t mask_column_stride;
  float mask_scale;
};

template <class V>
class AttentionRows {
 public:
  /// Leaves exp(score - the row's largest) in place of each score, and each row's sum of those in `sums`.
  [[gnu::flatten]] static void exponentiate_scores(const ScoreRows& original, float* scores, float* sums) {
    const ScoreRows p = original;
    // Each phase goes through all the rows, so that the next row need not wait for this one's reduction.
    for (std::size_t i = 0; i < p.rows; ++i) {
      sums[i] = scale_and_mask(p, scores + i * p.padded, p.mask != nullptr ? p.mask + i * p.mask_row_stride : nullptr);
    }
    for (std::size_t i = 0; i < p.rows; ++i) {
      sums[i] = exponentiate(scores + i * p.padded, round_up(p.columns, V::lanes), sums[i]);
    }
  }

  static void divide_by_sums(float* output, std::size_t stride, std::size_t rows, std::size_t width,
                             const float* sums) {
    for (std::size_t i = 0; i < rows; ++i, output += stride) {
      map_rows<V>(output, width, [factor = V::splat(1 / sums[i])](Float x) { return x * factor; }, output);
    }
  }

 private:
  using Float = typename V::Float;

  /// Returns the largest. The row's padding becomes minus infinity, which adds nothing to the sum.
  static float scale_and_mask(const ScoreRows& p, float* row, const float* terms) {
    const std::size_t step = p.mask_column_stride;
    const Float scale = V::splat(p.scale);
    const Float mask_scale = V::splat(p.mask_scale);
    const Float same = V::splat(terms != nullptr && p.columns != 0 ? *terms : 0);
    const std::size_t whole = p.columns - p.columns % V::lanes;
    Float largest = V::splat(-std::numeric_limits<float>::infinity());
    for (std::size_t i = 0; i < whole; i += V::lanes) {
      const Float score = V::fma(V::load(row + i), scale, (step != 0 ? V::load(terms + i) : same) * mask_scale);
      V::store(row + i, score);
      largest = V::max(largest, score);
    }
    if (const std::size_t rest = p.columns - whole; rest != 0) {
      const Float term = step != 0 ? V::load_part(terms + whole, rest) : same;
      const Float score = VectorMath<V>::first_lanes(rest, V::fma(V::load(row + whole), scale, term * mask_scale),
                                                     V::splat(-std::numeric_limits<float>::infinity()));
      V::store(row + whole, score);
      largest = V::max(largest, score);
    }
    return V::largest(largest);
  }

  /// Returns the sum.
  static float exponentiate(float* row, std::size_t count, float largest) {
    Float sums = V::splat(0);
    for (std::size_t i = 0; i < count; i += V::lanes) {
      const Float power = VectorMath<V>::decay(V::load(row + i) - V::splat(largest));
      V::store(row + i, power);
      sums = sums + power;
    }
    return V::sum(sums);
  }
};

}  // namespace inlay::detail
