// Vectors for SSE2. They are only declared where the compiler's flags leave it out.
#pragma once

#include "inlay/target/build_flags.hpp"

// <immintrin.h> takes most of a second to parse, so it is left to the builds that need it.
#ifdef __SSE3__
#include <immintrin.h>
#endif

#ifdef __SSE2__
#include <emmintrin.h>

#include "inlay/isa/xsimd_vectors.hpp"
#endif

namespace inlay::detail::INLAY_FLAGS {

struct SseVectors;

#ifdef __SSE2__
inline constexpr bool sse_is_built = true;

struct SseVectors : XsimdVectors<xsimd::sse2> {
  static constexpr GemmTile tile = sse_tile;

  // The instructions return their second operand for a NaN, and xsimd's operand order varies by version.
  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return _mm_max_ps(bound, x); }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return _mm_min_ps(bound, x); }

  INLAY_FORCE_INLINE static Float opaque(Float x) {
    asm("" : "+x"(x.data));
    return x;
  }

  INLAY_FORCE_INLINE static Float low_bits_as_exponent(Float x) {
    return _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(x), 23));
  }
};
#else
inline constexpr bool sse_is_built = false;
#endif

}  // namespace inlay::detail::INLAY_FLAGS
