// The dot products of portable/integers.hpp on AVX-512, with and without VNNI. They fill the whole vector, and none can
// saturate. Elementwise work is AVX2's.
#pragma once

#include "inlay/isa/x86/avx2_integers.hpp"
#include "inlay/isa/x86/avx512_floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef INLAY_HAS_AVX512
/// What PairwiseDot and PairTaps need. One vector is a whole block.
struct Avx512Words {
  using Int = xsimd::batch<std::int32_t, xsimd::avx512f>;
  using Block = std::array<Int, 1>;
  static constexpr std::size_t lanes = 16;
  static constexpr DotTile word_tile = avx512_word_tile;
  static constexpr auto store_words = Avx2Integers::store_words;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return Int(value); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { value.store_unaligned(to); }
  INLAY_FORCE_INLINE static Int load_pairs(const void* from) { return _mm512_loadu_si512(from); }

  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) { sum += Int(_mm512_madd_epi16(a, b)); }
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, const std::int16_t* b) {
    add_products(sum, a, load_pairs(b));
  }
};

#ifdef __AVX512VNNI__
struct Avx512VnniWords : Avx512Words {
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) { sum = _mm512_dpwssd_epi32(sum, a, b); }
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, const std::int16_t* b) {
    add_products(sum, a, load_pairs(b));
  }
};

/// vpdpbusd widens each product before it adds, unlike pmaddubsw.
struct Avx512VnniByteDot {
  using Element = std::int8_t;
  using Sum = Avx512Words::Int;
  static constexpr std::size_t lanes = 16;
  static constexpr DotTile tile = avx512_vnni_byte_tile;

  INLAY_FORCE_INLINE static Sum zero() { return Sum(0); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { sum.store_unaligned(to); }
  INLAY_FORCE_INLINE static Sum load(const Element* from) { return Avx512Words::load_pairs(from); }

  INLAY_FORCE_INLINE static void add_products(Sum& sum, Sum inputs, Sum weights) {
    sum = _mm512_dpbusd_epi32(sum, inputs, weights);
  }

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    accumulate_lanes<Avx512VnniByteDot, Rows, Vectors>(sums, rows, depth, weights);
  }
};
#endif
#endif

}  // namespace inlay::detail::INLAY_FLAGS
