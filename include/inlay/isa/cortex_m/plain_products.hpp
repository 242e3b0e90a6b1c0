// The multiply-add loops of the CortexM backend in plain C++, for cores without DSP instructions: Cortex-M0+, M3, RV32
// and a PC. This file documents that interface.
#pragma once

#include "inlay/isa/cortex_m/plain_quads.hpp"

namespace inlay::detail {

/// It comes just before a packed quad's weights.
struct QuadChannels {
  /// It also makes up for the input's zero point.
  std::array<std::int32_t, quad_lanes> bias;
  QuadFactors factors;
};

/// The int8 weights of four output channels. Each has `depth` of them, a multiple of 4 that is not 0.
struct QuadWeights {
  const std::int8_t* first;
  /// From one channel's to the next one's.
  std::size_t pitch;
  std::size_t depth;
};

/// The inputs of one depthwise window, for some channels, and their weights: four for each tap.
struct WindowTaps {
  /// An address, to which a tap's offset is added. That sum may wrap, and lead outside the input.
  std::uintptr_t corner;
  const std::uintptr_t* offsets;
  /// Not 0.
  std::size_t count;
  const std::int8_t* weights;
  /// From one quad's weights to the next one's.
  std::size_t quad_bytes;

  [[nodiscard]] INLAY_FORCE_INLINE const std::int32_t* bias() const {
    return (reinterpret_cast<const QuadChannels*>(weights) - 1)->bias.data();
  }

  template <class Element>
  [[nodiscard]] INLAY_FORCE_INLINE const Element* at(std::uintptr_t offset) const {
    return reinterpret_cast<const Element*>(corner + offset);  // NOLINT(performance-no-int-to-ptr)
  }
};

/// A product's Element is int8 or int16, and a depthwise one's may be uint8 too. A set may add ToBytes, with
/// loops that also scale and store. The loops keep their sums in plain
/// variables, since GCC leaves an array in memory once an asm statement names one of its elements.
struct PlainProducts : PlainQuads {
  /// The most quads that one call of depthwise() takes.
  static constexpr std::size_t depthwise_quads = 1;

  /// Four biases plus the products of a column of inputs with the weights.
  template <class Element>
  INLAY_FORCE_INLINE static Quad dot(const std::int32_t* bias, const Element* column, QuadWeights w) {
    Quad sums;
    for (std::size_t channel = 0; channel < quad_lanes; channel += 2, w.first += 2 * w.pitch) {
      const std::int8_t* upper = w.first;
      const std::int8_t* lower = upper + w.pitch;
      std::int32_t a = bias[channel];
      std::int32_t b = bias[channel + 1];
      for (const Element *x = column, *end = x + w.depth; x != end; x += 4, upper += 4, lower += 4) {
        INLAY_UNROLL
        for (std::size_t k = 0; k < 4; ++k) {
          a = add_in_order(a, x[k], upper[k]);
          b = add_in_order(b, x[k], lower[k]);
        }
      }
      sums[channel] = a;
      sums[channel + 1] = b;
    }
    return sums;
  }

  /// A sum plus the products of two rows of any length.
  INLAY_FORCE_INLINE static std::int32_t dot_words(std::int32_t sum, const std::int16_t* a, const std::int16_t* b,
                                                   std::size_t count) {
    for (const std::int16_t* end = a + count; a != end;) {
      sum = add_in_order(sum, *a++, *b++);
    }
    return sum;
  }

  /// The columns of two pixels, as dot_pair() takes them. Here they are interleaved, so that one pointer serves both.
  template <class Element>
  struct Columns {
    const Element* steps;

    /// `depth` is a multiple of 4. The scratch has 4 bytes for each step, and the first column may be the end of it.
    /// Columns that lie elsewhere are not read again.
    INLAY_FORCE_INLINE static Columns arrange(const Element* first, const Element* second, std::size_t depth,
                                              std::byte* scratch) {
      auto* to = reinterpret_cast<Element*>(scratch);
      for (const Element* end = first + depth; first != end; to += 2) {
        to[0] = *first++;
        to[1] = *second++;
      }
      return {reinterpret_cast<const Element*>(scratch)};
    }

    /// The steps from a multiple of 4 on.
    [[nodiscard]] INLAY_FORCE_INLINE Columns from(std::size_t step) const { return {steps + 2 * step}; }
  };

  /// As dot(), for two pixels, which share each weight's load. It writes a quad for each.
  template <class Element>
  INLAY_FORCE_INLINE static void dot_pair(const std::int32_t* bias, Columns<Element> columns, QuadWeights w,
                                          Lanes* sums) {
    for (std::size_t channel = 0; channel < quad_lanes; channel += 2, w.first += 2 * w.pitch) {
      const std::int8_t* upper = w.first;
      const std::int8_t* lower = upper + w.pitch;
      std::int32_t a = bias[channel];
      std::int32_t b = bias[channel + 1];
      std::int32_t c = a;
      std::int32_t d = b;
      for (const Element *x = columns.steps, *end = x + 2 * w.depth; x != end; x += 8, upper += 4, lower += 4) {
        INLAY_UNROLL
        for (std::size_t k = 0; k < 4; ++k) {
          a = add_in_order(a, x[2 * k], upper[k]);
          b = add_in_order(b, x[2 * k], lower[k]);
          c = add_in_order(c, x[2 * k + 1], upper[k]);
          d = add_in_order(d, x[2 * k + 1], lower[k]);
        }
      }
      sums[0][channel] = a;
      sums[0][channel + 1] = b;
      sums[1][channel] = c;
      sums[1][channel + 1] = d;
    }
  }

  /// For each of some neighbouring quads: the biases plus the products of each lane's inputs with its weights.
  template <class Element, std::size_t Quads>
  INLAY_FORCE_INLINE static void depthwise(WindowTaps taps, Lanes* sums) {
    auto [a, b, c, d] = load(taps.bias());
    for (const std::uintptr_t* end = taps.offsets + taps.count; taps.offsets != end; taps.weights += quad_lanes) {
      const auto* x = taps.at<Element>(*taps.offsets++);
      a = add_in_order(a, x[0], taps.weights[0]);
      b = add_in_order(b, x[1], taps.weights[1]);
      c = add_in_order(c, x[2], taps.weights[2]);
      d = add_in_order(d, x[3], taps.weights[3]);
    }
    *sums = {a, b, c, d};
  }

 private:
  /// Left to reorder the sums, GCC takes all the products first, and spills them.
  INLAY_FORCE_INLINE static std::int32_t add_in_order(std::int32_t sum, std::int32_t x, std::int32_t weight) {
    sum = Scalar::add(sum, x * weight);
    asm volatile("" : "+r"(sum));
    return sum;
  }
};

}  // namespace inlay::detail
