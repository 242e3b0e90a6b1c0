// Vectors for AVX2 with FMA. They are only declared where the compiler's flags leave them out.
#pragma once

#include "inlay/isa/x86/sse_floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

struct Avx2Vectors;

#ifdef INLAY_HAS_AVX2
inline constexpr bool avx2_is_built = true;

struct Avx2Vectors : XsimdVectors<xsimd::fma3<xsimd::avx2>> {
  static constexpr GemmTile tile = avx2_tile;

  INLAY_FORCE_INLINE static Float load_part(const float* from, std::size_t count) {
    const __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)), lane));
  }

  // Every processor with AVX2 and FMA has F16C, which as assembly needs no flag.
  INLAY_FORCE_INLINE static Float load_short(const Half* from) {
    __m256 wide;
    asm("vcvtph2ps {%1, %0|%0, %1}" : "=x"(wide) : "xm"(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
    return wide;
  }
  INLAY_FORCE_INLINE static Float load_short(const BFloat16* from) {
    const __m256i words = _mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
    return _mm256_castsi256_ps(_mm256_slli_epi32(words, 16));
  }

  // The masked store is microcoded on AMD's processors.
  INLAY_FORCE_INLINE static void store_part(float* to, Float value, std::size_t count) {
    __m128 rest = _mm256_castps256_ps128(value);
    if (count >= 4) {
      _mm_storeu_ps(std::exchange(to, to + 4), rest);
      rest = _mm256_extractf128_ps(value, 1);
    }
    if (count == lanes) {
      _mm_storeu_ps(to, rest);
    }
    if ((count & 2) != 0) {
      _mm_storeu_si64(std::exchange(to, to + 2), _mm_castps_si128(rest));
      rest = _mm_movehl_ps(rest, rest);
    }
    if ((count & 1) != 0) {
      _mm_store_ss(to, rest);
    }
  }

  // Left to choose among the instruction's forms, g++ shuffles and spills the sums of an unrolled tile.
  INLAY_FORCE_INLINE static Float accumulate(Float a, Float b, Float c) {
    asm("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+x"(c.data) : "x"(a.data), "x"(b.data));
    return c;
  }
  INLAY_FORCE_INLINE static Float held(Float x) { return opaque(x); }

  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return _mm256_max_ps(bound, x); }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return _mm256_min_ps(bound, x); }

  INLAY_FORCE_INLINE static Float opaque(Float x) {
    asm("" : "+x"(x.data));
    return x;
  }

  INLAY_FORCE_INLINE static Float low_bits_as_exponent(Float x) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x), 23));
  }

  INLAY_FORCE_INLINE static void transpose(std::array<Float, lanes>& rows) {
    std::array<Float, lanes> pairs;
    std::array<Float, lanes> quads;
    INLAY_UNROLL
    for (std::size_t i = 0; i < lanes; i += 2) {
      pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
      pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    INLAY_UNROLL
    for (std::size_t i = 0; i < 4; ++i) {
      const std::size_t first = i / 2 * 4 + i % 2;
      quads[2 * i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
      quads[2 * i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xee);
    }
    INLAY_UNROLL
    for (std::size_t i = 0; i < 4; ++i) {
      rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
      rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
  }
};
#else
inline constexpr bool avx2_is_built = false;
#endif

}  // namespace inlay::detail::INLAY_FLAGS
