// The inner loops of the CortexM backend in plain C++. They work on a quad: the sums of four output channels.
// This file documents that interface, and is the arithmetic that the DSP and Helium versions must equal.
#pragma once

#include <cstring>

#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

inline constexpr std::size_t quad_lanes = 4;
/// A quad's weights are packed in chunks of this depth, one channel after the other. The last chunk may be shorter.
inline constexpr std::size_t quad_chunk = 16;

/// What takes four sums to the output's steps.
struct QuadFactors {
  /// A float's bits for NearestEven, and else a mantissa, which is multiplied by 2^shift.
  std::array<std::int32_t, quad_lanes> factor;
  std::array<std::int8_t, quad_lanes> shift;
  /// -shift - 1: the bits that can be dropped before rounding.
  std::array<std::uint8_t, quad_lanes> dropped;
};

/// Sums wrap. Bytes need no alignment; `flip` is 0x80 for uint8, which turns it into int8 less 128.
struct PlainQuads {
  using Quad = std::array<std::int32_t, quad_lanes>;
  using Scalar = ScalarIntegers;

  template <class Lane>
  INLAY_FORCE_INLINE static Quad each(Lane lane) {
    return {lane(0U), lane(1U), lane(2U), lane(3U)};
  }

  INLAY_FORCE_INLINE static Quad load(const std::int32_t* from) { return {from[0], from[1], from[2], from[3]}; }
  INLAY_FORCE_INLINE static Quad splat(std::int32_t value) { return {value, value, value, value}; }
  INLAY_FORCE_INLINE static std::array<std::int32_t, quad_lanes> lanes(const Quad& quad) { return quad; }

  INLAY_FORCE_INLINE static Quad add(const Quad& a, const Quad& b) {
    return each([&](std::size_t i) { return Scalar::add(a[i], b[i]); });
  }
  INLAY_FORCE_INLINE static Quad multiply(const Quad& a, const Quad& b) {
    return each([&](std::size_t i) { return Scalar::multiply(a[i], b[i]); });
  }

  /// Four int8 or uint8, less their zero point.
  INLAY_FORCE_INLINE static Quad widen(const std::uint8_t* from, std::uint8_t flip, std::int32_t zero_point) {
    return each([&](std::size_t i) { return (from[i] ^ flip ^ 0x80) - (zero_point + 0x80); });
  }

  static void copy(std::int8_t* to, const std::int8_t* from, std::size_t count, std::uint8_t flip) {
    for (std::size_t i = 0; i < count; ++i) {
      to[i] = static_cast<std::int8_t>(from[i] ^ flip);
    }
  }

  /// `count` is a multiple of 4.
  static void fill(std::int8_t* to, std::int8_t value, std::size_t count) { std::memset(to, value, count); }

  /// Four biases plus the products of a column with four channels' weights. `depth` is a multiple of 4, and not 0.
  static Quad dot(const std::int32_t* bias, const std::int8_t* column, const std::int8_t* weights, std::size_t depth) {
    Quad sums = load(bias);
    for (std::size_t first = 0; first < depth; first += quad_chunk) {
      for (std::int32_t& sum : sums) {
        for (std::size_t k = first; k < std::min(first + quad_chunk, depth); ++k) {
          sum = Scalar::add(sum, column[k] * *weights++);
        }
      }
    }
    return sums;
  }

  /// Adds `taps` products, not 0, to each lane: four inputs every `pitch` bytes, by four weights less their zero point.
  static Quad depthwise(Quad sums, const std::int8_t* column, std::size_t pitch, const std::int8_t* weights,
                        std::size_t taps, std::int32_t weight_zero_point) {
    for (std::size_t tap = 0; tap < taps; ++tap) {
      for (std::size_t i = 0; i < quad_lanes; ++i) {
        sums[i] = Scalar::add(sums[i], column[tap * pitch + i] * (*weights++ - weight_zero_point));
      }
    }
    return sums;
  }

  /// Rounding::FixedDouble, for mantissas of at least 2^30 and shifts from -32 to -1.
  static Quad scale_fixed(const Quad& sums, const QuadFactors& f) {
    return each([&](std::size_t i) { return Scalar::scale(sums[i], f.factor[i], -f.shift[i]); });
  }

  /// Rounding::NearestEven. Results that no stored type holds may saturate.
  INLAY_FORCE_INLINE static Quad scale_float(const Quad& sums, const QuadFactors& f) {
    return each([&](std::size_t i) {
      return Scalar::round(std::clamp(Scalar::to_float(sums[i]) * std::bit_cast<float>(f.factor[i]), -512.0F, 512.0F));
    });
  }

  /// Adds the zero point, clamps, and stores four bytes. GCC keeps one in registers only if it is not const.
  class Narrower {
   public:
    explicit Narrower(const Narrowing& narrowing) : n_(narrowing) {}

    void store(std::uint8_t* to, const Quad& steps) const {
      for (std::size_t i = 0; i < quad_lanes; ++i) {
        const auto clamped = std::clamp<std::int32_t>(steps[i], n_.low - n_.zero_point, n_.high - n_.zero_point);
        to[i] = static_cast<std::uint8_t>((clamped + n_.zero_point) ^ n_.flip);
      }
    }

   private:
    Narrowing n_;
  };
};

}  // namespace inlay::detail
