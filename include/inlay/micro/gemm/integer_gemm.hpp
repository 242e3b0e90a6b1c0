// The inner loops of integer convolution. They leave 32-bit sums for one block of channels, which requantize() finishes
// while they are in L1.
#pragma once

#include <algorithm>
#include <array>

#include "inlay/core/shape.hpp"
#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

/// Rows as in GemmBlock, none of them empty. Up to two blocks of elements may be read past a segment, to no effect.
struct IntegerRows {
  const std::byte* const* inputs;
  std::size_t segment_stride;
  /// These two are in elements. The depth is that of one segment, and a multiple of KR.
  std::size_t input_offset;
  std::size_t padded_depth;
  std::size_t segments;
  std::size_t rows;

  template <class Element>
  [[nodiscard]] INLAY_FORCE_INLINE const Element* start(const std::byte* row) const {
    return reinterpret_cast<const Element*>(row) + input_offset;
  }
};

/// A panel is as wide as a block, or half that if that is enough.
constexpr std::size_t integer_panel_width(std::size_t columns, const DotTile& tile) {
  return columns > integer_block / 2 || !tile.halves ? integer_block : integer_block / 2;
}

template <class Dot>
class IntegerGemm {
 public:
  using Element = typename Dot::Element;

  [[gnu::noinline]] static void multiply(const IntegerRows& a, const std::byte* weights, std::size_t width,
                                         std::int32_t* sums) {
    INLAY_ASSERT(a.rows != 0 && a.segments != 0 && a.padded_depth % Dot::tile.kr == 0);
    const auto* panel = reinterpret_cast<const Element*>(weights);
    if constexpr (Dot::tile.halves) {
      if (width < integer_block) {
        const std::size_t tall_rows = a.rows / max_rows * max_rows;
        run_tiles<max_rows, vectors / 2>(a, 0, tall_rows, panel, sums);
        run_tiles<1, vectors / 2>(a, tall_rows, a.rows, panel, sums);
        return;
      }
    }
    // A few tiles are one row shorter where that makes them fit, and else single rows finish.
    const std::size_t missing = round_up(a.rows, max_rows) - a.rows;
    const bool fits = missing * (max_rows - 1) <= a.rows;
    const std::size_t tall_rows = fits ? a.rows - missing * (max_rows - 1) : a.rows / max_rows * max_rows;
    run_tiles<max_rows, vectors>(a, 0, tall_rows, panel, sums);
    if (tall_rows != a.rows) {
      (fits ? run_tiles<max_rows - 1, vectors> : run_tiles<1, vectors>)(a, tall_rows, a.rows, panel, sums);
    }
  }

 private:
  static constexpr std::size_t max_rows = Dot::tile.mr;
  static constexpr std::size_t vectors = integer_block / Dot::lanes;

  template <std::size_t Rows, std::size_t Vectors>
  [[gnu::noinline]] static void run_tiles(const IntegerRows& a, std::size_t first, std::size_t last,
                                          const Element* panel, std::int32_t* output) {
    for (; first < last; first += Rows) {
      std::array<typename Dot::Sum, Rows * Vectors> sums;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        sums[i] = Dot::zero();
      }
      const std::byte* const* inputs = a.inputs + first;
      const Element* weights = panel;
      std::size_t left = a.segments;
      do {
        std::array<const Element*, Rows> rows;
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          rows[row] = a.start<Element>(inputs[row]);
        }
        Dot::template accumulate<Rows, Vectors>(sums, rows, a.padded_depth, weights);
        inputs += a.segment_stride;
      } while (--left > 0);
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        Dot::store(output + (first + i / Vectors) * integer_block + i % Vectors * Dot::lanes, sums[i]);
      }
    }
  }
};

}  // namespace inlay::detail
