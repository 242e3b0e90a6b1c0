// Vectors for AVX-512 with the F, BW, DQ and VL parts. Only declared where the compiler's flags leave them out.
#pragma once

#include "inlay/isa/x86/avx2_floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

struct Avx512Vectors;

#ifdef INLAY_HAS_AVX512
inline constexpr bool avx512_is_built = true;

struct Avx512Vectors : XsimdVectors<xsimd::avx512f> {
  static constexpr GemmTile tile = avx512_tile;
  using Narrower = Avx2Vectors;

  /// Unmasked intrinsics draw false warnings of uninitialised values from g++ 12.2. A full mask costs nothing.
  static constexpr __mmask16 all = 0xffff;

  INLAY_FORCE_INLINE static Float load_part(const float* from, std::size_t count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
  }
  INLAY_FORCE_INLINE static void store_part(float* to, Float value, std::size_t count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), value);
  }

  INLAY_FORCE_INLINE static Float load_short(const Half* from) {
    return _mm512_maskz_cvtph_ps(all, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
  }
  INLAY_FORCE_INLINE static Float load_short(const BFloat16* from) {
    const __m512i words = _mm512_maskz_cvtepu16_epi32(all, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
    return _mm512_castsi512_ps(_mm512_maskz_slli_epi32(all, words, 16));
  }

  INLAY_FORCE_INLINE static Float sqrt(Float x) { return _mm512_maskz_sqrt_ps(all, x); }
  INLAY_FORCE_INLINE static Float abs(Float x) { return _mm512_abs_ps(x); }
  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return _mm512_maskz_max_ps(all, bound, x); }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return _mm512_maskz_min_ps(all, bound, x); }

  INLAY_FORCE_INLINE static Float opaque(Float x) {
    asm("" : "+v"(x.data));
    return x;
  }

  INLAY_FORCE_INLINE static Float low_bits_as_exponent(Float x) {
    return _mm512_castsi512_ps(_mm512_maskz_slli_epi32(all, _mm512_castps_si512(x), 23));
  }

  /// Four rounds of interleaving the two halves.
  INLAY_FORCE_INLINE static void transpose(std::array<Float, lanes>& rows) {
    const __m512i low = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    const __m512i high = _mm512_set_epi32(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24, 8);
    INLAY_UNROLL
    for (int round = 0; round < 4; ++round) {
      const std::array<Float, lanes> before = rows;
      INLAY_UNROLL
      for (std::size_t i = 0; i < lanes / 2; ++i) {
        rows[2 * i] = _mm512_permutex2var_ps(before[i], low, before[i + lanes / 2]);
        rows[2 * i + 1] = _mm512_permutex2var_ps(before[i], high, before[i + lanes / 2]);
      }
    }
  }

 private:
  INLAY_FORCE_INLINE static __mmask16 first_lanes(std::size_t count) {
    return static_cast<__mmask16>((1U << count) - 1);
  }
};
#else
inline constexpr bool avx512_is_built = false;
#endif

}  // namespace inlay::detail::INLAY_FLAGS
