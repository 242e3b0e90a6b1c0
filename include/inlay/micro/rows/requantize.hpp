// From 32-bit sums to stored integers, in each Rounding.
#pragma once

#include <cmath>
#include <cstring>

#include "inlay/core/quantization.hpp"
#include "inlay/isa/portable/integers.hpp"
#include "inlay/layers/requantize.hpp"
#include "inlay/micro/fixed_point.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// XOR with it turns a stored byte into an int8: a uint8 becomes 128 less.
constexpr std::uint8_t flip_of(DType type) { return type == DType::UInt8 ? 0x80 : 0; }

/// For an 8-bit output.
constexpr Narrowing narrowing_of(const IntegerOutput& output) {
  const std::int32_t shift = flip_of(output.type);
  return {static_cast<std::int16_t>(output.quantization.zero_point - shift),
          static_cast<std::int8_t>(output.lowest() - shift), static_cast<std::int8_t>(output.highest() - shift),
          flip_of(output.type)};
}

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

/// The arithmetic of requantize(). The two that round ties up need every factor to be below a half.
enum class Scaling : std::uint8_t {
  /// The output is the int32 sums themselves.
  None,
  Float,
  FixedDouble,
  /// FixedDouble, where all negative results are clamped.
  TwiceUp,
  OnceUp,
  /// FixedSingle, with any factors.
  Once,
};

/// Where rows of sums go.
struct Requantization {
  Scaling scaling;
  std::uint8_t element_size;
  /// For bytes.
  Narrowing narrowing;
  /// For int16. The bounds are less the zero point.
  std::int32_t zero_point;
  std::int32_t low;
  std::int32_t high;
};

/// A block's first `count` bytes.
template <class I>
INLAY_FORCE_INLINE void store_some_bytes(std::uint8_t* to, const typename I::Block& block, const Narrowing& narrowing,
                                         std::size_t count) {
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
  if constexpr (requires { I::round_saturating(x); }) {
    return I::round_saturating(x);
  } else {
    return I::round(VectorMath<V>::clamp(x, V::splat(-beyond_any_type), V::splat(beyond_any_type)));
  }
}

template <class I>
concept ScalesTiesUp = requires(typename I::Int x) { I::template scale_ties_up<true>(x, x, x); };

/// Copies out rows of results that were left in place of their sums: a block of bytes, or else of int32.
template <class I>
[[gnu::noinline]] void copy_results(const std::int32_t* results, std::size_t rows, std::size_t columns,
                                    const Requantization& original, std::uint8_t* output, std::size_t stride) {
  const Requantization how = original;
  const std::size_t bytes = columns * how.element_size;
  for (; rows > 0; --rows, results += integer_block, output += stride) {
    std::array<std::int16_t, integer_block> words;
    const auto* from = reinterpret_cast<const std::uint8_t*>(results);
    if (how.element_size == sizeof(std::int16_t)) {
      for (std::size_t i = 0; i < integer_block; ++i) {
        words[i] = static_cast<std::int16_t>(std::min(std::max(results[i], how.low), how.high) + how.zero_point);
      }
      from = reinterpret_cast<const std::uint8_t*>(words.data());
    }
    // Two moves that may overlap cover the short lengths without a call.
    const auto move = [&](std::size_t size) {
      std::memcpy(output, from, size);
      std::memcpy(output + bytes - size, from + bytes - size, size);
    };
    if (bytes > 16) {
      std::memcpy(output, from, bytes);
    } else if (bytes >= 8) {
      move(8);
    } else if (bytes >= 4) {
      move(4);
    } else if (bytes >= 2) {
      move(2);
    } else {
      move(1);
    }
  }
}

/// Sums are integer_block to a row, and are overwritten. `output` is at the first row's first column, and `stride` is
/// in bytes.
template <class I>
[[gnu::noinline, gnu::flatten]] void requantize(std::int32_t* sums, std::size_t rows, std::size_t columns,
                                                const ChannelBlock& original, const Requantization& how,
                                                std::uint8_t* output, std::size_t stride) {
  using Int = typename I::Int;
  using Block = typename I::Block;
  // Local copies, since stores of bytes might otherwise change them.
  const auto load = [](const ChannelBlock::Each<std::int32_t>& each) {
    Block block;
    INLAY_UNROLL
    for (std::size_t v = 0; v < block.size(); ++v) {
      block[v] = I::load(&each[v * I::lanes]);
    }
    return block;
  };
  const Block bias = load(original.bias);
  const Narrowing narrowing = how.narrowing;
  const bool to_bytes = how.element_size == 1;
  const bool direct = to_bytes && columns == integer_block;
  std::uint8_t* to = direct ? output : reinterpret_cast<std::uint8_t*>(sums);
  const std::size_t pitch = direct ? stride : integer_block * sizeof(std::int32_t);

  const auto map = [&](auto scale) {
    const auto scaled = [&](const std::int32_t* row) {
      Block block;
      INLAY_UNROLL
      for (std::size_t v = 0; v < block.size(); ++v) {
        block[v] = scale(I::add(I::load(row + v * I::lanes), bias[v]), v);
      }
      return block;
    };
    std::int32_t* from = sums;
    std::size_t left = rows;
    if constexpr (requires { I::store_two_rows(to, to, bias, bias, narrowing); }) {
      for (; to_bytes && left >= 2; left -= 2, from += 2 * integer_block, to += 2 * pitch) {
        I::store_two_rows(to, to + pitch, scaled(from), scaled(from + integer_block), narrowing);
      }
    }
    for (; left > 0; --left, from += integer_block, to += pitch) {
      const Block block = scaled(from);
      if (to_bytes) {
        I::store_bytes(to, block, narrowing);
        continue;
      }
      INLAY_UNROLL
      for (std::size_t v = 0; v < block.size(); ++v) {
        I::store(from + v * I::lanes, block[v]);
      }
    }
  };

  const Block factor = load(original.factor);
  const bool twice = how.scaling == Scaling::FixedDouble || how.scaling == Scaling::TwiceUp;
  if (how.scaling == Scaling::Float) {
    const auto factors = std::bit_cast<std::array<typename I::Vectors::Float, integer_block / I::lanes>>(factor);
    map([&](Int x, std::size_t v) { return round_saturating<I>(I::to_float(x) * factors[v]); });
  } else if (ScalesTiesUp<I> && (how.scaling == Scaling::TwiceUp || how.scaling == Scaling::OnceUp)) {
    if constexpr (ScalesTiesUp<I>) {
      const Block right = load(original.right);
      twice ? map([&](Int x, std::size_t v) { return I::template scale_ties_up<true>(x, factor[v], right[v]); })
            : map([&](Int x, std::size_t v) { return I::template scale_ties_up<false>(x, factor[v], right[v]); });
    }
  } else if (twice) {
    const Block left = load(original.left);
    const Block right = load(original.right);
    map([&](Int x, std::size_t v) { return I::scale(I::shift_left(x, left[v]), factor[v], right[v]); });
  } else {
    for (std::size_t row = 0; row < rows; ++row) {
      ScalarIntegers::Block block;
      for (std::size_t i = 0; i < integer_block; ++i) {
        const std::int32_t sum = ScalarIntegers::add(sums[row * integer_block + i], original.bias[i]);
        const FixedFactor by{original.factor[i], original.left[i] - original.right[i]};
        block[i] = how.scaling == Scaling::None ? sum : fixed_times(Rounding::FixedSingle, by, sum);
      }
      if (to_bytes) {
        ScalarIntegers::store_bytes(to + row * pitch, block, narrowing);
      } else {
        std::memcpy(to + row * pitch, block.data(), sizeof block);
      }
    }
  }
  if (!direct) {
    copy_results<I>(sums, rows, columns, how, output, stride);
  }
}

}  // namespace inlay::detail
