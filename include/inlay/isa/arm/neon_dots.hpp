// The Dots of portable/integers.hpp on NEON: widening multiplies, and on AArch64 the dot product and i8mm instructions.
#pragma once

#include <utility>

#include "inlay/isa/arm/neon_taps.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef __ARM_NEON
struct NeonSums {
  using Sum = NeonTapSums::Sums::value_type;
  static constexpr std::size_t lanes = 4;

  INLAY_FORCE_INLINE static Sum load_sum(const std::int32_t* from) { return vld1q_s32(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { vst1q_s32(to, sum); }
};

struct NeonWordDot : NeonSums {
  using Element = std::int16_t;
  using Taps = NeonWordTaps;
  /// Weights are packed one step at a time, but steps are taken four at a time.
  static constexpr DotTile tile = NeonVectors::word_tile;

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
    const std::array halves{vld1q_s16(weights), vld1q_s16(weights + 4 * (Vectors - 2))};
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; v += 2, weights += 8) {
      const int16x8_t w = halves[v / 2];
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        const std::size_t i = row * Vectors + v;
        add_products<Lane>(sums[i], sums[i + 1], w, inputs[row]);
      }
    }
  }

#if defined(__aarch64__) && !defined(__clang__)
  /// Given intrinsics, GCC moves the upper half of the weights, and sums too, between registers.
  template <int Lane>
  INLAY_FORCE_INLINE static void add_products(Sum& low, Sum& high, int16x8_t weights, int16x4_t inputs) {
    asm volatile("smlal %0.4s, %2.4h, %3.h[%c4]\n\tsmlal2 %1.4s, %2.8h, %3.h[%c4]"
                 : "+&w"(low.data), "+w"(high.data)
                 : "w"(weights), "x"(inputs), "i"(Lane));
  }
#else
  template <int Lane>
  INLAY_FORCE_INLINE static void add_products(Sum& low, Sum& high, int16x8_t weights, int16x4_t inputs) {
    low = vmlal_lane_s16(low, vget_low_s16(weights), inputs, Lane);
    high = vmlal_lane_s16(high, vget_high_s16(weights), inputs, Lane);
  }
#endif
};

#ifdef __aarch64__
/// sdot: one instruction multiplies four steps of one row by those of four columns.
struct NeonSdot : NeonSums {
  using Element = std::int8_t;
  using Taps = NeonByteTaps;
  static constexpr DotTile tile = sdot_byte_tile;

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    std::array<int8x16_t, Rows> inputs;
    const auto load = [&](std::size_t k) __attribute__((always_inline)) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        inputs[row] = vld1q_s8(rows[row] + k);
      }
    };
    constexpr std::size_t pairs_per_lane = Vectors / 2;
    std::size_t k = 0;
    for (; k < depth / 16 * 16; k += 16) {
      load(k);
      add_pairs<Vectors>(sums, inputs, weights, std::make_index_sequence<4 * pairs_per_lane>());
    }
    if (k < depth) {
      load(k);
      do {
        add_pairs<Vectors>(sums, inputs, weights, std::make_index_sequence<pairs_per_lane>());
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          inputs[row] = vextq_s8(inputs[row], inputs[row], 4);
        }
        k += 4;
      } while (k < depth);
    }
  }

 private:
  /// Takes pairs of vectors of weights. Each is loaded while the one before is in use, for cores that issue in order.
  template <std::size_t Vectors, std::size_t Rows, std::size_t... Pairs>
  INLAY_FORCE_INLINE static void add_pairs(std::array<Sum, Rows * Vectors>& sums,
                                           const std::array<int8x16_t, Rows>& inputs, const Element*& weights,
                                           std::index_sequence<Pairs...> /*pairs*/) {
    constexpr std::size_t pair_bytes = 32;
    int8x16_t left = vld1q_s8(weights);
    int8x16_t right = vld1q_s8(weights + 16);
    const auto add_pair = [&]<std::size_t Pair>() __attribute__((always_inline)) {
      // The weights go across the tile's columns for one lane of the inputs, and then for the next lane.
      constexpr int lane = 2 * Pair / Vectors;
      constexpr std::size_t column = 2 * Pair % Vectors;
      const Element* next = weights + pair_bytes * std::min(Pair + 1, sizeof...(Pairs) - 1);
      const std::array pair{std::exchange(left, vld1q_s8(next)), std::exchange(right, vld1q_s8(next + 16))};
      INLAY_UNROLL
      for (std::size_t side = 0; side < 2; ++side) {
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          sdot_lane<lane>(sums[row * Vectors + column + side], pair[side], inputs[row]);
        }
      }
    };
    (add_pair.template operator()<Pairs>(), ...);
    weights += pair_bytes * sizeof...(Pairs);
  }
};

/// smmla: one instruction multiplies two rows by two columns over eight steps, and its sums are that 2 x 2 square.
struct NeonSmmla : NeonSums {
  using Element = std::int8_t;
  using Taps = NeonByteTaps;
  static constexpr DotTile tile = i8mm_byte_tile;

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    std::array<const Element*, Rows> next = rows;
    const Element* end = weights + depth * Vectors * lanes;
    if (depth % 16 != 0) {
      add_eight_steps<Rows, Vectors>(sums, next, weights);
    }
    while (weights != end) {
      add_eight_steps<Rows, Vectors>(sums, next, weights);
      add_eight_steps<Rows, Vectors>(sums, next, weights);
    }
  }

  /// Four sums of each of two rows to two squares, and back.
  INLAY_FORCE_INLINE static void exchange_halves(Sum& a, Sum& b) {
    const int64x2_t upper = vreinterpretq_s64_s32(a);
    const int64x2_t lower = vreinterpretq_s64_s32(b);
    a = vreinterpretq_s32_s64(vzip1q_s64(upper, lower));
    b = vreinterpretq_s32_s64(vzip2q_s64(upper, lower));
  }

 private:
  /// The left square of four columns is in the place of their upper row, and the right one in that of the lower.
  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void add_eight_steps(std::array<Sum, Rows * Vectors>& squares,
                                                 std::array<const Element*, Rows>& rows, const Element*& weights) {
    std::array<int8x16_t, Rows / 2> inputs;
    INLAY_UNROLL
    for (std::size_t pair = 0; pair < Rows / 2; ++pair) {
      inputs[pair] = take_two_rows(rows[2 * pair], rows[2 * pair + 1]);
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v, weights += 32) {
      const std::array sides{vld1q_s8(weights), vld1q_s8(weights + 16)};
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        smmla(squares[row * Vectors + v], inputs[row / 2], sides[row % 2]);
      }
    }
  }

  /// Eight steps of each, which the pointers then pass. Compilers load the second half apart, and move it in.
  INLAY_FORCE_INLINE static int8x16_t take_two_rows(const Element*& upper, const Element*& lower) {
    using Steps = std::array<Element, 8>;
    int8x16_t both;
    asm volatile("ldr %d0, [%1], #8\n\tld1 {%0.d}[1], [%2], #8"
                 : "=w"(both), "+r"(upper), "+r"(lower)
                 : "m"(*reinterpret_cast<const Steps*>(upper)), "m"(*reinterpret_cast<const Steps*>(lower)));
    return both;
  }
};
#endif
#endif

}  // namespace inlay::detail::INLAY_FLAGS
