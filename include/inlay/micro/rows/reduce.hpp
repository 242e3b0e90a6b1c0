// Sums and maxima of floats, along a row or down columns.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "inlay/core/macros.hpp"
#include "inlay/micro/rows/arithmetic.hpp"

namespace inlay::detail {

/// The most columns of one call.
inline constexpr std::size_t reduction_strip = 512;

/// Adds the elements, or takes the maximum of the elements times `sign`, where NaN wins.
template <class V, bool Adds>
class FloatReduction {
 public:
  static float along_row(const float* x, std::size_t count, float sign) {
    const Float signs = V::splat(sign);
    Float total = V::splat(identity);
    while (count >= 4 * V::lanes) {
      std::array<Float, 4> parts{V::splat(identity), V::splat(identity), V::splat(identity), V::splat(identity)};
      for (std::size_t i = 0; i < batch && count >= 4 * V::lanes; ++i, count -= 4 * V::lanes) {
        INLAY_UNROLL
        for (Float& part : parts) {
          part = merge(part, with_sign(V::load(std::exchange(x, x + V::lanes)), signs));
        }
      }
      total = merge(total, merge(merge(parts[0], parts[1]), merge(parts[2], parts[3])));
    }
    for (; count >= V::lanes; count -= V::lanes, x += V::lanes) {
      total = merge(total, with_sign(V::load(x), signs));
    }
    if constexpr (Adds) {
      return V::sum(count > 0 ? total + V::load_part(x, count) : total);
    } else {
      for (; count > 0; --count) {
        total = merge(total, V::splat(*x++) * signs);
      }
      std::array<float, V::lanes> lanes;
      V::store(lanes.data(), total);
      for (const float lane : lanes) {
        lanes[0] = lane > lanes[0] || std::isnan(lane) ? lane : lanes[0];
      }
      return lanes[0];
    }
  }

  /// Merges `rows` rows, `step` floats apart, into `totals`.
  static void down_columns(const float* x, std::ptrdiff_t step, std::size_t rows, float sign, float* totals,
                           std::size_t width) {
    INLAY_ASSERT(width <= reduction_strip);
    const auto merge_four = [signs = V::splat(sign)](Float total, Float a, Float b, Float c, Float d) {
      return merge(total, merge(merge(with_sign(a, signs), with_sign(b, signs)),
                                merge(with_sign(c, signs), with_sign(d, signs))));
    };
    const auto merge_one = [signs = V::splat(sign)](Float total, Float a) { return merge(total, with_sign(a, signs)); };
    std::array<float, reduction_strip> part;
    for (std::size_t row = 0; row < rows;) {
      map_rows<V>(part.data(), width, [] { return V::splat(identity); });
      for (const std::size_t end = std::min(row + batch, rows); row < end;) {
        const float* a = x + static_cast<std::ptrdiff_t>(row) * step;
        if (row + 4 <= end) {
          map_rows<V>(part.data(), width, merge_four, part.data(), a, a + step, a + 2 * step, a + 3 * step);
          row += 4;
        } else {
          map_rows<V>(part.data(), width, merge_one, part.data(), a);
          ++row;
        }
      }
      map_rows<V>(totals, width, [](Float a, Float b) { return merge(a, b); }, totals, part.data());
    }
  }

 private:
  using Float = typename V::Float;
  /// Steps that go into one partial result, which bounds the rounding error of a long sum.
  static constexpr std::size_t batch = 256;
  static constexpr float identity = Adds ? 0 : -std::numeric_limits<float>::infinity();

  /// V::max keeps a NaN in `a`; the comparison fails only for one in `b`.
  INLAY_FORCE_INLINE static Float merge(Float a, Float b) {
    if constexpr (Adds) {
      return a + b;
    } else {
      return V::if_less(V::splat(-1), V::abs(b), V::max(a, b), b);
    }
  }
  INLAY_FORCE_INLINE static Float with_sign(Float x, Float sign) { return Adds ? x : x * sign; }
};

}  // namespace inlay::detail
