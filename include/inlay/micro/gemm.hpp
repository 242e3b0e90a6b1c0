// The float GEMM: packed weights, and a register tile that reads its input rows through pointers.
//
// Weights are packed in panels of gemm_columns() output columns: the bias, then one row per step of the depth. The last
// panel is only as many vectors wide as it needs. The depth comes in equal segments, each with its own row pointers,
// which is how a convolution reads its taps in place.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "inlay/core/shape.hpp"
#include "inlay/micro/vector_math.hpp"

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

/// Some rows by some columns of output = clamp(input * weights + bias + residual).
struct GemmBlock {
  /// Segment s of row r starts at inputs[s * segment_stride + r] + input_offset.
  const float* const* inputs;
  std::size_t segment_stride;
  std::size_t input_offset;
  std::size_t segments;
  std::size_t segment_depth;
  std::size_t rows;
  std::size_t columns;
  /// The panel of the block's first column.
  const float* weights;
  float* output;
  /// Null, or laid out as the output, which it may be.
  const float* residual;
  std::size_t output_stride;
  float low;
  float high;
};

template <class V>
class Gemm {
 public:
  /// Each panel of weights meets all the rows while it is in cache.
  [[gnu::noinline]] static void multiply(const GemmBlock& block) {
    const std::size_t depth = block.segments * block.segment_depth;
    // Tiles of nearly equal height, so that no short one runs at a fraction of the speed.
    const std::size_t tile_count = divide_up(block.rows, max_rows);
    const std::size_t short_height = block.rows / tile_count;
    const std::size_t tall_count = block.rows % tile_count;
    Tile tile{.weights = block.weights};
    for (; tile.column < block.columns; tile.column += max_columns, tile.weights += max_columns * (depth + 1)) {
      tile.columns = std::min(max_columns, block.columns - tile.column);
      tile.row = 0;
      for (std::size_t i = 0; i < tile_count; ++i, tile.row += tile.rows) {
        tile.rows = short_height + (i < tall_count ? 1 : 0);
        tile.prefetch_offset = max_columns * (depth + 1 + (i % unrolled) * depth / unrolled) * sizeof(float);
        choose(tile.rows, divide_up(tile.columns, V::lanes))(block, tile);
      }
    }
  }

 private:
  using Float = typename V::Float;
  static constexpr std::size_t max_rows = V::tiles.gemm_rows;
  static constexpr std::size_t max_vectors = V::tiles.gemm_vectors;
  static constexpr std::size_t max_columns = V::tiles.gemm_columns();
  static constexpr std::size_t unrolled = 4;

  struct Tile {
    const float* weights = nullptr;
    std::size_t row = 0;
    std::size_t rows = 0;
    std::size_t column = 0;
    std::size_t columns = 0;
    /// From `weights`, the part of the next panel that this tile fetches while it computes.
    std::size_t prefetch_offset = 0;
  };

  using TileFunction = void (*)(const GemmBlock&, const Tile&);

  /// A taller tile serves fewer rows too, so only the shapes that matter are instantiated.
  template <std::size_t Vectors = max_vectors>
  static TileFunction choose(std::size_t rows, std::size_t vectors) {
    if constexpr (Vectors == max_vectors) {
      if (vectors == Vectors && rows < max_rows) {
        constexpr std::size_t half = max_rows / 2;
        return rows == 1      ? run_tile<1, Vectors>
               : rows <= half ? run_tile<half, Vectors>
                              : run_tile<max_rows - 1, Vectors>;
      }
    }
    if constexpr (Vectors > 1) {
      if (vectors < Vectors) {
        return choose<Vectors - 1>(rows, vectors);
      }
    }
    return run_tile<max_rows, Vectors>;
  }

  template <std::size_t Rows, std::size_t Vectors>
  struct Sums {
    std::array<Float, Rows * Vectors> at;

    /// One step of the depth. `multiply_add(weights, row, sum)` supplies the row's input.
    template <class MultiplyAdd>
    INLAY_FORCE_INLINE void step(const float*& weights, MultiplyAdd multiply_add) {
      std::array<Float, Vectors> loaded;
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        loaded[v] = V::load(weights + v * V::lanes);
      }
      weights += Vectors * V::lanes;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        at[i] = multiply_add(loaded[i % Vectors], i / Vectors, at[i]);
      }
    }

    INLAY_FORCE_INLINE void step_once(const float*& weights, const std::array<const float*, Rows>& rows,
                                      std::size_t k) {
      step(weights, [&](Float w, std::size_t row, Float sum) { return V::fma(w, V::splat(rows[row][k]), sum); });
    }

    template <int... Lanes>
    INLAY_FORCE_INLINE void step_unrolled(const float*& weights, const std::array<const float*, Rows>& rows,
                                          std::size_t k, std::integer_sequence<int, Lanes...> /*lanes*/) {
      if constexpr (V::tiles.fma_by_lane) {
        std::array<Float, Rows> inputs;
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          inputs[row] = V::load(rows[row] + k);
        }
        (step(weights,
              [&](Float w, std::size_t row, Float sum) { return V::template fma_lane<Lanes>(w, inputs[row], sum); }),
         ...);
      } else {
        (step_once(weights, rows, k + Lanes), ...);
      }
    }
  };

  template <std::size_t Rows, std::size_t Vectors>
  static void run_tile(const GemmBlock& block, const Tile& tile) {
    const float* weights = tile.weights;
    // An address and not a pointer: after the last panel it lies outside the weights, which a prefetch does not mind.
    std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(weights) + tile.prefetch_offset;
    Sums<Rows, Vectors> sums;
    INLAY_UNROLL
    for (std::size_t i = 0; i < Rows * Vectors; ++i) {
      sums.at[i] = V::load(weights + i % Vectors * V::lanes);
    }
    weights += Vectors * V::lanes;

    const std::size_t depth = block.segment_depth;
    const float* const* inputs = block.inputs + tile.row;
    for (std::size_t segment = 0; segment < block.segments; ++segment, inputs += block.segment_stride) {
      std::array<const float*, Rows> rows;
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        rows[row] = inputs[row < tile.rows ? row : 0] + block.input_offset;
      }
      std::size_t k = 0;
      for (; k + unrolled <= depth; k += unrolled, ahead += max_columns * sizeof(float)) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(performance-no-int-to-ptr)
        sums.step_unrolled(weights, rows, k, std::make_integer_sequence<int, unrolled>());
      }
      for (; k < depth; ++k) {
        sums.step_once(weights, rows, k);
      }
    }

    if (tile.rows < Rows || tile.columns < Vectors * V::lanes) {
      std::array<float, Rows * Vectors * V::lanes> spilled;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        V::store(spilled.data() + i * V::lanes, sums.at[i]);
      }
      finish_part(block, tile, spilled.data(), Vectors * V::lanes);
      return;
    }
    const std::size_t stride = block.output_stride;
    const std::size_t origin = tile.row * stride + tile.column;
    if (const float* residual = block.residual) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        sums.at[i] = sums.at[i] + V::load(residual + origin + i / Vectors * stride + i % Vectors * V::lanes);
      }
    }
    const Float low = V::splat(block.low);
    const Float high = V::splat(block.high);
    float* output = block.output + origin;
    INLAY_UNROLL
    for (std::size_t i = 0; i < Rows * Vectors; ++i) {
      V::store(output + i / Vectors * stride + i % Vectors * V::lanes, VectorMath<V>::clamp(sums.at[i], low, high));
    }
  }

  [[gnu::noinline]] static void finish_part(const GemmBlock& block, const Tile& tile, const float* sums,
                                            std::size_t width) {
    for (std::size_t row = 0; row < tile.rows; ++row) {
      for (std::size_t column = 0; column < tile.columns; column += V::lanes) {
        const std::size_t count = std::min(V::lanes, tile.columns - column);
        const std::size_t at = (tile.row + row) * block.output_stride + tile.column + column;
        Float sum = V::load(sums + row * width + column);
        if (block.residual != nullptr) {
          sum = sum + V::load_part(block.residual + at, count);
        }
        V::store_part(block.output + at, VectorMath<V>::clamp(sum, V::splat(block.low), V::splat(block.high)), count);
      }
    }
  }
};

}  // namespace inlay::detail
