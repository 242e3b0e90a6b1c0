// Lanes of 16-bit fixed-point numbers, for the gates of an LSTM: one in plain C++, and eight on Helium.
#pragma once

#include "inlay/isa/cortex_m/helium_quads.hpp"

namespace inlay::detail {

/// Results must fit 16 bits, unless an operation is said to saturate.
struct PlainShorts {
  using Short = std::int32_t;
  static constexpr std::size_t lanes = 1;

  INLAY_FORCE_INLINE static Short load(const std::int16_t* from) { return *from; }
  INLAY_FORCE_INLINE static void store(std::int16_t* to, Short x) { *to = static_cast<std::int16_t>(x); }
  INLAY_FORCE_INLINE static Short splat(int value) { return value; }

  INLAY_FORCE_INLINE static Short add(Short a, Short b) { return a + b; }
  INLAY_FORCE_INLINE static Short subtract(Short a, Short b) { return a - b; }
  INLAY_FORCE_INLINE static Short saturating_add(Short a, Short b) { return saturated(a + b); }
  /// a * b / 2^15, with ties up.
  INLAY_FORCE_INLINE static Short multiply(Short a, Short b) { return (a * b + (1 << 14)) >> 15; }
  INLAY_FORCE_INLINE static Short negated_size(Short x) { return x < 0 ? x : -x; }
  INLAY_FORCE_INLINE static Short mask(Short x, int bits) { return x & bits; }

  INLAY_FORCE_INLINE static Short shift_up(Short x, int bits) { return x << bits; }
  INLAY_FORCE_INLINE static Short shift_down(Short x, int bits) { return x >> bits; }
  /// A shift up that saturates.
  template <int Bits>
  INLAY_FORCE_INLINE static Short raise(Short x) {
    return saturated(x << Bits);
  }
  /// A shift down with ties up.
  template <int Bits>
  INLAY_FORCE_INLINE static Short round_down(Short x) {
    return (x + (1 << (Bits - 1))) >> Bits;
  }

  INLAY_FORCE_INLINE static Short if_any(Short x, int bits, Short yes, Short no) { return (x & bits) != 0 ? yes : no; }
  INLAY_FORCE_INLINE static Short by_sign(Short x, Short negative, Short zero, Short positive) {
    return x < 0 ? negative : (x == 0 ? zero : positive);
  }

 private:
  INLAY_FORCE_INLINE static Short saturated(Short x) { return std::clamp<Short>(x, -32768, 32767); }
};

#ifdef INLAY_HAS_HELIUM
struct HeliumShorts {
  using Short = int16x8_t;
  static constexpr std::size_t lanes = 8;

  INLAY_FORCE_INLINE static Short load(const std::int16_t* from) { return vldrhq_s16(from); }
  INLAY_FORCE_INLINE static void store(std::int16_t* to, Short x) { vstrhq_s16(to, x); }
  INLAY_FORCE_INLINE static Short splat(int value) { return vdupq_n_s16(static_cast<std::int16_t>(value)); }

  INLAY_FORCE_INLINE static Short add(Short a, Short b) { return vaddq_s16(a, b); }
  INLAY_FORCE_INLINE static Short subtract(Short a, Short b) { return vsubq_s16(a, b); }
  INLAY_FORCE_INLINE static Short saturating_add(Short a, Short b) { return vqaddq_s16(a, b); }
  INLAY_FORCE_INLINE static Short multiply(Short a, Short b) { return vqrdmulhq_s16(a, b); }
  INLAY_FORCE_INLINE static Short multiply(Short a, std::int16_t b) { return vqrdmulhq_n_s16(a, b); }
  INLAY_FORCE_INLINE static Short negated_size(Short x) { return vnegq_s16(vabsq_s16(x)); }
  INLAY_FORCE_INLINE static Short mask(Short x, int bits) { return vandq_s16(x, splat(bits)); }

  INLAY_FORCE_INLINE static Short shift_up(Short x, int bits) { return vshlq_r_s16(x, bits); }
  INLAY_FORCE_INLINE static Short shift_down(Short x, int bits) { return vshlq_r_s16(x, -bits); }
  template <int Bits>
  INLAY_FORCE_INLINE static Short raise(Short x) {
    return vqshlq_r_s16(x, Bits);
  }
  template <int Bits>
  INLAY_FORCE_INLINE static Short round_down(Short x) {
    return vrshlq_n_s16(x, -Bits);
  }

  INLAY_FORCE_INLINE static Short if_any(Short x, int bits, Short yes, Short no) {
    return vpselq_s16(yes, no, vcmpneq_n_s16(mask(x, bits), 0));
  }
  INLAY_FORCE_INLINE static Short by_sign(Short x, Short negative, Short zero, Short positive) {
    return vpselq_s16(negative, vpselq_s16(zero, positive, vcmpeqq_n_s16(x, 0)), vcmpltq_n_s16(x, 0));
  }
};

using NativeShorts = HeliumShorts;
#else
using NativeShorts = PlainShorts;
#endif

}  // namespace inlay::detail
