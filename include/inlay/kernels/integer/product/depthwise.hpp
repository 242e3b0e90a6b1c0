// The path of IntegerConv for groups of one input channel. A task takes a band of lines. For each block of channels it
// spreads the band's input, padding included, into entries, so that every pixel's steps are at the same offsets.
#pragma once

#include <numeric>

#include "inlay/kernels/integer/product/depthwise_input.hpp"

namespace inlay::detail {

class IntegerDepthwisePath {
 public:
  /// The table holds each step's offset, each pixel's place, and a row of padding.
  [[gnu::cold]] static Status configure(Setup& setup, IntegerParams& p) {
    const IntegerLayout& layout = p.layout;
    const Geometry& g = p.geometry;
    const IntegerDepthwisePath bands(layout, g);
    const std::size_t entry_size = integer_block * layout.kr;
    const std::size_t entry_bytes = entry_size * layout.element_size();
    const auto entries = [&](std::int64_t lines) {
      return extent_product(extent_product(g.depth.kernel, bands.rows(lines)), bands.columns_);
    };
    // A band should fit L1, but be tall enough to repay the rows that it shares with the next.
    const auto fitting = static_cast<std::int64_t>(setup.target().depthwise_band_bytes() / entry_bytes) /
                         g.depth.kernel / bands.columns_;
    const std::int64_t most = std::max(fitting - bands.rows(1), 2 * bands.rows(1) - 2) / bands.line_rows_ + 1;
    const std::int64_t lines = divide_up(g.height.output, divide_up(g.height.output, most));
    if (entries(lines) > max_extent / static_cast<std::int64_t>(entry_bytes)) {
      return over_limit("a stride of {} and a dilation of {} exceed the memory limit", g.width.stride,
                        g.width.dilation);
    }
    p.task_size = static_cast<std::size_t>(lines);
    p.scratch.input = (std::min(chunk, p.task_size * g.line_pixels()) + max_tap_pixels) * p.sum_row_bytes();
    const std::size_t padding_bytes = DepthwiseInput::request_scratch(
        setup, p, p.scratch.input + static_cast<std::size_t>(entries(lines)) * entry_bytes);

    const std::size_t numbers = layout.depth() / layout.kr + p.task_size * g.line_pixels() + max_tap_pixels;
    const std::size_t padding = divide_up(padding_bytes, std::size_t{4});
    INLAY_TRY_ASSIGN(std::uint32_t* table, setup.allocate_table<std::uint32_t>(numbers + padding));
    std::fill_n(table, numbers, 0);
    std::memset(table + numbers, static_cast<int>(p.problem.product.input.zero_point), 4 * padding);
    const auto add = [&](std::int64_t row, std::int64_t column) {
      *table++ = static_cast<std::uint32_t>(static_cast<std::size_t>(row * bands.columns_ + column) * entry_size);
    };
    for (std::int64_t segment = 0; segment < layout.taps.segments; ++segment) {
      for (std::int64_t step = 0; step < bands.steps_; ++step) {
        add(segment / g.width.kernel * bands.rows(lines) + step * bands.step_rows_,
            segment % g.width.kernel * g.width.dilation);
      }
    }
    for (std::int64_t pixel = 0; pixel < lines * g.width.output; ++pixel) {
      add(pixel / g.width.output * bands.line_rows_, pixel % g.width.output * g.width.stride);
    }
    setup.name_kernel("depthwise");
    return {};
  }

  static void run(const IntegerRun& run) {
    const IntegerParams& p = run.p;
    const Operands& io = run.io;
    const Geometry& g = p.geometry;
    const DotKernels& dot = run.dot();
    const IntegerDepthwisePath bands(p.layout, g);
    const std::span offsets(io.table<std::uint32_t>(), p.layout.depth() / p.layout.kr);
    const std::uint32_t* places = offsets.data() + offsets.size();
    const DepthwiseInput source(
        p, io, reinterpret_cast<const std::uint8_t*>(places + p.task_size * g.line_pixels() + max_tap_pixels));
    const std::size_t most_pixels = chunk / dot.depthwise_pixels * dot.depthwise_pixels;
    const auto height = static_cast<std::size_t>(g.height.output);
    // Threads that split lines here, as they do in the layers around this one, keep their data to themselves.
    const std::size_t band = std::min(p.task_size, std::max<std::size_t>(divide_up(height, io.workers()), 7));
    const std::size_t plane_bands = divide_up(height, band);
    const std::size_t parts = divide_up<std::size_t>(p.layout.group_panels, task_blocks);
    const std::uint64_t cost = std::uint64_t{g.pixels()} * g.channels * (g.taps() + 4) / 2;
    io.parallel(g.lines() / height * plane_bands * parts, cost, [&](std::size_t task, std::size_t worker) {
      const std::size_t y = task / parts % plane_bands * band;
      const std::size_t line = task / parts / plane_bands * height + y;
      const std::size_t lines = std::min(band, height - y);
      auto* sums = io.worker_scratch<std::int32_t>(worker);
      std::byte* entries = io.worker_scratch<std::byte>(worker) + p.scratch.input;
      const std::size_t first = task % parts * task_blocks;
      const std::size_t end = std::min<std::size_t>(p.layout.group_panels, first + task_blocks);
      for (std::size_t block = end; block-- > first;) {
        bands.spread(run, source, line, lines, block * integer_block, block + 1 == end, entries);
        const IntegerPanel panel = run.panel(0, block);
        const DepthwiseSteps steps{entries, offsets, panel.weights, panel.bias};
        for (std::size_t pixel = 0, pixels = lines * g.line_pixels(); pixel < pixels; pixel += most_pixels) {
          const IntegerRun::Results results{line * g.line_pixels() + pixel, std::min(most_pixels, pixels - pixel), 0,
                                            block, first == 0};
          run.claim(results);
          dot.depthwise(steps, places + pixel, results.pixels, sums);
          run.store(panel.bias, sums, results);
        }
      }
    });
  }

 private:
  /// The pixels that are requantized at once.
  static constexpr std::size_t chunk = 72;
  /// A cache line, so that threads seldom share one.
  static constexpr std::size_t task_blocks = 4;

  IntegerDepthwisePath(const IntegerLayout& layout, const Geometry& g)
      : steps_(layout.padded_depth / layout.kr),
        unit_(steps_ == 1 ? g.height.stride : std::gcd(g.height.stride, layout.kr * g.height.dilation)),
        line_rows_(g.height.stride / unit_),
        step_rows_(layout.kr * g.height.dilation / unit_),
        columns_((g.width.output - 1) * g.width.stride + g.width.span()) {}

  [[nodiscard]] std::int64_t rows(std::int64_t lines) const {
    return (lines - 1) * line_rows_ + (steps_ - 1) * step_rows_ + 1;
  }

  /// The entries beside the input are the same for every block of channels, and are made only `with_sides`.
  void spread(const IntegerRun& run, const DepthwiseInput& source, std::size_t line, std::size_t lines,
              std::size_t channel, bool with_sides, std::byte* entries) const {
    const IntegerParams& p = run.p;
    const Geometry& g = p.geometry;
    const auto make_entries = run.dot().spread;
    const std::size_t size = size_of(p.problem.input_type);
    const std::size_t entry_bytes = integer_block * p.layout.kr * p.layout.element_size();
    const auto columns = static_cast<std::size_t>(columns_);
    const auto before = static_cast<std::size_t>(std::min(g.width.pad_begin, columns_));
    const std::size_t inside = std::min(columns - before, static_cast<std::size_t>(g.width.input));
    const std::size_t after = columns - before - inside;
    const std::int64_t entry_rows = rows(static_cast<std::int64_t>(lines));
    const Geometry::Origin origin = g.origin(line);

    SpreadRows padding{.rows = {}, .pitch = 0, .words = size > 1, .flip = p.input_flip};
    padding.rows.fill(source.padding());
    SpreadRows from = padding;
    from.pitch = g.channels * size;
    for (std::int64_t kz = 0, z = origin.z; kz < g.depth.kernel; ++kz, z += g.depth.dilation) {
      std::byte* to =
          entries + static_cast<std::size_t>(kz * rows(static_cast<std::int64_t>(p.task_size))) * columns * entry_bytes;
      for (std::int64_t row = 0; row < entry_rows; ++row, to += columns * entry_bytes) {
        std::int64_t y = origin.y + row * unit_;
        for (std::size_t t = 0, kr = p.layout.kr; t < kr; ++t, y += g.height.dilation) {
          from.rows[t] = source.row(g, origin.image, z, y) + channel * size;
        }
        make_entries(from, inside, to + before * entry_bytes);
        if (with_sides) {
          make_entries(padding, before, to);
          make_entries(padding, after, to + (before + inside) * entry_bytes);
        }
      }
    }
  }

  /// Down one column of the kernel.
  std::int64_t steps_;
  /// The input rows from one row of entries to the next, and the rows of entries between lines, and between steps.
  std::int64_t unit_;
  std::int64_t line_rows_;
  std::int64_t step_rows_;
  std::int64_t columns_;
};

}  // namespace inlay::detail
