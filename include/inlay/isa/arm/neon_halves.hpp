// The interface of portable/halves.hpp on AArch64. Conversions are part of Armv8.0, and the rest is extensions.hpp's.
#pragma once

#include "inlay/core/half.hpp"
#include "inlay/isa/arm/extensions.hpp"

namespace inlay::detail::INLAY_FLAGS {

#if defined(__ARM_NEON) && defined(__aarch64__)
struct NeonHalves {
  using Scalar = Half;
  static constexpr GemmTile tile = aarch64_half_tile;
  static constexpr std::size_t lanes = tile.lanes;
  static constexpr bool fma_by_lane = true;

  struct Float {
    uint16x8_t bits;

    INLAY_FORCE_INLINE friend Float operator+(Float a, Float b) { return {on_halves<HalfOpcode::Add>(a.bits, b.bits)}; }
    INLAY_FORCE_INLINE friend Float operator-(Float a, Float b) {
      return {on_halves<HalfOpcode::Subtract>(a.bits, b.bits)};
    }
    INLAY_FORCE_INLINE friend Float operator*(Float a, Float b) {
      return {on_halves<HalfOpcode::Multiply>(a.bits, b.bits)};
    }
  };

  INLAY_FORCE_INLINE static Float splat(Half value) { return {vdupq_n_u16(value.bits)}; }
  INLAY_FORCE_INLINE static Float splat(float value) {
    return {vdupq_n_u16(std::bit_cast<std::uint16_t>(static_cast<float16_t>(value)))};
  }
  // Not vld1q, since g++ pairs only plain loads.
  INLAY_FORCE_INLINE static Float load(const Half* from) {
    Float value;
    std::memcpy(&value.bits, from, sizeof value);
    return value;
  }
  INLAY_FORCE_INLINE static void store(Half* to, Float value) { vst1q_u16(&to->bits, value.bits); }

  [[gnu::noinline]] static Float load_part(const Half* from, std::size_t count) {
    std::array<Half, lanes> part{};
    copy_lanes<lanes>(part.data(), from, count);
    return load(part.data());
  }
  [[gnu::noinline]] static void store_part(Half* to, Float value, std::size_t count) {
    copy_lanes<lanes>(to, std::bit_cast<std::array<Half, lanes>>(value).data(), count);
  }

  INLAY_FORCE_INLINE static Float fma(Float a, Float b, Float c) {
    fmla_halves(c.bits, a.bits, b.bits);
    return c;
  }
  INLAY_FORCE_INLINE static Float accumulate(Float a, Float b, Float c) { return fma(a, b, c); }
  template <int Lane>
  INLAY_FORCE_INLINE static Float fma_lane(Float b, Float a, Float c) {
    fmla_half_lane<Lane>(c.bits, b.bits, a.bits);
    return c;
  }
  INLAY_FORCE_INLINE static Float held(Float x) { return x; }

  INLAY_FORCE_INLINE static Float div(Float a, Float b) { return {on_halves<HalfOpcode::Divide>(a.bits, b.bits)}; }
  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return {on_halves<HalfOpcode::Max>(x.bits, bound.bits)}; }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return {on_halves<HalfOpcode::Min>(x.bits, bound.bits)}; }

  INLAY_FORCE_INLINE static Float if_less(Float a, Float b, Float yes, Float no) {
    return {vbslq_u16(on_halves<HalfOpcode::Greater>(b.bits, a.bits), yes.bits, no.bits)};
  }
  INLAY_FORCE_INLINE static Float if_nan(Float x, Float yes, Float no) {
    return {vbslq_u16(on_halves<HalfOpcode::Equal>(x.bits, x.bits), no.bits, yes.bits)};
  }

  struct Total {
    float32x4_t low;
    float32x4_t high;
  };

  INLAY_FORCE_INLINE static void add_to(Total& total, Float x) {
    const Total wide = widened(x);
    total = {vaddq_f32(total.low, wide.low), vaddq_f32(total.high, wide.high)};
  }
  INLAY_FORCE_INLINE static Float scaled(const Total& total, float scale) {
    return narrowed({total.low * scale, total.high * scale});
  }

  INLAY_FORCE_INLINE static void widen(const Half* from, float* to) {
    const Total wide = widened(load(from));
    vst1q_f32(to, wide.low);
    vst1q_f32(to + 4, wide.high);
  }
  INLAY_FORCE_INLINE static void narrow(const float* from, Half* to) {
    store(to, narrowed({vld1q_f32(from), vld1q_f32(from + 4)}));
  }

 private:
  INLAY_FORCE_INLINE static Total widened(Float x) {
    const float16x8_t halves = vreinterpretq_f16_u16(x.bits);
    return {vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)};
  }
  INLAY_FORCE_INLINE static Float narrowed(const Total& wide) {
    return {vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(wide.low), wide.high))};
  }
};
#endif

}  // namespace inlay::detail::INLAY_FLAGS
