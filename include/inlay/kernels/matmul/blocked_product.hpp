// Cuts a matrix product into cache-sized blocks, which are also the tasks that threads share.
#pragma once

#include <algorithm>
#include <array>

#include "inlay/kernels/common/epilogue.hpp"
#include "inlay/kernels/dispatch.hpp"

namespace inlay::detail {

/// How a [rows, depth] by [depth, columns] product is cut.
struct Blocking {
  /// Bounds the table of row pointers.
  static constexpr std::size_t max_block_rows = 256;

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  std::size_t block_rows = 0;
  std::size_t block_columns = 0;

  struct Block {
    std::size_t row;
    std::size_t rows;
    std::size_t column;
    std::size_t columns;
  };

  /// `row_bytes` is how much new input each row brings: less than its depth where windows overlap.
  [[gnu::cold, gnu::noinline]] static constexpr Blocking of(const Target& target, std::size_t rows, std::size_t columns,
                                                            std::size_t depth, std::size_t row_bytes,
                                                            DType short_weights = DType::Float32) {
    INLAY_ASSERT(rows != 0 && columns != 0);
    const std::size_t mr = target.floats.mr;
    const std::size_t cached_bytes = target.gemm_block_bytes();
    constexpr std::size_t wanted_tasks = 8;
    // Weights that stay in L2 can be reread for every few rows, and the output is then written in order. Larger ones
    // should be streamed as seldom as possible, past as many input rows as L2 holds.
    const bool weights_stay = columns * depth * target.floats.element_bytes <= cached_bytes;
    // Each block widens short weights again.
    const std::size_t least_tiles = is_short_float(short_weights) ? 16 : 2;
    const std::size_t most_tiles = max_block_rows / mr;
    const std::size_t tiles = weights_stay
                                  ? std::clamp<std::size_t>(2048 / (columns + depth), least_tiles, 16)
                                  : std::clamp<std::size_t>(cached_bytes / (row_bytes * mr + 1), 9, most_tiles);
    const std::size_t row_blocks = divide_up(rows, tiles * mr);
    const std::size_t block_rows = std::min(rows, round_up(divide_up(rows, row_blocks), mr));
    // A few large tasks come in a multiple of four, so that two or four threads finish together.
    const std::size_t multiple = row_blocks % 4 == 0 || row_blocks > 2 * wanted_tasks ? 1 : row_blocks % 2 == 0 ? 2 : 4;
    const std::size_t column_blocks = weights_stay ? 1 : round_up(divide_up(wanted_tasks, row_blocks), multiple);
    return {rows, columns, depth, block_rows, round_up(divide_up(columns, column_blocks), target.floats.nr())};
  }

  static constexpr Blocking of(const Target& target, std::size_t rows, std::size_t columns, std::size_t depth) {
    return of(target, rows, columns, depth, depth * target.floats.element_bytes);
  }

  /// For a band of the rows.
  [[nodiscard]] constexpr Blocking with_rows(std::size_t count) const {
    if (count == rows) {
      return *this;
    }
    return {count, columns, depth, divide_up(count, divide_up(count, block_rows)), block_columns};
  }

  [[nodiscard]] constexpr std::size_t count() const {
    return divide_up(rows, block_rows) * divide_up(columns, block_columns);
  }
  /// For Operands::parallel. The tile outruns other loops fourfold, and reading the weights costs as much as four rows.
  [[nodiscard]] constexpr std::uint64_t cost() const { return std::uint64_t{rows + 4} * columns * depth / 4; }

  [[nodiscard]] constexpr Block block(std::size_t index) const {
    const std::size_t across = divide_up(columns, block_columns);
    const std::size_t row = index / across * block_rows;
    const std::size_t column = index % across * block_columns;
    return {row, std::min(block_rows, rows - row), column, std::min(block_columns, columns - column)};
  }
};

/// Where matrix `index` of a batch begins. The batch is the first `axes` of `shape`, and `strides` are 0 where it
/// repeats.
[[gnu::noinline]] inline std::size_t batch_offset(const Shape& shape, std::size_t axes, const Dims& strides,
                                                  std::size_t index) {
  std::size_t first = 0;
  for (std::size_t axis = axes; axis-- > 0; index /= static_cast<std::size_t>(shape[axis])) {
    first += index % static_cast<std::size_t>(shape[axis]) * static_cast<std::size_t>(strides[axis]);
  }
  return first;
}

/// `panel` is scratch, for short weights.
template <class Micro>
INLAY_FORCE_INLINE void gemm(const Micro& micro, DType short_weights, float* panel,
                             const GemmBlock<typename Micro::Scalar>& block) {
  if constexpr (std::is_same_v<typename Micro::Scalar, float>) {
    if (short_weights != DType::Float32) {
      return micro.short_gemm(block, short_weights, panel);
    }
  }
  micro.gemm(block);
}

/// output = activation(input * packed weights + residual), on plain row-major matrices.
template <class Scalar>
struct MatrixProduct {
  const Scalar* input = nullptr;
  std::size_t input_stride = 0;
  /// From pack_gemm().
  const void* panels = nullptr;
  Scalar* output = nullptr;
  std::size_t output_stride = 0;
  /// Null, or a matrix of the output's shape, which may be the output itself.
  const Scalar* residual = nullptr;
  std::size_t residual_stride = 0;
  Epilogue epilogue{};
  /// As short_panel_type() gives it.
  DType short_weights = DType::Float32;
};

template <class Micro>
[[gnu::noinline]] void multiply_block(const Micro& micro, const Blocking& blocking, std::size_t index,
                                      const MatrixProduct<typename Micro::Scalar>& product, float* panel = nullptr) {
  const Blocking::Block block = blocking.block(index);
  std::array<const typename Micro::Scalar*, Blocking::max_block_rows> inputs;
  for (std::size_t row = 0; row < block.rows; ++row) {
    inputs[row] = product.input + (block.row + row) * product.input_stride;
  }
  const std::size_t origin = block.row * product.output_stride + block.column;
  gemm(micro, product.short_weights, panel,
       {.inputs = inputs.data(),
        .segment_stride = 0,
        .input_offset = 0,
        .segments = 1,
        .segment_depth = blocking.depth,
        .rows = block.rows,
        .columns = block.columns,
        .panels = product.panels,
        .first_column = block.column,
        .output = product.output + origin,
        .output_stride = product.output_stride,
        .residual = product.residual != nullptr ? product.residual + block.row * product.residual_stride + block.column
                                                : nullptr,
        .residual_stride = product.residual_stride,
        .low = product.epilogue.low,
        .high = product.epilogue.high});
  product.epilogue.finish(micro, product.output + origin, block.rows, block.columns, product.output_stride);
}

/// The whole product, on the run's threads. Short weights are widened at the start of each worker's scratch.
template <class Micro>
[[gnu::noinline]] void multiply(const Micro& micro, const Blocking& blocking,
                                const MatrixProduct<typename Micro::Scalar>& product, const Operands& operands) {
  operands.parallel(blocking.count(), blocking.cost(), [&](std::size_t index, std::size_t worker) {
    multiply_block(micro, blocking, index, product, operands.worker_scratch<float>(worker));
  });
}

}  // namespace inlay::detail
