// For tools/emulate_avx512.sh: the AVX-512 instructions that LLVM has no generic form of, as Intel's manual defines
// them.
#include <cstdint>

#include "inlay/isa/portable/vector_block.hpp"

namespace {

using Floats = inlay::detail::VectorBlock<float, 16>;
using Ints = inlay::detail::VectorBlock<std::int32_t, 16>;
using HalfInts = inlay::detail::VectorBlock<std::int32_t, 8>;
using Words = inlay::detail::VectorBlock<std::int16_t, 32>;

template <class A, class B, class Sums>
Sums add_products(Sums sums, Sums a, Sums b) {
  constexpr int group = 4 / sizeof(A);
  constexpr int count = sizeof(Sums) / sizeof(A);
  const auto left = __builtin_bit_cast(inlay::detail::VectorBlock<A, count>, a);
  const auto right = __builtin_bit_cast(inlay::detail::VectorBlock<B, count>, b);
  for (int i = 0; i < count; ++i) {
    sums[i / group] = static_cast<std::int32_t>(std::int64_t{sums[i / group]} + left[i] * right[i]);
  }
  return sums;
}

}  // namespace

extern "C" {

/// These two give the second operand for a NaN.
Floats stand_in_max_ps_512(Floats a, Floats b, int /*rounding*/) { return a > b ? a : b; }
Floats stand_in_min_ps_512(Floats a, Floats b, int /*rounding*/) { return a < b ? a : b; }

Floats stand_in_vpermi2var_ps_512(Floats a, Ints places, Floats b) {
  Floats result{};
  for (int i = 0; i < 16; ++i) {
    result[i] = ((places[i] & 16) == 0 ? a : b)[places[i] & 15];
  }
  return result;
}

Ints stand_in_pmaddw_d_512(Words a, Words b) {
  return add_products<std::int16_t, std::int16_t>(Ints{}, __builtin_bit_cast(Ints, a), __builtin_bit_cast(Ints, b));
}
Ints stand_in_vpdpwssd_512(Ints sums, Ints a, Ints b) { return add_products<std::int16_t, std::int16_t>(sums, a, b); }
HalfInts stand_in_vpdpbusd_256(HalfInts sums, HalfInts a, HalfInts b) {
  return add_products<std::uint8_t, std::int8_t>(sums, a, b);
}
Ints stand_in_vpdpbusd_512(Ints sums, Ints a, Ints b) { return add_products<std::uint8_t, std::int8_t>(sums, a, b); }
}
