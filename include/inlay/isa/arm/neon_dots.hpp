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
/// For Armv8.0. Sixteen products take two multiplications and an addition, where words take four multiplications.
struct NeonByteDot : NeonSums {
  using Element = std::int8_t;
  static constexpr DotTile tile = aarch64_byte_tile;

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    std::array<const Element*, Rows> next = rows;
    constexpr std::size_t octets = Vectors / 2;
    for (const Element* end = weights + depth * Vectors * lanes; weights != end; weights += 32 * octets) {
      // Two steps of eight columns are in each, and the next two steps follow the last.
      std::array<int8x16_t, 2 * octets> loaded;
      INLAY_UNROLL
      for (std::size_t i = 0; i < loaded.size(); ++i) {
        loaded[i] = vld1q_s8(weights + 16 * i);
      }
      std::array<int8x16_t, 2> inputs = take_two_pairs(next[0]);
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        const std::array<int16x8_t, Vectors> products = multiply(inputs, loaded);
        // The additions hide the next row's load from cores that issue in order.
        if (row + 1 < Rows) {
          inputs = take_two_pairs(next[row + 1]);
        }
        INLAY_UNROLL
        for (std::size_t v = 0; v < Vectors; ++v) {
          asm volatile("sadalp %0.4s, %1.8h" : "+w"(sums[row * Vectors + v].data) : "w"(products[v]));
        }
      }
    }
  }

 private:
  /// Steps 0 and 1 in each pair of lanes, and then steps 2 and 3.
  INLAY_FORCE_INLINE static std::array<int8x16_t, 2> take_two_pairs(const Element*& row) {
    std::array<int8x16_t, 2> pairs;
    asm volatile("ld1r {%0.8h}, [%2], #2\n\tld1r {%1.8h}, [%2], #2"
                 : "=w"(pairs[0]), "=w"(pairs[1]), "+r"(row)
                 : "m"(*reinterpret_cast<const std::array<Element, 4>*>(row)));
    return pairs;
  }

  /// Given intrinsics, GCC takes every product of the tile first, and spills them.
  template <std::size_t Vectors>
  INLAY_FORCE_INLINE static std::array<int16x8_t, Vectors> multiply(const std::array<int8x16_t, 2>& inputs,
                                                                    const std::array<int8x16_t, Vectors>& weights) {
    std::array<int16x8_t, Vectors> products;
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; v += 2) {
      asm volatile("smull %0.8h, %2.8b, %3.8b\n\tsmull2 %1.8h, %2.16b, %3.16b"
                   : "=&w"(products[v]), "=&w"(products[v + 1])
                   : "w"(weights[v / 2]), "w"(inputs[0]));
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; v += 2) {
      asm volatile("smlal %0.8h, %2.8b, %3.8b\n\tsmlal2 %1.8h, %2.16b, %3.16b"
                   : "+&w"(products[v]), "+w"(products[v + 1])
                   : "w"(weights[(Vectors + v) / 2]), "w"(inputs[1]));
    }
    return products;
  }
};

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
    std::array<const Element*, Rows> next = rows;
    const auto load = [&]() __attribute__((always_inline)) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        inputs[row] = take_sixteen(next[row]);
      }
    };
    constexpr std::size_t pairs_per_lane = Vectors / 2;
    const Element* const end = weights + depth * Vectors * lanes;
    for (const Element* stop = weights + depth / 16 * 16 * Vectors * lanes; weights != stop;) {
      load();
      add_pairs<Vectors>(sums, inputs, weights, std::make_index_sequence<4 * pairs_per_lane>());
    }
    if (weights != end) {
      load();
      do {
        add_pairs<Vectors>(sums, inputs, weights, std::make_index_sequence<pairs_per_lane>());
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          inputs[row] = vextq_s8(inputs[row], inputs[row], 4);
        }
      } while (weights != end);
    }
  }

 private:
  /// Left alone, compilers count the steps in one more register, which takes an instruction.
  INLAY_FORCE_INLINE static int8x16_t take_sixteen(const Element*& row) {
    int8x16_t steps;
    asm volatile("ldr %q0, [%1], #16"
                 : "=w"(steps), "+r"(row)
                 : "m"(*reinterpret_cast<const std::array<Element, 16>*>(row)));
    return steps;
  }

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
    for (std::size_t v = 0; v < Vectors; v += 2) {
      const int8x16x4_t columns = vld1q_s8_x4(std::exchange(weights, weights + 64));
      // Otherwise GCC computes each address apart.
      asm("" : "+r"(weights));
      INLAY_UNROLL
      for (std::size_t i = 0; i < 2 * Rows; ++i) {
        const std::size_t square = i / (Rows / 2);
        const std::size_t pair = i % (Rows / 2);
        smmla(squares[(2 * pair + square % 2) * Vectors + v + square / 2], inputs[pair], columns.val[square]);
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
