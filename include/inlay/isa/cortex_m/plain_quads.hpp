// The elementwise operations of the CortexM backend in plain C++. They work on a quad: four int32, one for each of four
// channels. This file documents that interface, and is the arithmetic that the DSP and Helium versions must equal.
#pragma once

#include <cstring>

#include "inlay/core/fixed_point.hpp"
#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

inline constexpr std::size_t quad_lanes = 4;

/// What takes four sums to the output's steps.
struct QuadFactors {
  /// A float's bits for NearestEven, and else a mantissa, which is multiplied by 2^shift.
  std::array<std::int32_t, quad_lanes> factor;
  std::array<std::int8_t, quad_lanes> shift;
  /// -shift - 1: the bits that can be dropped before rounding.
  std::array<std::uint8_t, quad_lanes> dropped;
};

/// Sums wrap. Elements are aligned to their own size only.
struct PlainQuads {
  using Lanes = std::array<std::int32_t, quad_lanes>;
  using Quad = Lanes;
  using Scalar = ScalarIntegers;

  template <class Lane>
  INLAY_FORCE_INLINE static Quad each(Lane lane) {
    return {lane(0U), lane(1U), lane(2U), lane(3U)};
  }

  /// Each takes int8, uint8, int16 or int32.
  template <class Element>
  INLAY_FORCE_INLINE static Quad load(const Element* from) {
    return {from[0], from[1], from[2], from[3]};
  }
  template <class Element>
  INLAY_FORCE_INLINE static void store(Element* to, const Quad& quad) {
    INLAY_UNROLL
    for (std::size_t i = 0; i < quad_lanes; ++i) {
      to[i] = static_cast<Element>(quad[i]);
    }
  }

  INLAY_FORCE_INLINE static Quad splat(std::int32_t value) { return {value, value, value, value}; }
  INLAY_FORCE_INLINE static Lanes lanes(const Quad& quad) { return quad; }

  INLAY_FORCE_INLINE static Quad add(const Quad& a, const Quad& b) {
    return each([&](std::size_t i) { return Scalar::add(a[i], b[i]); });
  }
  INLAY_FORCE_INLINE static Quad multiply(const Quad& a, const Quad& b) {
    return each([&](std::size_t i) { return Scalar::multiply(a[i], b[i]); });
  }
  /// sum + a * b
  INLAY_FORCE_INLINE static Quad add_product(const Quad& sum, const Quad& a, std::int32_t b) {
    return add(sum, multiply(a, splat(b)));
  }
  INLAY_FORCE_INLINE static Quad max(const Quad& a, const Quad& b) {
    return each([&](std::size_t i) { return std::max(a[i], b[i]); });
  }
  INLAY_FORCE_INLINE static Quad min(const Quad& a, const Quad& b) {
    return each([&](std::size_t i) { return std::min(a[i], b[i]); });
  }

  /// Rounding::FixedDouble, for mantissas of at least 2^30 and shifts from -32 to -1.
  INLAY_FORCE_INLINE static Quad scale_fixed(const Quad& sums, const QuadFactors& f) {
    return each([&](std::size_t i) {
      const auto high = static_cast<std::int32_t>((std::int64_t{sums[i]} * f.factor[i] + (1 << 30)) >> 31);
      return halved((high + (high >> 31)) >> f.dropped[i]);
    });
  }

  /// Rounding::FixedDouble, for any one factor.
  INLAY_FORCE_INLINE static Quad scale(const Quad& sums, FixedFactor factor) {
    return each([&](std::size_t i) {
      const std::int32_t raised = Scalar::shift_left(sums[i], std::max<std::int32_t>(factor.shift, 0));
      const auto high = static_cast<std::int32_t>((std::int64_t{raised} * factor.mantissa + (1 << 30)) >> 31);
      return factor.shift >= 0 ? high : halved((high + (high >> 31)) >> (-factor.shift - 1));
    });
  }

  /// For the factors of scale_fixed(), but it rounds once, with ties up.
  INLAY_FORCE_INLINE static Quad scale_once(const Quad& sums, const QuadFactors& f) {
    return each([&](std::size_t i) {
      return halved(static_cast<std::int32_t>((std::int64_t{sums[i]} * f.factor[i]) >> 31) >> f.dropped[i]);
    });
  }

  /// Rounding::NearestEven. Results that no stored type holds may saturate.
  INLAY_FORCE_INLINE static Quad scale_float(const Quad& sums, const QuadFactors& f) {
    return each([&](std::size_t i) {
      return Scalar::round(
          std::clamp(Scalar::to_float(sums[i]) * std::bit_cast<float>(f.factor[i]), -0x1p20F, 0x1p20F));
    });
  }

  /// Adds the zero point, clamps, and stores four bytes. GCC keeps one in registers only if it is not const.
  class Narrower {
   public:
    INLAY_FORCE_INLINE explicit Narrower(const Narrowing& n)
        : low_(n.low - n.zero_point), high_(n.high - n.zero_point), offset_(n.zero_point + n.flip) {}

    INLAY_FORCE_INLINE void store(std::uint8_t* to, const Quad& steps) const {
      PlainQuads::store(to, add(min(max(steps, splat(low_)), splat(high_)), splat(offset_)));
    }

    INLAY_FORCE_INLINE void store_scaled(std::uint8_t* to, const Quad& sums, const QuadFactors& f) const {
      store(to, scale_fixed(sums, f));
    }

   private:
    std::int32_t low_;
    std::int32_t high_;
    /// Flipping the sign bit of a byte is adding 128 to it.
    std::int32_t offset_;
  };

  /// `flip` is 0x80 for uint8, which turns it into int8 less 128.
  INLAY_FORCE_INLINE static void copy(std::byte* to, const std::byte* from, std::size_t count, std::uint8_t flip) {
    for (const std::byte* end = from + count; from != end; ++from, ++to) {
      *to = *from ^ std::byte{flip};
    }
  }

  /// `count` is a multiple of 4, and `to` is aligned to that.
  INLAY_FORCE_INLINE static void fill(std::byte* to, std::uint32_t pattern, std::size_t count) {
    for (const std::byte* end = to + count; to != end; to += sizeof pattern) {
      store_word(__builtin_assume_aligned(to, sizeof pattern), pattern);
    }
  }

  /// Each 16 bytes of `nibbles` hold 32 weights, plus 8: the first sixteen in their low halves. `count` is a multiple
  /// of 32, and both are aligned to 4.
  static void widen_nibbles(const std::byte* nibbles, std::size_t count, std::int8_t* weights) {
    const auto widened = [](std::uint32_t word) { return ((word & 0x0f0f0f0fU) + 0x78787878U) ^ 0x80808080U; };
    for (const std::int8_t* end = weights + count; weights != end; weights += 32, nibbles += 16) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < 16; i += 4) {
        const std::uint32_t both = word(__builtin_assume_aligned(nibbles + i, 4));
        store_word(__builtin_assume_aligned(weights + i, 4), widened(both));
        store_word(__builtin_assume_aligned(weights + 16 + i, 4), widened(both >> 4));
      }
    }
  }

 protected:
  /// With ties up.
  INLAY_FORCE_INLINE static std::int32_t halved(std::int32_t x) { return (x + 1) >> 1; }

  INLAY_FORCE_INLINE static std::uint32_t word(const void* from) {
    std::uint32_t value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }
  INLAY_FORCE_INLINE static void store_word(void* to, std::uint32_t value) { std::memcpy(to, &value, sizeof value); }
};

}  // namespace inlay::detail
