// The float GEMM for one or two columns, which would leave most lanes of a panel empty. Vectors run along the depth
// instead. The weights are packed as they are stored:
//
//     b[0] b[1] | w[0][0] w[0][1] .. | w[1][0] w[1][1] ..
#pragma once

#include "inlay/micro/gemm/float_gemm.hpp"

namespace inlay::detail {

inline constexpr std::size_t narrow_columns = 2;

/// Each result ends with a sum across a vector, which only a long depth repays.
constexpr bool suits_narrow_gemm(const GemmTile& tile, std::size_t columns, std::size_t channels, std::size_t depth) {
  return tile.element_bytes == sizeof(float) && tile.lanes > narrow_columns && columns <= narrow_columns &&
         channels >= tile.lanes && depth >= 8 * tile.lanes;
}

/// A lone column is computed twice, and rows past the block's last repeat that.
template <class V>
[[gnu::flatten]] void narrow_gemm(const GemmBlock<float>& block) {
  constexpr std::size_t height = 4;
  const auto* bias = static_cast<const float*>(block.panels);
  const std::size_t depth = block.segment_depth;
  const std::size_t to_second = (block.columns - 1) * block.segments * depth;
  for (std::size_t first = 0; first < block.rows; first += height) {
    const std::size_t count = std::min(height, block.rows - first);
    std::array<typename V::Float, height * narrow_columns> sums;
    INLAY_UNROLL
    for (auto& sum : sums) {
      sum = V::splat(0);
    }
    const float* weights = bias + narrow_columns;
    for (std::size_t segment = 0; segment < block.segments; ++segment, weights += depth) {
      std::array<const float*, height> rows;
      INLAY_UNROLL
      for (std::size_t row = 0; row < height; ++row) {
        rows[row] =
            block.inputs[segment * block.segment_stride + first + std::min(row, count - 1)] + block.input_offset;
      }
      const auto add = [&](std::size_t k, auto load) {
        const std::array columns{load(weights + k), load(weights + to_second + k)};
        INLAY_UNROLL
        for (std::size_t i = 0; i < sums.size(); ++i) {
          sums[i] = V::fma(load(rows[i / narrow_columns] + k), columns[i % narrow_columns], sums[i]);
        }
      };
      std::size_t k = 0;
      for (; k + V::lanes <= depth; k += V::lanes) {
        add(k, [](const float* from) { return V::load(from); });
      }
      if (k < depth) {
        add(k, [&](const float* from) { return V::load_part(from, depth - k); });
      }
    }
    std::array<float, height * narrow_columns> totals;
    INLAY_UNROLL
    for (std::size_t i = 0; i < sums.size(); ++i) {
      totals[i] = V::sum(sums[i]);
    }
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t column = 0; column < block.columns; ++column) {
        float result = totals[row * narrow_columns + column] + bias[column];
        result += block.residual != nullptr ? block.residual[(first + row) * block.residual_stride + column] : 0;
        block.output[(first + row) * block.output_stride + column] =
            VectorMath<ScalarVectors>::clamp(result, block.low, block.high);
      }
    }
  }
}

}  // namespace inlay::detail
