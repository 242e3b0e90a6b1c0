// How the weights of an integer product are packed. Each panel of NR output channels is contiguous:
//
//     biases | a ChannelBlock for each 16 | segment 0 | segment 1 | .. | zeros up to a cache line
//
// A segment is a tap, a kernel row, a whole window, a kernel column if depthwise, or a point of Winograd's. Within it,
// each column has KR steps of K side by side. With KR = 4, NR = 16 and w[column][k]:
//
//     w[0][0..3] w[1][0..3] .. w[15][0..3] | w[0][4..7] w[1][4..7] .. w[15][4..7] | ..
//
// The last panel of each group may be half as wide. After the last group come, where the layout has them:
//
//     segments of ones | index of panel 0's first correction | of panel 1's | .. | their count | Correction | ..
#pragma once

#include "inlay/kernels/integer/product/problem.hpp"
#include "inlay/micro/gemm/corrections.hpp"

namespace inlay::detail {

/// Sliding is never packed: configure() turns Depthwise into it, where the shapes allow.
enum class IntegerPath : std::uint8_t { Direct, Depthwise, Winograd, Sliding };

struct IntegerLayout {
  IntegerPath path = IntegerPath::Direct;
  DotKind dot = DotKind::Words;
  /// Whether every factor is below a half.
  bool small_factors = true;
  /// The DotTile's depthwise_rows, if depthwise.
  std::uint8_t kr = 0;
  Indirection taps{};
  /// Of one segment.
  std::uint32_t padded_depth = 0;
  /// A depthwise layer counts as one group.
  std::uint32_t groups = 0;
  std::uint32_t group_panels = 0;
  std::uint32_t nr = 0;
  /// Of the last panel of each group.
  std::uint32_t last_width = 0;
  std::uint32_t corrections = 0;
  /// If not 0, weights keep their zero point. Its part of each result is a multiple of the sum of the inputs, which is
  /// their product with a panel of ones, of this width.
  std::uint32_t ones_width = 0;

  [[gnu::cold, gnu::noinline]] static IntegerLayout of(const IntegerProblem& p, const Target& target, IntegerPath path,
                                                       DotKind dot, const Indirection& taps) {
    const DotTile tile = target.dot_tile(dot);
    const bool by_channel = path == IntegerPath::Depthwise;
    const std::size_t kr = by_channel ? tile.depthwise_rows : tile.kr;
    const std::size_t columns = by_channel ? p.outputs() : p.columns;
    const std::size_t nr = by_channel ? integer_block : tile.nr;
    const std::size_t last_columns = (columns - 1) % nr + 1;
    return {.path = path,
            .dot = dot,
            .kr = static_cast<std::uint8_t>(kr),
            .taps = taps,
            .padded_depth = static_cast<std::uint32_t>(
                round_up<std::size_t>(taps.segment_depth, by_channel ? kr : tile.depth_step())),
            .groups = static_cast<std::uint32_t>(p.outputs() / columns),
            .group_panels = static_cast<std::uint32_t>(divide_up(columns, nr)),
            .nr = static_cast<std::uint32_t>(nr),
            .last_width = static_cast<std::uint32_t>(by_channel ? nr : integer_panel_width(last_columns, tile))};
  }

  [[nodiscard]] std::size_t depth() const { return std::size_t{taps.segments} * padded_depth; }
  /// Weights and inputs are bytes. Otherwise both are int16.
  [[nodiscard]] bool narrow() const { return dot == DotKind::Bytes; }
  [[nodiscard]] std::size_t element_size() const { return narrow() ? 1 : 2; }
  /// Whether each row adds a term of its own to all its sums.
  [[nodiscard]] bool has_row_terms() const { return ones_width != 0 || dot == DotKind::PairedWords; }
  [[nodiscard]] std::size_t panels() const { return std::size_t{groups} * group_panels; }
  [[nodiscard]] std::size_t width(std::size_t panel) const { return panel + 1 == group_panels ? last_width : nr; }

  /// These are in bytes. The first two are from the start of a panel.
  static std::size_t factors_offset(std::size_t width) { return sum_pitch(width) * sizeof(std::int32_t); }
  static std::size_t weights_offset(std::size_t width) {
    return factors_offset(width) + sum_pitch(width) / integer_block * sizeof(ChannelBlock);
  }
  [[nodiscard]] std::size_t weight_bytes(std::size_t width) const {
    return round_up(depth() * width * element_size(), buffer_alignment);
  }
  [[nodiscard]] std::size_t panel_bytes(std::size_t width) const { return weights_offset(width) + weight_bytes(width); }
  [[nodiscard, gnu::noinline]] std::size_t group_bytes() const {
    return (group_panels - 1) * panel_bytes(nr) + panel_bytes(last_width);
  }
  [[nodiscard]] std::size_t ones_offset() const { return groups * group_bytes(); }
  [[nodiscard]] std::size_t starts_offset() const { return ones_offset() + weight_bytes(ones_width); }
  [[nodiscard]] std::size_t corrections_offset() const {
    return starts_offset() + (panels() + 1) * sizeof(std::uint32_t);
  }
  [[nodiscard, gnu::cold]] std::size_t bytes() const {
    return corrections != 0 ? corrections_offset() + corrections * sizeof(Correction) : starts_offset();
  }

  /// Where step k of a segment goes among a panel's weights, in elements. KR is a power of two.
  [[nodiscard]] INLAY_FORCE_INLINE std::size_t position(std::size_t segment, std::size_t k, std::size_t column,
                                                        std::size_t panel_width) const {
    const std::size_t within = k & (kr - 1U);
    return (segment * padded_depth + k - within) * panel_width + column * kr + within;
  }
};

}  // namespace inlay::detail
