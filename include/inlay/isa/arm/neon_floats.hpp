// Vectors for NEON, on AArch64 and ARMv7. Only declared where the compiler's flags leave NEON out.
#pragma once

#include "inlay/target/build_flags.hpp"

#ifdef __ARM_NEON
#include <arm_neon.h>

#include "inlay/isa/xsimd_vectors.hpp"

#endif

namespace inlay::detail::INLAY_FLAGS {

struct NeonVectors;

#ifdef __ARM_NEON
inline constexpr bool neon_is_built = true;

#ifdef __aarch64__
struct NeonGeneration : XsimdVectors<xsimd::neon64> {
  static constexpr GemmTile tile = aarch64_tile;
  static constexpr DotTile word_tile = aarch64_word_tile;
  static constexpr std::size_t depthwise_pixels = 5;
  static constexpr bool fma_by_lane = true;

  /// b * a[Lane] + c. With the intrinsic, g++ loads the weights of later steps so early that it spills them.
  template <int Lane>
  INLAY_FORCE_INLINE static Float fma_lane(Float b, Float a, Float c) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(c.data) : "w"(b.data), "w"(a.data), "i"(Lane));
    return c;
  }

  INLAY_FORCE_INLINE static Float load_short(const Half* from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&from->bits)));
  }
  INLAY_FORCE_INLINE static Float load_short(const BFloat16* from) {
    return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(&from->bits), 16));
  }

  // xsimd 8 only estimates these two, even on AArch64.
  INLAY_FORCE_INLINE static Float div(Float a, Float b) { return vdivq_f32(a, b); }
  INLAY_FORCE_INLINE static Float sqrt(Float x) { return vsqrtq_f32(x); }

  INLAY_FORCE_INLINE static float sum(Float x) { return vaddvq_f32(x); }
  INLAY_FORCE_INLINE static float largest(Float x) { return vmaxvq_f32(x); }
};
#else
struct NeonGeneration : XsimdVectors<xsimd::neon> {
  static constexpr GemmTile tile = armv7_tile;
  static constexpr DotTile word_tile = armv7_word_tile;
  static constexpr std::size_t depthwise_pixels = 2;

  // ARMv7's vector unit only estimates these two, and 6 / 3 must be 2.
  static Float div(Float a, Float b) {
    const auto x = spilled(a);
    const auto y = spilled(b);
    return {x[0] / y[0], x[1] / y[1], x[2] / y[2], x[3] / y[3]};
  }

  static Float sqrt(Float a) {
    const auto x = spilled(a);
    return {std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])};
  }
};
#endif

struct NeonVectors : NeonGeneration {
  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return vmaxq_f32(x, bound); }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return vminq_f32(x, bound); }

  // For each of these xsimd builds tuples of function pointers, which take g++ two seconds in all.
  INLAY_FORCE_INLINE static Float abs(Float x) { return vabsq_f32(x); }
  INLAY_FORCE_INLINE static Float if_less(Float a, Float b, Float yes, Float no) {
    return vbslq_f32(vcltq_f32(a, b), yes, no);
  }
  INLAY_FORCE_INLINE static Float if_nan(Float x, Float yes, Float no) { return vbslq_f32(vceqq_f32(x, x), no, yes); }
  INLAY_FORCE_INLINE static void transpose(std::array<Float, lanes>& rows) {
    const float32x4x2_t even = vzipq_f32(rows[0], rows[2]);
    const float32x4x2_t odd = vzipq_f32(rows[1], rows[3]);
    const float32x4x2_t left = vzipq_f32(even.val[0], odd.val[0]);
    const float32x4x2_t right = vzipq_f32(even.val[1], odd.val[1]);
    rows = {left.val[0], left.val[1], right.val[0], right.val[1]};
  }

  INLAY_FORCE_INLINE static Float opaque(Float x) {
    asm("" : "+w"(x.data));
    return x;
  }

  INLAY_FORCE_INLINE static Float low_bits_as_exponent(Float x) {
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(x), 23));
  }
};
#else
inline constexpr bool neon_is_built = false;
#endif

}  // namespace inlay::detail::INLAY_FLAGS
