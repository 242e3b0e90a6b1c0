// The path of Conv for groups of one input channel.
#pragma once

#include "inlay/kernels/binary_rows.hpp"
#include "inlay/kernels/geometry.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/micro/depthwise.hpp"

namespace inlay::detail {

/// The padded input columns that a line's tiles of `tile` pixels reach.
inline Result<std::size_t> depthwise_columns(const Geometry& g, std::int64_t tile) {
  const std::int64_t columns = (round_up(g.width.output, tile) - 1) * g.width.stride + g.width.span();
  if (extent_product(columns, static_cast<std::int64_t>(g.kernel_rows())) > max_extent / 16) {
    return over_limit("a stride of {} and a dilation of {} exceed the memory limit", g.width.stride, g.width.dilation);
  }
  return static_cast<std::size_t>(columns);
}

/// For each kernel row of a line, a pointer to each padded input column.
template <class T>
void point_at_line(const Geometry& g, const T* input, std::size_t line, std::size_t columns, const T* zeros,
                   const T** table) {
  g.for_each_input_row(input, line, [&](const T* row) {
    g.point_along(row, -g.width.pad_begin, 1, columns, zeros, std::exchange(table, table + columns));
  });
}

/// With a depth multiplier, each input channel is first repeated, so that output channel c reads input channel c.
/// The input may be the end of the output.
template <class T>
void repeat_channels(const T* input, std::size_t count, std::size_t times, T* output) {
  for (std::size_t i = 0; i < count; ++i) {
    std::fill_n(output + i * times, times, T{input[i]});
  }
}

/// `g.channels` counts the output's. `zeros` holds that many.
template <class V>
void convolve_depthwise(const Geometry& g, std::size_t columns, const Epilogue& epilogue, const float* input,
                        const float* weights, const float* zeros, const Operands& io) {
  const std::size_t line_size = g.line_pixels() * g.channels;
  const std::size_t task_lines = divide_up<std::size_t>(8192, line_size);
  const float* residual = io.input<float>(3);
  const Epilogue in_tile = residual != nullptr ? Epilogue{} : epilogue;
  const auto run_lines = [&](std::size_t task, std::size_t worker) {
    const float** table = io.worker_scratch<const float*>(worker);
    for (std::size_t line = task * task_lines; line < std::min(g.lines(), (task + 1) * task_lines); ++line) {
      point_at_line(g, input, line, columns, zeros, table);
      float* output = io.output<float>() + line * line_size;
      Depthwise<V>::run({.inputs = table,
                         .columns = columns,
                         .kernel_rows = g.kernel_rows(),
                         .kernel_width = g.kernel_width(),
                         .stride = static_cast<std::size_t>(g.width.stride),
                         .dilation = static_cast<std::size_t>(g.width.dilation),
                         .pixels = g.line_pixels(),
                         .channels = g.channels,
                         .weights = weights,
                         .output = output,
                         .low = in_tile.low,
                         .high = in_tile.high});
      if (residual != nullptr) {
        binary_plane<V>(BinaryOp::Add, {1, line_size, {0, 0, 1}, {line * line_size, 0, 1}, 0}, output, residual, output,
                        epilogue.low, epilogue.high);
      }
      epilogue.finish<V>(output, 1, line_size, line_size);
    }
  };
  io.parallel(divide_up(g.lines(), task_lines), std::uint64_t{2} * g.lines() * line_size * g.taps(), run_lines);
}

}  // namespace inlay::detail
