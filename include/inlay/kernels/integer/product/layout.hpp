// How the weights of an integer product are packed. Each block of 16 output channels is contiguous:
//
//     ChannelBlock | segment 0 | segment 1 | .. | zeros up to a cache line
//
// A segment is a tap, a kernel row, a kernel column if depthwise, or a point of Winograd's. Within it, each column
// has KR steps of K side by side. With KR = 4, and w[column][k]:
//
//     w[0][0..3] w[1][0..3] .. w[15][0..3] | w[0][4..7] w[1][4..7] .. w[15][4..7] | ..
//
// A last block of up to 8 columns may be that wide. If there are corrections, they follow the last block:
//
//     index of block 0's first | of block 1's first | .. | their count | Correction | Correction | ..
#pragma once

#include "inlay/kernels/integer/product/problem.hpp"
#include "inlay/micro/gemm/corrections.hpp"

namespace inlay::detail {

enum class IntegerPath : std::uint8_t { Direct, Depthwise, Winograd };

struct IntegerLayout {
  IntegerPath path = IntegerPath::Direct;
  /// Weights and inputs are bytes. Otherwise both are int16.
  bool narrow = false;
  /// Whether every factor is below a half.
  bool small_factors = true;
  /// The DotTile's depthwise_rows, if depthwise.
  std::uint8_t kr = 0;
  Indirection taps{};
  /// Of one segment.
  std::uint32_t padded_depth = 0;
  /// A depthwise layer counts as one group.
  std::uint32_t groups = 0;
  std::uint32_t group_blocks = 0;
  std::uint32_t corrections = 0;
  /// Of the last block of each group.
  std::uint32_t last_width = 0;

  [[nodiscard]] std::size_t depth() const { return std::size_t{taps.segments} * padded_depth; }
  [[nodiscard]] std::size_t element_size() const { return narrow ? 1 : 2; }
  [[nodiscard]] std::size_t blocks() const { return std::size_t{groups} * group_blocks; }
  [[nodiscard]] std::size_t width(std::size_t block_of_group) const {
    return block_of_group + 1 == group_blocks ? last_width : integer_block;
  }

  /// These are in bytes.
  [[nodiscard]] std::size_t block_offset(std::size_t block) const {
    return block * (sizeof(ChannelBlock) + round_up(depth() * integer_block * element_size(), buffer_alignment));
  }
  [[nodiscard]] std::size_t panel_offset(std::size_t block) const { return block_offset(block) + sizeof(ChannelBlock); }
  [[nodiscard]] std::size_t starts_offset() const { return block_offset(blocks()); }
  [[nodiscard]] std::size_t corrections_offset() const {
    return starts_offset() + (blocks() + 1) * sizeof(std::uint32_t);
  }
  [[nodiscard]] std::size_t bytes() const {
    return corrections != 0 ? corrections_offset() + corrections * sizeof(Correction) : starts_offset();
  }

  /// Where step k of a segment goes in a panel, in elements. KR is a power of two.
  [[nodiscard]] INLAY_FORCE_INLINE std::size_t position(std::size_t segment, std::size_t k, std::size_t column,
                                                        std::size_t panel_width) const {
    const std::size_t within = k & (kr - 1U);
    return (segment * padded_depth + k - within) * panel_width + column * kr + within;
  }
};

}  // namespace inlay::detail
