// The integer interface of portable/integers.hpp on SSE2, and the products on int16 (pmaddwd) that wider sets share.
#pragma once

#include <cstring>

#include "inlay/isa/portable/integers.hpp"
#include "inlay/isa/x86/sse_floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef __SSE2__
INLAY_FORCE_INLINE __m128i load_flipped(const std::uint8_t* from, std::uint8_t flip) {
  return _mm_xor_si128(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)), _mm_set1_epi8(static_cast<char>(flip)));
}

INLAY_FORCE_INLINE void store_flipped(std::uint8_t* to, __m128i bytes, std::uint8_t flip) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm_xor_si128(bytes, _mm_set1_epi8(static_cast<char>(flip))));
}

/// accumulate() for a Dot whose KR steps fill a 32-bit lane.
template <class Dot, std::size_t Rows, std::size_t Vectors, class Sum, class Element>
INLAY_FORCE_INLINE void accumulate_lanes(std::array<Sum, Rows * Vectors>& sums,
                                         const std::array<const Element*, Rows>& rows, std::size_t depth,
                                         const Element*& weights) {
  constexpr std::size_t group = Dot::tile.kr;
  std::size_t k = 0;
  do {
    std::array<Sum, Vectors> loaded;
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      loaded[v] = Dot::load(weights + group * v * Dot::lanes);
    }
    INLAY_UNROLL
    for (std::size_t row = 0; row < Rows; ++row) {
      std::int32_t steps = 0;
      std::memcpy(&steps, rows[row] + k, sizeof(steps));
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        Dot::add_products(sums[row * Vectors + v], Sum(steps), loaded[v]);
      }
    }
    weights += group * Vectors * Dot::lanes;
    k += group;
  } while (k < depth);
}

/// `Ops` has the instructions, at one vector width.
template <class Ops>
struct PairTaps {
  using Element = std::int16_t;
  using Sums = typename Ops::Block;
  static constexpr std::size_t group = 2;
  static constexpr std::size_t pixels = Ops::word_tile.mr;

  INLAY_FORCE_INLINE static void spread(const std::array<const std::uint8_t*, group>& rows, std::size_t offset,
                                        std::uint8_t flip, Element* entry) {
    const __m128i upper = load_flipped(rows[0] + offset, flip);
    const __m128i lower = load_flipped(rows[1] + offset, flip);
    Ops::store_words(entry, _mm_unpacklo_epi8(upper, lower), 0);
    Ops::store_words(entry + integer_block, _mm_unpackhi_epi8(upper, lower), 0);
  }

  INLAY_FORCE_INLINE static Sums load_sums(const std::int32_t* from) { return load_block<Ops>(from); }

  template <std::size_t Pixels>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sums, Pixels>& sums,
                                            const std::array<const Element*, Pixels>& entries, std::size_t offset,
                                            const Element* weights) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < integer_block / Ops::lanes; ++v) {
      const auto pairs = Ops::load_pairs(weights + 2 * v * Ops::lanes);
      INLAY_UNROLL
      for (std::size_t p = 0; p < Pixels; ++p) {
        Ops::add_products(sums[p][v], pairs, entries[p] + offset + 2 * v * Ops::lanes);
      }
    }
  }

  INLAY_FORCE_INLINE static void store(std::int32_t* to, const Sums& sums) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < integer_block / Ops::lanes; ++v) {
      Ops::store(to + v * Ops::lanes, sums[v]);
    }
  }

  /// The upper two rows as pairs, and the third beside a word that meets a weight of 0.
  struct Column {
    Sums upper;
    Sums lower;
  };

  INLAY_FORCE_INLINE static Column gather(const std::array<const std::uint8_t*, 3>& rows, std::size_t offset,
                                          std::uint8_t flip) {
    return {Ops::interleave_words(load_flipped(rows[0] + offset, flip), load_flipped(rows[1] + offset, flip)),
            Ops::load_bytes(rows[2] + offset, flip)};
  }

  /// The weights stay in memory.
  INLAY_FORCE_INLINE static const Element* hold(const Element* weights) { return weights; }

  INLAY_FORCE_INLINE static void add_column(Sums& sums, const Column& column, const Element* weights) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < integer_block / Ops::lanes; ++v) {
      Ops::add_products(sums[v], column.upper[v], weights + 2 * v * Ops::lanes);
      Ops::add_products(sums[v], column.lower[v], weights + 2 * (integer_block + v * Ops::lanes));
    }
  }
};

template <class Ops>
struct PairwiseDot {
  using Element = std::int16_t;
  using Sum = typename Ops::Int;
  static constexpr std::size_t lanes = Sum::size;
  using Taps = PairTaps<Ops>;
  static constexpr DotTile tile = Ops::word_tile;

  INLAY_FORCE_INLINE static Sum load_sum(const std::int32_t* from) { return Sum::load_unaligned(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { sum.store_unaligned(to); }

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    accumulate_lanes<PairwiseDot, Rows, Vectors>(sums, rows, depth, weights);
  }

  INLAY_FORCE_INLINE static Sum load(const Element* from) { return Ops::load_pairs(from); }
  INLAY_FORCE_INLINE static void add_products(Sum& sum, Sum a, Sum b) { Ops::add_products(sum, a, b); }
};

/// For vpdpbusd. `Dot` has the instructions, and quads(), which makes an entry of four rows' bytes.
template <class Dot>
struct QuadTaps {
  using Element = std::int8_t;
  using I = typename Dot::Integers;
  using Sums = typename I::Block;
  using Column = Sums;
  static constexpr std::size_t group = 4;
  static constexpr std::size_t pixels = 6;

  INLAY_FORCE_INLINE static Sums load_sums(const std::int32_t* from) { return load_block<I>(from); }

  INLAY_FORCE_INLINE static void store(std::int32_t* to, const Sums& sums) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < sums.size(); ++v) {
      I::store(to + v * I::lanes, sums[v]);
    }
  }

  /// Of three rows or four.
  template <std::size_t Rows>
  INLAY_FORCE_INLINE static Column gather(const std::array<const std::uint8_t*, Rows>& rows, std::size_t offset,
                                          std::uint8_t flip) {
    return Dot::quads(rows, offset, flip);
  }

  INLAY_FORCE_INLINE static void spread(const std::array<const std::uint8_t*, group>& rows, std::size_t offset,
                                        std::uint8_t flip, Element* entry) {
    store(reinterpret_cast<std::int32_t*>(entry), gather(rows, offset, flip));
  }

  INLAY_FORCE_INLINE static Column hold(const Element* entry) {
    return load_sums(reinterpret_cast<const std::int32_t*>(entry));
  }

  INLAY_FORCE_INLINE static void add_column(Sums& sums, const Column& column, const Column& weights) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < sums.size(); ++v) {
      Dot::add_products(sums[v], column[v], weights[v]);
    }
  }

  template <std::size_t Pixels>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sums, Pixels>& sums,
                                            const std::array<const Element*, Pixels>& entries, std::size_t offset,
                                            const Element* weights) {
    const Column held = hold(weights);
    INLAY_UNROLL
    for (std::size_t p = 0; p < Pixels; ++p) {
      add_column(sums[p], hold(entries[p] + offset), held);
    }
  }
};

struct SseIntegers {
  using Vectors = SseVectors;
  using Int = xsimd::batch<std::int32_t, xsimd::sse2>;
  static constexpr std::size_t lanes = 4;
  static constexpr DotTile word_tile = sse_word_tile;
  using Block = std::array<Int, 4>;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return Int(value); }
  INLAY_FORCE_INLINE static Int load(const std::int32_t* from) { return Int::load_unaligned(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { value.store_unaligned(to); }
  INLAY_FORCE_INLINE static Int add(Int a, Int b) { return a + b; }
  INLAY_FORCE_INLINE static Int shift_up(Int x, int bits) { return x << bits; }
  INLAY_FORCE_INLINE static Int shift_down(Int x, int bits) { return x >> bits; }
  INLAY_FORCE_INLINE static Int shift_down_unsigned(Int x, int bits) { return _mm_srli_epi32(x, bits); }

  INLAY_FORCE_INLINE static Int multiply(Int a, Int b) {
    const __m128i even = _mm_mul_epu32(a, b);
    const __m128i odd = _mm_mul_epu32(_mm_srli_epi64(a, 32), _mm_srli_epi64(b, 32));
    return _mm_unpacklo_epi32(_mm_shuffle_epi32(even, 0x08), _mm_shuffle_epi32(odd, 0x08));
  }

  // SSE2 has no signed multiply and no per-lane shift.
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

  INLAY_FORCE_INLINE static void store_bytes(std::uint8_t* to, const Block& block, const Narrowing& n) {
    const auto narrow = [&](std::size_t i) {
      const __m128i words = _mm_adds_epi16(_mm_packs_epi32(block[i], block[i + 1]), _mm_set1_epi16(n.zero_point));
      return _mm_min_epi16(_mm_max_epi16(words, _mm_set1_epi16(n.low)), _mm_set1_epi16(n.high));
    };
    store_flipped(to, _mm_packs_epi16(narrow(0), narrow(2)), n.flip);
  }

  INLAY_FORCE_INLINE static void widen(const std::uint8_t* from, std::uint8_t flip, std::int16_t zero_point,
                                       std::int16_t* to) {
    store_words(to, load_flipped(from, flip), zero_point);
  }

  INLAY_FORCE_INLINE static void store_words(std::int16_t* to, __m128i bytes, std::int16_t zero_point) {
    const auto store_half = [&](std::int16_t* place, __m128i doubled) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(place),
                       _mm_sub_epi16(_mm_srai_epi16(doubled, 8), _mm_set1_epi16(zero_point)));
    };
    store_half(to, _mm_unpacklo_epi8(bytes, bytes));
    store_half(to + 8, _mm_unpackhi_epi8(bytes, bytes));
  }

  INLAY_FORCE_INLINE static Int load_pairs(const std::int16_t* from) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  }
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) {
    sum = _mm_add_epi32(sum, _mm_madd_epi16(a, b));
    // The tile fills the registers. Unpinned, compilers take all the products first, and spill.
    asm("" : "+x"(sum.data));
  }
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, const std::int16_t* b) {
    add_products(sum, a, load_pairs(b));
  }

 private:
  INLAY_FORCE_INLINE static Int interleave_low(Int a, Int b) { return _mm_unpacklo_epi16(a, b); }
  INLAY_FORCE_INLINE static Int interleave_high(Int a, Int b) { return _mm_unpackhi_epi16(a, b); }
};

#endif

}  // namespace inlay::detail::INLAY_FLAGS
