// Integer convolution for little RAM, one output pixel at a time: its window is copied into a column, which is then
// multiplied by the weights where they lie, a quad of output channels after the other.
#pragma once

#include "inlay/isa/cortex_m/helium_quads.hpp"
#include "inlay/micro/rows/requantize.hpp"

namespace inlay::detail {

/// Precedes each quad's weights.
struct QuadChannels {
  /// It also makes up for the input's zero point.
  std::array<std::int32_t, quad_lanes> bias;
  QuadFactors factors;
};

struct ColumnAxis {
  std::int32_t input;
  std::int32_t output;
  std::int32_t kernel;
  std::int32_t stride;
  std::int32_t dilation;
  std::int32_t pad;
};

/// A dense layer is a batch of 1 by 1 images. Depthwise is one group here.
struct ColumnPlan {
  ColumnAxis height;
  ColumnAxis width;
  std::uint32_t batch;
  std::uint32_t groups;
  /// Of one group.
  std::uint32_t channels;
  std::uint32_t outputs;
  /// The bytes of a window, and those of a column, which has slack behind them.
  std::uint32_t depth;
  std::uint32_t column_bytes;
  /// How many taps of a kernel row lie together in the input.
  std::int32_t run;
  /// Both are less 128 for uint8.
  std::int32_t input_zero_point;
  std::int32_t weight_zero_point;
  Narrowing narrowing;
  std::uint8_t input_flip;
  /// Each window is one pixel that can serve as the column.
  std::uint8_t direct;
};
static_assert(sizeof(ColumnPlan) == 92, "plans are made on one machine for another");

/// How sums are scaled. Small is Rounding::FixedDouble with factors below a half, which nearly all layers have.
enum class QuadScaling : std::uint8_t { Float, Small, FixedDouble, FixedSingle };

template <class Q, QuadScaling Scaling>
INLAY_FORCE_INLINE typename Q::Quad scale_quad(const typename Q::Quad& sums, const QuadFactors& f) {
  if constexpr (Scaling == QuadScaling::Float) {
    return Q::scale_float(sums, f);
  } else if constexpr (Scaling == QuadScaling::Small) {
    return Q::scale_fixed(sums, f);
  } else {
    constexpr Rounding rounding = Scaling == QuadScaling::FixedDouble ? Rounding::FixedDouble : Rounding::FixedSingle;
    auto lanes = Q::lanes(sums);
    for (std::size_t i = 0; i < quad_lanes; ++i) {
      lanes[i] = fixed_times(rounding, {f.factor[i], f.shift[i]}, lanes[i]);
    }
    return Q::load(lanes.data());
  }
}

template <class Q>
struct ColumnProduct {
  /// Writes `quads` times four outputs from a column, and returns the weights that follow theirs.
  using Multiply = const std::byte* (*)(const ColumnPlan&, const std::int8_t* column, const std::byte* packed,
                                        std::uint8_t* output, std::size_t quads);

  template <QuadScaling Scaling>
  [[gnu::noinline]] static const std::byte* dense(const ColumnPlan& plan, const std::int8_t* column,
                                                  const std::byte* packed, std::uint8_t* output, std::size_t quads) {
    const std::size_t depth = (plan.depth + 3) & ~3U;
    typename Q::Narrower narrower(plan.narrowing);
    const typename Q::Quad excess = Q::splat(plan.weight_zero_point == 0 ? 0 : weight_excess(plan, column));
    for (const std::uint8_t* end = output + quad_lanes * quads; output != end; output += quad_lanes) {
      const auto& channels = *reinterpret_cast<const QuadChannels*>(packed);
      const auto sums = Q::add(Q::dot(channels.bias.data(), column, weights_of(packed), depth), excess);
      narrower.store(output, scale_quad<Q, Scaling>(sums, channels.factors));
      packed += sizeof(QuadChannels) + quad_lanes * depth;
    }
    return packed;
  }

  template <QuadScaling Scaling>
  [[gnu::noinline]] static const std::byte* depthwise(const ColumnPlan& plan, const std::int8_t* column,
                                                      const std::byte* packed, std::uint8_t* output,
                                                      std::size_t quads) {
    const auto taps = static_cast<std::size_t>(plan.height.kernel) * static_cast<std::size_t>(plan.width.kernel);
    const std::size_t pitch = plan.channels;
    const std::int32_t zero_point = plan.weight_zero_point;
    typename Q::Narrower narrower(plan.narrowing);
    for (const std::uint8_t* end = output + quad_lanes * quads; output != end; output += quad_lanes) {
      const auto& channels = *reinterpret_cast<const QuadChannels*>(packed);
      const auto sums =
          Q::depthwise(Q::load(channels.bias.data()), column, pitch, weights_of(packed), taps, zero_point);
      narrower.store(output, scale_quad<Q, Scaling>(sums, channels.factors));
      packed += sizeof(QuadChannels) + quad_lanes * taps;
      column += quad_lanes;
    }
    return packed;
  }

  /// Writes the pixels in order. While it writes one, it reads no window of an earlier one.
  [[gnu::noinline]] static void run(const ColumnPlan& plan, Multiply multiply, bool is_depthwise,
                                    const std::int8_t* image, const std::byte* weights, std::uint8_t* output,
                                    std::int8_t* scratch) {
    const ColumnAxis& h = plan.height;
    const ColumnAxis& w = plan.width;
    const auto pitch = static_cast<std::ptrdiff_t>(plan.groups) * static_cast<std::ptrdiff_t>(plan.channels);
    const std::size_t quads = plan.outputs / quad_lanes;
    const std::size_t rest = plan.outputs % quad_lanes;
    for (std::size_t n = 0; n < plan.batch; ++n, image += h.input * w.input * pitch) {
      for (std::int32_t y = -h.pad, y_end = y + h.output * h.stride; y != y_end; y += h.stride) {
        for (std::int32_t x = -w.pad, x_end = x + w.output * w.stride; x != x_end; x += w.stride) {
          const std::byte* packed = weights;
          for (const std::int8_t* group = image; group != image + pitch; group += plan.channels) {
            const std::int8_t* column = scratch;
            if (plan.direct != 0) {
              column = group + (y * w.input + x) * pitch;
            } else {
              gather(plan, group, y, x, scratch);
            }
            packed = multiply(plan, column, packed, output, quads);
            output += quad_lanes * quads;
            if (rest != 0) {
              std::array<std::uint8_t, quad_lanes> last;
              packed = multiply(plan, column + (is_depthwise ? quad_lanes * quads : 0), packed, last.data(), 1);
              output = std::copy_n(last.begin(), rest, output);
            }
          }
        }
      }
    }
  }

 private:
  static const std::int8_t* weights_of(const std::byte* packed) {
    return reinterpret_cast<const std::int8_t*>(packed + sizeof(QuadChannels));
  }

  /// What the weights' zero point takes from every sum.
  [[gnu::noinline]] static std::int32_t weight_excess(const ColumnPlan& plan, const std::int8_t* column) {
    std::int32_t total = 0;
    for (std::size_t k = 0; k < plan.depth; ++k) {
      total = ScalarIntegers::add(total, column[k]);
    }
    return ScalarIntegers::multiply(total, -plan.weight_zero_point);
  }

  /// Copies the window whose corner is (top, left).
  [[gnu::noinline]] static void gather(const ColumnPlan& plan, const std::int8_t* image, std::int32_t top,
                                       std::int32_t left, std::int8_t* column) {
    const ColumnAxis& h = plan.height;
    const ColumnAxis& w = plan.width;
    const std::int32_t bottom = top + (h.kernel - 1) * h.dilation;
    const std::int32_t right = left + (w.kernel - 1) * w.dilation;
    if (top < 0 || left < 0 || bottom >= h.input || right >= w.input) {
      Q::fill(column, static_cast<std::int8_t>(plan.input_zero_point), plan.column_bytes);
    }
    const auto channels = static_cast<std::int32_t>(plan.channels);
    const auto pitch = static_cast<std::int32_t>(plan.groups) * channels;
    const std::int32_t row_bytes = w.kernel * channels;
    const std::uint8_t flip = plan.input_flip;
    for (std::int32_t x = left; x <= right; x += plan.run * w.dilation, column += plan.run * channels) {
      const std::int32_t first = std::max<std::int32_t>(x, 0);
      const std::int32_t taps = std::min(x + plan.run, w.input) - first;
      if (taps <= 0) {
        continue;
      }
      const std::int8_t* from = image + first * pitch;
      const std::int32_t row_pitch = w.input * pitch;
      const auto rows = static_cast<std::uint32_t>(h.input);
      std::int32_t to = (first - x) * channels;
      for (std::int32_t y = top, step = h.dilation; y <= bottom; y += step, to += row_bytes) {
        if (static_cast<std::uint32_t>(y) < rows) {
          Q::copy(column + to, from + y * row_pitch,
                  static_cast<std::size_t>(taps) * static_cast<std::size_t>(channels), flip);
        }
      }
    }
  }
};

}  // namespace inlay::detail
