// The interface of plain_products.hpp on Helium, and NativeQuads: the best that the compiler's flags allow.
#pragma once

#include "inlay/isa/cortex_m/dsp_quads.hpp"
#include "inlay/isa/cortex_m/helium_to_bytes.hpp"

namespace inlay::detail {

#ifdef INLAY_HAS_HELIUM
// One text serves both widths: `bits` is that of an Element, to which the weights are widened as they are loaded.
// vmladava takes even registers only, and a load that widens takes only the first eight.
struct HeliumProducts : HeliumQuads {
  using ToBytes = HeliumToBytes;

  /// They share the work of finding each tap.
  static constexpr std::size_t depthwise_quads = 4;

  template <class Element>
  INLAY_FORCE_INLINE static Quad dot(const std::int32_t* bias, const Element* column, QuadWeights weights) {
    const std::size_t depth = weights.depth;
    register std::int32_t a asm("r6") = bias[0];
    register std::int32_t b asm("r8") = bias[1];
    register std::int32_t c asm("r10") = bias[2];
    register std::int32_t d asm("r12") = bias[3];
    const std::int8_t* first = weights.first;
    const std::int8_t* second = first + weights.pitch;
    const std::int8_t* third = second + weights.pitch;
    const std::int8_t* fourth = third + weights.pitch;
    int8x16_t x;
    int8x16_t w;
    Quad sums;
    asm("dlstp.%c[bits] lr, %[depth]\n"
        "1:\tvldrb.8 %q[x], [%[column]], #16\n\t"
        "vldrb.s%c[bits] %q[w], [%[wa]], %[lanes]\n\tvmladava.s%c[bits] %[a], %q[x], %q[w]\n\t"
        "vldrb.s%c[bits] %q[w], [%[wb]], %[lanes]\n\tvmladava.s%c[bits] %[b], %q[x], %q[w]\n\t"
        "vldrb.s%c[bits] %q[w], [%[wc]], %[lanes]\n\tvmladava.s%c[bits] %[c], %q[x], %q[w]\n\t"
        "vldrb.s%c[bits] %q[w], [%[wd]], %[lanes]\n\tvmladava.s%c[bits] %[d], %q[x], %q[w]\n\t"
        "letp lr, 1b\n\t"
        "vmov %q[sums][2], %q[sums][0], %[a], %[c]\n\tvmov %q[sums][3], %q[sums][1], %[b], %[d]"
        : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [column] "+&r"(column), [wa] "+&l"(first),
          [wb] "+&l"(second), [wc] "+&l"(third), [wd] "+&l"(fourth), [x] "=&w"(x), [w] "=&w"(w), [sums] "=w"(sums)
        : [depth] "r"(depth), [bits] "i"(8 * sizeof(Element)), [lanes] "i"(16 / sizeof(Element))
        : "lr", "memory");
    return sums;
  }

  INLAY_FORCE_INLINE static std::int32_t dot_words(std::int32_t start, const std::int16_t* a, const std::int16_t* b,
                                                   std::size_t count) {
    register std::int32_t sum asm("r12") = start;
    int16x8_t x;
    int16x8_t y;
    asm("wlstp.16 lr, %[count], 2f\n"
        "1:\tvldrh.16 %q[x], [%[a]], #16\n\tvldrh.16 %q[y], [%[b]], #16\n\tvmladava.s16 %[sum], %q[x], %q[y]\n\t"
        "letp lr, 1b\n"
        "2:"
        : [sum] "+&r"(sum), [a] "+&r"(a), [b] "+&r"(b), [x] "=&w"(x), [y] "=&w"(y)
        : [count] "r"(count)
        : "lr", "memory");
    return sum;
  }

  /// One after the other. The loop has a pointer for each.
  template <class Element>
  struct Columns {
    const Element* first;
    const Element* second;

    INLAY_FORCE_INLINE static Columns arrange(const Element* first, const Element* second, std::size_t depth,
                                              std::byte* scratch) {
      auto* copies = reinterpret_cast<Element*>(scratch);
      if (first == copies + 4 * depth / sizeof(Element) - depth) {
        return {first, second};
      }
      copy(scratch, reinterpret_cast<const std::byte*>(first), depth * sizeof(Element), 0);
      copy(scratch + depth * sizeof(Element), reinterpret_cast<const std::byte*>(second), depth * sizeof(Element), 0);
      return {copies, copies + depth};
    }

    [[nodiscard]] INLAY_FORCE_INLINE Columns from(std::size_t step) const { return {first + step, second + step}; }
  };

  /// Twice two pixels by two channels, which is as many loads as products. The two overlap.
  template <class Element>
  INLAY_FORCE_INLINE static void dot_pair(const std::int32_t* bias, Columns<Element> columns, QuadWeights weights,
                                          Lanes* sums) {
    const std::size_t depth = weights.depth;
    INLAY_UNROLL
    for (std::size_t channel = 0; channel < quad_lanes; channel += 2) {
      register std::int32_t a asm("r6") = bias[channel];
      register std::int32_t b asm("r8") = bias[channel + 1];
      register std::int32_t c asm("r10") = a;
      register std::int32_t d asm("r12") = b;
      const Element* xs = columns.first;
      const Element* ys = columns.second;
      const std::int8_t* upper = weights.first + channel * weights.pitch;
      const std::int8_t* lower = upper + weights.pitch;
      int8x16_t x;
      int8x16_t y;
      int8x16_t w;
      asm("dlstp.%c[bits] lr, %[depth]\n"
          "1:\tvldrb.8 %q[x], [%[xs]], #16\n\t"
          "vldrb.s%c[bits] %q[w], [%[upper]], %[lanes]\n\tvmladava.s%c[bits] %[a], %q[x], %q[w]\n\t"
          "vldrb.8 %q[y], [%[ys]], #16\n\tvmladava.s%c[bits] %[c], %q[y], %q[w]\n\t"
          "vldrb.s%c[bits] %q[w], [%[lower]], %[lanes]\n\tvmladava.s%c[bits] %[b], %q[x], %q[w]\n\t"
          "vmladava.s%c[bits] %[d], %q[y], %q[w]\n\t"
          "letp lr, 1b"
          : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [xs] "+&r"(xs), [ys] "+&r"(ys),
            [upper] "+&l"(upper), [lower] "+&l"(lower), [x] "=&w"(x), [y] "=&w"(y), [w] "=&w"(w)
          : [depth] "r"(depth), [bits] "i"(8 * sizeof(Element)), [lanes] "i"(16 / sizeof(Element))
          : "lr", "memory");
      sums[0][channel] = a;
      sums[0][channel + 1] = b;
      sums[1][channel] = c;
      sums[1][channel + 1] = d;
    }
  }

  template <class Element, std::size_t Quads>
  INLAY_FORCE_INLINE static void depthwise(WindowTaps taps, Lanes* sums) {
    HeliumToBytes::depthwise<Element, Quads, QuadFinish::Sums>(taps, sums, splat(0), splat(0), 0);
  }
};

using NativeQuads = HeliumProducts;
#else
using NativeQuads = DspQuads;
#endif

}  // namespace inlay::detail
