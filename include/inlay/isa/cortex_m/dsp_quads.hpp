// The interface of plain_quads.hpp with the DSP instructions of Cortex-M4, M7 and M33, which work on the bytes and
// halves of a 32-bit register.
#pragma once

#include "inlay/isa/cortex_m/plain_quads.hpp"

namespace inlay::detail {

#if defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN)
// Assembly, since the intrinsics have no rotated forms. The products are volatile, which keeps them in the written
// order: the scheduler would otherwise hoist the loads, and run out of registers.
struct DspQuads : PlainQuads {
  INLAY_FORCE_INLINE static void copy(std::int8_t* to, const std::int8_t* from, std::size_t count, std::uint8_t flip) {
    const std::uint32_t flips = repeated(flip);
    for (; count >= 16; count -= 16, to += 16, from += 16) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < 16; i += 4) {
        store_word(to + i, word(from + i) ^ flips);
      }
    }
    for (; count >= 4; count -= 4, to += 4, from += 4) {
      store_word(to, word(from) ^ flips);
    }
    PlainQuads::copy(to, from, count, flip);
  }

  INLAY_FORCE_INLINE static void fill(std::int8_t* to, std::int8_t value, std::size_t count) {
    const std::uint32_t values = repeated(value);
    for (const std::int8_t* end = to + count; to != end; to += 4) {
      store_word(to, values);
    }
  }

  INLAY_FORCE_INLINE static Quad dot(const std::int32_t* bias, const std::int8_t* column, const std::int8_t* weights,
                                     std::size_t depth) {
    Quad sums = load(bias);
    for (const std::int8_t* end = column + depth / quad_chunk * quad_chunk; column != end;
         column += quad_chunk, weights += quad_lanes * quad_chunk) {
      INLAY_UNROLL
      for (std::size_t k = 0; k < quad_chunk; k += 4) {
        dot_word(sums, column + k, weights + k, quad_chunk);
      }
    }
    const std::size_t rest = depth % quad_chunk;
    for (const std::int8_t* end = column + rest; column != end; column += 4, weights += 4) {
      dot_word(sums, column, weights, rest);
    }
    return sums;
  }

  INLAY_FORCE_INLINE static Quad depthwise(Quad sums, const std::int8_t* column, std::size_t pitch,
                                           const std::int8_t* weights, std::size_t taps,
                                           std::int32_t weight_zero_point) {
    const std::uint32_t offsets = static_cast<std::uint16_t>(-weight_zero_point) * 0x10001U;
    const std::int8_t* end = weights + quad_lanes * taps;
    do {
      std::uint32_t x = word(column);
      std::uint32_t w = word(weights);
      std::uint32_t even_x;
      std::uint32_t even_w;
      asm("sxtb16 %[ex], %[x]\n\tsxtab16 %[ew], %[o], %[w]\n\t"
          "sxtb16 %[x], %[x], ror #8\n\tsxtab16 %[w], %[o], %[w], ror #8\n\t"
          "smlabb %0, %[ex], %[ew], %0\n\tsmlabb %1, %[x], %[w], %1\n\t"
          "smlatt %2, %[ex], %[ew], %2\n\tsmlatt %3, %[x], %[w], %3"
          : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]),
            "+r"(sums[3]), [x] "+&r"(x), [w] "+&r"(w), [ex] "=&r"(even_x), [ew] "=&r"(even_w)
          : [o] "r"(offsets));
      column += pitch;
      weights += quad_lanes;
    } while (weights != end);
    return sums;
  }

  INLAY_FORCE_INLINE static Quad scale_fixed(const Quad& sums, const QuadFactors& f) {
    return {scale(sums[0], f, 0), scale(sums[1], f, 1), scale(sums[2], f, 2), scale(sums[3], f, 3)};
  }

  class Narrower {
   public:
    INLAY_FORCE_INLINE explicit Narrower(const Narrowing& n)
        : zero_point_(n.zero_point), low_(repeated(n.low)), high_(repeated(n.high)), flips_(repeated(n.flip)) {}

    INLAY_FORCE_INLINE void store(std::uint8_t* to, const Quad& steps) const {
      std::uint32_t bytes = saturated(steps[0]);
      asm("bfi %0, %1, #8, #8" : "+r"(bytes) : "r"(saturated(steps[1])));
      asm("bfi %0, %1, #16, #8" : "+r"(bytes) : "r"(saturated(steps[2])));
      asm("bfi %0, %1, #24, #8" : "+r"(bytes) : "r"(saturated(steps[3])));
      // ssub8 leaves a flag for each byte, by which sel chooses.
      std::uint32_t unused;
      asm("ssub8 %1, %0, %2\n\tsel %0, %0, %2\n\tssub8 %1, %3, %0\n\tsel %0, %0, %3"
          : "+&r"(bytes), "=&r"(unused)
          : "r"(low_), "r"(high_)
          : "cc");
      store_word(to, bytes ^ flips_);
    }

   private:
    [[nodiscard]] INLAY_FORCE_INLINE std::uint32_t saturated(std::int32_t steps) const {
      std::uint32_t result;
      asm("qadd %0, %1, %2\n\tssat %0, #8, %0" : "=r"(result) : "r"(steps), "r"(zero_point_));
      return result;
    }

    std::int32_t zero_point_;
    std::uint32_t low_;
    std::uint32_t high_;
    std::uint32_t flips_;
  };

 private:
  static constexpr std::uint32_t repeated(int byte) { return static_cast<std::uint8_t>(byte) * 0x01010101U; }

  INLAY_FORCE_INLINE static std::uint32_t word(const void* from) {
    std::uint32_t value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }
  INLAY_FORCE_INLINE static void store_word(void* to, std::uint32_t value) { std::memcpy(to, &value, sizeof value); }

  /// Four steps of the depth. The channels' weights are `pitch` apart.
  INLAY_FORCE_INLINE static void dot_word(Quad& sums, const std::int8_t* column, const std::int8_t* weights,
                                          std::size_t pitch) {
    std::uint32_t odd = word(column);
    std::uint32_t even;
    asm volatile("sxtb16 %0, %1\n\tsxtb16 %1, %1, ror #8" : "=&r"(even), "+r"(odd));
    INLAY_UNROLL
    for (std::size_t i = 0; i < quad_lanes; ++i) {
      std::uint32_t w = word(weights + i * pitch);
      std::uint32_t even_w;
      asm volatile("sxtb16 %2, %1\n\tsxtb16 %1, %1, ror #8\n\tsmlad %0, %2, %3, %0\n\tsmlad %0, %1, %4, %0"
                   : "+&r"(sums[i]), "+&r"(w), "=&r"(even_w)
                   : "r"(even), "r"(odd));
    }
  }

  INLAY_FORCE_INLINE static std::int32_t scale(std::int32_t sum, const QuadFactors& f, std::size_t i) {
    // smmlar divides by 2^32, so the mantissa is doubled. That wraps, and adding the sum puts the lost 2^32 back.
    std::int32_t high;
    asm("smmlar %0, %1, %2, %1" : "=r"(high) : "r"(sum), "r"(Scalar::shift_left(f.factor[i], 1)));
    return (((high + (high >> 31)) >> f.dropped[i]) + 1) >> 1;
  }
};
#else
using DspQuads = PlainQuads;
#endif

}  // namespace inlay::detail
