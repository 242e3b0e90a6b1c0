// IEEE binary16 as a storage type. Arithmetic happens in float.
#pragma once

#include <bit>
#include <cstdint>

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

  constexpr explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t rebias = magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U;
    const std::uint32_t word = magnitude < 0x400U
                                   ? std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                                   : (magnitude << 13) + rebias;
    return std::bit_cast<float>(word | ((bits & 0x8000U) << 16));
  }
};

}  // namespace inlay
