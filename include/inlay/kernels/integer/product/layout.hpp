// How the weights of an integer product are packed. Each block of output channels gets its ChannelBlock, then its
// weights.
#pragma once

#include "inlay/kernels/integer/product/problem.hpp"

namespace inlay::detail {

enum class IntegerPath : std::uint8_t { Direct, Depthwise, Winograd };

/// The start of the packed data, which is the same on 32-bit and 64-bit processors.
struct IntegerLayout {
  IntegerPath path = IntegerPath::Direct;
  /// Weights and inputs are bytes. Otherwise both are int16.
  bool narrow = false;
  /// Whether every factor is below a half.
  bool small_factors = true;
  /// The Dot's tap_group, if depthwise, and else its group.
  std::uint8_t group = 0;
  TapTable taps{};
  std::uint32_t padded_depth = 0;
  /// Per group, or in all if depthwise.
  std::uint32_t blocks = 0;
  std::uint32_t block_bytes = 0;
  /// If there are any, the last block is followed by the index of each block's first, their count, and the Corrections.
  std::uint32_t corrections = 0;

  [[nodiscard]] std::size_t offset(std::size_t block) const { return buffer_alignment + block * block_bytes; }
  [[nodiscard]] std::size_t depth() const { return std::size_t{taps.segments} * padded_depth; }
  [[nodiscard]] std::size_t element_size() const { return narrow ? 1 : 2; }
};
static_assert(sizeof(IntegerLayout) <= buffer_alignment && std::has_unique_object_representations_v<IntegerLayout>,
              "padding would carry stray bytes into generated headers");

/// Not in plain C++, whose processors have no memory to spare for weights of eight times the size.
constexpr bool has_winograd(const DotTiles& wide) { return wide.tap_group != 0; }

}  // namespace inlay::detail
