// The integer interface in plain C++. It documents that interface, and is the arithmetic that all others must equal.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "inlay/isa/portable/floats.hpp"
#include "inlay/target/tiles.hpp"

namespace inlay::detail {

/// How a sum becomes a byte: it gets the zero point, without overflow, is clamped to [low, high], and is flipped.
struct Narrowing {
  std::int16_t zero_point;
  std::int8_t low;
  std::int8_t high;
  std::uint8_t flip;
};

/// One block of int32, in the vectors of `I`.
template <class I>
INLAY_FORCE_INLINE typename I::Block load_block(const std::int32_t* from) {
  typename I::Block block;
  INLAY_UNROLL
  for (std::size_t v = 0; v < block.size(); ++v) {
    block[v] = I::load(from + v * I::lanes);
  }
  return block;
}

}  // namespace inlay::detail

namespace inlay::detail::INLAY_FLAGS {

/// Elementwise work. Bytes are int8; `flip` is 0x80 for uint8, which turns it into int8 less 128.
/// An instruction set may add round_saturating() and scale_ties_up(), for micro/rows/requantize.hpp; store_blocks(),
/// which is store_bytes() for `blocks_at_once` blocks; and look_up(), which maps as many
/// bytes as suit it through a table of 256 and returns their count.
struct ScalarIntegers {
  using Vectors = ScalarVectors;
  using Int = std::int32_t;
  static constexpr std::size_t lanes = 1;
  using Block = std::array<Int, integer_block>;

  static Int splat(std::int32_t value) { return value; }
  static Int load(const std::int32_t* from) { return *from; }
  static void store(std::int32_t* to, Int value) { *to = value; }

  /// These wrap.
  static Int add(Int a, Int b) {
    return static_cast<Int>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
  }
  static Int multiply(Int a, Int b) {
    return static_cast<Int>(static_cast<std::uint32_t>(a) * static_cast<std::uint32_t>(b));
  }
  static Int shift_left(Int x, Int bits) { return static_cast<Int>(static_cast<std::uint32_t>(x) << bits); }

  /// By the same bits in every lane. The sign is kept on the way down, unless it is unsigned.
  static Int shift_up(Int x, int bits) { return shift_left(x, bits); }
  static Int shift_down(Int x, int bits) { return x >> bits; }
  static Int shift_down_unsigned(Int x, int bits) { return static_cast<Int>(static_cast<std::uint32_t>(x) >> bits); }

  /// x * mantissa / 2^31 with ties up, then / 2^right with ties away from zero. The mantissa is not negative.
  static Int scale(Int x, Int mantissa, Int right) {
    const std::int64_t high = (std::int64_t{x} * mantissa + (1 << 30)) >> 31;
    return static_cast<Int>(right == 0 ? high
                                       : (high + (std::int64_t{1} << (right - 1)) - (high < 0 ? 1 : 0)) >> right);
  }

  static float to_float(Int x) { return static_cast<float>(x); }

  /// Ties to even, for |x| < 2^22.
  static Int round(float x) { return std::bit_cast<Int>(Vectors::opaque(x) + 12582912.0F) - 0x4b400000; }

  static Block load_bytes(const std::uint8_t* from, std::uint8_t flip) {
    Block block;
    std::transform(from, from + integer_block, block.begin(),
                   [=](std::uint8_t byte) { return static_cast<std::int8_t>(byte ^ flip); });
    return block;
  }

  static void store_bytes(std::uint8_t* to, const Block& block, const Narrowing& n) {
    for (std::size_t i = 0; i < integer_block; ++i) {
      to[i] = static_cast<std::uint8_t>(
          (std::clamp<Int>(block[i], n.low - n.zero_point, n.high - n.zero_point) + n.zero_point) ^ n.flip);
    }
  }

  /// One block of bytes to int16, less the zero point.
  static void widen(const std::uint8_t* from, std::uint8_t flip, std::int16_t zero_point, std::int16_t* to) {
    std::array<std::uint8_t, integer_block> bytes;
    std::copy_n(from, integer_block, bytes.begin());
    for (std::size_t i = 0; i < integer_block; ++i) {
      to[i] = static_cast<std::int16_t>(static_cast<std::int8_t>(bytes[i] ^ flip) - zero_point);
    }
  }
};

/// Sums for depthwise layers. An entry holds one block of channels at one column of `group` input rows: row t of
/// channel c is at [c * group + t]. Weights are laid out alike.
///
/// Where the DotTile `slides`, there is more, for micro/depthwise/integer_3x3.hpp. A `Column` is what gather() makes of
/// one pixel in each of three rows. hold() takes the weights of one column of the kernel, for add_column().
struct ScalarTaps {
  using Element = std::int16_t;
  using Sums = std::array<std::int32_t, integer_block>;
  static constexpr std::size_t group = 1;
  /// The height of a tile.
  static constexpr std::size_t pixels = 2;

  static void spread(const std::array<const std::uint8_t*, group>& rows, std::size_t offset, std::uint8_t flip,
                     Element* entry) {
    ScalarIntegers::widen(rows[0] + offset, flip, 0, entry);
  }

  static Sums load_sums(const std::int32_t* from) { return load_block<ScalarIntegers>(from); }

  template <std::size_t Pixels>
  static void accumulate(std::array<Sums, Pixels>& sums, const std::array<const Element*, Pixels>& entries,
                         std::size_t offset, const Element* weights) {
    for (std::size_t p = 0; p < Pixels; ++p) {
      for (std::size_t c = 0; c < integer_block; ++c) {
        sums[p][c] = ScalarIntegers::add(sums[p][c], entries[p][offset + c] * weights[c]);
      }
    }
  }

  static void store(std::int32_t* to, const Sums& sums) { std::copy(sums.begin(), sums.end(), to); }
};

/// Sums of products. This one is on int16, which holds any 8-bit value less its zero point.
struct ScalarDot {
  using Element = std::int16_t;
  using Sum = std::int32_t;
  using Taps = ScalarTaps;
  static constexpr std::size_t lanes = 1;
  static constexpr DotTile tile = scalar_word_tile;

  static Sum load_sum(const std::int32_t* from) { return *from; }
  static void store(std::int32_t* to, Sum sum) { *to = sum; }

  /// Adds `depth` steps, a multiple of KR, to a tile of accumulators, and advances the weights.
  template <std::size_t Rows, std::size_t Vectors>
  static void accumulate(std::array<Sum, Rows * Vectors>& sums, const std::array<const Element*, Rows>& rows,
                         std::size_t depth, const Element*& weights) {
    for (std::size_t k = 0; k < depth; ++k, weights += Vectors) {
      for (std::size_t row = 0; row < Rows; ++row) {
        for (std::size_t v = 0; v < Vectors; ++v) {
          sums[row * Vectors + v] = ScalarIntegers::add(sums[row * Vectors + v], rows[row][k] * weights[v]);
        }
      }
    }
  }
};

}  // namespace inlay::detail::INLAY_FLAGS
