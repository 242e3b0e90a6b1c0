// From 32-bit sums to stored integers, in each Rounding.
#pragma once

#include <cmath>
#include <cstring>

#include "inlay/core/quantization.hpp"
#include "inlay/isa/scalar_integers.hpp"
#include "inlay/micro/fixed_point.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// Results this far from zero saturate in every stored type.
inline constexpr float beyond_any_type = 1 << 20;

/// x * factor, for a fixed-point rounding, on sums of 8-bit products.
constexpr std::int32_t fixed_times(Rounding rounding, FixedFactor factor, std::int32_t x) {
  if (rounding == Rounding::FixedDouble) {
    return factor.times(x);
  }
  const int bits = std::max<int>(31 - factor.shift, 1);
  return FixedPoint<std::int32_t>::saturate((std::int64_t{x} * factor.mantissa + (std::int64_t{1} << (bits - 1))) >>
                                            bits);
}

/// What one block of output channels needs after its sums.
struct ChannelBlock {
  template <class T>
  using Each = std::array<T, integer_block>;

  Each<std::int32_t> bias;
  /// The factor: a float's bits for NearestEven, and else a mantissa and two shifts.
  Each<std::int32_t> factor;
  Each<std::int32_t> left;
  Each<std::int32_t> right;
};

/// Where rows of sums go.
struct Requantization {
  Rounding rounding;
  /// The output is the int32 sums themselves.
  bool raw;
  ScalarIntegers::Narrowing narrowing;
};

/// A block's first `count` bytes.
template <class I>
INLAY_FORCE_INLINE void store_some_bytes(std::uint8_t* to, const typename I::Block& block,
                                         const ScalarIntegers::Narrowing& narrowing, std::size_t count) {
  if (count == integer_block) {
    I::store_bytes(to, block, narrowing);
    return;
  }
  std::array<std::uint8_t, integer_block> bytes;
  I::store_bytes(bytes.data(), block, narrowing);
  count == integer_block / 2 ? std::memcpy(to, bytes.data(), integer_block / 2) : std::memcpy(to, bytes.data(), count);
}

template <class I>
INLAY_FORCE_INLINE typename I::Int round_saturating(typename I::Vectors::Float x) {
  using V = typename I::Vectors;
  return I::round(VectorMath<V>::clamp(x, V::splat(-beyond_any_type), V::splat(beyond_any_type)));
}

/// Sums are integer_block to a row. `output` is at the first row's first column, and `stride` is in elements.
template <class I>
[[gnu::noinline, gnu::flatten]] void requantize(const std::int32_t* sums, std::size_t rows, std::size_t columns,
                                                const ChannelBlock& original, const Requantization& how, void* output,
                                                std::size_t stride) {
  using Int = typename I::Int;
  // Local copies, since stores of bytes might otherwise change them.
  const ChannelBlock channels = original;
  const ScalarIntegers::Narrowing narrowing = how.narrowing;
  const auto map = [&](auto scale) {
    for (std::size_t row = 0; row < rows; ++row, sums += integer_block) {
      typename I::Block block;
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_block; i += I::lanes) {
        block[i / I::lanes] = scale(I::add(I::load(sums + i), I::load(&channels.bias[i])), i);
      }
      store_some_bytes<I>(static_cast<std::uint8_t*>(output) + row * stride, block, narrowing, columns);
    }
  };
  if (how.raw) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t i = 0; i < columns; ++i) {
        static_cast<std::int32_t*>(output)[row * stride + i] =
            ScalarIntegers::add(sums[row * integer_block + i], channels.bias[i]);
      }
    }
  } else if (how.rounding == Rounding::NearestEven) {
    const auto factors = std::bit_cast<ChannelBlock::Each<float>>(channels.factor);
    map([&](Int x, std::size_t i) { return round_saturating<I>(I::to_float(x) * I::Vectors::load(&factors[i])); });
  } else if (how.rounding == Rounding::FixedDouble) {
    map([&](Int x, std::size_t i) {
      return I::scale(I::shift_left(x, I::load(&channels.left[i])), I::load(&channels.factor[i]),
                      I::load(&channels.right[i]));
    });
  } else {
    for (std::size_t row = 0; row < rows; ++row, sums += integer_block) {
      ScalarIntegers::Block block;
      for (std::size_t i = 0; i < integer_block; ++i) {
        block[i] = fixed_times(how.rounding, {channels.factor[i], channels.left[i] - channels.right[i]},
                               ScalarIntegers::add(sums[i], channels.bias[i]));
      }
      store_some_bytes<ScalarIntegers>(static_cast<std::uint8_t*>(output) + row * stride, block, narrowing, columns);
    }
  }
}

}  // namespace inlay::detail
