// IEEE binary16 and bfloat16 as storage types. They have conversions, and no arithmetic.
#pragma once

#include <bit>
#include <cstdint>

#include "inlay/core/standard.hpp"

namespace inlay {

struct Half {
  std::uint16_t bits = 0;

  constexpr Half() = default;

  /// Rounds to nearest, ties to even.
  constexpr explicit Half(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    std::uint32_t result = 0;
    if (magnitude >= 0x47800000U) {
      result = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    } else if (magnitude < 0x38800000U) {
      // Floats near 0.5 are spaced as subnormal halves are, so the adder does the rounding.
      result = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else {
      result = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<std::uint16_t>(result | ((word >> 16) & 0x8000U));
  }

  /// With masks for branches, so that loops over it vectorise.
  [[gnu::always_inline]] constexpr explicit operator float() const {
    const std::int32_t magnitude = bits & 0x7fff;
    const std::int32_t normal = (magnitude << 13) + 0x38000000 + (0x38000000 & -std::int32_t{magnitude >= 0x7c00});
    const auto small = std::bit_cast<std::int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const std::int32_t is_small = -std::int32_t{magnitude < 0x400};
    return std::bit_cast<float>((small & is_small) | (normal & ~is_small) | ((bits & 0x8000) << 16));
  }
};

namespace detail {

inline constexpr float largest_half = 65504;
/// Below it, a half has fewer than eleven bits.
inline constexpr float smallest_normal_half = 0x1p-14F;

}  // namespace detail

/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits = 0;

  constexpr BFloat16() = default;

  /// Rounds to nearest, ties to even.
  constexpr explicit BFloat16(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>(is_nan ? word >> 16 | 0x40U : (word + 0x7fffU + ((word >> 16) & 1U)) >> 16);
  }

  [[gnu::always_inline]] constexpr explicit operator float() const {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
};

}  // namespace inlay
