// Vectors for NEON, on AArch64 and ARMv7. Only declared where the compiler's flags leave NEON out.
#pragma once

#ifdef __ARM_NEON
#include <arm_neon.h>

#include "inlay/isa/xsimd_vectors.hpp"
#ifdef __linux__
#include <sys/auxv.h>
#endif
#endif

namespace inlay::detail {

struct NeonVectors;

#ifdef __ARM_NEON
inline constexpr bool neon_is_built = true;

#ifdef __aarch64__
struct NeonGeneration : XsimdVectors<xsimd::neon64> {
  static constexpr Tiles tiles = aarch64_tiles;

  /// b * a[Lane] + c. With the intrinsic, g++ loads the weights of later steps so early that it spills them.
  template <int Lane>
  INLAY_FORCE_INLINE static Float fma_lane(Float b, Float a, Float c) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(c.data) : "w"(b.data), "w"(a.data), "i"(Lane));
    return c;
  }

  // xsimd 8 only estimates these two, even on AArch64.
  INLAY_FORCE_INLINE static Float div(Float a, Float b) { return vdivq_f32(a, b); }
  INLAY_FORCE_INLINE static Float sqrt(Float x) { return vsqrtq_f32(x); }

  INLAY_FORCE_INLINE static float sum(Float x) { return vaddvq_f32(x); }
  INLAY_FORCE_INLINE static float largest(Float x) { return vmaxvq_f32(x); }
};
#else
struct NeonGeneration : XsimdVectors<xsimd::neon> {
  static constexpr Tiles tiles = armv7_tiles;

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
  /// An extension that the flags ask for and this processor lacks, or null.
  static const char* missing_feature() {
#if defined(__aarch64__) && defined(__linux__) && defined(__ARM_FEATURE_DOTPROD)
    if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) {
      return "the Arm dot product extension";
    }
#endif
#if defined(__aarch64__) && defined(__linux__) && defined(__ARM_FEATURE_MATMUL_INT8)
    if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) == 0) {
      return "the Arm i8mm extension";
    }
#endif
#if defined(__arm__) && defined(__linux__)
    // Linux's numbers, since each C library has other names for them.
    constexpr unsigned long neon = 1UL << 12;
    constexpr unsigned long vfpv4 = 1UL << 16;
    if ((getauxval(AT_HWCAP) & (neon | vfpv4)) != (neon | vfpv4)) {
      return "NEON with fused multiply-add (VFPv4)";
    }
#endif
    return nullptr;
  }

  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return vmaxq_f32(x, bound); }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return vminq_f32(x, bound); }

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

}  // namespace inlay::detail
