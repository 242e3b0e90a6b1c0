// Attention's two products for a decoder's step. There are too few queries to repay packing the keys and the values, so
// those are read where they lie, once for all the heads that share them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "inlay/micro/gemm/prefetch.hpp"

namespace inlay::detail {

/// Rows of contiguous floats.
struct FloatRows {
  const float* data;
  std::size_t stride;
  std::size_t count;

  /// At most so many, from a row that exists.
  [[nodiscard]] INLAY_FORCE_INLINE FloatRows part(std::size_t first, std::size_t most) const {
    return {data + first * stride, stride, std::min(most, count - first)};
  }
};

template <class V>
class OneQuery {
 public:
  /// Each row of scores is written up to a whole vector.
  [[gnu::flatten]] static void score_keys(const FloatRows& queries, const FloatRows& keys, std::size_t depth,
                                          float* scores, std::size_t pitch) {
    const std::size_t whole = depth - depth % V::lanes;
    for (std::size_t first = 0; first < keys.count; first += V::lanes) {
      std::array<const float*, V::lanes> key;
      for (std::size_t i = 0; i < V::lanes; ++i) {
        key[i] = keys.data + std::min(first + i, keys.count - 1) * keys.stride;
      }
      for (std::size_t row = 0; row < queries.count; ++row) {
        const float* query = queries.data + row * queries.stride;
        for (const float* from : key) {
          fetch_later_row(from, keys.stride, depth, {row, queries.count});
        }
        std::array<Float, V::lanes> sums;
        INLAY_UNROLL
        for (std::size_t i = 0; i < V::lanes; ++i) {
          sums[i] = V::splat(0);
        }
        for (std::size_t k = 0; k < whole; k += V::lanes) {
          INLAY_UNROLL
          for (std::size_t i = 0; i < V::lanes; ++i) {
            sums[i] = V::fma(V::load(key[i] + k), V::load(query + k), sums[i]);
          }
        }
        if (const std::size_t rest = depth - whole; rest != 0) {
          INLAY_UNROLL
          for (std::size_t i = 0; i < V::lanes; ++i) {
            sums[i] = V::fma(V::load_part(key[i] + whole, rest), V::load_part(query + whole, rest), sums[i]);
          }
        }
        V::transpose(sums);
        INLAY_UNROLL
        for (std::size_t i = V::lanes - 1; i > 0; --i) {
          sums[i / 2] = sums[i / 2] + sums[i];
        }
        V::store(scores + row * pitch + first, sums[0]);
      }
    }
  }

  /// Adds to each row of the output the values, weighted by a row of `weights`.
  [[gnu::flatten]] static void mix_values(const FloatRows& weights, const FloatRows& values, std::size_t width,
                                          float* output, std::size_t output_stride) {
    // So many stay in L1 for all the rows.
    constexpr std::size_t band = 16;
    for (std::size_t first = 0; first < values.count; first += band) {
      const FloatRows part = values.part(first, band);
      for (std::size_t row = 0; row < weights.count; ++row) {
        add_band(weights.data + row * weights.stride + first, part, width, output + row * output_stride,
                 {row, weights.count});
      }
    }
  }

 private:
  using Float = typename V::Float;

  /// Each query fetches its share of the lines, so that memory is busy all the while that they compute.
  struct Share {
    std::size_t query;
    std::size_t queries;
  };

  static void fetch_later_row(const float* row, std::size_t stride, std::size_t width, Share share) {
    constexpr std::size_t rows_ahead = 16;
    for (std::size_t line = share.query; line * prefetched_line < width * sizeof(float); line += share.queries) {
      fetch_ahead_of(row, rows_ahead * stride * sizeof(float) + line * prefetched_line);
    }
  }

  static void add_band(const float* weights, const FloatRows& values, std::size_t width, float* output, Share share) {
    constexpr std::size_t vectors = 8;
    std::size_t column = 0;
    for (; column + vectors * V::lanes <= width; column += vectors * V::lanes) {
      add_columns<vectors>(weights, values, column, output, share);
    }
    for (; column + 2 * V::lanes <= width; column += 2 * V::lanes) {
      add_columns<2>(weights, values, column, output, share);
    }
    for (; column < width; column += V::lanes) {
      const std::size_t count = std::min(V::lanes, width - column);
      Float sum = V::load_part(output + column, count);
      for (std::size_t i = 0; i < values.count; ++i) {
        sum = V::fma(V::load_part(values.data + i * values.stride + column, count), V::splat(weights[i]), sum);
      }
      V::store_part(output + column, sum, count);
    }
  }

  template <std::size_t Vectors>
  static void add_columns(const float* weights, const FloatRows& values, std::size_t column, float* output,
                          Share share) {
    std::array<Float, Vectors> sums;
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      sums[v] = V::load(output + column + v * V::lanes);
    }
    for (std::size_t i = 0; i < values.count; ++i) {
      fetch_later_row(values.data + i * values.stride + column, values.stride, Vectors * V::lanes, share);
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        sums[v] =
            V::fma(V::load(values.data + i * values.stride + column + v * V::lanes), V::splat(weights[i]), sums[v]);
      }
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      V::store(output + column + v * V::lanes, sums[v]);
    }
  }
};

}  // namespace inlay::detail
