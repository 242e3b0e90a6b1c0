// The integer interface of scalar_integers.hpp on AVX-512. Products fill the whole vector, with VNNI where the
// compiler's flags allow it, and none can saturate. Elementwise work is AVX2's.
#pragma once

#include "inlay/isa/x86/avx2_integers.hpp"
#include "inlay/isa/x86/avx512_floats.hpp"

namespace inlay::detail {

#if defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__) && defined(__FMA__)
/// What PairwiseDot and PairTaps need. One vector is a whole block.
struct Avx512Words {
  using Int = xsimd::batch<std::int32_t, xsimd::avx512f>;
  using Block = std::array<Int, 1>;
  static constexpr std::size_t lanes = 16;
  static constexpr std::size_t rows = 8;
  static constexpr auto store_words = Avx2Integers::store_words;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return Int(value); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { value.store_unaligned(to); }
  INLAY_FORCE_INLINE static Int load_pairs(const void* from) { return _mm512_loadu_si512(from); }

#ifdef __AVX512VNNI__
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) { sum = _mm512_dpwssd_epi32(sum, a, b); }
#else
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) { sum += Int(_mm512_madd_epi16(a, b)); }
#endif
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, const std::int16_t* b) {
    add_products(sum, a, load_pairs(b));
  }
};

struct Avx512WordDot : PairwiseDot<Avx512Words> {
  static constexpr DotTiles tiles{
      .rows = Avx512Words::rows, .group = 2, .element_size = 2, .tap_group = Taps::group, .halves = false};
};

#ifdef __AVX512VNNI__
/// vpdpbusd widens each product before it adds, unlike pmaddubsw.
struct Avx512ByteDot {
  using Element = std::int8_t;
  using Sum = Avx512Words::Int;
  static constexpr std::size_t lanes = 16;
  /// Two instructions start in each cycle, and each takes five.
  static constexpr DotTiles tiles{.rows = 10, .group = 4, .element_size = 1, .unsigned_input = true, .halves = false};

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
    accumulate_lanes<Avx512ByteDot, Rows, Vectors>(sums, rows, depth, weights);
  }
};
#else
using Avx512ByteDot = Avx512WordDot;
#endif

template <>
struct IntegerIsa<Avx512Vectors> {
  using Integers = Avx2Integers;
  using WideDot = Avx512WordDot;
  using NarrowDot = Avx512ByteDot;
};
#endif

}  // namespace inlay::detail
