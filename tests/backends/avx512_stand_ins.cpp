// For tools/emulate_avx512.sh: the AVX-512 instructions that LLVM has no generic form of, as Intel's manual defines
// them.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "inlay/isa/portable/vector_block.hpp"

namespace {

using Floats = inlay::detail::VectorBlock<float, 16>;
using Ints = inlay::detail::VectorBlock<std::int32_t, 16>;
using HalfInts = inlay::detail::VectorBlock<std::int32_t, 8>;
using Unsigned = inlay::detail::VectorBlock<std::uint32_t, 16>;
using Words = inlay::detail::VectorBlock<std::int16_t, 32>;
using Bytes = inlay::detail::VectorBlock<std::int8_t, 64>;

/// Each quarter of the result is that quarter of `a` and then of `b`, with saturation.
template <class Element, class Wide>
auto pack(Wide a, Wide b) {
  constexpr int count = sizeof(Wide) / sizeof(Element);
  constexpr int run = count / 8;
  using Range = std::numeric_limits<Element>;
  inlay::detail::VectorBlock<Element, count> result{};
  for (int i = 0; i < count; ++i) {
    const int value = (i / run % 2 == 0 ? a : b)[i / run / 2 * run + i % run];
    result[i] = static_cast<Element>(std::clamp<int>(value, Range::min(), Range::max()));
  }
  return result;
}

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

Words stand_in_packssdw_512(Ints a, Ints b) { return pack<std::int16_t>(a, b); }
Bytes stand_in_packsswb_512(Words a, Words b) { return pack<std::int8_t>(a, b); }

Ints stand_in_psllv_d_512(Unsigned x, Unsigned bits) { return Ints(x << (bits & 31)) & (bits < 32); }
Ints stand_in_psrav_d_512(Ints x, Unsigned bits) { return x >> Ints(bits < 32 ? bits : Unsigned{} + 31); }

Ints stand_in_mask_cvtps2dq_512(Floats x, Ints otherwise, std::uint16_t mask, int /*rounding*/) {
  for (int i = 0; i < 16; ++i) {
    const bool fits = std::fabs(x[i]) < 0x1p31F;
    const auto nearest = fits ? static_cast<std::int32_t>(std::nearbyint(x[i])) : INT32_MIN;
    otherwise[i] = (mask >> i & 1) != 0 ? nearest : otherwise[i];
  }
  return otherwise;
}

Ints stand_in_permvar_si_512(Ints x, Ints places) {
  Ints result{};
  for (int i = 0; i < 16; ++i) {
    result[i] = x[places[i] & 15];
  }
  return result;
}

Words stand_in_vpermi2var_hi_512(Words a, Words places, Words b) {
  Words result{};
  for (int i = 0; i < 32; ++i) {
    result[i] = ((places[i] & 32) == 0 ? a : b)[places[i] & 31];
  }
  return result;
}

Bytes stand_in_pshuf_b_512(Bytes x, Bytes places) {
  Bytes result{};
  for (int i = 0; i < 64; ++i) {
    result[i] = places[i] < 0 ? std::int8_t{0} : x[i / 16 * 16 + (places[i] & 15)];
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
