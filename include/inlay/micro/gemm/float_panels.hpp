// The float GEMM's weights, in panels of gemm_columns() output columns: the bias, then one row per step of the depth.
// The last panel is only as many vectors wide as it needs.
#pragma once

#include <algorithm>
#include <cstddef>

#include "inlay/core/shape.hpp"
#include "inlay/target/tiles.hpp"

namespace inlay::detail {

constexpr std::size_t packed_gemm_size(const Tiles& tiles, std::size_t columns, std::size_t depth) {
  return round_up(columns, tiles.lanes) * (depth + 1);
}

/// Element (column, k) is data[column * column_stride + k * depth_stride].
struct GemmWeights {
  const float* data;
  std::size_t column_stride;
  std::size_t depth_stride;
  /// May be null.
  const float* bias = nullptr;
};

/// Writes packed_gemm_size() floats.
[[gnu::noinline]] inline void pack_gemm(const Tiles& tiles, std::size_t columns, std::size_t depth,
                                        const GemmWeights& weights, float* packed) {
  for (std::size_t first = 0; first < columns; first += tiles.gemm_columns()) {
    const std::size_t used = std::min(tiles.gemm_columns(), columns - first);
    const std::size_t width = round_up(used, tiles.lanes);
    for (std::size_t column = 0; column < width; ++column) {
      *packed++ = weights.bias != nullptr && column < used ? weights.bias[first + column] : 0;
    }
    for (std::size_t k = 0; k < depth; ++k, packed += width) {
      const float* source = weights.data + first * weights.column_stride + k * weights.depth_stride;
      if (weights.column_stride == 1) {
        std::copy_n(source, used, packed);
      } else {
        for (std::size_t column = 0; column < used; ++column) {
          packed[column] = source[column * weights.column_stride];
        }
      }
      std::fill(packed + used, packed + width, 0.0F);
    }
  }
}

}  // namespace inlay::detail
