// The functions of fixed-point numbers that TFLite's integer softmax and LSTM are defined by.
#pragma once

#include <array>
#include <bit>

#include "inlay/core/fixed_point.hpp"

namespace inlay::detail {

template <class Raw>
struct FixedFunctions : FixedPoint<Raw> {
  using Base = FixedPoint<Raw>;
  using Base::bits, Base::most, Base::multiply, Base::saturate, Base::shift_left, Base::shift_right, Base::wrap;
  using Wide = typename Base::Wide;

  /// e^x in Q0, for x <= 0.
  INLAY_FORCE_INLINE static constexpr Raw exp_of_negative(Raw x, int integer_bits) {
    const int quarter_bit = bits - integer_bits - 2;
    const Raw quarter = wrap(Wide{1} << quarter_bit);
    const Raw fraction = wrap((x & (quarter - 1)) - quarter);
    const Raw quarters = wrap(Wide{fraction} - x);
    Raw result = exp_of_small(shift_left(fraction, integer_bits));
    // e^(-1/4), e^(-1/2), e^-1, ..., e^-16
    constexpr std::array factors{constant(1672461947), constant(1302514674), constant(790015084), constant(290630308),
                                 constant(39332535),   constant(720401),     constant(242)};
    INLAY_UNROLL
    for (int i = 0; i < 7; ++i) {
      const bool set = ((Wide{quarters} & most) >> std::min(quarter_bit + i, bits) & 1) != 0;
      result = set ? multiply(result, factors[static_cast<std::size_t>(i)]) : result;
    }
    result = x < -(Wide{128} << quarter_bit) ? 0 : result;
    return x == 0 ? most : result;
  }

  /// 1 / (1 + x), for x in [0, 1). All in Q0.
  INLAY_FORCE_INLINE static constexpr Raw reciprocal_of_one_plus(Raw x) { return shift_left(two_over_one_plus(x), 1); }

  /// Both give Q0.
  INLAY_FORCE_INLINE static constexpr Raw sigmoid(Raw x, int integer_bits) {
    const Raw above = reciprocal_of_one_plus(exp_of_negative(x < 0 ? x : wrap(-Wide{x}), integer_bits));
    return x == 0 ? constant(1 << 30) : (x > 0 ? above : wrap(Wide{most} - above));
  }

  INLAY_FORCE_INLINE static constexpr Raw tanh(Raw x, int integer_bits) {
    const Raw decay = exp_of_negative(x < 0 ? x : wrap(-Wide{x}), integer_bits + 1);
    const Raw size = shift_left(wrap(Wide{two_over_one_plus(decay)} - one_in_q2), 2);
    return x == 0 ? 0 : (x > 0 ? size : wrap(-Wide{size}));
  }

 private:
  static constexpr Raw one_in_q2 = Raw{1} << (bits - 2);

  /// From its 32-bit form.
  static constexpr Raw constant(std::int32_t raw) {
    return static_cast<Raw>(bits == 31 ? raw : (std::int64_t{raw} + 32768 - (raw < 0 ? 1 : 0)) >> 16);
  }

  /// For x in [-1/4, 0): four Taylor terms around -1/8.
  INLAY_FORCE_INLINE static constexpr Raw exp_of_small(Raw x) {
    constexpr Raw centre = constant(1895147668);
    const Raw d = wrap(Wide{x} + constant(1 << 28));
    const Raw square = multiply(d, d);
    const Raw higher = wrap(Wide{shift_right(multiply(square, square), 2)} + multiply(square, d));
    const Raw terms = shift_right(wrap(Wide{multiply(higher, constant(715827883))} + square), 1);
    return saturate(Wide{centre} + multiply(centre, wrap(Wide{d} + terms)));
  }

  /// Q0 to Q2, by three Newton steps from 48/17 - 32/17 * half.
  INLAY_FORCE_INLINE static constexpr Raw two_over_one_plus(Raw x) {
    const Raw half = wrap((Wide{x} + most + 1) >> 1);
    Raw y = wrap(Wide{constant(1515870810)} + multiply(half, constant(-1010580540)));
    INLAY_UNROLL
    for (int i = 0; i < 3; ++i) {
      y = wrap(Wide{y} + shift_left(multiply(y, wrap(Wide{one_in_q2} - multiply(half, y))), 2));
    }
    return y;
  }
};

/// 1 / sqrt(x), by five Newton steps in Q3.
constexpr FixedFactor inverse_root_of(std::int32_t x) {
  using Fixed = FixedPoint<std::int32_t>;
  if (x <= 1) {
    return {Fixed::most, 0};
  }
  // Scaled by a power of 4 into [2^27, 2^29).
  const int pairs = (std::countl_zero(static_cast<std::uint32_t>(x)) - 1) / 2 - 1;
  const std::int32_t half = Fixed::shift_right((pairs < 0 ? x / 4 : x << 2 * pairs) >> 1, 1);
  std::int32_t y = 1 << 28;
  for (int i = 0; i < 5; ++i) {
    const std::int32_t cube = Fixed::shift_left(Fixed::multiply(Fixed::multiply(y, y), y), 6);
    y = Fixed::shift_left(Fixed::multiply(3 << 27, y) - Fixed::multiply(half, cube), 3);
  }
  y = Fixed::multiply(y, 1518500250);
  return pairs > 11 ? FixedFactor{y << (pairs - 11), 0} : FixedFactor{y, pairs - 11};
}

}  // namespace inlay::detail
