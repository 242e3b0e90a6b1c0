// The inner loops of integer convolution. They leave 32-bit sums for one block of channels, which requantize() finishes
// while they are in L1.
#pragma once

#include <algorithm>
#include <array>

#include "inlay/core/shape.hpp"
#include "inlay/isa/scalar_integers.hpp"

namespace inlay::detail {

/// Rows as in GemmBlock. A segment may be read up to its depth's next multiple of the Dot's group, against zero
/// weights.
template <class Element>
struct IntegerRows {
  const Element* const* inputs;
  std::size_t segment_stride;
  std::size_t input_offset;
  std::size_t segments;
  std::size_t padded_depth;
  std::size_t rows;
};

/// A panel is as wide as a block, or half that if that is enough.
constexpr std::size_t integer_panel_width(std::size_t columns) {
  return columns > integer_block / 2 ? integer_block : integer_block / 2;
}

template <class Dot>
class IntegerGemm {
 public:
  using Element = typename Dot::Element;

  /// Writes whole tiles, so `sums` needs room for a tile's rows more than there are.
  [[gnu::noinline]] static void multiply(const IntegerRows<Element>& a, const Element* panel, std::size_t width,
                                         std::int32_t* sums) {
    const std::size_t tile_count = divide_up(a.rows, max_rows);
    const std::size_t short_height = a.rows / tile_count;
    const std::size_t tall_count = a.rows % tile_count;
    for (std::size_t i = 0, row = 0; i < tile_count; ++i) {
      const std::size_t rows = short_height + (i < tall_count ? 1 : 0);
      (width < integer_block ? run_tile<max_rows, vectors / 2>
       : rows == 1           ? run_tile<1, vectors>
       : rows < max_rows     ? run_tile<max_rows - 1, vectors>
                             : run_tile<max_rows, vectors>)(a, row, rows, panel, sums + row * integer_block);
      row += rows;
    }
  }

 private:
  static constexpr std::size_t max_rows = Dot::tiles.rows;
  static constexpr std::size_t vectors = integer_block / Dot::lanes;

  template <std::size_t Rows, std::size_t Vectors>
  static void run_tile(const IntegerRows<Element>& a, std::size_t first, std::size_t count, const Element* weights,
                       std::int32_t* output) {
    std::array<typename Dot::Sum, Rows * Vectors> sums;
    INLAY_UNROLL
    for (std::size_t i = 0; i < Rows * Vectors; ++i) {
      sums[i] = Dot::zero();
    }
    const Element* const* inputs = a.inputs + first;
    for (std::size_t segment = 0; segment < a.segments; ++segment, inputs += a.segment_stride) {
      std::array<const Element*, Rows> rows;
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        rows[row] = inputs[row < count ? row : 0] + a.input_offset;
      }
      Dot::template accumulate<Rows, Vectors>(sums, rows, a.padded_depth, weights);
    }
    INLAY_UNROLL
    for (std::size_t i = 0; i < Rows * Vectors; ++i) {
      Dot::store(output + i / Vectors * integer_block + i % Vectors * Dot::lanes, sums[i]);
    }
  }
};

inline constexpr std::size_t integer_depthwise_pixels = 4;

/// One block of channels along one line. Tap t of pixel p reads inputs[taps[t] + p * stride] + channel; an odd last tap
/// is paired with any other, against zero weights. Writes whole tiles of pixels.
template <class Dot>
[[gnu::noinline]] void integer_depthwise(const std::int16_t* const* inputs, const std::uint32_t* taps,
                                         std::size_t pairs, std::size_t stride, std::size_t pixels, std::size_t channel,
                                         const std::int16_t* weights, std::int32_t* output) {
  constexpr std::size_t tile = integer_depthwise_pixels;
  constexpr std::size_t vectors = integer_block / Dot::lanes;
  for (std::size_t pixel = 0; pixel < pixels; pixel += tile, inputs += tile * stride, output += tile * integer_block) {
    std::array<typename Dot::Sum, tile * vectors> sums;
    INLAY_UNROLL
    for (std::size_t i = 0; i < tile * vectors; ++i) {
      sums[i] = Dot::zero();
    }
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const std::int16_t* const* a = inputs + taps[2 * pair];
      const std::int16_t* const* b = inputs + taps[2 * pair + 1];
      INLAY_UNROLL
      for (std::size_t p = 0; p < tile; ++p) {
        Dot::accumulate_pair(&sums[p * vectors], a[p * stride] + channel, b[p * stride] + channel,
                             weights + pair * 2 * integer_block);
      }
    }
    INLAY_UNROLL
    for (std::size_t p = 0; p < tile; ++p) {
      Dot::store_block(output + p * integer_block, &sums[p * vectors]);
    }
  }
}

}  // namespace inlay::detail
