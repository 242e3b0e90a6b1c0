// From 32-bit sums to stored integers, in each Rounding.
#pragma once

#include <cmath>
#include <cstring>

#include "inlay/core/convert.hpp"
#include "inlay/core/quantization.hpp"
#include "inlay/core/shape.hpp"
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

/// TFLite keeps 15 bits of the factor for int16, so that 48-bit sums fit.
constexpr std::int64_t short_mantissa(FixedFactor factor) {
  return std::min((std::int64_t{factor.mantissa} + (1 << 15)) >> 16, std::int64_t{0x7fff});
}

/// One sum to its distance from the output's zero point. It wraps to 32 bits unless its inputs were int16.
[[gnu::noinline]] inline std::int64_t rescale_sum(Rounding rounding, bool from_words, std::int64_t sum,
                                                  float float_factor, FixedFactor factor) {
  const auto wrapped = static_cast<std::int32_t>(sum);
  if (rounding == Rounding::NearestEven) {
    // On a 32-bit processor the wider conversion is a call.
    const float real = !from_words || sum == wrapped ? static_cast<float>(wrapped) : static_cast<float>(sum);
    return ScalarIntegers::round(std::clamp(real * float_factor, -beyond_any_type, beyond_any_type));
  }
  if (!from_words) {
    return fixed_times(rounding, factor, wrapped);
  }
  constexpr std::int64_t most = (std::int64_t{1} << 47) - 1;
  const int bits = std::max<int>(15 - factor.shift, 1);
  return (std::clamp(sum, -most, most) * short_mantissa(factor) + (std::int64_t{1} << (bits - 1))) >> bits;
}

/// What one block of output channels needs after its sums.
struct ChannelBlock {
  template <class T>
  using Each = std::array<T, integer_block>;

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

/// Rows of sums, and where their results go.
struct SumRows {
  /// Each row is the whole blocks that hold `columns`. They are overwritten.
  std::int32_t* sums;
  std::size_t rows;
  std::size_t columns;
  /// The first row's first column.
  std::uint8_t* output;
  /// In bytes.
  std::size_t stride;

  [[nodiscard]] std::size_t blocks() const { return divide_up(columns, integer_block); }
};

/// Copies out one block of results that were left in place of their sums: bytes, or else int32.
template <class I>
[[gnu::noinline]] void copy_results(const SumRows& rows, std::size_t block, const Requantization& original) {
  const Requantization how = original;
  const std::size_t bytes = std::min(rows.columns - block * integer_block, integer_block) * how.element_size;
  const std::size_t pitch = rows.blocks() * integer_block;
  const std::size_t stride = rows.stride;
  const std::int32_t* results = rows.sums + block * integer_block;
  std::uint8_t* output = rows.output + block * integer_block * how.element_size;
  for (std::size_t left = rows.rows; left > 0; --left, results += pitch, output += stride) {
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
    if (constexpr std::size_t whole_block = integer_block * sizeof(std::int32_t); bytes == whole_block) {
      std::memcpy(output, from, whole_block);
    } else if (bytes > 16) {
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

/// How many blocks `I` narrows at once.
template <class I>
inline constexpr std::size_t blocks_at_once = [] {
  if constexpr (requires { I::blocks_at_once; }) {
    return I::blocks_at_once;
  }
  return std::size_t{1};
}();

/// For the scalings that have no vector form. It leaves the results in place of the sums.
template <class I>
[[gnu::noinline]] void requantize_plainly(const SumRows& rows, const ChannelBlock* channels,
                                          const Requantization& how) {
  for (std::size_t index = 0; how.scaling != Scaling::None && index < rows.rows * rows.blocks(); ++index) {
    const ChannelBlock& factors = channels[index % rows.blocks()];
    std::int32_t* sums = rows.sums + index * integer_block;
    for (std::size_t i = 0; i < integer_block; ++i) {
      sums[i] = fixed_times(Rounding::FixedSingle, {factors.factor[i], factors.left[i] - factors.right[i]}, sums[i]);
    }
    if (how.element_size == 1) {
      I::store_bytes(reinterpret_cast<std::uint8_t*>(sums), load_block<I>(sums), how.narrowing);
    }
  }
}

/// `channels` has an entry for each block of a row. Rows may overlap in the output: the start of each is
/// stored after the end of the one before.
template <class I>
[[gnu::noinline, gnu::flatten]] void requantize(const SumRows& rows, const ChannelBlock* channels,
                                                const Requantization& how) {
  using Int = typename I::Int;
  using Block = typename I::Block;
  constexpr std::size_t at_once = blocks_at_once<I>;
  // Only AVX-512 has panels of two blocks. What differs between the two is indexed by `side`.
  constexpr std::size_t sides = at_once > 2 ? 2 : 1;
  INLAY_ASSERT(rows.blocks() <= sides);
  const bool wide = sides == 2 && rows.columns > integer_block;
  // Local copies, since stores of bytes might otherwise change them.
  const auto load = [&](ChannelBlock::Each<std::int32_t> ChannelBlock::* member) {
    std::array<Block, sides> blocks;
    INLAY_UNROLL
    for (std::size_t side = 0; side < sides; ++side) {
      blocks[side] = load_block<I>((channels[wide ? side : 0].*member).data());
    }
    return blocks;
  };
  const Narrowing narrowing = how.narrowing;
  const bool to_bytes = how.element_size == 1;
  bool direct = to_bytes && rows.columns % integer_block == 0;
  // The bytes from an even block's results to the next block's, and to those of the one after that.
  constexpr std::size_t sum_bytes = integer_block * sizeof(std::int32_t);
  const std::size_t to_odd = !direct ? sum_bytes : wide ? integer_block : rows.stride;
  const std::size_t to_even = direct && wide ? rows.stride : 2 * to_odd;

  const auto map = [&](auto scale) {
    const auto scaled = [&](const std::int32_t* sums, std::size_t side) {
      Block block;
      INLAY_UNROLL
      for (std::size_t v = 0; v < block.size(); ++v) {
        block[v] = scale(I::load(sums + v * I::lanes), side % sides, v);
      }
      return block;
    };
    std::int32_t* from = rows.sums;
    const std::size_t count = rows.rows * (wide ? 2 : 1) * integer_block;
    const std::int32_t* const end = from + count;
    std::uint8_t* to = direct ? rows.output : reinterpret_cast<std::uint8_t*>(from);
    if constexpr (at_once > 1) {
      constexpr std::size_t step = at_once * integer_block;
      for (const std::int32_t* stop = from + (to_bytes ? count / step * step : 0); from != stop; from += step) {
        std::array<Block, at_once> blocks;
        std::array<std::uint8_t*, at_once> places;
        INLAY_UNROLL
        for (std::size_t i = 0; i < at_once; ++i) {
          blocks[i] = scaled(from + i * integer_block, i);
          places[i] = to + i / 2 * to_even + i % 2 * to_odd;
        }
        I::store_blocks(places, blocks, narrowing);
        to += at_once / 2 * to_even;
      }
    }
    // At most one row of a wide panel is left, unless the results are not bytes.
    for (bool odd = false; from != end; from += integer_block, to += to_odd, odd = !odd) {
      const Block block = sides == 2 && odd ? scaled(from, 1) : scaled(from, 0);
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

  const auto factor = load(&ChannelBlock::factor);
  const bool twice = how.scaling == Scaling::FixedDouble || how.scaling == Scaling::TwiceUp;
  if (how.scaling == Scaling::Float) {
    using Floats = std::array<typename I::Vectors::Float, integer_block / I::lanes>;
    const auto factors = std::bit_cast<std::array<Floats, sides>>(factor);
    map([&](Int x, std::size_t side, std::size_t v) { return round_saturating<I>(I::to_float(x) * factors[side][v]); });
  } else if (ScalesTiesUp<I> && (how.scaling == Scaling::TwiceUp || how.scaling == Scaling::OnceUp)) {
    if constexpr (ScalesTiesUp<I>) {
      const auto right = load(&ChannelBlock::right);
      const auto map_ties_up = [&]<bool Twice>() {
        map([&](Int x, std::size_t side, std::size_t v) {
          return I::template scale_ties_up<Twice>(x, factor[side][v], right[side][v]);
        });
      };
      twice ? map_ties_up.template operator()<true>() : map_ties_up.template operator()<false>();
    }
  } else if (twice) {
    const auto left = load(&ChannelBlock::left);
    const auto right = load(&ChannelBlock::right);
    map([&](Int x, std::size_t side, std::size_t v) {
      return I::scale(I::shift_left(x, left[side][v]), factor[side][v], right[side][v]);
    });
  } else {
    requantize_plainly<I>(rows, channels, how);
    direct = false;
  }
  for (std::size_t block = rows.blocks(); !direct && block-- > 0;) {
    copy_results<I>(rows, block, how);
  }
}

}  // namespace inlay::detail
