// The shapes of each instruction set's integer work. They need no intrinsics, so code generation reads them on any
// host.
#pragma once

#include <cstddef>

namespace inlay::detail {

/// How a GEMM's weights are packed for a Dot, and its tile's height. Tiles are integer_block columns wide, or half
/// that.
struct DotTiles {
  std::size_t rows;
  /// Consecutive steps of the depth that one column keeps together.
  std::size_t group;
  /// The size of an input or a weight.
  std::size_t element_size;
  /// The kernel rows that the Dot's `Taps` multiply at once. 0 if it has no `Taps`.
  std::size_t tap_group = 0;
  /// Inputs come as the bits of a uint8, 128 more than their int8 value.
  bool unsigned_input = false;
  /// Two neighbouring products are added in 16 bits, so packing must keep their weights small.
  bool saturates = false;
  /// False where one vector is as wide as a block.
  bool halves = true;
};

constexpr DotTiles pairwise_tiles(std::size_t rows) { return {rows, 2, 2, 2}; }

inline constexpr DotTiles avx2_word_tiles = pairwise_tiles(6);
inline constexpr DotTiles avx2_byte_tiles{
    .rows = 6, .group = 4, .element_size = 1, .unsigned_input = true, .saturates = true};

/// ARMv7 has half the registers.
inline constexpr DotTiles armv7_word_tiles{.rows = 3, .group = 1, .element_size = 2, .tap_group = 1};
inline constexpr DotTiles aarch64_word_tiles{.rows = 5, .group = 1, .element_size = 2, .tap_group = 1};
inline constexpr DotTiles sdot_tiles{.rows = 5, .group = 4, .element_size = 1, .tap_group = 4};

}  // namespace inlay::detail
