// The integer interface of scalar_integers.hpp on x86. Products are taken on int16 with pmaddwd, which is exact;
// the byte form, pmaddubsw, saturates.
#pragma once

#include <cstring>

#include "inlay/isa/scalar_integers.hpp"
#include "inlay/isa/x86.hpp"

namespace inlay::detail {

#ifdef __SSE2__
INLAY_FORCE_INLINE __m128i load_flipped(const std::uint8_t* from, std::uint8_t flip) {
  return _mm_xor_si128(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)), _mm_set1_epi8(static_cast<char>(flip)));
}

INLAY_FORCE_INLINE void store_flipped(std::uint8_t* to, __m128i bytes, std::uint8_t flip) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm_xor_si128(bytes, _mm_set1_epi8(static_cast<char>(flip))));
}

/// `Ops` has the instructions, at one vector width.
template <class Ops>
struct PairwiseDot {
  using Element = std::int16_t;
  using Sum = typename Ops::Int;
  static constexpr std::size_t lanes = Sum::size;
  static constexpr DotTiles tiles{.rows = Ops::rows, .group = 2, .element_size = 2};

  INLAY_FORCE_INLINE static Sum zero() { return Sum(0); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { sum.store_unaligned(to); }

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    for (std::size_t k = 0; k < depth; k += 2, weights += 2 * Vectors * lanes) {
      std::array<Sum, Vectors> loaded;
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        loaded[v] = Ops::load_pairs(weights + 2 * v * lanes);
      }
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        std::int32_t pair = 0;
        std::memcpy(&pair, rows[row] + k, sizeof(pair));
        INLAY_UNROLL
        for (std::size_t v = 0; v < Vectors; ++v) {
          Ops::add_products(sums[row * Vectors + v], Sum(pair), loaded[v]);
        }
      }
    }
  }

  /// Interleaving works within 128 bits: of each eight channels, four go to one vector and four to the next.
  static constexpr std::size_t pair_position(std::size_t channel, std::size_t tap) {
    const std::size_t within = channel % (2 * lanes);
    return 2 * (channel - within) + within % 8 / 4 * 2 * lanes + within / 8 * 8 + within % 4 * 2 + tap;
  }

  INLAY_FORCE_INLINE static void accumulate_pair(Sum* sums, const Element* a, const Element* b,
                                                 const Element* weights) {
    INLAY_UNROLL
    for (std::size_t i = 0; i < integer_block; i += 2 * lanes) {
      const Sum first = Ops::load_pairs(a + i);
      const Sum second = Ops::load_pairs(b + i);
      Ops::add_products(sums[i / lanes], Ops::interleave_low(first, second), Ops::load_pairs(weights + 2 * i));
      Ops::add_products(sums[i / lanes + 1], Ops::interleave_high(first, second),
                        Ops::load_pairs(weights + 2 * i + 2 * lanes));
    }
  }

  INLAY_FORCE_INLINE static void store_block(std::int32_t* to, const Sum* sums) { Ops::store_block(to, sums); }
};

struct SseIntegers {
  using Vectors = SseVectors;
  using Int = xsimd::batch<std::int32_t, xsimd::sse2>;
  static constexpr std::size_t lanes = 4;
  static constexpr std::size_t rows = 3;
  using Block = std::array<Int, 4>;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return Int(value); }
  INLAY_FORCE_INLINE static Int load(const std::int32_t* from) { return Int::load_unaligned(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { value.store_unaligned(to); }
  INLAY_FORCE_INLINE static Int add(Int a, Int b) { return a + b; }

  // SSE2 has no signed 32-bit multiply and no per-lane shift.
  [[gnu::noinline]] static Int multiply(Int a, Int b) { return by_lane<ScalarIntegers::multiply>(a, b); }
  [[gnu::noinline]] static Int shift_left(Int x, Int bits) { return by_lane<ScalarIntegers::shift_left>(x, bits); }
  [[gnu::noinline]] static Int scale(Int x, Int mantissa, Int right) {
    return by_lane<ScalarIntegers::scale>(x, mantissa, right);
  }

  template <auto Function, class... Arguments>
  INLAY_FORCE_INLINE static Int by_lane(Arguments... arguments) {
    const auto lane = [&](std::size_t i) {
      return Function(std::bit_cast<std::array<std::int32_t, lanes>>(arguments.data)[i]...);
    };
    return _mm_setr_epi32(lane(0), lane(1), lane(2), lane(3));
  }

  INLAY_FORCE_INLINE static Vectors::Float to_float(Int x) { return _mm_cvtepi32_ps(x); }
  INLAY_FORCE_INLINE static Int round(Vectors::Float x) { return _mm_cvtps_epi32(x); }

  INLAY_FORCE_INLINE static Block load_bytes(const std::uint8_t* from, std::uint8_t flip) {
    const __m128i bytes = load_flipped(from, flip);
    const __m128i low = _mm_unpacklo_epi8(bytes, bytes);
    const __m128i high = _mm_unpackhi_epi8(bytes, bytes);
    return {interleave_low(low, low) >> 24, interleave_high(low, low) >> 24, interleave_low(high, high) >> 24,
            interleave_high(high, high) >> 24};
  }

  INLAY_FORCE_INLINE static void store_bytes(std::uint8_t* to, const Block& block, const ScalarIntegers::Narrowing& n) {
    const auto narrow = [&](std::size_t i) {
      const __m128i words = _mm_adds_epi16(_mm_packs_epi32(block[i], block[i + 1]), _mm_set1_epi16(n.zero_point));
      return _mm_min_epi16(_mm_max_epi16(words, _mm_set1_epi16(n.low)), _mm_set1_epi16(n.high));
    };
    store_flipped(to, _mm_packs_epi16(narrow(0), narrow(2)), n.flip);
  }

  INLAY_FORCE_INLINE static void widen(const std::uint8_t* from, std::uint8_t flip, std::int16_t zero_point,
                                       std::int16_t* to) {
    const __m128i bytes = load_flipped(from, flip);
    const auto store_words = [&](std::int16_t* place, __m128i doubled) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(place),
                       _mm_sub_epi16(_mm_srai_epi16(doubled, 8), _mm_set1_epi16(zero_point)));
    };
    store_words(to, _mm_unpacklo_epi8(bytes, bytes));
    store_words(to + 8, _mm_unpackhi_epi8(bytes, bytes));
  }

  INLAY_FORCE_INLINE static Int load_pairs(const std::int16_t* from) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  }
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) {
    sum = _mm_add_epi32(sum, _mm_madd_epi16(a, b));
    // The tile fills the registers. Unpinned, compilers take all the products first, and spill.
    asm("" : "+x"(sum.data));
  }
  INLAY_FORCE_INLINE static Int interleave_low(Int a, Int b) { return _mm_unpacklo_epi16(a, b); }
  INLAY_FORCE_INLINE static Int interleave_high(Int a, Int b) { return _mm_unpackhi_epi16(a, b); }

  INLAY_FORCE_INLINE static void store_block(std::int32_t* to, const Int* sums) {
    INLAY_UNROLL
    for (std::size_t i = 0; i < 4; ++i) {
      sums[i].store_unaligned(to + 4 * i);
    }
  }
};

template <>
struct IntegerIsa<SseVectors> {
  using Integers = SseIntegers;
  using WideDot = PairwiseDot<SseIntegers>;
  using NarrowDot = WideDot;
};
#endif

#if defined(__AVX2__) && defined(__FMA__)
struct Avx2Integers {
  using Vectors = Avx2Vectors;
  using Int = xsimd::batch<std::int32_t, xsimd::fma3<xsimd::avx2>>;
  static constexpr std::size_t lanes = 8;
  static constexpr std::size_t rows = 6;
  using Block = std::array<Int, 2>;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return Int(value); }
  INLAY_FORCE_INLINE static Int load(const std::int32_t* from) { return Int::load_unaligned(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { value.store_unaligned(to); }
  INLAY_FORCE_INLINE static Int add(Int a, Int b) { return a + b; }
  INLAY_FORCE_INLINE static Int multiply(Int a, Int b) { return a * b; }
  INLAY_FORCE_INLINE static Int shift_left(Int x, Int bits) { return _mm256_sllv_epi32(x, bits); }

  INLAY_FORCE_INLINE static Int scale(Int x, Int mantissa, Int right) {
    const __m256i half = _mm256_set1_epi64x(1 << 30);
    const __m256i even = _mm256_add_epi64(_mm256_mul_epi32(x, mantissa), half);
    const __m256i odd =
        _mm256_add_epi64(_mm256_mul_epi32(_mm256_srli_epi64(x, 32), _mm256_srli_epi64(mantissa, 32)), half);
    const __m256i high = _mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_add_epi64(odd, odd), 0xaa);
    // Rounding the magnitude is rounding away from zero, and as an unsigned number it has room for the half.
    const __m256i nudge = _mm256_srli_epi32(_mm256_sllv_epi32(Int(1), right), 1);
    return _mm256_sign_epi32(_mm256_srlv_epi32(_mm256_add_epi32(_mm256_abs_epi32(high), nudge), right), high);
  }

  INLAY_FORCE_INLINE static Vectors::Float to_float(Int x) { return _mm256_cvtepi32_ps(x); }
  INLAY_FORCE_INLINE static Int round(Vectors::Float x) { return _mm256_cvtps_epi32(x); }

  INLAY_FORCE_INLINE static Block load_bytes(const std::uint8_t* from, std::uint8_t flip) {
    const __m128i bytes = load_flipped(from, flip);
    return {Int(_mm256_cvtepi8_epi32(bytes)), Int(_mm256_cvtepi8_epi32(_mm_unpackhi_epi64(bytes, bytes)))};
  }

  INLAY_FORCE_INLINE static void store_bytes(std::uint8_t* to, const Block& block, const ScalarIntegers::Narrowing& n) {
    const __m256i words = _mm256_adds_epi16(_mm256_packs_epi32(block[0], block[1]), _mm256_set1_epi16(n.zero_point));
    const __m128i bytes =
        _mm_shuffle_epi32(_mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)), 0xd8);
    const __m128i clamped = _mm_min_epi8(_mm_max_epi8(bytes, _mm_set1_epi8(n.low)), _mm_set1_epi8(n.high));
    store_flipped(to, clamped, n.flip);
  }

  INLAY_FORCE_INLINE static void widen(const std::uint8_t* from, std::uint8_t flip, std::int16_t zero_point,
                                       std::int16_t* to) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_sub_epi16(_mm256_cvtepi8_epi16(load_flipped(from, flip)),
                                                                         _mm256_set1_epi16(zero_point)));
  }

  INLAY_FORCE_INLINE static Int load_pairs(const std::int16_t* from) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  }

  /// The tile leaves one register for a product. Given intrinsics, compilers spill or shuffle the sums.
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) {
    __m256i total = sum;
    __m256i product;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(total), "=&x"(product) : "x"(a.data), "x"(b.data));
    sum = total;
  }

  INLAY_FORCE_INLINE static Int interleave_low(Int a, Int b) { return _mm256_unpacklo_epi16(a, b); }
  INLAY_FORCE_INLINE static Int interleave_high(Int a, Int b) { return _mm256_unpackhi_epi16(a, b); }

  INLAY_FORCE_INLINE static void store_block(std::int32_t* to, const Int* sums) {
    store(to, _mm256_permute2x128_si256(sums[0], sums[1], 0x20));
    store(to + lanes, _mm256_permute2x128_si256(sums[0], sums[1], 0x31));
  }
};

template <>
struct IntegerIsa<Avx2Vectors> {
  using Integers = Avx2Integers;
  using WideDot = PairwiseDot<Avx2Integers>;
  using NarrowDot = WideDot;
};
#endif

}  // namespace inlay::detail
