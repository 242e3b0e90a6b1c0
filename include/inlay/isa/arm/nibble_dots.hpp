// The NibbleDots of micro/gemm/nibble_gemm.hpp on AArch64.
#pragma once

#include "inlay/isa/arm/neon_integers.hpp"

namespace inlay::detail::INLAY_FLAGS {

#if defined(__ARM_NEON) && defined(__aarch64__)
struct SdotNibbleDot {
  using Integers = NeonIntegers;
  using Int = Integers::Int;
  static constexpr std::size_t rows = 4;

  template <std::size_t Lane>
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int weights, const std::int8_t* inputs) {
    sdot_lane<Lane>(sum, vreinterpretq_s8_s32(weights), vld1q_s8(inputs));
  }

  INLAY_FORCE_INLINE static Int total(Int sum) { return sum; }
};

/// smmla takes eight steps of two columns. Two words of a column, side by side, have the quads 0 and 2 of sixteen steps
/// in their low halves, and the quads 1 and 3 in their high halves. The inputs are sorted to match.
struct SmmlaNibbleDot : SdotNibbleDot {
  static constexpr std::size_t vectors = integer_block / Integers::lanes;

  INLAY_FORCE_INLINE static void add_run(std::array<Int, rows * vectors>& sums, const std::int32_t* words,
                                         const std::int8_t* inputs, std::size_t pitch) {
    add_sixteen_steps(sums, words, inputs, pitch);
    add_sixteen_steps(sums, words + 2 * integer_block, inputs + 16, pitch);
    INLAY_UNROLL
    for (std::size_t i = 0; i < rows / 2 * vectors; ++i) {
      const std::size_t upper = i / vectors * 2 * vectors + i % vectors;
      NeonSmmla::exchange_halves(sums[upper], sums[upper + vectors]);
    }
  }

 private:
  /// The left square of four columns is in the place of their upper row, and the right one in that of the lower.
  INLAY_FORCE_INLINE static void add_sixteen_steps(std::array<Int, rows * vectors>& squares, const std::int32_t* words,
                                                   const std::int8_t* inputs, std::size_t pitch) {
    std::array<int8x16_t, rows / 2> even_quads;
    std::array<int8x16_t, rows / 2> odd_quads;
    INLAY_UNROLL
    for (std::size_t pair = 0; pair < rows / 2; ++pair) {
      const int32x4_t upper = vreinterpretq_s32_s8(vld1q_s8(inputs + 2 * pair * pitch));
      const int32x4_t lower = vreinterpretq_s32_s8(vld1q_s8(inputs + (2 * pair + 1) * pitch));
      even_quads[pair] = vreinterpretq_s8_s32(vuzp1q_s32(upper, lower));
      odd_quads[pair] = vreinterpretq_s8_s32(vuzp2q_s32(upper, lower));
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      const int32x4x2_t sides = vzipq_s32(vld1q_s32(words + 4 * v), vld1q_s32(words + integer_block + 4 * v));
      INLAY_UNROLL
      for (std::size_t side = 0; side < 2; ++side) {
        const uint8x16_t bytes = vreinterpretq_u8_s32(sides.val[side]);
        const int8x16_t low = vreinterpretq_s8_u8(vandq_u8(bytes, vdupq_n_u8(15)));
        const int8x16_t high = vreinterpretq_s8_u8(vshrq_n_u8(bytes, 4));
        INLAY_UNROLL
        for (std::size_t pair = 0; pair < rows / 2; ++pair) {
          Int& square = squares[(2 * pair + side) * vectors + v];
          smmla(square, even_quads[pair], low);
          smmla(square, odd_quads[pair], high);
        }
      }
    }
  }
};
#endif

}  // namespace inlay::detail::INLAY_FLAGS
