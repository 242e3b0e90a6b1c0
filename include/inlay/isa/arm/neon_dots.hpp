// The Dots of scalar_integers.hpp on NEON: widening multiplies everywhere, and the dot product or i8mm instructions
// where the compiler's flags allow them.
#pragma once

#include <utility>

#include "inlay/isa/arm/neon_taps.hpp"

namespace inlay::detail {

#ifdef __ARM_NEON
struct NeonSums {
  using Sum = NeonTapSums::Sums::value_type;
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
    const auto load = [&](std::size_t k) __attribute__((always_inline)) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        inputs[row] = vld1q_s8(rows[row] + k);
      }
    };
    std::size_t k = 0;
    for (; k < depth / 16 * 16; k += 16) {
      load(k);
      steps<Vectors>(sums, inputs, weights, std::make_index_sequence<2 * Vectors>());
    }
    if (k < depth) {
      load(k);
      do {
        steps<Vectors>(sums, inputs, weights, std::make_index_sequence<Vectors / 2>());
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          inputs[row] = vextq_s8(inputs[row], inputs[row], 4);
        }
        k += 4;
      } while (k < depth);
    }
  }

 private:
  /// Given intrinsics, GCC hoists every load and then spills sums.
  template <int Lane>
  INLAY_FORCE_INLINE static void add_products(Sum& sum, int8x16_t weights, int8x16_t inputs) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%c3]" : "+w"(sum.data) : "w"(weights), "w"(inputs), "i"(Lane));
  }

  /// Takes pairs of vectors of weights. Each is loaded while the one before is in use, for cores that issue in order.
  template <std::size_t Vectors, std::size_t Rows, std::size_t... Pair>
  INLAY_FORCE_INLINE static void steps(std::array<Sum, Rows * Vectors>& sums, const std::array<int8x16_t, Rows>& inputs,
                                       const Element*& weights, std::index_sequence<Pair...> /*pairs*/) {
    int8x16_t first = vld1q_s8(weights);
    int8x16_t second = vld1q_s8(weights + 16);
    const auto step = [&]<std::size_t Index>() __attribute__((always_inline)) {
      constexpr std::size_t next = 32 * std::min(Index + 1, sizeof...(Pair) - 1);
      const std::array pair{std::exchange(first, vld1q_s8(weights + next)),
                            std::exchange(second, vld1q_s8(weights + next + 16))};
      INLAY_UNROLL
      for (std::size_t i = 0; i < 2 * Rows; ++i) {
        add_products<2 * Index / Vectors>(sums[i % Rows * Vectors + 2 * Index % Vectors + i / Rows], pair[i / Rows],
                                          inputs[i % Rows]);
      }
    };
    (step.template operator()<Pair>(), ...);
    weights += 32 * sizeof...(Pair);
  }
};
#else
using NeonNarrowDot = NeonWideDot;
#endif
#endif

}  // namespace inlay::detail
