// Transcendental functions on vectors, each within a few units in the last place or 2e-7 of the exact value.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <utility>

#include "inlay/isa/portable/floats.hpp"

namespace inlay::detail {

/// Whether V computes in float16. Of VectorMath, only the clamps and the choices are then exact enough.
template <class V>
inline constexpr bool in_half = sizeof(typename V::Scalar) == 2;

template <class V>
struct VectorMath {
  using Float = typename V::Float;

  /// Coefficients from the highest power down.
  template <std::size_t Count>
  INLAY_FORCE_INLINE static Float polynomial(Float x, const std::array<float, Count>& coefficients) {
    Float sum = V::splat(coefficients[0]);
    INLAY_UNROLL
    for (std::size_t i = 1; i < Count; ++i) {
      sum = V::fma(sum, x, V::splat(coefficients[i]));
    }
    return sum;
  }

  INLAY_FORCE_INLINE static Float clamp(Float x, Float low, Float high) { return V::min(V::max(x, low), high); }

  /// Skips an infinite bound, since comparisons take the turns of multiply-adds.
  template <std::size_t Count>
  INLAY_FORCE_INLINE static void clamp_all(std::array<Float, Count>& values, float low, float high) {
    if (low >= std::numeric_limits<float>::lowest()) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        values[i] = V::max(values[i], V::splat(low));
      }
    }
    if (high <= std::numeric_limits<float>::max()) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        values[i] = V::min(values[i], V::splat(high));
      }
    }
  }

  INLAY_FORCE_INLINE static Float if_negative(Float x, Float yes, Float no) {
    return V::if_less(x, V::splat(0), yes, no);
  }

  /// `yes` in the first `count` lanes, and `no` in the others.
  INLAY_FORCE_INLINE static Float first_lanes(std::size_t count, Float yes, Float no) {
    static constexpr std::array<float, V::lanes> numbers = [] {
      std::array<float, V::lanes> all{};
      for (std::size_t i = 0; i < V::lanes; ++i) {
        all[i] = static_cast<float>(i);
      }
      return all;
    }();
    return V::if_less(V::load(numbers.data()), V::splat(static_cast<float>(count)), yes, no);
  }

  /// Results below 3e-38 become 0, which keeps slow subnormals out of the layers that follow.
  INLAY_FORCE_INLINE static Float exp(Float x) {
    const Float lowest = V::splat(-86.5F);
    const Float bounded = clamp(x, lowest, V::splat(89));
    // Adding 1.5 * 2^23 rounds to an integer n. The low bits are then the exponent field of 2^(n - 1).
    const Float shifter = V::splat(12582912.0F + 126);
    const Float shifted = V::fma(bounded, V::splat(1.44269504F), shifter);
    const Float n = V::opaque(shifted) - shifter;
    const Float r = V::fma(n, V::splat(2.12194440e-4F), V::opaque(V::fma(n, V::splat(-0.693359375F), bounded)));
    const Float twice = polynomial<7>(r, {2.0F / 720, 2.0F / 120, 2.0F / 24, 2.0F / 6, 1, 2, 2});
    return V::if_less(x, lowest, V::splat(0), twice * V::low_bits_as_exponent(shifted));
  }

  /// 2^x for x from -127 to 127, and 0 at the lower end.
  INLAY_FORCE_INLINE static Float power_of_two(Float x) {
    const Float shifter = V::splat(12582912.0F + 127);
    const Float shifted = V::opaque(x + shifter);
    const Float r = x - V::opaque(shifted - shifter);
    return polynomial<6>(r, {0.00132647423F, 0.00967151798F, 0.0555073376F, 0.24022242F, 0.693146978F, 1}) *
           V::low_bits_as_exponent(shifted);
  }

  /// exp(x) for x <= 0. It is quicker because its error is small against 1, and not against the result.
  INLAY_FORCE_INLINE static Float decay(Float x) {
    return power_of_two(V::max(x * V::splat(1.44269504F), V::splat(-127)));
  }

  INLAY_FORCE_INLINE static Float sigmoid(Float x) {
    const Float one = V::splat(1);
    return V::div(one, one + exp(V::splat(0) - x));
  }

  INLAY_FORCE_INLINE static Float tanh(Float x) {
    const Float one = V::splat(1);
    const Float size = V::abs(x);
    const Float small = decay(size * V::splat(-2));
    const Float far = V::div(if_negative(x, small - one, one - small), one + small);
    // Near 0 that difference cancels, so the Taylor series takes over.
    const Float near = x * polynomial<5>(x * x, {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1});
    return V::if_less(size, V::splat(0.3F), near, far);
  }

  /// For x >= 0. Abramowitz and Stegun, formula 7.1.26.
  INLAY_FORCE_INLINE static Float erfc(Float x) {
    const Float t = V::div(V::splat(1), V::fma(x, V::splat(0.3275911F), V::splat(1)));
    const Float series = polynomial<5>(t, {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F});
    return t * series * exp(V::splat(0) - x * x);
  }

  INLAY_FORCE_INLINE static Float erf(Float x) {
    const Float one = V::splat(1);
    const Float tail = erfc(V::abs(x));
    const Float near = x * V::splat(1.12837917F) * polynomial<5>(x * x, {1.0F / 216, -1.0F / 42, 0.1F, -1.0F / 3, 1});
    return V::if_less(V::abs(x), V::splat(0.4F), near, if_negative(x, tail - one, one - tail));
  }

  /// The polynomial is a minimax fit to the logarithm of the normal distribution's tail, which is 1e-9 at 6.
  INLAY_FORCE_INLINE static Float gelu(Float x) {
    const Float size = V::min(V::abs(x), V::splat(6));
    const Float tail =
        power_of_two(polynomial<8>(size, {6.46730551e-06F, -3.61835412e-05F, -0.000479467313F, 0.00747754963F,
                                          -0.0527529385F, -0.45913626F, -1.15111166F, -1}));
    return V::max(x, V::splat(0)) - size * tail;
  }

  /// (1 + tanh(u)) / 2 is sigmoid(2u).
  INLAY_FORCE_INLINE static Float gelu_tanh(Float x) {
    constexpr float twice_root = 1.59576912F;
    return x * sigmoid(x * polynomial<2>(x * x, {twice_root * 0.044715F, twice_root}));
  }

  /// tanh(log(1 + e)) is n / (n + 2), with n = e * (e + 2).
  INLAY_FORCE_INLINE static Float mish(Float x) {
    const Float e = exp(V::min(x, V::splat(20)));
    const Float n = e * (e + V::splat(2));
    return x * V::div(n, n + V::splat(2));
  }

  /// Up to this, the multiple of pi that is taken from an angle has exact products with the first parts of pi.
  static constexpr float largest_angle = 16384;

  /// Either one, of an angle up to largest_angle. x is n pi + r, where n is whole for the sine and halfway for the
  /// cosine. The result is then sin r, with the sign of every other n.
  INLAY_FORCE_INLINE static Float sine(Float x, bool cosine) {
    const Float offset = V::splat(cosine ? 0.5F : 0);
    const Float whole = nearest(V::fma(x, V::splat(0.318309886F), offset));
    const Float n = whole - offset;
    Float r = x;
    for (const float part : {-3.140625F, -9.67025757e-4F, -6.27711415e-7F, -1.21542013e-10F}) {
      r = V::opaque(V::fma(n, V::splat(part), r));
    }
    const Float is_odd = V::abs(V::fma(nearest(whole * V::splat(0.5F)), V::splat(-2), whole));
    r = r * V::fma(is_odd, V::splat(-2), V::splat(1));
    return r * polynomial<7>(r * r, {1.0F / 6227020800.0F, -1.0F / 39916800.0F, 1.0F / 362880, -1.0F / 5040, 1.0F / 120,
                                     -1.0F / 6, 1});
  }

  /// Powers of two bring x to m, about 1, whose logarithm is 2 atanh((m - 1) / (m + 1)).
  INLAY_FORCE_INLINE static Float log(Float x) {
    Float m = x;
    Float exponent = V::splat(0);
    const auto raise_below = [&](float bound, float factor, float bits) {
      exponent = V::if_less(m, V::splat(bound), exponent - V::splat(bits), exponent);
      m = V::if_less(m, V::splat(bound), m * V::splat(factor), m);
    };
    raise_below(0x1p-63F, 0x1p100F, 100);
    raise_below(0.75F, 0x1p64F, 64);
    float bits = 64;
    for (const float power : {0x1p64F, 0x1p32F, 0x1p16F, 0x1p8F, 0x1p4F, 0x1p2F, 0x1p1F}) {
      exponent = V::if_less(m, V::splat(0.75F * power), exponent, exponent + V::splat(std::exchange(bits, bits / 2)));
      m = V::if_less(m, V::splat(0.75F * power), m, m * V::splat(1 / power));
    }
    const Float s = V::div(m - V::splat(1), m + V::splat(1));
    const Float series = s * polynomial<6>(s * s, {2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2});
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const Float finite = V::fma(exponent, V::splat(0.693147181F), series);
    const Float positive = V::if_less(x, V::splat(infinity), finite, x);
    const Float other = if_negative(x, V::splat(std::numeric_limits<float>::quiet_NaN()), V::splat(-infinity));
    return V::if_nan(x, x, V::if_less(V::splat(0), x, positive, other));
  }

  /// It is turned by a quarter or an eighth of a circle, to where the Taylor series is short.
  INLAY_FORCE_INLINE static Float atan(Float x) {
    const Float one = V::splat(1);
    const Float size = V::abs(x);
    const auto by_size = [&](Float small, Float middle, Float large) {
      return V::if_less(size, V::splat(0.41421356F), small, V::if_less(size, V::splat(2.41421356F), middle, large));
    };
    const Float z = V::div(by_size(x, size - one, V::splat(-1)), by_size(one, size + one, size));
    const Float series = z * polynomial<9>(z * z, {1.0F / 17, -1.0F / 15, 1.0F / 13, -1.0F / 11, 1.0F / 9, -1.0F / 7,
                                                   1.0F / 5, -1.0F / 3, 1});
    const Float turned = series + by_size(one, V::splat(0.785398163F), V::splat(1.57079633F));
    return V::if_less(size, V::splat(0.41421356F), series, if_negative(x, V::splat(0) - turned, turned));
  }

 private:
  /// For a magnitude below 2^22.
  INLAY_FORCE_INLINE static Float nearest(Float x) {
    const Float shifter = V::splat(12582912.0F);
    return V::opaque(x + shifter) - shifter;
  }
};

}  // namespace inlay::detail
