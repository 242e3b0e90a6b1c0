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
};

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

/// Three planes of bytes, `step` apart, into pixels. Compilers vectorise the loop over whole blocks even at -O2.
[[gnu::noinline]] inline void merge_byte_planes(std::byte* __restrict to, const std::byte* __restrict from,
                                                std::ptrdiff_t step, std::size_t count) {
  const std::size_t whole = count / 32 * 32;
  const std::byte* second = from + step;
  const std::byte* third = second + step;
  for (std::size_t i = 0; i < whole; ++i) {
    to[3 * i] = from[i];
    to[3 * i + 1] = second[i];
    to[3 * i + 2] = third[i];
  }
  for (std::size_t i = 3 * whole; i < 3 * count; ++i) {
    to[i] = (from + i / 3)[static_cast<std::ptrdiff_t>(i % 3) * step];
  }
}

using Transposer = void (*)(const Transposition&, float*, const float*);

/// Null if no vector version fits the shape.
template <class V>
Transposer choose_transposer(const Transposition& shape) {
  if (shape.rows >= V::lanes && shape.columns >= V::lanes) {
    return transpose_blocks<V>;
  }
  // Long vectors name shorter ones, for the sides that they do not fit.
  if constexpr (requires { typename V::Narrower; }) {
    return choose_transposer<typename V::Narrower>(shape);
  }
  const bool merges = shape.rows >= V::lanes && shape.to_step == shape.columns;
  if (!merges && (shape.columns < V::lanes || shape.from_step != shape.rows)) {
    return nullptr;
  }
  switch (merges ? shape.columns : shape.rows) {
    case 2: return merges ? transpose_narrow<V, 2, true> : transpose_narrow<V, 2, false>;
    case 3: return merges ? transpose_narrow<V, 3, true> : transpose_narrow<V, 3, false>;
    case 4: return merges ? transpose_narrow<V, 4, true> : transpose_narrow<V, 4, false>;
    default: return nullptr;
  }
}

}  // namespace inlay::detail
