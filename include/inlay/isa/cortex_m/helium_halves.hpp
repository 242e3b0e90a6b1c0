// The interface of portable/halves.hpp on Helium with floating point (Cortex-M55, M85). Elsewhere it is emulated.
#pragma once

#include "inlay/isa/portable/halves.hpp"

#if defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2) != 0 && !defined(__ARM_BIG_ENDIAN)
#define INLAY_HAS_HELIUM_HALVES
#include <arm_mve.h>
#endif

namespace inlay::detail {

#ifdef INLAY_HAS_HELIUM_HALVES
struct HeliumHalves {
  using Scalar = Half;
  static constexpr GemmTile tile = helium_half_tile;
  static constexpr std::size_t lanes = tile.lanes;
  static constexpr bool fma_by_lane = false;

  struct Float {
    float16x8_t data;

    INLAY_FORCE_INLINE friend Float operator+(Float a, Float b) { return {vaddq_f16(a.data, b.data)}; }
    INLAY_FORCE_INLINE friend Float operator-(Float a, Float b) { return {vsubq_f16(a.data, b.data)}; }
    INLAY_FORCE_INLINE friend Float operator*(Float a, Float b) { return {vmulq_f16(a.data, b.data)}; }
  };

  /// One element in a general register, which a multiply-add takes as it is.
  struct Repeated {
    std::uint16_t bits;

    INLAY_FORCE_INLINE operator Float() const { return from_bits(vdupq_n_u16(bits)); }
  };

  INLAY_FORCE_INLINE static Repeated splat(Half value) { return {value.bits}; }
  INLAY_FORCE_INLINE static Float splat(float value) { return {vdupq_n_f16(static_cast<float16_t>(value))}; }
  INLAY_FORCE_INLINE static Float load(const Half* from) { return from_bits(vldrhq_u16(&from->bits)); }
  INLAY_FORCE_INLINE static void store(Half* to, Float value) {
    vstrhq_u16(&to->bits, vreinterpretq_u16_f16(value.data));
  }

  INLAY_FORCE_INLINE static Float load_part(const Half* from, std::size_t count) {
    return from_bits(vldrhq_z_u16(&from->bits, vctp16q(count)));
  }
  INLAY_FORCE_INLINE static void store_part(Half* to, Float value, std::size_t count) {
    vstrhq_p_u16(&to->bits, vreinterpretq_u16_f16(value.data), vctp16q(count));
  }

  INLAY_FORCE_INLINE static Float fma(Float a, Float b, Float c) { return {vfmaq_f16(c.data, a.data, b.data)}; }
  /// The intrinsic would take b through a floating-point register.
  INLAY_FORCE_INLINE static Float accumulate(Float a, Repeated b, Float c) {
    asm volatile("vfma.f16 %q0, %q1, %2" : "+w"(c.data) : "w"(a.data), "r"(b.bits));
    return c;
  }
  INLAY_FORCE_INLINE static Float held(Float x) { return x; }

  /// Helium has no division.
  static Float div(Float a, Float b) {
    std::array<Half, lanes> x;
    std::array<Half, lanes> y;
    store(x.data(), a);
    store(y.data(), b);
    for (std::size_t i = 0; i < lanes; ++i) {
      x[i] = Half(widened(x[i]) / widened(y[i]));
    }
    return load(x.data());
  }

  // Its own maximum and minimum would drop a NaN. Its "less than" holds for one, and "greater than" does not.
  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return if_less(x, bound, bound, x); }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return if_less(bound, x, bound, x); }

  INLAY_FORCE_INLINE static Float if_less(Float a, Float b, Float yes, Float no) {
    return {vpselq_f16(yes.data, no.data, vcmpgtq_f16(b.data, a.data))};
  }
  INLAY_FORCE_INLINE static Float if_nan(Float x, Float yes, Float no) {
    const uint16x8_t magnitude = vandq_u16(vreinterpretq_u16_f16(x.data), vdupq_n_u16(0x7fff));
    return {vpselq_f16(yes.data, no.data, vcmphiq_n_u16(magnitude, 0x7c00))};
  }

  struct Total {
    float32x4_t even;
    float32x4_t odd;
  };

  INLAY_FORCE_INLINE static void add_to(Total& total, Float x) {
    total = {vaddq_f32(total.even, from_lanes<even>(x.data)), vaddq_f32(total.odd, from_lanes<odd>(x.data))};
  }
  INLAY_FORCE_INLINE static Float scaled(const Total& total, float scale) {
    const float16x8_t evens = into_lanes<even>(splat(0).data, vmulq_n_f32(total.even, scale));
    return {into_lanes<odd>(evens, vmulq_n_f32(total.odd, scale))};
  }

  INLAY_FORCE_INLINE static void widen(const Half* from, float* to) {
    for (std::size_t i = 0; i < lanes; i += 4) {
      vstrwq_f32(to + i, from_lanes<even>(vreinterpretq_f16_u32(vldrhq_u32(&from[i].bits))));
    }
  }
  INLAY_FORCE_INLINE static void narrow(const float* from, Half* to) {
    for (std::size_t i = 0; i < lanes; i += 4) {
      vstrhq_u32(&to[i].bits, vreinterpretq_u32_f16(into_lanes<even>(splat(0).data, vldrwq_f32(from + i))));
    }
  }

 private:
  // The conversions are opcodes, since GNU as 2.40 encodes them with twice the number of each register.
  // clang-format off
#define INLAY_CONVERSION(opcode)                                         \
  ".irp r,0,1,2,3,4,5,6,7\n"                                             \
  ".set .Linlay_q\\r, \\r\n"                                             \
  ".endr\n"                                                              \
  ".inst.w " #opcode " | %c2 | (.Linlay_%q0 << 13) | (.Linlay_%q1 << 1)\n"
  // clang-format on
  static constexpr int even = 0;
  static constexpr int odd = 1 << 12;

  /// vcvtb.f32.f16 or vcvtt.f32.f16
  template <int Lanes>
  INLAY_FORCE_INLINE static float32x4_t from_lanes(float16x8_t halves) {
    float32x4_t wide;
    asm(INLAY_CONVERSION(0xfe3f0e01) : "=w"(wide) : "w"(halves), "i"(Lanes));
    return wide;
  }

  /// vcvtb.f16.f32 or vcvtt.f16.f32, which leave the other lanes as they are.
  template <int Lanes>
  INLAY_FORCE_INLINE static float16x8_t into_lanes(float16x8_t halves, float32x4_t wide) {
    asm(INLAY_CONVERSION(0xee3f0e01) : "+w"(halves) : "w"(wide), "i"(Lanes));
    return halves;
  }
#undef INLAY_CONVERSION

  INLAY_FORCE_INLINE static Float from_bits(uint16x8_t bits) { return {vreinterpretq_f16_u16(bits)}; }
};
#else
using HeliumHalves = EmulatedHalves<helium_half_tile>;
#endif

}  // namespace inlay::detail
