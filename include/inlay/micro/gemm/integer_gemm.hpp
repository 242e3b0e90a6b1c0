// The inner loops of integer convolution. They leave 32-bit sums for one panel of columns, which requantize() finishes
// while they are in L1.
#pragma once

#include <algorithm>
#include <array>

#include "inlay/core/shape.hpp"
#include "inlay/isa/portable/integers.hpp"
#include "inlay/micro/gemm/prefetch.hpp"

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
  /// Whether it is one row of one segment, whose weights do not fit in L1 and come in the order of their addresses.
  bool streams = false;

  template <class Element>
  [[nodiscard]] INLAY_FORCE_INLINE const Element* start(const std::byte* row) const {
    return reinterpret_cast<const Element*>(row) + input_offset;
  }
};

/// The most columns of any DotTile.
inline constexpr std::size_t max_panel_width = 2 * integer_block;

inline constexpr std::array<std::int32_t, max_panel_width> zero_sums{};

/// A panel is as wide as the tile, or half that if that is enough.
constexpr std::size_t integer_panel_width(std::size_t columns, const DotTile& tile) {
  return columns > tile.nr / 2 || !tile.halves ? tile.nr : tile.nr / 2;
}

/// The elements from one row of a panel's sums to the next: whole blocks.
constexpr std::size_t sum_pitch(std::size_t panel_width) { return std::max(panel_width, integer_block); }

struct IntegerPanel {
  const std::byte* weights;
  std::size_t width;
  const std::int32_t* bias;
};

/// Row i adds factor * terms[i * pitch] to each of its sums.
struct RowTerms {
  const std::int32_t* terms;
  std::size_t pitch;
  std::int32_t factor;
};

template <class I>
void add_row_terms(const RowTerms& original, std::size_t rows, std::size_t pitch, std::int32_t* sums) {
  const RowTerms by_row = original;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto term = I::splat(ScalarIntegers::multiply(by_row.factor, by_row.terms[row * by_row.pitch]));
    for (const std::int32_t* end = sums + pitch; sums != end; sums += integer_block) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_block; i += I::lanes) {
        I::store(sums + i, I::add(I::load(sums + i), term));
      }
    }
  }
}

template <class Dot>
class IntegerGemm {
 public:
  using Element = typename Dot::Element;

  /// `sums` needs room for a whole number of DotTile::row_step rows.
  [[gnu::noinline]] static void multiply(const IntegerRows& a, const IntegerPanel& b, std::int32_t* sums) {
    INLAY_ASSERT(a.rows != 0 && a.segments != 0 && a.padded_depth % Dot::tile.kr == 0);
    const std::size_t whole_tiles = a.rows / tall * tall;
    if constexpr (Dot::tile.halves) {
      if (b.width < Dot::tile.nr) {
        run_tiles<tall, vectors / 2>(a, 0, whole_tiles, b, sums);
        run_tiles<step, vectors / 2>(a, whole_tiles, a.rows, b, sums);
        return;
      }
    }
    if (a.streams) {
      return stream_row(a, b, sums);
    }
    // A few tiles are one step shorter where that makes them fit, and else single steps finish.
    const std::size_t rows = a.rows / step * step;
    const std::size_t short_rows = (round_up(rows, tall) - rows) / step * (tall - step);
    const std::size_t tall_end = short_rows <= rows ? rows - short_rows : whole_tiles;
    const std::size_t short_end = short_rows <= rows ? rows : whole_tiles;
    run_tiles<tall, vectors>(a, 0, tall_end, b, sums);
    if (tall_end != short_end) {
      run_tiles<tall - step, vectors>(a, tall_end, short_end, b, sums);
    }
    if (short_end != a.rows) {
      run_tiles<step, vectors>(a, short_end, a.rows, b, sums);
    }
  }

 private:
  static constexpr std::size_t tall = Dot::tile.mr;
  static constexpr std::size_t step = Dot::tile.row_step;
  static constexpr std::size_t vectors = Dot::tile.nr / Dot::lanes;

  template <std::size_t Rows, std::size_t Vectors>
  [[gnu::noinline]] static void run_tiles(const IntegerRows& a, std::size_t first, std::size_t last,
                                          const IntegerPanel& b, std::int32_t* output) {
    constexpr std::size_t pitch = sum_pitch(Vectors * Dot::lanes);
    for (output += first * pitch; first < last; first += Rows, output += Rows * pitch) {
      std::array<typename Dot::Sum, Rows * Vectors> sums;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        sums[i] = Dot::load_sum(b.bias + i % Vectors * Dot::lanes);
      }
      rearrange<Rows, Vectors>(sums);
      const std::byte* const* inputs = a.inputs + first;
      const auto* weights = reinterpret_cast<const Element*>(b.weights);
      std::size_t left = a.segments;
      do {
        std::array<const Element*, Rows> rows;
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          // A last step may lack a row, and repeats one.
          rows[row] = a.start<Element>(inputs[Rows == step && first + row >= last ? 0 : row]);
        }
        Dot::template accumulate<Rows, Vectors>(sums, rows, a.padded_depth, weights);
        inputs += a.segment_stride;
      } while (--left > 0);
      rearrange<Rows, Vectors>(sums);
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        Dot::store(output + i / Vectors * pitch + i % Vectors * Dot::lanes, sums[i]);
      }
    }
  }

  /// Takes a few lines of weights at a time, and fetches as many that lie further on.
  [[gnu::noinline]] static void stream_row(const IntegerRows& a, const IntegerPanel& b, std::int32_t* output) {
    constexpr std::size_t piece = 32;
    std::array<typename Dot::Sum, step * vectors> sums;
    INLAY_UNROLL
    for (std::size_t i = 0; i < step * vectors; ++i) {
      sums[i] = Dot::load_sum(b.bias + i % vectors * Dot::lanes);
    }
    rearrange<step, vectors>(sums);
    const auto* weights = reinterpret_cast<const Element*>(b.weights);
    for (std::size_t k = 0; k < a.padded_depth; k += piece) {
      INLAY_UNROLL
      for (std::size_t offset = 0; offset < piece * Dot::tile.nr * sizeof(Element); offset += prefetched_line) {
        fetch_ahead_of(weights, prefetch_distance + offset);
      }
      std::array<const Element*, step> rows;
      rows.fill(a.start<Element>(a.inputs[0]) + k);
      Dot::template accumulate<step, vectors>(sums, rows, std::min(piece, a.padded_depth - k), weights);
    }
    rearrange<step, vectors>(sums);
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      Dot::store(output + v * Dot::lanes, sums[v]);
    }
  }

  /// Between rows of sums and the accumulators of an instruction that takes two rows, either way.
  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void rearrange([[maybe_unused]] std::array<typename Dot::Sum, Rows * Vectors>& sums) {
    if constexpr (step == 2) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows / 2 * Vectors; ++i) {
        const std::size_t upper = i / Vectors * 2 * Vectors + i % Vectors;
        Dot::exchange_halves(sums[upper], sums[upper + Vectors]);
      }
    }
  }
};

}  // namespace inlay::detail
