// The float GEMM's weights, in panels of NR output columns. The last panel is only as many vectors wide as it needs.
//
//             panel 0             panel 1
//     bias    b[0]    .. b[NR-1]      b[NR]    ..
//     k = 0   w[0][0] .. w[NR-1][0]   w[NR][0] ..
//     k = 1   w[0][1] .. w[NR-1][1]   w[NR][1] ..
//     ..
//
// Each panel is contiguous, row by row, so a tile reads it once from start to end.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "inlay/core/macros.hpp"
#include "inlay/core/shape.hpp"
#include "inlay/target/tiles.hpp"

namespace inlay::detail {

/// A panel format says how the rows after the bias are stored. The GEMM and its one-row twin read them only through it.
template <class Scalar>
struct PlainPanels {
  using Weight = Scalar;

  template <class V>
  INLAY_FORCE_INLINE static typename V::Float load(const Weight* weights) {
    return V::load(weights);
  }
};

constexpr std::size_t packed_gemm_size(const GemmTile& tile, std::size_t columns, std::size_t depth) {
  return round_up(columns, tile.lanes) * (depth + 1);
}

/// Where one column's weights lie among panels with a bias of floats, in weights.
struct PanelColumn {
  std::size_t first;
  /// From one step of the depth to the next.
  std::size_t stride;

  template <class Weight>
  static constexpr PanelColumn of(const GemmTile& tile, std::size_t columns, std::size_t depth, std::size_t column) {
    constexpr std::size_t bias_rows = sizeof(Weight) == 2 ? 2 : 1;
    const std::size_t before = column - column % tile.nr();
    const std::size_t width = round_up(std::min(tile.nr(), columns - before), tile.lanes);
    return {before * (bias_rows + depth) + bias_rows * width + (column - before), width};
  }
};

/// Element (column, k) is data[column * column_stride + k * depth_stride].
template <class Weight, class Bias = Weight>
struct GemmWeights {
  const Weight* data;
  std::size_t column_stride;
  std::size_t depth_stride;
  /// May be null.
  const Bias* bias = nullptr;
};

/// Writes packed_gemm_size() elements.
template <class Weight, class Bias = Weight>
[[gnu::noinline]] void pack_gemm(const GemmTile& tile, std::size_t columns, std::size_t depth,
                                 const GemmWeights<Weight, std::type_identity_t<Bias>>& weights, Bias* panel) {
  for (std::size_t first = 0; first < columns; first += tile.nr()) {
    const std::size_t used = std::min(tile.nr(), columns - first);
    const std::size_t width = round_up(used, tile.lanes);
    for (std::size_t column = 0; column < width; ++column) {
      panel[column] = weights.bias != nullptr && column < used ? weights.bias[first + column] : Bias{};
    }
    auto* packed = reinterpret_cast<Weight*>(panel + width);
    for (std::size_t k = 0; k < depth; ++k, packed += width) {
      const Weight* source = weights.data + first * weights.column_stride + k * weights.depth_stride;
      if (weights.column_stride == 1) {
        std::copy_n(source, used, packed);
      } else {
        for (std::size_t column = 0; column < used; ++column) {
          packed[column] = source[column * weights.column_stride];
        }
      }
      std::fill(packed + used, packed + width, Weight{});
    }
    panel = reinterpret_cast<Bias*>(packed);
  }
}

}  // namespace inlay::detail
