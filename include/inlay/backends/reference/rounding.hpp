// The formats' roundings, as CpuRef works them out: by division, where the tuned kernels shift.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "inlay/core/convert.hpp"
#include "inlay/core/quantization.hpp"

namespace inlay::detail::reference {

/// A product that is rounded to float, whatever the compiler may fuse.
inline float rounded_product(float a, float b) {
  const volatile float product = a * b;
  return product;
}

inline std::int64_t two_to_the(int power) { return std::int64_t{1} << power; }

/// The divisor is positive in both.
inline std::int64_t divide_ties_up(std::int64_t x, std::int64_t divisor) {
  const std::int64_t raised = x + divisor / 2;
  return raised / divisor - (raised % divisor < 0 ? 1 : 0);
}

inline std::int64_t divide_ties_away(std::int64_t x, std::int64_t divisor) {
  return x < 0 ? -divide_ties_up(-x, divisor) : divide_ties_up(x, divisor);
}

/// ONNX takes ties to even, and TFLite away from zero. The result saturates.
inline std::int64_t round_real(double x, Rounding rounding) {
  return convert_element<std::int32_t>(rounding == Rounding::NearestEven ? std::nearbyint(x) : std::round(x));
}

/// TFLite's form of a real factor: mantissa * 2^(exponent - 31).
struct Multiplier {
  std::int64_t mantissa = 0;
  int exponent = 0;

  explicit Multiplier(double factor) {
    mantissa = std::llround(std::frexp(factor, &exponent) * 0x1p31);
    if (mantissa == two_to_the(31)) {
      mantissa /= 2;
      ++exponent;
    }
    if (exponent < -31) {
      mantissa = exponent = 0;
    }
    exponent = std::min(exponent, 31);
  }

  /// For a fixed-point rounding.
  [[nodiscard]] std::int64_t times(std::int32_t x, Rounding rounding) const {
    if (rounding == Rounding::FixedSingle) {
      return std::clamp<std::int64_t>(divide_ties_up(x * mantissa, two_to_the(std::max(31 - exponent, 1))), INT32_MIN,
                                      INT32_MAX);
    }
    const auto raised = static_cast<std::int32_t>(x * two_to_the(std::max(exponent, 0)));
    return divide_ties_away(divide_ties_up(raised * mantissa, two_to_the(31)), two_to_the(std::max(-exponent, 0)));
  }

  /// For sums of 16-bit products, which have 48 bits and leave 15 to the mantissa.
  [[nodiscard]] std::int64_t times_wide(std::int64_t x) const {
    const std::int64_t coarse = std::min(divide_ties_up(mantissa, two_to_the(16)), two_to_the(15) - 1);
    return divide_ties_up(std::clamp(x, 1 - two_to_the(47), two_to_the(47) - 1) * coarse,
                          two_to_the(std::max(15 - exponent, 1)));
  }
};

}  // namespace inlay::detail::reference
