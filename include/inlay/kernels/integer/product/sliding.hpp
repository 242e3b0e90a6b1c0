// The path of IntegerConv on micro/depthwise/integer_3x3.hpp. Its weights are packed as any depthwise layer's are.
#pragma once

#include "inlay/kernels/integer/product/depthwise_input.hpp"

namespace inlay::detail {

struct IntegerSlidingPath {
  [[gnu::cold]] static bool suits(const IntegerParams& p, const Target& target) {
    const Geometry& g = p.geometry;
    return target.dot_tile(p.layout.dot).slides && size_of(p.problem.input_type) == 1 && g.depth.kernel == 1 &&
           g.height.kernel == 3 && g.width.kernel == 3 && g.width.dilation == 1 &&
           can_slide(g.width.input, g.width.stride, g.width.pad_begin);
  }

  /// The table is a row of padding.
  [[gnu::cold]] static Status configure(Setup& setup, IntegerParams& p) {
    const Geometry& g = p.geometry;
    const std::size_t line_bytes = g.line_pixels() * p.sum_row_bytes();
    const std::size_t most = std::max<std::size_t>(setup.target().sliding_sum_bytes() / line_bytes, 1);
    p.task_size = divide_up(g.lines(), divide_up(g.lines(), most));
    p.scratch.row_pointers = p.task_size * line_bytes;
    const std::size_t pointer_bytes = p.task_size * 3 * planned_pointer_bytes;
    const std::size_t padding = DepthwiseInput::request_scratch(setup, p, p.scratch.row_pointers + pointer_bytes);
    INLAY_TRY_ASSIGN(std::byte* const table, setup.allocate_table<std::byte>(padding));
    std::memset(table, static_cast<int>(p.problem.product.input.zero_point), padding);
    setup.name_kernel("depthwise3x3");
    return {};
  }

  static void run(const IntegerRun& run) {
    const IntegerParams& p = run.p;
    const Geometry& g = p.geometry;
    const DepthwiseInput input(p, run.io, run.io.table<std::uint8_t>());
    const std::size_t bands = divide_up(g.lines(), p.task_size);
    const std::size_t parts = run.column_parts(bands);
    const std::uint64_t cost = std::uint64_t{g.pixels()} * g.channels * 4;
    run.io.parallel(bands * parts, cost, [&](std::size_t task, std::size_t worker) {
      auto* sums = run.io.worker_scratch<std::int32_t>(worker);
      auto* rows = reinterpret_cast<ThreeRows*>(run.io.worker_scratch<std::byte>(worker) + p.scratch.row_pointers);
      const std::size_t first = task / parts * p.task_size;
      const std::size_t lines = std::min(p.task_size, g.lines() - first);
      for (std::size_t line = 0; line < lines; ++line) {
        Geometry::Origin origin = g.origin(first + line);
        for (const std::uint8_t*& row : rows[line]) {
          row = input.row(g, origin.image, origin.z, std::exchange(origin.y, origin.y + g.height.dilation));
        }
      }
      const SlidingBand band{.lines = {rows, lines},
                             .padding = input.padding(),
                             .pitch = g.channels,
                             .inputs = static_cast<std::size_t>(g.width.input),
                             .outputs = g.line_pixels(),
                             .stride = static_cast<std::size_t>(g.width.stride),
                             .pad_begin = static_cast<std::size_t>(g.width.pad_begin),
                             .flip = p.input_flip};
      const IntegerRun::Panels blocks = run.panels_of(task % parts, parts);
      for (std::size_t block = blocks.end; block-- > blocks.first;) {
        const IntegerRun::Results results{first * band.outputs, lines * band.outputs, 0, block, blocks.first == 0};
        const IntegerPanel panel = run.panel(0, block);
        run.claim(results);
        run.dot().depthwise_3x3(band, block * integer_block, panel.weights, panel.bias, sums);
        run.store(panel.bias, sums, results);
      }
    });
  }
};

}  // namespace inlay::detail
