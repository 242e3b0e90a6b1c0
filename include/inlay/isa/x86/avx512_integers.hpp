// The integer interface of portable/integers.hpp on AVX-512, with and without VNNI. No product here can saturate.
#pragma once

#include "inlay/isa/portable/vector_block.hpp"
#include "inlay/isa/x86/avx2_integers.hpp"
#include "inlay/isa/x86/avx512_floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef INLAY_HAS_AVX512
/// One vector is a whole block. Intrinsics have a full mask for the reason in Avx512Vectors.
struct Avx512Integers {
  using Vectors = Avx512Vectors;
  using Int = xsimd::batch<std::int32_t, xsimd::avx512f>;
  using Block = std::array<Int, 1>;
  static constexpr std::size_t lanes = 16;
  static constexpr DotTile word_tile = avx512_word_tile;
  static constexpr __mmask16 all = Vectors::all;
  static constexpr __mmask8 all_pairs = 0xff;
  static constexpr __mmask16 odd_lanes = 0xaaaa;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return Int(value); }
  INLAY_FORCE_INLINE static Int load(const std::int32_t* from) { return load_pairs(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { value.store_unaligned(to); }
  INLAY_FORCE_INLINE static Int add(Int a, Int b) { return a + b; }
  INLAY_FORCE_INLINE static Int shift_up(Int x, int bits) { return __m512i(Unsigned(x.data) << bits); }
  INLAY_FORCE_INLINE static Int shift_down(Int x, int bits) {
    return __m512i(VectorBlock<std::int32_t, lanes>(x.data) >> bits);
  }
  INLAY_FORCE_INLINE static Int shift_down_unsigned(Int x, int bits) { return __m512i(Unsigned(x.data) >> bits); }
  INLAY_FORCE_INLINE static Int multiply(Int a, Int b) { return a * b; }
  INLAY_FORCE_INLINE static Int shift_left(Int x, Int bits) { return _mm512_maskz_sllv_epi32(all, x, bits); }

  INLAY_FORCE_INLINE static Int scale(Int x, Int mantissa, Int right) {
    const Pairs even = products(x, mantissa) + (1U << 30);
    const Pairs odd = products(odd_to_even(x), odd_to_even(mantissa)) + (1U << 30);
    const __m512i high = _mm512_mask_blend_epi32(odd_lanes, __m512i(even >> 31), __m512i(odd + odd));
    // Rounding the magnitude is rounding away from zero, and as an unsigned number it has room for the half.
    const auto bits = Unsigned(right.data);
    const auto size = __m512i((Unsigned(_mm512_maskz_abs_epi32(all, high)) + ((1U << bits) >> 1)) >> bits);
    return _mm512_mask_sub_epi32(size, _mm512_cmplt_epi32_mask(high, Int(0)), Int(0), size);
  }

  template <bool Twice>
  INLAY_FORCE_INLINE static Int scale_ties_up(Int x, Int mantissa, Int right) {
    const Pairs half = Pairs{} + (1U << 30);
    const auto nudge = [&](Pairs bits) { return half << bits | (Twice ? half : Pairs{}); };
    const Pairs even = products(x, mantissa) + nudge(Pairs(right.data) & 0xffffffffU);
    const Pairs odd = products(odd_to_even(x), odd_to_even(mantissa)) + nudge(Pairs(right.data) >> 32);
    const __m512i high = _mm512_mask_shuffle_epi32(__m512i(odd), 0x5555, __m512i(even), _MM_PERM_DDBB);
    return _mm512_maskz_srav_epi32(all, high, right - 1);
  }

  INLAY_FORCE_INLINE static Vectors::Float to_float(Int x) { return _mm512_maskz_cvtepi32_ps(all, x); }
  INLAY_FORCE_INLINE static Int round(Vectors::Float x) { return _mm512_maskz_cvtps_epi32(all, x); }
  /// The conversion gives the lowest integer for whatever is out of range.
  INLAY_FORCE_INLINE static Int round_saturating(Vectors::Float x) {
    return round(_mm512_maskz_min_ps(all, x, _mm512_set1_ps(0x1p30F)));
  }

  INLAY_FORCE_INLINE static Block load_bytes(const std::uint8_t* from, std::uint8_t flip) {
    return {Int(_mm512_maskz_cvtepi8_epi32(all, load_flipped(from, flip)))};
  }

  INLAY_FORCE_INLINE static void store_bytes(std::uint8_t* to, const Block& block, const Narrowing& n) {
    const Int above = _mm512_maskz_max_epi32(all, block[0], Int(n.low - n.zero_point));
    const Int clamped = _mm512_maskz_min_epi32(all, above, Int(n.high - n.zero_point));
    // In the low byte, adding the flip is the same as XOR.
    const auto bytes = __builtin_convertvector(Unsigned((clamped + Int(n.zero_point + n.flip)).data),
                                               VectorBlock<std::uint8_t, integer_block>);
    std::memcpy(to, &bytes, sizeof bytes);
  }

  static constexpr std::size_t blocks_at_once = 4;

  INLAY_FORCE_INLINE static void store_blocks(const std::array<std::uint8_t*, 4>& to,
                                              const std::array<Block, 4>& blocks, const Narrowing& n) {
    const auto words = [&](std::size_t i) {
      return _mm512_adds_epi16(_mm512_packs_epi32(blocks[i][0], blocks[i + 1][0]), _mm512_set1_epi16(n.zero_point));
    };
    __m512i bytes = _mm512_packs_epi16(words(0), words(2));
    bytes = _mm512_min_epi8(_mm512_max_epi8(bytes, _mm512_set1_epi8(n.low)), _mm512_set1_epi8(n.high));
    bytes = transpose_quarters(_mm512_xor_si512(bytes, _mm512_set1_epi8(static_cast<char>(n.flip))));
    store_flipped(to[0], _mm512_maskz_extracti32x4_epi32(all_pairs, bytes, 0), 0);
    store_flipped(to[1], _mm512_maskz_extracti32x4_epi32(all_pairs, bytes, 1), 0);
    store_flipped(to[2], _mm512_maskz_extracti32x4_epi32(all_pairs, bytes, 2), 0);
    store_flipped(to[3], _mm512_maskz_extracti32x4_epi32(all_pairs, bytes, 3), 0);
  }

  /// Lane i of quarter j changes places with lane j of quarter i.
  INLAY_FORCE_INLINE static __m512i transpose_quarters(__m512i x) {
    return _mm512_maskz_permutexvar_epi32(all, _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0),
                                          x);
  }

  /// A permutation of words reads 64 entries of two bytes each, and the low bit of a place then picks the byte.
  static std::size_t look_up(const std::uint8_t* table, const std::uint8_t* x, std::uint8_t* y, std::size_t count) {
    using Words = VectorBlock<std::uint16_t, 32>;
    const std::array parts{load_pairs(table), load_pairs(table + 64), load_pairs(table + 128), load_pairs(table + 192)};
    const auto entries = [&](Words halved_places, __mmask32 upper_half) {
      return Words(_mm512_mask_blend_epi16(upper_half,
                                           _mm512_permutex2var_epi16(parts[0], __m512i(halved_places), parts[1]),
                                           _mm512_permutex2var_epi16(parts[2], __m512i(halved_places), parts[3])));
    };
    for (std::size_t done = 0; done + 64 <= count; done += 64) {
      const auto places = Words(load_pairs(x + done).data);
      const Words even = entries(places >> 1, _mm512_movepi16_mask(__m512i(places << 8))) >> (places << 3 & 8);
      const Words odd = entries(places >> 9, _mm512_movepi16_mask(__m512i(places))) << (~places >> 5 & 8);
      _mm512_storeu_si512(y + done, __m512i((even & 0xff) | (odd & 0xff00)));
    }
    return count / 64 * 64;
  }

  static constexpr auto widen = Avx2Integers::widen;
  static constexpr auto store_words = Avx2Integers::store_words;

  INLAY_FORCE_INLINE static Block interleave_words(__m128i a, __m128i b) {
    return {Int(_mm512_cvtepi8_epi16(_mm256_set_m128i(_mm_unpackhi_epi8(a, b), _mm_unpacklo_epi8(a, b))))};
  }

  INLAY_FORCE_INLINE static Int load_pairs(const void* from) { return _mm512_loadu_si512(from); }

  /// Unpinned, g++ copies each accumulator twice for each product.
  INLAY_FORCE_INLINE static Int pinned(__m512i sum) {
    asm("" : "+v"(sum));
    return sum;
  }

  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) {
    sum = pinned(sum + Int(_mm512_madd_epi16(a, b)));
  }
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, const std::int16_t* b) {
    add_products(sum, a, load_pairs(b));
  }

 private:
  using Unsigned = VectorBlock<std::uint32_t, 16>;
  using Pairs = VectorBlock<std::uint64_t, 8>;

  /// Of the even lanes, in 64 bits.
  INLAY_FORCE_INLINE static Pairs products(Int a, Int b) { return Pairs(_mm512_maskz_mul_epi32(all_pairs, a, b)); }
  INLAY_FORCE_INLINE static Int odd_to_even(Int x) { return _mm512_maskz_shuffle_epi32(all, x, _MM_PERM_DDBB); }
};

#ifdef __AVX512VNNI__
struct Avx512VnniWords : Avx512Integers {
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, Int b) { sum = pinned(_mm512_dpwssd_epi32(sum, a, b)); }
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, const std::int16_t* b) {
    add_products(sum, a, load_pairs(b));
  }
};

/// vpdpbusd widens each product before it adds, unlike pmaddubsw.
struct Avx512VnniByteDot {
  using Element = std::int8_t;
  using Integers = Avx512Integers;
  using Sum = Integers::Int;
  using Taps = QuadTaps<Avx512VnniByteDot>;
  static constexpr std::size_t lanes = 16;
  static constexpr DotTile tile = avx512_vnni_byte_tile;

  INLAY_FORCE_INLINE static Sum load_sum(const std::int32_t* from) { return Integers::load(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { sum.store_unaligned(to); }
  INLAY_FORCE_INLINE static Sum load(const Element* from) { return Integers::load_pairs(from); }

  INLAY_FORCE_INLINE static void add_products(Sum& sum, Sum inputs, Sum weights) {
    sum = Integers::pinned(_mm512_dpbusd_epi32(sum, inputs, weights));
  }

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    accumulate_lanes<Avx512VnniByteDot, Rows, Vectors>(sums, rows, depth, weights);
  }

  /// Each row fills a quarter. Two transposes of 4 x 4 follow: of lanes, and of the bytes in each quarter.
  template <std::size_t Rows>
  INLAY_FORCE_INLINE static Integers::Block quads(const std::array<const std::uint8_t*, Rows>& rows, std::size_t offset,
                                                  std::uint8_t flip) {
    __m512i bytes = _mm512_maskz_broadcast_i32x4(Integers::all, load_flipped(rows[0] + offset, 0));
    bytes = _mm512_inserti32x4(bytes, load_flipped(rows[1] + offset, 0), 1);
    bytes = _mm512_inserti32x4(bytes, load_flipped(rows[2] + offset, 0), 2);
    if constexpr (Rows == 4) {
      bytes = _mm512_inserti32x4(bytes, load_flipped(rows[3] + offset, 0), 3);
    }
    bytes = Integers::transpose_quarters(_mm512_xor_si512(bytes, _mm512_set1_epi8(static_cast<char>(flip))));
    return {Sum(_mm512_shuffle_epi8(bytes, _mm512_set4_epi32(0x0f0b0703, 0x0e0a0602, 0x0d090501, 0x0c080400)))};
  }
};
#endif
#endif

}  // namespace inlay::detail::INLAY_FLAGS
