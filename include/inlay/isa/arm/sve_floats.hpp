// Vectors for SVE at the one length that -msve-vector-bits names. Any other length is only declared, and so is every
// length before xsimd 14.
#pragma once

#include <cstddef>

#include "inlay/isa/arm/neon_floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

template <std::size_t Bits>
struct SveVectors;

#if XSIMD_WITH_SVE && XSIMD_VERSION_MAJOR >= 14 && __ARM_FEATURE_SVE_BITS <= 512
#define INLAY_HAS_SVE
/// Or 0 if no length is built.
inline constexpr std::size_t sve_built_bits = __ARM_FEATURE_SVE_BITS;

template <>
struct SveVectors<sve_built_bits> : XsimdVectors<xsimd::sve> {
  static constexpr GemmTile tile = sve_tile(sve_built_bits);
  using Narrower = NeonVectors;

  INLAY_FORCE_INLINE static Float load_part(const float* from, std::size_t count) {
    return wrap(svld1_f32(svwhilelt_b32_u64(0, count), from));
  }
  INLAY_FORCE_INLINE static void store_part(float* to, Float value, std::size_t count) {
    svst1_f32(svwhilelt_b32_u64(0, count), to, value.data);
  }

  INLAY_FORCE_INLINE static Float load_short(const Half* from) {
    return wrap(svcvt_f32_f16_x(svptrue_b32(), svreinterpret_f16_u32(svld1uh_u32(svptrue_b32(), &from->bits))));
  }
  INLAY_FORCE_INLINE static Float load_short(const BFloat16* from) {
    return wrap(svreinterpret_f32_u32(svlsl_n_u32_x(svptrue_b32(), svld1uh_u32(svptrue_b32(), &from->bits), 16)));
  }

  /// Given an intrinsic, g++ moves the sums between registers, and spills some.
  INLAY_FORCE_INLINE static Float accumulate(Float a, Float b, Float c) {
    svfloat32_t sum = c.data;
    asm("fmla %0.s, %1/m, %2.s, %3.s"
        : "+w"(sum)
        : "Upl"(svptrue_b32()), "w"(svfloat32_t(a.data)), "w"(svfloat32_t(b.data)));
    return wrap(sum);
  }

  INLAY_FORCE_INLINE static Float max(Float x, Float bound) {
    return wrap(svmax_f32_x(svptrue_b32(), x.data, bound.data));
  }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) {
    return wrap(svmin_f32_x(svptrue_b32(), x.data, bound.data));
  }

  INLAY_FORCE_INLINE static Float opaque(Float x) {
    svfloat32_t value = x.data;
    asm("" : "+w"(value));
    return wrap(value);
  }

  INLAY_FORCE_INLINE static Float low_bits_as_exponent(Float x) {
    return wrap(svreinterpret_f32_u32(svlsl_n_u32_x(svptrue_b32(), svreinterpret_u32_f32(x.data), 23)));
  }

  INLAY_FORCE_INLINE static float sum(Float x) { return svaddv_f32(svptrue_b32(), x.data); }
  INLAY_FORCE_INLINE static float largest(Float x) { return svmaxv_f32(svptrue_b32(), x.data); }

 private:
  INLAY_FORCE_INLINE static Float wrap(svfloat32_t x) { return Float::register_type(x); }
};
#else
inline constexpr std::size_t sve_built_bits = 0;
#endif

}  // namespace inlay::detail::INLAY_FLAGS
