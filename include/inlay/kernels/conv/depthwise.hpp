// The path of Conv for groups of one input channel.
#pragma once

#include "inlay/kernels/common/epilogue.hpp"
#include "inlay/kernels/common/geometry.hpp"
#include "inlay/kernels/dispatch.hpp"

namespace inlay::detail {

/// The padded input columns that a line's tiles reach.
[[gnu::cold]] inline Result<std::size_t> depthwise_columns(const Geometry& g) {
  const std::int64_t columns = (round_up(g.width.output, depthwise_pixels) - 1) * g.width.stride + g.width.span();
  if (extent_product(columns, static_cast<std::int64_t>(g.kernel_rows())) > max_extent / 16) {
    return over_limit("a stride of {} and a dilation of {} exceed the memory limit", g.width.stride, g.width.dilation);
  }
  return static_cast<std::size_t>(columns);
}

/// For each kernel row of a line, a pointer to each padded input column.
template <class Scalar>
void point_at_line(const Geometry& g, const Scalar* input, std::size_t line, std::size_t columns, const Scalar* zeros,
                   const Scalar** table) {
  g.for_each_input_row(input, line, [&](const Scalar* row) {
    g.point_along(row, -g.width.pad_begin, 1, columns, zeros, std::exchange(table, table + columns));
  });
}

/// With a depth multiplier, each input channel is first repeated, so that output channel c reads input channel c.
/// The input may be the end of the output.
template <class Scalar>
void repeat_channels(const Scalar* input, std::size_t count, std::size_t times, Scalar* output) {
  for (std::size_t i = 0; i < count; ++i) {
    std::fill_n(output + i * times, times, Scalar{input[i]});
  }
}

constexpr bool slides_3x3(const Geometry& g, std::size_t lanes) {
  const WindowAxis& w = g.width;
  return g.kernel_rows() == 3 && w.kernel == 3 && w.dilation == 1 && w.stride <= 2 && w.input >= 2 &&
         w.pad_begin <= 1 && (w.output - 1) * w.stride + 2 - w.pad_begin <= w.input && g.channels >= lanes;
}

/// One run. `g.channels` counts the output's, and `zeros` holds that many.
template <class Micro>
struct DepthwiseConv {
  using Scalar = typename Micro::Scalar;

  const Micro& micro;
  const Geometry& g;
  /// From depthwise_columns(), or 0 where the window slides_3x3().
  std::size_t columns;
  const Scalar* input;
  const Scalar* weights;
  const Scalar* zeros;

  void run(const Epilogue& epilogue, const Operands& io) const {
    const std::size_t line_size = g.line_pixels() * g.channels;
    const std::size_t most_lines = std::min(divide_up<std::size_t>(16384, line_size), most_sliding_lines);
    const std::size_t tasks = divide_up(g.lines(), most_lines);
    const Scalar* residual = io.input<Scalar>(3);
    const Epilogue in_tile = residual != nullptr ? Epilogue{} : epilogue;
    io.parallel(tasks, std::uint64_t{2} * g.lines() * line_size * g.taps(), [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * most_lines;
      const std::size_t count = std::min(most_lines, g.lines() - first);
      Scalar* output = io.output<Scalar>() + first * line_size;
      if (columns == 0) {
        slide(first, count, in_tile, output);
      }
      for (std::size_t i = 0; columns != 0 && i < count; ++i) {
        run_line(first + i, in_tile, output + i * line_size, io.worker_scratch<const Scalar*>(worker));
      }
      if (residual != nullptr) {
        // micro.binary would take one pass, but bring all its operations into each program with a convolution.
        micro.add_rows(output, count * line_size, output, residual + first * line_size);
        micro.unary(Unary::clamp(epilogue.low, epilogue.high), output, output, count * line_size);
      }
      epilogue.finish(micro, output, count, line_size, line_size);
    });
  }

  void slide(std::size_t first, std::size_t count, const Epilogue& clamp, Scalar* output) const {
    std::array<const Scalar*, 3 * most_sliding_lines> rows;
    const Scalar** next = rows.data();
    for (std::size_t line = first; line < first + count; ++line) {
      g.for_each_input_row(input, line, [&](const Scalar* row) { *next++ = row != nullptr ? row : zeros; });
    }
    micro.depthwise_3x3({.rows = rows.data(),
                         .zeros = zeros,
                         .count = count,
                         .columns = static_cast<std::size_t>(g.width.input),
                         .padded = g.width.pad_begin != 0,
                         .stride = static_cast<std::size_t>(g.width.stride),
                         .pixels = g.line_pixels(),
                         .channels = g.channels,
                         .weights = weights,
                         .output = output,
                         .low = clamp.low,
                         .high = clamp.high});
  }

  void run_line(std::size_t line, const Epilogue& clamp, Scalar* output, const Scalar** table) const {
    point_at_line(g, input, line, columns, zeros, table);
    micro.depthwise({.inputs = table,
                     .columns = columns,
                     .kernel_rows = g.kernel_rows(),
                     .kernel_width = g.kernel_width(),
                     .stride = static_cast<std::size_t>(g.width.stride),
                     .dilation = static_cast<std::size_t>(g.width.dilation),
                     .pixels = g.line_pixels(),
                     .channels = g.channels,
                     .weights = weights,
                     .output = output,
                     .low = clamp.low,
                     .high = clamp.high});
  }
};

}  // namespace inlay::detail
