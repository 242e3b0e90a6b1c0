// The interface of portable/floats.hpp on Helium with floating point (Cortex-M55, M85), which takes subnormal numbers
// as 0. On any other processor the same four lanes are plain C++.
#pragma once

#include <algorithm>
#include <functional>

#include "inlay/isa/cortex_m/helium_quads.hpp"
#include "inlay/isa/portable/floats.hpp"

namespace inlay::detail {

/// What needs the lanes one by one, on any processor.
template <class V, class Float>
struct FourLanes {  // NOLINT(bugprone-crtp-constructor-accessibility): it has only static members, and no objects
  using Scalar = float;
  using Lanes = std::array<float, 4>;
  static constexpr GemmTile tile = helium_tile;
  static constexpr std::size_t lanes = tile.lanes;
  static constexpr bool fma_by_lane = false;
  static constexpr bool has_eight_registers = true;

  template <class Short>
  static Float load_short(const Short* from) {
    return V::load(Lanes{ScalarVectors::load_short(from), ScalarVectors::load_short(from + 1),
                         ScalarVectors::load_short(from + 2), ScalarVectors::load_short(from + 3)}
                       .data());
  }

  INLAY_FORCE_INLINE static Float held(Float x) { return x; }
  static Float div(Float a, Float b) { return each(a, b, std::divides()); }
  static Float sqrt(Float x) {
    return each(x, x, [](float a, float /*b*/) { return std::sqrt(a); });
  }

  // Helium's own maximum and minimum would drop a NaN.
  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return V::if_less(x, bound, bound, x); }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return V::if_less(bound, x, bound, x); }

  static float sum(Float x) {
    const Lanes all = spilled(x);
    return (all[0] + all[1]) + (all[2] + all[3]);
  }
  static float largest(Float x) {
    const Lanes all = spilled(x);
    return *std::max_element(all.begin(), all.end());
  }

  static void transpose(std::array<Float, lanes>& rows) {
    const std::array before{spilled(rows[0]), spilled(rows[1]), spilled(rows[2]), spilled(rows[3])};
    for (std::size_t i = 0; i < lanes; ++i) {
      rows[i] = V::load(Lanes{before[0][i], before[1][i], before[2][i], before[3][i]}.data());
    }
  }

  INLAY_FORCE_INLINE static Lanes spilled(Float x) { return std::bit_cast<Lanes>(x); }

  template <class Function>
  INLAY_FORCE_INLINE static Float each(Float a, Float b, Function function) {
    const Lanes x = spilled(a);
    const Lanes y = spilled(b);
    return std::bit_cast<Float>(
        Lanes{function(x[0], y[0]), function(x[1], y[1]), function(x[2], y[2]), function(x[3], y[3])});
  }
};

#if defined(INLAY_HAS_HELIUM) && (__ARM_FEATURE_MVE & 2) != 0
struct HeliumFloat {
  float32x4_t data;

  INLAY_FORCE_INLINE friend HeliumFloat operator+(HeliumFloat a, HeliumFloat b) { return {vaddq_f32(a.data, b.data)}; }
  INLAY_FORCE_INLINE friend HeliumFloat operator-(HeliumFloat a, HeliumFloat b) { return {vsubq_f32(a.data, b.data)}; }
  INLAY_FORCE_INLINE friend HeliumFloat operator*(HeliumFloat a, HeliumFloat b) { return {vmulq_f32(a.data, b.data)}; }
};

struct HeliumVectors : FourLanes<HeliumVectors, HeliumFloat> {
  using Float = HeliumFloat;

  INLAY_FORCE_INLINE static Float splat(float value) { return {vdupq_n_f32(value)}; }
  INLAY_FORCE_INLINE static Float load(const float* from) { return {vldrwq_f32(from)}; }
  INLAY_FORCE_INLINE static void store(float* to, Float value) { vstrwq_f32(to, value.data); }
  INLAY_FORCE_INLINE static Float load_part(const float* from, std::size_t count) {
    return {vldrwq_z_f32(from, vctp32q(count))};
  }
  INLAY_FORCE_INLINE static void store_part(float* to, Float value, std::size_t count) {
    vstrwq_p_f32(to, value.data, vctp32q(count));
  }

  INLAY_FORCE_INLINE static Float fma(Float a, Float b, Float c) { return {vfmaq_f32(c.data, a.data, b.data)}; }
  INLAY_FORCE_INLINE static Float accumulate(Float a, Float b, Float c) { return fma(a, b, c); }
  /// The intrinsic would take b through a floating-point register.
  INLAY_FORCE_INLINE static Float accumulate_scalar(Float a, float b, Float c) {
    asm volatile("vfma.f32 %q0, %q1, %2" : "+w"(c.data) : "w"(a.data), "r"(std::bit_cast<std::uint32_t>(b)));
    return c;
  }
  INLAY_FORCE_INLINE static Float abs(Float x) { return {vabsq_f32(x.data)}; }

  /// Its "less than" holds for a NaN, and "greater than" does not.
  INLAY_FORCE_INLINE static Float if_less(Float a, Float b, Float yes, Float no) {
    return {vpselq_f32(yes.data, no.data, vcmpgtq_f32(b.data, a.data))};
  }
  INLAY_FORCE_INLINE static Float if_nan(Float x, Float yes, Float no) {
    return {vpselq_f32(yes.data, no.data, vcmphiq_n_u32(vreinterpretq_u32_f32(abs(x).data), 0x7f800000))};
  }
  INLAY_FORCE_INLINE static Float low_bits_as_exponent(Float x) {
    return {vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(x.data), 23))};
  }
  INLAY_FORCE_INLINE static Float opaque(Float x) {
    asm("" : "+w"(x.data));
    return x;
  }
};
#else
struct HeliumFloat {
  std::array<float, 4> lane;
};

struct HeliumVectors : FourLanes<HeliumVectors, HeliumFloat> {
  using Float = HeliumFloat;

  static Float splat(float value) { return {{value, value, value, value}}; }
  static Float load(const float* from) { return {{from[0], from[1], from[2], from[3]}}; }
  static void store(float* to, Float value) { store_part(to, value, lanes); }
  static Float load_part(const float* from, std::size_t count) {
    Float part{};
    std::copy_n(from, std::min(count, lanes), part.lane.begin());
    return part;
  }
  static void store_part(float* to, Float value, std::size_t count) {
    std::copy_n(value.lane.begin(), std::min(count, lanes), to);
  }

  static Float fma(Float a, Float b, Float c) { return each(each(a, b, std::multiplies()), c, std::plus()); }
  static Float accumulate(Float a, Float b, Float c) { return fma(a, b, c); }
  static Float abs(Float x) { return map(x, ScalarVectors::abs); }

  static Float if_less(Float a, Float b, Float yes, Float no) {
    for (std::size_t i = 0; i < lanes; ++i) {
      no.lane[i] = a.lane[i] < b.lane[i] ? yes.lane[i] : no.lane[i];
    }
    return no;
  }
  static Float if_nan(Float x, Float yes, Float no) {
    return if_less(splat(0), map(x, [](float a) { return std::isnan(a) ? 1.0F : 0.0F; }), yes, no);
  }
  static Float low_bits_as_exponent(Float x) { return map(x, ScalarVectors::low_bits_as_exponent); }
  static Float opaque(Float x) { return map(x, ScalarVectors::opaque); }

 private:
  static Float map(Float x, float (*function)(float)) {
    return each(x, x, [&](float a, float /*b*/) { return function(a); });
  }
};

inline HeliumFloat operator+(HeliumFloat a, HeliumFloat b) { return HeliumVectors::each(a, b, std::plus()); }
inline HeliumFloat operator-(HeliumFloat a, HeliumFloat b) { return HeliumVectors::each(a, b, std::minus()); }
inline HeliumFloat operator*(HeliumFloat a, HeliumFloat b) { return HeliumVectors::each(a, b, std::multiplies()); }
#endif

}  // namespace inlay::detail
