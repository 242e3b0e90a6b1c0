// The NibbleDots of micro/gemm/nibble_gemm.hpp on x86.
#pragma once

#include "inlay/isa/x86/avx512_integers.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef INLAY_HAS_AVX2
template <std::size_t Lane>
INLAY_FORCE_INLINE std::int32_t four_bytes(const std::int8_t* sixteen) {
  std::int32_t bytes = 0;
  std::memcpy(&bytes, sixteen + 4 * Lane, sizeof bytes);
  return bytes;
}

/// The sums stay in 16 bits for a whole run: each gets sixteen products, of at most 15 * 127.
struct Avx2NibbleDot {
  using Integers = Avx2Integers;
  using Int = Integers::Int;
  static constexpr std::size_t rows = 4;

  template <std::size_t Lane>
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int weights, const std::int8_t* inputs) {
    __m256i total = _mm256_add_epi16(sum, _mm256_maddubs_epi16(weights, Int(four_bytes<Lane>(inputs))));
    // Unpinned, compilers take all the products first, and spill them.
    asm volatile("" : "+x"(total));
    sum = total;
  }

  INLAY_FORCE_INLINE static Int total(Int sum) { return _mm256_madd_epi16(sum, _mm256_set1_epi16(1)); }
};

/// With VNNI, a level's own dot product of bytes serves, and its sums have 32 bits from the start.
template <class ByteDot, class I, std::size_t Rows>
struct VnniNibbleDot {
  using Integers = I;
  using Int = typename I::Int;
  static constexpr std::size_t rows = Rows;

  template <std::size_t Lane>
  INLAY_FORCE_INLINE static void add_products(Int& sum, Int weights, const std::int8_t* inputs) {
    ByteDot::add_products(sum, weights, Int(four_bytes<Lane>(inputs)));
  }

  INLAY_FORCE_INLINE static Int total(Int sum) { return sum; }
};
#endif

}  // namespace inlay::detail::INLAY_FLAGS
