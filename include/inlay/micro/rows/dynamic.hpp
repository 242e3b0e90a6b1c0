// The loops of DynamicDense before and after its integer product.
#pragma once

#include <cstring>

#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

struct FloatRange {
  float low = 0;
  float high = 0;
};

/// It holds 0. Its high end is NaN unless every element is finite.
template <class V>
FloatRange range_of_floats(const float* input, std::size_t count) {
  // Two of each, since every step waits for the one before.
  std::array<typename V::Float, 2> low{V::splat(0), V::splat(0)};
  auto high = low;
  auto nan_unless_finite = low;
  const auto add = [&](std::size_t side, typename V::Float x) {
    low[side] = V::min(x, low[side]);
    high[side] = V::max(x, high[side]);
    nan_unless_finite[side] = V::fma(x, V::splat(0), nan_unless_finite[side]);
  };
  std::size_t i = 0;
  for (; i + 2 * V::lanes <= count; i += 2 * V::lanes) {
    add(0, V::load(input + i));
    add(1, V::load(input + i + V::lanes));
  }
  for (; i < count; i += V::lanes) {
    add(0, V::load_part(input + i, std::min(V::lanes, count - i)));
  }
  return {-V::largest(V::splat(0) - V::min(low[0], low[1])),
          V::largest(V::max(high[0], high[1])) + V::sum(nan_unless_finite[0] + nan_unless_finite[1])};
}

/// How one row of the input was rounded. The sum is that of its bytes.
struct RoundedRow {
  float scale;
  std::int32_t zero_point;
  std::int32_t sum;
};

/// What turns the sums of 16 columns into floats. The weights are int8 by now.
struct ColumnTerms {
  std::array<float, integer_block> scale;
  std::array<float, integer_block> bias;
  std::array<std::int32_t, integer_block> negated_zero_point;
  /// Of the weights less their zero point.
  std::array<std::int32_t, integer_block> negated_sum;
};

/// In place: `output` comes with int32 sums of stored inputs times stored weights.
template <class I>
void scale_sums(const RoundedRow& original, const ColumnTerms* terms, std::size_t columns, float* output) {
  using V = typename I::Vectors;
  const RoundedRow row = original;
  const auto scale_block = [&](const ColumnTerms& column, const std::int32_t* sums, float* to) {
    INLAY_UNROLL
    for (std::size_t i = 0; i < integer_block; i += I::lanes) {
      const auto offsets = I::add(I::multiply(I::load(&column.negated_zero_point[i]), I::splat(row.sum)),
                                  I::multiply(I::load(&column.negated_sum[i]), I::splat(row.zero_point)));
      V::store(to + i, V::fma(I::to_float(I::add(I::load(sums + i), offsets)),
                              V::load(&column.scale[i]) * V::splat(row.scale), V::load(&column.bias[i])));
    }
  };
  for (; columns >= integer_block; columns -= integer_block, output += integer_block) {
    scale_block(*terms++, reinterpret_cast<const std::int32_t*>(output), output);
  }
  if (columns != 0) {
    std::array<std::int32_t, integer_block> sums{};
    std::array<float, integer_block> results;
    std::memcpy(sums.data(), output, columns * sizeof(float));
    scale_block(*terms, sums.data(), results.data());
    std::memcpy(output, results.data(), columns * sizeof(float));
  }
}

}  // namespace inlay::detail
