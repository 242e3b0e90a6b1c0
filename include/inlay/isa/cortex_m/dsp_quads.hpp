// The interfaces of plain_quads.hpp and plain_products.hpp with the DSP instructions of Cortex-M4, M7 and M33, which
// work on the bytes and halves of a 32-bit register.
#pragma once

#include "inlay/isa/cortex_m/plain_products.hpp"

namespace inlay::detail {

#if defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN)
// Assembly, since the intrinsics have no rotated forms. The products are volatile, which keeps them in the written
// order: the scheduler would otherwise hoist the loads, and run out of registers.
struct DspQuads : PlainProducts {
  INLAY_FORCE_INLINE static Quad scale_fixed(const Quad& sums, const QuadFactors& f) {
    return each([&](std::size_t i) { return halved(half_steps(sums[i], f, i)); });
  }

  class Narrower {
   public:
    INLAY_FORCE_INLINE explicit Narrower(const Narrowing& n)
        : half_steps_(2 * n.zero_point + 1),
          low_(repeated(n.low)),
          high_(repeated(n.high)),
          flips_(repeated(n.flip)),
          is_whole_int8_(n.low == -128 && n.high == 127 && n.flip == 0) {}

    INLAY_FORCE_INLINE void store(std::uint8_t* to, const Quad& steps) const {
      store_halved(to, [&](std::size_t i) { return saturating_add(steps[i], steps[i]); });
    }

    INLAY_FORCE_INLINE void store_scaled(std::uint8_t* to, const Quad& sums, const QuadFactors& f) const {
      store_halved(to, [&](std::size_t i) { return half_steps(sums[i], f, i); });
    }

   private:
    template <class Lane>
    INLAY_FORCE_INLINE void store_halved(std::uint8_t* to, Lane lane) const {
      const auto byte = [&](std::size_t i) __attribute__((always_inline)) {
        std::uint32_t result;
        asm volatile("ssat %0, #8, %1, asr #1" : "=r"(result) : "r"(saturating_add(lane(i), half_steps_)));
        return result;
      };
      std::uint32_t bytes = byte(0);
      asm("bfi %0, %1, #8, #8" : "+r"(bytes) : "r"(byte(1)));
      asm("bfi %0, %1, #16, #8" : "+r"(bytes) : "r"(byte(2)));
      asm("bfi %0, %1, #24, #8" : "+r"(bytes) : "r"(byte(3)));
      if (is_whole_int8_) [[likely]] {
        return store_word(to, bytes);
      }
      // ssub8 leaves a flag for each byte, by which sel chooses.
      std::uint32_t unused;
      asm("ssub8 %1, %0, %2\n\tsel %0, %0, %2\n\tssub8 %1, %3, %0\n\tsel %0, %0, %3"
          : "+&r"(bytes), "=&r"(unused)
          : "r"(low_), "r"(high_)
          : "cc");
      store_word(to, bytes ^ flips_);
    }

    /// The zero point, and the half that rounds.
    std::int32_t half_steps_;
    std::uint32_t low_;
    std::uint32_t high_;
    std::uint32_t flips_;
    bool is_whole_int8_;
  };

  INLAY_FORCE_INLINE static void copy(std::byte* to, const std::byte* from, std::size_t count, std::uint8_t flip) {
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

  template <class Element>
  INLAY_FORCE_INLINE static Quad dot(const std::int32_t* bias, const Element* column, QuadWeights w) {
    std::int32_t a = bias[0];
    std::int32_t b = bias[1];
    std::int32_t c = bias[2];
    std::int32_t d = bias[3];
    const std::int8_t* first = w.first;
    const std::int8_t* third = first + 2 * w.pitch;
    repeat<4>(column, w.depth, [&]() __attribute__((always_inline)) {
      std::uint32_t even;
      std::uint32_t odd;
      widen(std::exchange(column, column + 4), even, odd);
      add_two_channels(a, b, even, odd, first, w.pitch);
      add_two_channels(c, d, even, odd, third, w.pitch);
    });
    return {a, b, c, d};
  }

  INLAY_FORCE_INLINE static std::int32_t dot_words(std::int32_t sum, const std::int16_t* a, const std::int16_t* b,
                                                   std::size_t count) {
    repeat<2>(a, count / 2 * 2, [&]() __attribute__((always_inline)) {
      asm("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(word(std::exchange(a, a + 2))), "r"(word(std::exchange(b, b + 2))));
    });
    return PlainProducts::dot_words(sum, a, b, count % 2);
  }

  /// Four steps of the first pixel as widen() gives them, and then the same ones of the second.
  template <class Element>
  struct Columns {
    const std::int16_t* steps;

    INLAY_FORCE_INLINE static Columns arrange(const Element* first, const Element* second, std::size_t depth,
                                              std::byte* scratch) {
      std::byte* to = scratch;
      for (const Element* end = first + depth; first != end; first += 4, second += 4, to += 16) {
        std::uint32_t a;
        std::uint32_t b;
        std::uint32_t c;
        std::uint32_t d;
        widen(first, a, b);
        widen(second, c, d);
        std::memcpy(__builtin_assume_aligned(to, 4), std::array{a, b, c, d}.data(), 16);
      }
      return {reinterpret_cast<const std::int16_t*>(scratch)};
    }

    [[nodiscard]] INLAY_FORCE_INLINE Columns from(std::size_t step) const { return {steps + 2 * step}; }
  };

  /// Twice two pixels by two channels, each of which takes thirteen registers. Compilers cannot find so many for
  /// operands at -O0 or beside a frame pointer, so the loop names them. Its one operand points to its arguments, and
  /// then holds the pitch.
  template <class Element>
  INLAY_FORCE_INLINE static void dot_pair(const std::int32_t* bias, Columns<Element> columns, QuadWeights weights,
                                          Lanes* sums) {
    const std::array<const void*, 7> arguments{
        bias,          sums,          columns.from(weights.depth).steps, sums->data() + 2,
        columns.steps, weights.first, weights.first + weights.pitch};
    // clang-format off
    // Four steps. The sums are in r0 to r3, the columns at r9, and the first channel's weights at r10.
#define INLAY_STEP                                                                                      \
  "ldm r9!, {r4, r5, r6, r8}\n\t"                                                                       \
  "ldr r12, [r10, %[pitch]]\n\tsxtb16 lr, r12\n\tsxtb16 r12, r12, ror #8\n\t"                           \
  "smlad r1, lr, r4, r1\n\tsmlad r1, r12, r5, r1\n\tsmlad r3, lr, r6, r3\n\tsmlad r3, r12, r8, r3\n\t"  \
  "ldr r12, [r10], #4\n\tsxtb16 lr, r12\n\tsxtb16 r12, r12, ror #8\n\t"                                 \
  "smlad r0, lr, r4, r0\n\tsmlad r0, r12, r5, r0\n\tsmlad r2, lr, r6, r2\n\tsmlad r2, r12, r8, r2\n\t"
    asm volatile(
        "push {%[pitch]}\n\tldm %[pitch], {r4, r5, r6, r8, r9, r10, r12}\n\tsub %[pitch], r12, r10\n"
        "0:\tpush {r4, r5, r6, r8, r9, r10}\n\tldrd r0, r1, [r4]\n\tldrd r2, r3, [r4]\n\t"
        "subs r12, r6, r9\n\tbeq 3f\n\ttst r12, #63\n\tbeq 2f\n"
        "1:\t" INLAY_STEP "ldr r12, [sp, #8]\n\tsubs r12, r9\n\tbeq 3f\n\ttst r12, #63\n\tbne 1b\n"
        "2:\t" INLAY_STEP INLAY_STEP INLAY_STEP INLAY_STEP "ldr r12, [sp, #8]\n\tcmp r12, r9\n\tbne 2b\n"
        "3:\tpop {r4, r5, r6, r8, r9, r10}\n\tcmp r5, r8\n\tstrd r2, r3, [r5, #16]\n\tstrd r0, r1, [r5], #8\n\t"
        "add r4, r4, #8\n\tadd r10, r10, %[pitch], lsl #1\n\tbne 0b\n\tpop {%[pitch]}"
        :
        : [pitch] "r"(arguments.data())
        : "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r8", "r9", "r10", "r12", "lr", "cc", "memory");
#undef INLAY_STEP
    // clang-format on
  }

  template <class Element, std::size_t Quads>
  INLAY_FORCE_INLINE static void depthwise(WindowTaps taps, Lanes* sums) {
    std::int32_t a = taps.bias()[0];
    std::int32_t b = taps.bias()[1];
    std::int32_t c = taps.bias()[2];
    std::int32_t d = taps.bias()[3];
    const auto add_tap = [&]() __attribute__((always_inline)) {
      std::uint32_t even;
      std::uint32_t odd;
      const Element* x = taps.at<Element>(*taps.offsets++);
      std::uint32_t weights = word(std::exchange(taps.weights, taps.weights + quad_lanes));
      widen(x, even, odd);
      std::uint32_t half;
      asm volatile(
          "sxtb16 %[h], %[w]\n\tsxtb16 %[w], %[w], ror #8\n\t"
          "smlabb %0, %[even], %[h], %0\n\tsmlabb %1, %[odd], %[w], %1\n\t"
          "smlatt %2, %[even], %[h], %2\n\tsmlatt %3, %[odd], %[w], %3"
          : "+&r"(a), "+&r"(b), "+&r"(c), "+&r"(d), [w] "+&r"(weights), [h] "=&r"(half)
          : [even] "r"(even), [odd] "r"(odd));
    };
    auto left = static_cast<std::ptrdiff_t>(taps.count) - 3;
    for (; left >= 0; left -= 3) {
      add_tap();
      add_tap();
      add_tap();
    }
    for (; left != -3; --left) {
      add_tap();
    }
    *sums = {a, b, c, d};
  }

 private:
  static constexpr std::uint32_t repeated(int byte) { return static_cast<std::uint8_t>(byte) * 0x01010101U; }

  /// Four elements as int16, in the order that sxtb16 gives: the first and the third, and the second and the fourth.
  template <class Element>
  INLAY_FORCE_INLINE static void widen(const Element* from, std::uint32_t& even, std::uint32_t& odd) {
    odd = word(from + (sizeof(Element) == 2 ? 2 : 0));
    if constexpr (sizeof(Element) == 2) {
      asm volatile("pkhbt %0, %2, %1, lsl #16\n\tpkhtb %1, %1, %2, asr #16" : "=&r"(even), "+r"(odd) : "r"(word(from)));
    } else if constexpr (std::is_signed_v<Element>) {
      asm volatile("sxtb16 %0, %1\n\tsxtb16 %1, %1, ror #8" : "=&r"(even), "+r"(odd));
    } else {
      asm volatile("uxtb16 %0, %1\n\tuxtb16 %1, %1, ror #8" : "=&r"(even), "+r"(odd));
    }
  }

  /// Calls `step` until it has moved `next` on by `count`, a multiple of `Stride`.
  template <std::size_t Stride, class Element, class Step>
  INLAY_FORCE_INLINE static void repeat(const Element*& next, std::size_t count, Step step) {
    const Element* const end = next + count;
    for (const Element* stop = next + count % (4 * Stride); next != stop;) {
      step();
    }
    while (next != end) {
      step();
      step();
      step();
      step();
    }
  }

  INLAY_FORCE_INLINE static void add_two_channels(std::int32_t& upper, std::int32_t& lower, std::uint32_t even,
                                                  std::uint32_t odd, const std::int8_t*& weights, std::size_t pitch) {
    std::uint32_t w;
    std::uint32_t half;
    asm volatile(
        "ldr %[w], [%[at], %[pitch]]\n\tsxtb16 %[h], %[w]\n\tsxtb16 %[w], %[w], ror #8\n\t"
        "smlad %[lower], %[h], %[even], %[lower]\n\tsmlad %[lower], %[w], %[odd], %[lower]\n\t"
        "ldr %[w], [%[at]], #4\n\tsxtb16 %[h], %[w]\n\tsxtb16 %[w], %[w], ror #8\n\t"
        "smlad %[upper], %[h], %[even], %[upper]\n\tsmlad %[upper], %[w], %[odd], %[upper]"
        : [upper] "+&r"(upper), [lower] "+&r"(lower), [at] "+&r"(weights), [w] "=&r"(w), [h] "=&r"(half)
        : [pitch] "r"(pitch), [even] "r"(even), [odd] "r"(odd)
        : "memory");
  }

  INLAY_FORCE_INLINE static std::int32_t saturating_add(std::int32_t a, std::int32_t b) {
    asm("qadd %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
    return a;
  }

  /// A scaled sum, in halves of a step, rounded down.
  INLAY_FORCE_INLINE static std::int32_t half_steps(std::int32_t sum, const QuadFactors& f, std::size_t i) {
    // smmlar divides by 2^32, so the mantissa is doubled. That wraps, and adding the sum puts the lost 2^32 back.
    std::int32_t high;
    asm("smmlar %0, %1, %2, %1" : "=r"(high) : "r"(sum), "r"(Scalar::shift_left(f.factor[i], 1)));
    return (high + (high >> 31)) >> f.dropped[i];
  }
};
#else
using DspQuads = PlainProducts;
#endif

}  // namespace inlay::detail
