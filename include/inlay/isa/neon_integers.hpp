// The integer interface of scalar_integers.hpp on NEON: widening multiplies everywhere, and the dot product or i8mm
// instructions where the compiler's flags allow them.
#pragma once

#include <cstring>
#include <utility>

#include "inlay/isa/neon_integer_taps.hpp"

namespace inlay::detail {

#ifdef __ARM_NEON
struct NeonIntegers {
  using Vectors = NeonVectors;
  using Int = xsimd::batch<std::int32_t, Vectors::Float::arch_type>;
  static constexpr std::size_t lanes = 4;
  using Block = std::array<Int, 4>;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return vdupq_n_s32(value); }
  INLAY_FORCE_INLINE static Int load(const std::int32_t* from) { return vld1q_s32(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { vst1q_s32(to, value); }
  INLAY_FORCE_INLINE static Int add(Int a, Int b) { return vaddq_s32(a, b); }
  INLAY_FORCE_INLINE static Int multiply(Int a, Int b) { return vmulq_s32(a, b); }
  INLAY_FORCE_INLINE static Int shift_left(Int x, Int bits) { return vshlq_s32(x, bits); }

  INLAY_FORCE_INLINE static Int scale(Int x, Int mantissa, Int right) {
    const int32x4_t high = vqrdmulhq_s32(x, mantissa);
    const int32x4_t shift = vnegq_s32(right);
    // The shift rounds ties up. Taking 1 from a negative number that will be shifted turns that into away from zero.
    return vrshlq_s32(vsraq_n_s32(high, vandq_s32(high, shift), 31), shift);
  }

  template <bool Twice>
  INLAY_FORCE_INLINE static Int scale_ties_up(Int x, Int mantissa, Int right) {
    return vrshlq_s32(Twice ? vqrdmulhq_s32(x, mantissa) : vqdmulhq_s32(x, mantissa), vnegq_s32(right));
  }

  INLAY_FORCE_INLINE static Vectors::Float to_float(Int x) { return vcvtq_f32_s32(x); }

  INLAY_FORCE_INLINE static Int round(Vectors::Float x) {
#ifdef __aarch64__
    return vcvtnq_s32_f32(x);
#else
    return vsubq_s32(vreinterpretq_s32_f32(vaddq_f32(Vectors::opaque(x), vdupq_n_f32(12582912.0F))),
                     vdupq_n_s32(0x4b400000));
#endif
  }

#ifdef __aarch64__
  INLAY_FORCE_INLINE static Int round_saturating(Vectors::Float x) { return round(x); }
#endif

  INLAY_FORCE_INLINE static Block load_bytes(const std::uint8_t* from, std::uint8_t flip) {
    const int8x16_t bytes = load_flipped(from, flip);
    const int16x8_t low = vmovl_s8(vget_low_s8(bytes));
    const int16x8_t high = vmovl_s8(vget_high_s8(bytes));
    return {Int(vmovl_s16(vget_low_s16(low))), Int(vmovl_s16(vget_high_s16(low))), Int(vmovl_s16(vget_low_s16(high))),
            Int(vmovl_s16(vget_high_s16(high)))};
  }

  INLAY_FORCE_INLINE static void store_bytes(std::uint8_t* to, const Block& block, const ScalarIntegers::Narrowing& n) {
    const auto narrow = [&](std::size_t i) {
      return vqmovn_s16(
          vqaddq_s16(vcombine_s16(vqmovn_s32(block[i]), vqmovn_s32(block[i + 1])), vdupq_n_s16(n.zero_point)));
    };
    const int8x16_t clamped =
        vminq_s8(vmaxq_s8(vcombine_s8(narrow(0), narrow(2)), vdupq_n_s8(n.low)), vdupq_n_s8(n.high));
    vst1q_u8(to, veorq_u8(vreinterpretq_u8_s8(clamped), vdupq_n_u8(n.flip)));
  }

  INLAY_FORCE_INLINE static void widen(const std::uint8_t* from, std::uint8_t flip, std::int16_t zero_point,
                                       std::int16_t* to) {
    const int8x16_t bytes = load_flipped(from, flip);
    const int8x8_t zero = vdup_n_s8(static_cast<std::int8_t>(zero_point));
    vst1q_s16(to, vsubl_s8(vget_low_s8(bytes), zero));
    vst1q_s16(to + 8, vsubl_s8(vget_high_s8(bytes), zero));
  }
};

struct NeonSums {
  using Sum = NeonIntegers::Int;
  static constexpr std::size_t lanes = 4;

  INLAY_FORCE_INLINE static Sum zero() { return vdupq_n_s32(0); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { vst1q_s32(to, sum); }
};

struct NeonWideDot : NeonSums {
  using Element = std::int16_t;
  using Taps = NeonWideTaps;
  /// Weights are packed one step at a time, but steps are taken four at a time.
  static constexpr DotTiles tiles = NeonVectors::tiles.fma_by_lane ? aarch64_word_tiles : armv7_word_tiles;

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    std::array<int16x4_t, Rows> inputs;
    std::size_t k = 0;
    for (; k + 4 <= depth; k += 4) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        inputs[row] = vld1_s16(rows[row] + k);
      }
      step<0, Vectors>(sums, inputs, weights);
      step<1, Vectors>(sums, inputs, weights);
      step<2, Vectors>(sums, inputs, weights);
      step<3, Vectors>(sums, inputs, weights);
    }
    for (; k < depth; ++k) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        inputs[row] = vld1_dup_s16(rows[row] + k);
      }
      step<0, Vectors>(sums, inputs, weights);
    }
  }

 private:
  template <int Lane, std::size_t Vectors, std::size_t Rows>
  INLAY_FORCE_INLINE static void step(std::array<Sum, Rows * Vectors>& sums, const std::array<int16x4_t, Rows>& inputs,
                                      const Element*& weights) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; v += 2, weights += 8) {
      const int16x8_t w = vld1q_s16(weights);
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        const std::size_t i = row * Vectors + v;
        sums[i] = vmlal_lane_s16(sums[i], vget_low_s16(w), inputs[row], Lane);
        sums[i + 1] = vmlal_lane_s16(sums[i + 1], vget_high_s16(w), inputs[row], Lane);
      }
    }
  }
};

#if defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD) && defined(__ARM_FEATURE_MATMUL_INT8)
/// One instruction multiplies two rows by two columns over eight steps, and its sums are that 2 x 2 square.
struct NeonNarrowDot : NeonSums {
  using Element = std::int8_t;
  using Taps = NeonQuadTaps;
  static constexpr DotTiles tiles{.rows = 6, .group = 8, .element_size = 1, .tap_group = Taps::group};

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    constexpr std::size_t pairs = (Rows + 1) / 2;
    const auto lower = [](std::size_t pair) { return std::min(2 * pair + 1, Rows - 1); };
    std::array<Sum, 2 * pairs * Vectors> squares;
    INLAY_UNROLL
    for (std::size_t i = 0; i < pairs * Vectors; ++i) {
      exchange_halves(sums[i / Vectors * 2 * Vectors + i % Vectors], sums[lower(i / Vectors) * Vectors + i % Vectors],
                      squares[2 * i], squares[2 * i + 1]);
    }
    for (std::size_t k = 0; k < depth; k += 8) {
      std::array<int8x16_t, pairs> inputs;
      INLAY_UNROLL
      for (std::size_t pair = 0; pair < pairs; ++pair) {
        inputs[pair] = vcombine_s8(vld1_s8(rows[2 * pair] + k), vld1_s8(rows[lower(pair)] + k));
      }
      INLAY_UNROLL
      for (std::size_t column = 0; column < 2 * Vectors; ++column, weights += 16) {
        const int8x16_t w = vld1q_s8(weights);
        INLAY_UNROLL
        for (std::size_t pair = 0; pair < pairs; ++pair) {
          squares[pair * 2 * Vectors + column] = vmmlaq_s32(squares[pair * 2 * Vectors + column], inputs[pair], w);
        }
      }
    }
    INLAY_UNROLL
    for (std::size_t i = 0; i < pairs * Vectors; ++i) {
      exchange_halves(squares[2 * i], squares[2 * i + 1], sums[i / Vectors * 2 * Vectors + i % Vectors],
                      sums[lower(i / Vectors) * Vectors + i % Vectors]);
    }
  }

 private:
  /// Two rows of four sums to two squares, and back.
  INLAY_FORCE_INLINE static void exchange_halves(Sum a, Sum b, Sum& lows, Sum& highs) {
    lows = vcombine_s32(vget_low_s32(a), vget_low_s32(b));
    highs = vcombine_s32(vget_high_s32(a), vget_high_s32(b));
  }
};
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
struct NeonNarrowDot : NeonSums {
  using Element = std::int8_t;
  using Taps = NeonQuadTaps;
  static constexpr DotTiles tiles = sdot_tiles;

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    std::array<int8x16_t, Rows> inputs;
    std::size_t k = 0;
    for (; k + 16 <= depth; k += 16) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        inputs[row] = vld1q_s8(rows[row] + k);
      }
      step<0, Vectors>(sums, inputs, weights);
      step<1, Vectors>(sums, inputs, weights);
      step<2, Vectors>(sums, inputs, weights);
      step<3, Vectors>(sums, inputs, weights);
    }
    for (; k < depth; k += 4) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        std::int32_t four = 0;
        std::memcpy(&four, rows[row] + k, sizeof(four));
        inputs[row] = vreinterpretq_s8_s32(vdupq_n_s32(four));
      }
      step<0, Vectors>(sums, inputs, weights);
    }
  }

 private:
  template <int Lane, std::size_t Vectors, std::size_t Rows>
  INLAY_FORCE_INLINE static void step(std::array<Sum, Rows * Vectors>& sums, const std::array<int8x16_t, Rows>& inputs,
                                      const Element*& weights) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v, weights += 16) {
      const int8x16_t w = vld1q_s8(weights);
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        sums[row * Vectors + v] = vdotq_laneq_s32(sums[row * Vectors + v], w, inputs[row], Lane);
      }
    }
  }
};
#else
using NeonNarrowDot = NeonWideDot;
#endif

template <>
struct IntegerIsa<NeonVectors> {
  using Integers = NeonIntegers;
  using WideDot = NeonWideDot;
  using NarrowDot = NeonNarrowDot;
};
#endif

}  // namespace inlay::detail
