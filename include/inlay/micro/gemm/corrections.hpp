// Keeps a saturating Dot exact. It adds two products of uint8 and int8 in 16 bits, which is safe for every input unless
// the weights' sum is beyond 128 either way. Packing takes the first weight out of each such pair, a few in a hundred,
// and these loops add its products afterwards. They are scattered over the columns, so vectors run along the rows.
#pragma once

#include <span>

#include "inlay/micro/gemm/integer_gemm.hpp"

namespace inlay::detail {

constexpr bool may_saturate(std::int32_t first, std::int32_t second) {
  return static_cast<std::uint32_t>(first + second + 128) > 256;
}

/// What was taken out of four steps of one column.
struct Correction {
  /// For the first step and the third.
  std::array<std::int16_t, 2> weights;
  /// Which four steps, times integer_block, plus the column.
  std::uint32_t place;
};

/// Corrections take this many rows at a time.
inline constexpr std::size_t correction_rows = 32;

/// The 32-bit elements that one such chunk of rows takes once transposed, with room for a last vector's excess.
constexpr std::size_t transposed_chunk(std::size_t depth) { return (depth / 4 + 8) * correction_rows; }

template <class Dot>
class Corrections {
 public:
  /// Keeps the even steps, as pairs of int16. Reads up to a vector past each segment.
  [[gnu::noinline]] static void transpose(const IntegerRows& a, std::int32_t* transposed) {
    const std::size_t depth = a.padded_depth;
    for (std::size_t row = 0; row < a.rows; row += lanes) {
      std::int32_t* to =
          transposed + row / correction_rows * transposed_chunk(a.segments * depth) + row % correction_rows;
      for (std::size_t segment = 0; segment < a.segments; ++segment, to += depth / 4 * correction_rows) {
        std::array<const typename Dot::Element*, lanes> rows;
        for (std::size_t i = 0; i < lanes; ++i) {
          rows[i] =
              a.start<typename Dot::Element>(a.inputs[segment * a.segment_stride + std::min(row + i, a.rows - 1)]);
        }
        for (std::size_t k = 0; k < depth; k += 4 * lanes) {
          Square square;
          INLAY_UNROLL
          for (std::size_t i = 0; i < lanes; ++i) {
            square[i] = Dot::load(rows[i] + k) & I::splat(0x00ff00ff);
          }
          Dot::transpose(square);
          INLAY_UNROLL
          for (std::size_t i = 0; i < lanes; ++i) {
            I::store(to + (k / 4 + i) * correction_rows, square[i]);
          }
        }
      }
    }
  }

  /// `sums` needs room for whole vectors of rows.
  [[gnu::noinline]] static void add(const IntegerRows& a, const std::int32_t* transposed,
                                    std::span<const Correction> corrections, std::int32_t* sums) {
    if (a.rows == 1) {
      return add_to_one_row(transposed, corrections, sums);
    }
    for (std::size_t row = 0; row < a.rows; row += correction_rows) {
      const std::size_t rows = std::min(a.rows - row, correction_rows);
      (rows <= lanes ? add_chunk<lanes> : add_chunk<correction_rows>)(transposed, corrections, rows,
                                                                      sums + row * integer_block);
      transposed += transposed_chunk(a.segments * a.padded_depth);
    }
  }

 private:
  using I = typename Dot::Integers;
  static constexpr std::size_t lanes = Dot::lanes;
  using Square = std::array<typename Dot::Sum, lanes>;
  static_assert(integer_block == 2 * lanes);

  /// Turning the sums around and back would take longer than the corrections.
  static void add_to_one_row(const std::int32_t* transposed, std::span<const Correction> corrections,
                             std::int32_t* sums) {
    for (const auto& [weights, place] : corrections) {
      const std::int32_t inputs = transposed[place / integer_block * correction_rows];
      std::int32_t& sum = sums[place % integer_block];
      sum = ScalarIntegers::add(sum, weights[0] * (inputs & 0xff) + weights[1] * (inputs >> 16));
    }
  }

  template <std::size_t Height>
  static void add_chunk(const std::int32_t* transposed, std::span<const Correction> corrections, std::size_t rows,
                        std::int32_t* sums) {
    alignas(64) std::array<std::int32_t, integer_block * correction_rows> by_column;
    for (std::size_t i = 0; i < by_column.size(); i += correction_rows) {
      INLAY_UNROLL
      for (std::size_t v = 0; v < Height; v += lanes) {
        I::store(&by_column[i + v], I::splat(0));
      }
    }
    for (const Correction& correction : corrections) {
      const auto weights = I::splat(std::bit_cast<std::int32_t>(correction.weights));
      const std::int32_t* inputs = transposed + correction.place / integer_block * correction_rows;
      std::int32_t* totals = &by_column[correction.place % integer_block * correction_rows];
      INLAY_UNROLL
      for (std::size_t v = 0; v < Height; v += lanes) {
        auto total = I::load(totals + v);
        I::add_products(total, weights, reinterpret_cast<const std::int16_t*>(inputs + v));
        I::store(totals + v, total);
      }
    }
    for (std::size_t row = 0; row < rows; row += lanes) {
      add_transposed(&by_column[row], sums + row * integer_block);
      add_transposed(&by_column[lanes * correction_rows + row], sums + row * integer_block + lanes);
    }
  }

  [[gnu::noinline]] static void add_transposed(const std::int32_t* from, std::int32_t* sums) {
    Square square;
    INLAY_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      square[i] = I::load(from + i * correction_rows);
    }
    Dot::transpose(square);
    INLAY_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      I::store(sums + i * integer_block, I::add(square[i], I::load(sums + i * integer_block)));
    }
  }
};

}  // namespace inlay::detail
