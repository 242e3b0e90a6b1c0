// The fixed-point arithmetic that TFLite's integer operators are defined by. Every rounding here shows in outputs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "inlay/core/macros.hpp"

namespace inlay::detail {

/// Raw is int16 or int32. Qn has n integer bits besides the sign, so Q0 spans [-1, 1). Sums wrap. Nothing branches on
/// the data, so that compilers can vectorise a loop of these.
template <class Raw>
struct FixedPoint {
  using Wide = std::conditional_t<sizeof(Raw) == 2, std::int32_t, std::int64_t>;
  static constexpr int bits = 8 * sizeof(Raw) - 1;
  static constexpr Raw most = std::numeric_limits<Raw>::max();

  INLAY_FORCE_INLINE static constexpr Raw wrap(Wide x) { return static_cast<Raw>(x); }
  INLAY_FORCE_INLINE static constexpr Raw saturate(Wide x) {
    return wrap(std::min<Wide>(std::max<Wide>(x, -Wide{most} - 1), most));
  }

  /// The integer bits add up. Ties round up.
  INLAY_FORCE_INLINE static constexpr Raw multiply(Raw a, Raw b) {
    return saturate((Wide{a} * b + (Wide{1} << (bits - 1))) >> bits);
  }

  /// Ties round away from zero.
  INLAY_FORCE_INLINE static constexpr Raw shift_right(Raw x, int shift) {
    return shift == 0 ? x : wrap((Wide{x} + (Wide{1} << (shift - 1)) - (x < 0 ? 1 : 0)) >> shift);
  }

  INLAY_FORCE_INLINE static constexpr Raw shift_left(Raw x, int shift) { return saturate(Wide{x} << shift); }
};

/// A real factor as a Q0 mantissa times 2^shift.
struct FixedFactor {
  std::int32_t mantissa = 0;
  std::int32_t shift = 0;

  /// `factor` must be finite.
  [[gnu::cold]] static FixedFactor of(double factor) {
    int shift = 0;
    std::int64_t mantissa = std::llround(std::ldexp(std::frexp(factor, &shift), 31));
    if (mantissa == std::int64_t{1} << 31) {
      mantissa /= 2;
      ++shift;
    }
    return shift < -31 ? FixedFactor{} : FixedFactor{static_cast<std::int32_t>(mantissa), std::min(shift, 31)};
  }

  /// Rounds twice: Rounding::FixedDouble.
  [[nodiscard]] INLAY_FORCE_INLINE constexpr std::int32_t times(std::int32_t x) const {
    using Fixed = FixedPoint<std::int32_t>;
    const std::int32_t raised = Fixed::wrap(std::int64_t{x} << std::max<int>(shift, 0));
    return Fixed::shift_right(Fixed::multiply(raised, mantissa), std::max<int>(-shift, 0));
  }
};

}  // namespace inlay::detail
