// From the sums of quads to their stored outputs, in each QuadScaling.
#pragma once

#include "inlay/micro/gemm/column_plan.hpp"
#include "inlay/micro/rows/requantize.hpp"

namespace inlay::detail {

/// Any rounding, factor and output type. Sum is int32 or int64, and has no bias yet.
template <class Sum>
[[gnu::noinline]] void store_general_quad(const ColumnPlan& plan, const std::array<Sum, quad_lanes>& sums,
                                          const QuadChannels& channels, std::byte* to) {
  const auto& biases = *reinterpret_cast<const LongBiases*>(reinterpret_cast<const std::byte*>(&channels) +
                                                            plan.quad_bytes - sizeof(LongBiases));
  const QuadFactors& f = channels.factors;
  for (std::size_t i = 0; i < quad_lanes; ++i) {
    const std::uint64_t bias = std::uint64_t{biases[i][1]} << 32 | biases[i][0];
    auto result = static_cast<std::int64_t>(bias + static_cast<std::uint64_t>(std::int64_t{sums[i]}));
    if (plan.output_type != DType::Int32) {
      result = rescale_sum(plan.rounding, plan.input_size == 2, result, std::bit_cast<float>(f.factor[i]),
                           {f.factor[i], f.shift[i]});
      result = std::clamp<std::int64_t>(result + plan.output_zero_point, plan.low, plan.high);
    }
    store_integer(plan.output_type, to, i, static_cast<std::int32_t>(result));
  }
}

/// Whether Q has loops that go on to the stored bytes. They know no zero point of the weights, and no nibbles.
template <class Q, class Element, QuadScaling Scaling>
concept StoresBytesItself = sizeof(Element) == 1 && requires {
  typename Q::ToBytes;
} && (Scaling == QuadScaling::Small || (Scaling == QuadScaling::Float && Q::ToBytes::has_floats));

template <class Q, std::size_t InputBytes, QuadScaling Scaling>
class QuadOutput {
 public:
  INLAY_FORCE_INLINE static std::size_t element_size(const ColumnPlan& plan) {
    return Scaling == QuadScaling::General ? plan.output_size : InputBytes;
  }

  /// `sums` has the quads of each pixel in turn, for each packed quad. `pitch` leads from a pixel's output to the next.
  template <std::size_t Pixels, class Lanes>
  INLAY_FORCE_INLINE static void store(const ColumnPlan& plan, const std::byte* packed, std::size_t quads,
                                       const Lanes* sums, std::byte* to, std::size_t pitch) {
    const std::size_t quad_bytes = plan.quad_bytes;
    const std::size_t step = quad_lanes * element_size(plan);
    auto store_quad = storer(plan);
    for (const Lanes* end = sums + quads * Pixels; sums != end; sums += Pixels, packed += quad_bytes, to += step) {
      INLAY_UNROLL
      for (std::size_t pixel = 0; pixel < Pixels; ++pixel) {
        store_quad(sums[pixel], *reinterpret_cast<const QuadChannels*>(packed), to + pixel * pitch);
      }
    }
  }

 private:
  /// It holds what all quads share.
  INLAY_FORCE_INLINE static auto storer(const ColumnPlan& plan) {
    using Lanes = typename Q::Lanes;
    if constexpr (Scaling == QuadScaling::General) {
      return [&](const auto& sums, const QuadChannels& channels, std::byte* to) {
        store_general_quad(plan, sums, channels, to);
      };
    } else if constexpr (InputBytes == 1) {
      return [narrower = typename Q::Narrower(plan.narrowing)](const Lanes& sums, const QuadChannels& channels,
                                                               std::byte* to) __attribute__((always_inline)) {
        if constexpr (Scaling == QuadScaling::Small) {
          narrower.store_scaled(reinterpret_cast<std::uint8_t*>(to), Q::load(sums.data()), channels.factors);
        } else {
          narrower.store(reinterpret_cast<std::uint8_t*>(to), Q::scale_float(Q::load(sums.data()), channels.factors));
        }
      };
    } else {
      return [low = Q::splat(plan.low - plan.output_zero_point), high = Q::splat(plan.high - plan.output_zero_point),
              zero_point = Q::splat(plan.output_zero_point)](const Lanes& sums, const QuadChannels& channels,
                                                             std::byte* to) __attribute__((always_inline)) {
        const auto steps = Scaling == QuadScaling::Small ? Q::scale_once(Q::load(sums.data()), channels.factors)
                                                         : Q::scale_float(Q::load(sums.data()), channels.factors);
        Q::store(reinterpret_cast<std::int16_t*>(to), Q::add(Q::min(Q::max(steps, low), high), zero_point));
      };
    }
  }
};

}  // namespace inlay::detail
