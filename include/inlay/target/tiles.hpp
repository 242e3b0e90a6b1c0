// The shapes of each instruction set's float work. They need no intrinsics, so code generation reads them on any host.
#pragma once

#include <cstddef>

namespace inlay::detail {

/// The constants that packing and configuring read. They never touch a vector, so a host can plan for any target.
struct Tiles {
  std::size_t lanes;
  /// The GEMM register tile: rows by vectors.
  std::size_t gemm_rows;
  std::size_t gemm_vectors;
  /// Whether multiplying by one lane of a vector is a single instruction.
  bool fma_by_lane = false;

  [[nodiscard]] constexpr std::size_t gemm_columns() const { return gemm_vectors * lanes; }
};

inline constexpr Tiles scalar_tiles{.lanes = 1, .gemm_rows = 4, .gemm_vectors = 4};
inline constexpr Tiles sse_tiles{.lanes = 4, .gemm_rows = 5, .gemm_vectors = 2};
inline constexpr Tiles avx2_tiles{.lanes = 8, .gemm_rows = 6, .gemm_vectors = 2};
inline constexpr Tiles armv7_tiles{.lanes = 4, .gemm_rows = 4, .gemm_vectors = 2};

/// 20 sums, 5 inputs and 4 weights stay within the 32 registers.
inline constexpr Tiles aarch64_tiles{.lanes = 4, .gemm_rows = 5, .gemm_vectors = 4, .fma_by_lane = true};

/// Two vectors are already 32 columns, and eight rows keep a tile of one vector from waiting on its own sums.
inline constexpr Tiles avx512_tiles{.lanes = 16, .gemm_rows = 8, .gemm_vectors = 2};

constexpr Tiles sve_tiles(std::size_t bits) {
  return {.lanes = bits / 32, .gemm_rows = bits == 128 ? 5U : 8U, .gemm_vectors = bits == 128 ? 4U : 2U};
}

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
