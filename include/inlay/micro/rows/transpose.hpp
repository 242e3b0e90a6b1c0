// Transposing matrices. Four-byte elements of any type pass through as floats, which leaves every bit pattern as it is.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "inlay/isa/portable/floats.hpp"

namespace inlay::detail {

/// to[row * to_step + column] = from[column * from_step + row]
struct Transposition {
  std::size_t rows;
  std::size_t columns;
  std::size_t from_step;
  std::size_t to_step;

  [[nodiscard]] constexpr bool has_blocks(std::size_t lanes) const { return rows >= lanes && columns >= lanes; }
  [[nodiscard]] constexpr bool merges_planes(std::size_t lanes) const {
    return rows >= lanes && to_step == columns && columns >= 2 && columns <= 4;
  }
  [[nodiscard]] constexpr bool splits_pixels(std::size_t lanes) const {
    return columns >= lanes && from_step == rows && rows >= 2 && rows <= 4;
  }
  [[nodiscard]] constexpr bool suits_vectors(std::size_t lanes) const {
    return has_blocks(lanes) || merges_planes(lanes) || splits_pixels(lanes);
  }
};

using Transposer = void (*)(const Transposition&, std::byte* to, const std::byte* from);

/// Needs at least V::lanes rows and columns. A last block that would not fit overlaps the one before it.
template <class V>
void transpose_blocks(const Transposition& shape, float* to, const float* from) {
  // A band's source lines stay in L1 from one block of rows to the next.
  constexpr std::size_t band = 32;
  const auto [rows, columns, from_step, to_step] = shape;
  for (std::size_t first = 0; first < columns; first += band) {
    for (std::size_t r = 0; r < rows; r += V::lanes) {
      const std::size_t row = std::min(r, rows - V::lanes);
      for (std::size_t c = first; c < std::min(first + band, columns); c += V::lanes) {
        const std::size_t column = std::min(c, columns - V::lanes);
        std::array<typename V::Float, V::lanes> block;
        INLAY_UNROLL
        for (std::size_t i = 0; i < V::lanes; ++i) {
          block[i] = V::load(from + (column + i) * from_step + row);
        }
        V::transpose(block);
        INLAY_UNROLL
        for (std::size_t i = 0; i < V::lanes; ++i) {
          V::store(to + (row + i) * to_step + column, block[i]);
        }
      }
    }
  }
}

/// For a side of only `Ways` elements, such as colour channels, that are adjacent in the target (`Merges`) or the
/// source. The other side needs at least V::lanes. Compilers turn the fixed loops into shuffles, even at -O2.
template <class V, std::size_t Ways, bool Merges>
void transpose_narrow(const Transposition& shape, float* to, const float* from) {
  const std::size_t length = Merges ? shape.rows : shape.columns;
  const std::size_t step = Merges ? shape.from_step : shape.to_step;
  for (std::size_t next = 0; next < length; next += V::lanes) {
    const std::size_t first = std::min(next, length - V::lanes);
    std::array<std::array<float, V::lanes>, Ways> planes;
    INLAY_UNROLL
    for (std::size_t way = 0; way < (Merges ? Ways : 0); ++way) {
      V::store(planes[way].data(), V::load(from + way * step + first));
    }
    for (std::size_t i = 0; i < V::lanes; ++i) {
      INLAY_UNROLL
      for (std::size_t way = 0; way < Ways; ++way) {
        if constexpr (Merges) {
          to[(first + i) * Ways + way] = planes[way][i];
        } else {
          planes[way][i] = from[(first + i) * Ways + way];
        }
      }
    }
    INLAY_UNROLL
    for (std::size_t way = 0; way < (Merges ? 0 : Ways); ++way) {
      V::store(to + way * step + first, V::load(planes[way].data()));
    }
  }
}

/// For three columns of bytes, which become adjacent. Compilers vectorise the loop over whole blocks even at -O2.
template <class Isa>
[[gnu::noinline]] void merge_byte_planes(const Transposition& shape, std::byte* __restrict to,
                                         const std::byte* __restrict from) {
  const std::size_t count = shape.rows;
  const std::size_t whole = count / 32 * 32;
  const std::byte* second = from + shape.from_step;
  const std::byte* third = second + shape.from_step;
  for (std::size_t i = 0; i < whole; ++i) {
    to[3 * i] = from[i];
    to[3 * i + 1] = second[i];
    to[3 * i + 2] = third[i];
  }
  for (std::size_t i = 3 * whole; i < 3 * count; ++i) {
    to[i] = from[i % 3 * shape.from_step + i / 3];
  }
}

/// For a shape that suits_vectors() of the narrowest length.
template <class V>
void transpose_words(const Transposition& shape, std::byte* target, const std::byte* source) {
  auto* to = reinterpret_cast<float*>(target);
  const auto* from = reinterpret_cast<const float*>(source);
  if (shape.has_blocks(V::lanes)) {
    return transpose_blocks<V>(shape, to, from);
  }
  // Long vectors name shorter ones, for the sides that they do not fit.
  if constexpr (requires { typename V::Narrower; }) {
    transpose_words<typename V::Narrower>(shape, target, source);
  } else if constexpr (V::lanes > 1) {
    INLAY_ASSERT(shape.suits_vectors(V::lanes));
    const bool merges = shape.merges_planes(V::lanes);
    switch (merges ? shape.columns : shape.rows) {
      case 2: return (merges ? transpose_narrow<V, 2, true> : transpose_narrow<V, 2, false>)(shape, to, from);
      case 3: return (merges ? transpose_narrow<V, 3, true> : transpose_narrow<V, 3, false>)(shape, to, from);
      default: return (merges ? transpose_narrow<V, 4, true> : transpose_narrow<V, 4, false>)(shape, to, from);
    }
  }
}

}  // namespace inlay::detail
