// Maxima and means of windows of stored integers, a quad of channels at a time, with no scratch and no doubles.
#pragma once

#include "inlay/micro/gemm/column_plan.hpp"
#include "inlay/micro/rows/requantize.hpp"

namespace inlay::detail {

struct PoolPlan {
  ColumnAxis height;
  ColumnAxis width;
  std::uint32_t batch;
  std::uint32_t channels;
  std::int32_t input_zero_point;
  std::int32_t output_zero_point;
  std::int32_t low;
  std::int32_t high;
  /// Each is the ratio of the scales, in the form that one of the means below takes.
  FixedFactor factor_over_count;
  std::uint64_t numerator;
  std::uint64_t denominator;
  float ratio;
  Rounding rounding;
};
static_assert(sizeof(PoolPlan) == 120, "plans are made on one machine for another");

/// From the sum of `count` inputs, less their zero points, to the output's steps. The count is not 0.
using PoolMean = std::int32_t (*)(const PoolPlan&, std::int32_t sum, std::int32_t count);

/// TFLite's pool averages the stored integers, so its ties round away from a stored 0.
inline std::int32_t mean_as_stored(const PoolPlan& plan, std::int32_t sum, std::int32_t count) {
  sum += count * plan.input_zero_point;
  return (sum + (sum > 0 ? count / 2 : -(count / 2))) / count - plan.input_zero_point;
}

inline std::int32_t mean_in_fixed_point(const PoolPlan& plan, std::int32_t sum, std::int32_t /*count*/) {
  return fixed_times(plan.rounding, plan.factor_over_count, sum);
}

inline std::int32_t mean_in_float(const PoolPlan& plan, std::int32_t sum, std::int32_t count) {
  const float steps = ScalarVectors::opaque(static_cast<float>(sum) * plan.ratio) / static_cast<float>(count);
  return ScalarIntegers::round(std::clamp(steps, -beyond_any_type, beyond_any_type));
}

/// It equals a division of doubles if the dividend is below 2^52: then no quotient comes near enough to a tie.
inline std::int32_t mean_as_fraction(const PoolPlan& plan, std::int32_t sum, std::int32_t count) {
  const std::uint64_t divisor = plan.denominator * static_cast<std::uint32_t>(count);
  const std::uint64_t doubled = 2 * plan.numerator * static_cast<std::uint32_t>(std::abs(sum)) + divisor;
  std::uint64_t steps = doubled / (2 * divisor);
  steps -= plan.rounding == Rounding::NearestEven && steps * 2 * divisor == doubled ? steps % 2 : 0;
  return static_cast<std::int32_t>(std::min<std::uint64_t>(steps, 1 << 20)) * (sum < 0 ? -1 : 1);
}

/// Windows are not dilated, and each holds some of the input.
template <class Q, class Element, bool TakesMaximum>
class QuadPool {
 public:
  [[gnu::noinline]] static void run(const PoolPlan& plan, PoolMean mean, const Element* image, Element* output) {
    const std::size_t channels = plan.channels;
    const std::size_t row_pitch = static_cast<std::size_t>(plan.width.input) * channels;
    for (std::size_t n = 0; n < plan.batch; ++n, image += static_cast<std::size_t>(plan.height.input) * row_pitch) {
      for (std::int32_t y = 0; y < plan.height.output; ++y) {
        for (std::int32_t x = 0; x < plan.width.output; ++x, output += channels) {
          const Inside rows = Inside::of(plan.height, y);
          const Inside columns = Inside::of(plan.width, x);
          const Element* corner = image + rows.first * row_pitch + columns.first * channels;
          write_pixel(plan, mean, {corner, rows.count, columns.count, row_pitch}, output);
        }
      }
    }
  }

 private:
  /// The part of a window's axis that is inside the input.
  struct Inside {
    std::size_t first;
    std::size_t count;

    static Inside of(const ColumnAxis& a, std::int32_t output) {
      const std::int32_t start = output * a.stride - a.pad;
      const std::int32_t first = std::max<std::int32_t>(start, 0);
      return {static_cast<std::size_t>(first), static_cast<std::size_t>(std::min(start + a.kernel, a.input) - first)};
    }
  };

  struct Window {
    const Element* corner;
    std::size_t rows;
    std::size_t columns;
    std::size_t row_pitch;
  };

  template <class Sum, class Merge>
  INLAY_FORCE_INLINE static Sum fold(const Window& window, std::size_t pitch, std::size_t channel, Sum sum,
                                     Merge merge) {
    for (std::size_t row = 0; row < window.rows; ++row) {
      const Element* x = window.corner + row * window.row_pitch;
      for (const Element* end = x + window.columns * pitch; x != end; x += pitch) {
        sum = merge(sum, x + channel);
      }
    }
    return sum;
  }

  INLAY_FORCE_INLINE static void write_pixel(const PoolPlan& plan, PoolMean mean, const Window& window, Element* y) {
    const auto count = static_cast<std::int32_t>(window.rows * window.columns);
    const std::int32_t start = TakesMaximum ? plan.low : -count * plan.input_zero_point;
    const auto finish = [&](std::int32_t merged) {
      return static_cast<Element>(TakesMaximum
                                      ? std::min(merged, plan.high)
                                      : plan.output_zero_point + std::clamp(mean(plan, merged, count),
                                                                            plan.low - plan.output_zero_point,
                                                                            plan.high - plan.output_zero_point));
    };
    std::size_t channel = 0;
    for (; channel + quad_lanes <= plan.channels; channel += quad_lanes) {
      const auto merged = fold(window, plan.channels, channel, Q::splat(start), [](auto sums, const Element* x) {
        return TakesMaximum ? Q::max(sums, Q::load(x)) : Q::add(sums, Q::load(x));
      });
      if constexpr (TakesMaximum) {
        Q::store(y + channel, Q::min(merged, Q::splat(plan.high)));
      } else {
        const auto sums = Q::lanes(merged);
        std::transform(sums.begin(), sums.end(), y + channel, finish);
      }
    }
    for (; channel < plan.channels; ++channel) {
      y[channel] = finish(fold(window, plan.channels, channel, start, [](std::int32_t sum, const Element* x) {
        return TakesMaximum ? std::max<std::int32_t>(sum, *x) : sum + *x;
      }));
    }
  }
};

}  // namespace inlay::detail
