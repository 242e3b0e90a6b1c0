// The integer interface of portable/integers.hpp on AVX2, and the dot product of AVX-VNNI.
#pragma once

#include "inlay/isa/x86/avx2_floats.hpp"
#include "inlay/isa/x86/sse_integers.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef INLAY_HAS_AVX2
struct Avx2Integers {
  using Vectors = Avx2Vectors;
  using Int = xsimd::batch<std::int32_t, xsimd::fma3<xsimd::avx2>>;
  static constexpr std::size_t lanes = 8;
  static constexpr DotTile word_tile = avx2_word_tile;
  using Block = std::array<Int, 2>;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return Int(value); }
  INLAY_FORCE_INLINE static Int load(const std::int32_t* from) { return Int::load_unaligned(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { value.store_unaligned(to); }
  INLAY_FORCE_INLINE static Int add(Int a, Int b) { return a + b; }
  INLAY_FORCE_INLINE static Int shift_up(Int x, int bits) { return x << bits; }
  INLAY_FORCE_INLINE static Int shift_down(Int x, int bits) { return x >> bits; }
  INLAY_FORCE_INLINE static Int shift_down_unsigned(Int x, int bits) { return _mm256_srli_epi32(x, bits); }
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

  template <bool Twice>
  INLAY_FORCE_INLINE static Int scale_ties_up(Int x, Int mantissa, Int right) {
    const auto product = [](__m256i a, __m256i b, __m256i bits) {
      const __m256i half = _mm256_set1_epi64x(1 << 30);
      const __m256i nudge = _mm256_or_si256(_mm256_sllv_epi64(half, bits), Twice ? half : _mm256_setzero_si256());
      return _mm256_add_epi64(_mm256_mul_epi32(a, b), nudge);
    };
    const __m256i even = product(x, mantissa, _mm256_blend_epi32(right, Int(0), 0xaa));
    const __m256i odd =
        product(_mm256_shuffle_epi32(x, 0xf5), _mm256_srli_epi64(mantissa, 32), _mm256_srli_epi64(right, 32));
    return _mm256_srav_epi32(_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa), right - 1);
  }

  INLAY_FORCE_INLINE static Vectors::Float to_float(Int x) { return _mm256_cvtepi32_ps(x); }
  INLAY_FORCE_INLINE static Int round(Vectors::Float x) { return _mm256_cvtps_epi32(x); }
  /// The conversion gives the lowest integer for whatever is out of range.
  INLAY_FORCE_INLINE static Int round_saturating(Vectors::Float x) {
    return round(_mm256_min_ps(x, _mm256_set1_ps(0x1p30F)));
  }

  INLAY_FORCE_INLINE static Block load_bytes(const std::uint8_t* from, std::uint8_t flip) {
    const __m128i bytes = load_flipped(from, flip);
    return {Int(_mm256_cvtepi8_epi32(bytes)), Int(_mm256_cvtepi8_epi32(_mm_unpackhi_epi64(bytes, bytes)))};
  }

  INLAY_FORCE_INLINE static void store_bytes(std::uint8_t* to, const Block& block, const Narrowing& n) {
    const __m256i words = _mm256_adds_epi16(_mm256_packs_epi32(block[0], block[1]), _mm256_set1_epi16(n.zero_point));
    const __m128i bytes =
        _mm_shuffle_epi32(_mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)), 0xd8);
    const __m128i clamped = _mm_min_epi8(_mm_max_epi8(bytes, _mm_set1_epi8(n.low)), _mm_set1_epi8(n.high));
    store_flipped(to, clamped, n.flip);
  }

  static constexpr std::size_t blocks_at_once = 2;

  INLAY_FORCE_INLINE static void store_blocks(const std::array<std::uint8_t*, 2>& to,
                                              const std::array<Block, 2>& blocks, const Narrowing& n) {
    const auto words = [&](const Block& block) {
      return _mm256_adds_epi16(_mm256_packs_epi32(block[0], block[1]), _mm256_set1_epi16(n.zero_point));
    };
    __m256i bytes = _mm256_packs_epi16(words(blocks[0]), words(blocks[1]));
    bytes = _mm256_min_epi8(_mm256_max_epi8(bytes, _mm256_set1_epi8(n.low)), _mm256_set1_epi8(n.high));
    bytes = _mm256_xor_si256(bytes, _mm256_set1_epi8(static_cast<char>(n.flip)));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    store_flipped(to[0], _mm256_castsi256_si128(bytes), 0);
    store_flipped(to[1], _mm256_extracti128_si256(bytes, 1), 0);
  }

  /// A shuffle reads 16 entries, and gives 0 for a negative place. So as the places fall by 16, a byte meets each part
  /// of its half of the table up to its own, and if each part holds its difference from the one before, they add up.
  static std::size_t look_up(const std::uint8_t* table, const std::uint8_t* x, std::uint8_t* y, std::size_t count) {
    const auto part = [=](std::size_t i) { return Int(_mm256_broadcastsi128_si256(load_flipped(table + 16 * i, 0))); };
    std::array<Int, 16> parts;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      parts[i] = i % 8 == 0 ? part(i) : part(i) ^ part(i - 1);
    }
    for (std::size_t done = 0; done + 32 <= count; done += 32) {
      const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(x + done));
      __m256i places = _mm256_and_si256(bytes, _mm256_set1_epi8(0x7f));
      __m256i low = _mm256_setzero_si256();
      __m256i high = low;
      INLAY_UNROLL
      for (std::size_t i = 0; i < 8; ++i, places = _mm256_sub_epi8(places, _mm256_set1_epi8(16))) {
        low = _mm256_xor_si256(low, _mm256_shuffle_epi8(parts[i], places));
        high = _mm256_xor_si256(high, _mm256_shuffle_epi8(parts[8 + i], places));
        asm("" : "+x"(low), "+x"(high), "+x"(places));
      }
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(y + done), _mm256_blendv_epi8(low, high, bytes));
    }
    return count / 32 * 32;
  }

  INLAY_FORCE_INLINE static void widen(const std::uint8_t* from, std::uint8_t flip, std::int16_t zero_point,
                                       std::int16_t* to) {
    store_words(to, load_flipped(from, flip), zero_point);
  }

  INLAY_FORCE_INLINE static void store_words(std::int16_t* to, __m128i bytes, std::int16_t zero_point) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm256_sub_epi16(_mm256_cvtepi8_epi16(bytes), _mm256_set1_epi16(zero_point)));
  }

  INLAY_FORCE_INLINE static Block interleave_words(__m128i a, __m128i b) {
    return {Int(_mm256_cvtepi8_epi16(_mm_unpacklo_epi8(a, b))), Int(_mm256_cvtepi8_epi16(_mm_unpackhi_epi8(a, b)))};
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

  INLAY_FORCE_INLINE static void add_products(Int& sum, Int a, const std::int16_t* b) {
    __m256i total = _mm256_add_epi32(sum, _mm256_madd_epi16(a, load_pairs(b)));
    asm("" : "+x"(total));
    sum = total;
  }
};

/// pmaddubsw takes a quarter fewer instructions than pmaddwd, half the loads, and weights of half the size. Its sums of
/// two products saturate, which micro/gemm/corrections.hpp rules out.
struct Avx2ByteDot {
  using Element = std::int8_t;
  using Integers = Avx2Integers;
  using Sum = Integers::Int;
  static constexpr std::size_t lanes = 8;
  static constexpr DotTile tile = avx2_byte_tile;

  INLAY_FORCE_INLINE static Sum load_sum(const std::int32_t* from) { return Integers::load(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { sum.store_unaligned(to); }
  INLAY_FORCE_INLINE static Sum load(const Element* from) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  }

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    accumulate_lanes<Avx2ByteDot, Rows, Vectors>(sums, rows, depth, weights);
  }

  /// The tile leaves no register for the ones.
  INLAY_FORCE_INLINE static void add_products(Sum& sum, Sum inputs, Sum weights) {
    alignas(32) static constexpr std::array<std::int16_t, 16> ones{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    __m256i total = sum;
    __m256i product;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+x"(total), "=&x"(product)
        : "x"(inputs.data), "x"(weights.data), "m"(ones));
    sum = total;
  }

  INLAY_FORCE_INLINE static void transpose(std::array<Sum, lanes>& rows) {
    std::array<Avx2Vectors::Float, lanes> bits;
    INLAY_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      bits[i] = _mm256_castsi256_ps(rows[i]);
    }
    Avx2Vectors::transpose(bits);
    INLAY_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      rows[i] = _mm256_castps_si256(bits[i]);
    }
  }
};

/// See micro/gemm/paired_words.hpp.
struct Avx2PairedDot : PairwiseDot<Avx2Integers> {
  static constexpr DotTile tile = avx2_paired_tile;

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    const auto two_steps = [](const Element* from) {
      std::int32_t steps = 0;
      std::memcpy(&steps, from, sizeof steps);
      return _mm256_set1_epi32(steps);
    };
    for (std::size_t k = 0; k < depth; k += 4, weights += 4 * Vectors * lanes) {
      std::array<Sum, 2 * Vectors> loaded;
      INLAY_UNROLL
      for (std::size_t v = 0; v < 2 * Vectors; ++v) {
        loaded[v] = load(weights + 2 * v * lanes);
      }
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        const __m256i first = two_steps(rows[row] + k);
        const __m256i second = two_steps(rows[row] + k + 2);
        INLAY_UNROLL
        for (std::size_t v = 0; v < Vectors; ++v) {
          __m256i total = sums[row * Vectors + v];
          __m256i left;
          __m256i right;
          // The tile fills the registers. Given intrinsics, compilers spill.
          asm("vpaddw %3, %6, %1\n\tvpaddw %4, %5, %2\n\tvpmaddwd %1, %2, %1\n\tvpaddd %1, %0, %0"
              : "+x"(total), "=&x"(left), "=&x"(right)
              : "x"(first), "x"(second), "x"(loaded[v].data), "x"(loaded[Vectors + v].data));
          sums[row * Vectors + v] = total;
        }
      }
    }
  }

  /// Adds x[0] x[2] + x[1] x[3] for each four steps of `depth` to an even lane of `sums`. Reads up to a vector further.
  INLAY_FORCE_INLINE static void add_pairs(Sum& sums, const Element* x, std::size_t depth) {
    const auto products = [](__m256i steps) { return Sum(_mm256_madd_epi16(steps, _mm256_srli_epi64(steps, 32))); };
    for (; depth >= 16; depth -= 16, x += 16) {
      sums += products(load(x));
    }
    if (depth != 0) {
      const __m256i wanted =
          _mm256_cmpgt_epi32(Sum(static_cast<std::int32_t>(depth)), _mm256_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14));
      sums += products(_mm256_and_si256(load(x), wanted));
    }
  }

  INLAY_FORCE_INLINE static std::int32_t total(Sum sums) {
    const __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_unpackhi_epi64(half, half)));
  }
};

#ifdef __AVXVNNI__
/// vpdpbusd widens each product before it adds, so nothing saturates.
struct AvxVnniByteDot : Avx2ByteDot {
  using Taps = QuadTaps<AvxVnniByteDot>;
  static constexpr DotTile tile = avx_vnni_byte_tile;

  template <std::size_t Rows>
  INLAY_FORCE_INLINE static Integers::Block quads(const std::array<const std::uint8_t*, Rows>& rows, std::size_t offset,
                                                  std::uint8_t flip) {
    // Unpacking stays within each half of a vector, so channels 4 to 7 and 12 to 15 go to the upper one first.
    const auto row = [&](std::size_t t) {
      return _mm256_permutevar8x32_epi32(_mm256_zextsi128_si256(load_flipped(rows[t] + offset, 0)),
                                         _mm256_setr_epi32(0, 2, 0, 0, 1, 3, 0, 0));
    };
    const __m256i flips = _mm256_set1_epi8(static_cast<char>(flip));
    const __m256i upper = _mm256_xor_si256(_mm256_unpacklo_epi8(row(0), row(1)), flips);
    const __m256i lower = _mm256_xor_si256(_mm256_unpacklo_epi8(row(2), row(Rows - 1)), flips);
    return {Sum(_mm256_unpacklo_epi16(upper, lower)), Sum(_mm256_unpackhi_epi16(upper, lower))};
  }

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    accumulate_lanes<AvxVnniByteDot, Rows, Vectors>(sums, rows, depth, weights);
  }

  INLAY_FORCE_INLINE static void add_products(Sum& sum, Sum inputs, Sum weights) {
    sum = _mm256_dpbusd_avx_epi32(sum, inputs, weights);
    // The tile fills the registers. Unpinned, g++ copies each accumulator before it adds.
    asm("" : "+x"(sum.data));
  }
};
#endif
#endif

}  // namespace inlay::detail::INLAY_FLAGS
