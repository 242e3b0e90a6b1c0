// The path of IntegerConv on micro/winograd/integer_winograd.hpp. A task transforms a block of tiles, and then takes
// each panel of output channels through one product for each point.
#pragma once

#include "inlay/kernels/integer/product/params.hpp"

namespace inlay::detail {

class IntegerWinogradPath {
 public:
  [[gnu::cold]] static Status configure(Setup& setup, IntegerParams& p) {
    const std::size_t mr = setup.target().words.mr;
    const IntegerWinogradPath tiles(p);
    const std::size_t most =
        std::clamp<std::size_t>(setup.target().integer_winograd_block_bytes() / (2 * tiles.pitch_), 18, max_block - mr);
    p.task_size = std::min(tiles.count_, round_up(divide_up(tiles.count_, divide_up(tiles.count_, most)), mr));
    p.scratch.lines = integer_points * point_pitch(p) * sizeof(std::int32_t);
    p.scratch.input = p.scratch.lines + p.task_size * integer_tile * integer_tile * p.sum_row_bytes();
    setup.request_scratch((p.input_count + integer_slack) * 2, p.scratch.input + p.task_size * tiles.pitch_ * 2);
    INLAY_TRY_ASSIGN(std::int16_t* zeros, setup.allocate_table<std::int16_t>(tiles.channels_));
    std::fill_n(zeros, tiles.channels_, 0);
    setup.name_kernel("winograd");
    return {};
  }

  static void run(const IntegerRun& run) {
    const IntegerParams& p = run.p;
    const IntegerLayout& layout = p.layout;
    const IntegerWinogradPath tiles(p);
    run.copy_whole_input();
    const std::size_t tasks = divide_up(tiles.count_, p.task_size);
    const std::size_t parts = run.column_parts(tasks);
    const std::uint64_t cost = std::uint64_t{tiles.count_} * p.problem.columns * layout.depth() / 3;
    run.io.parallel(tasks * parts, cost, [&](std::size_t index, std::size_t worker) {
      const std::size_t first = index / parts * p.task_size;
      const std::size_t count = std::min(p.task_size, tiles.count_ - first);
      auto* scratch = run.io.worker_scratch<std::byte>(worker);
      std::array<const std::byte*, max_block> inputs;
      for (std::size_t i = 0; i < count; ++i) {
        auto* transformed = reinterpret_cast<std::int16_t*>(scratch + p.scratch.input) + i * tiles.pitch_;
        run.micro.winograd_input(tiles.patch(run.io, first + i), tiles.channels_, transformed);
        inputs[i] = reinterpret_cast<const std::byte*>(transformed);
      }
      IntegerRows rows{.inputs = inputs.data(),
                       .segment_stride = 0,
                       .input_offset = 0,
                       .padded_depth = layout.padded_depth,
                       .segments = 1,
                       .rows = count};
      const IntegerRun::Panels panels = run.panels_of(index % parts, parts);
      for (std::size_t i = panels.end; i-- > panels.first;) {
        IntegerPanel panel = run.panel(0, i);
        const std::span bias(std::exchange(panel.bias, zero_sums.data()), sum_pitch(panel.width));
        for (std::size_t point = 0; point < integer_points; ++point) {
          rows.input_offset = point * tiles.channels_;
          run.micro.words.gemm(rows, panel, reinterpret_cast<std::int32_t*>(scratch) + point * point_pitch(p));
          panel.weights += layout.padded_depth * panel.width * sizeof(std::int16_t);
        }
        tiles.store_tiles(run, first, count, bias,
                          {.pixel = 0, .pixels = 0, .group = 0, .panel = i, .has_first = panels.first == 0}, scratch);
      }
    });
  }

 private:
  static constexpr std::size_t max_block = 36;

  /// A tile's first output pixel.
  struct Corner {
    std::size_t image;
    std::size_t y;
    std::size_t x;
  };

  explicit IntegerWinogradPath(const IntegerParams& p)
      : g_(p.geometry),
        height_(static_cast<std::size_t>(g_.height.output)),
        width_(g_.line_pixels()),
        down_(divide_up(height_, integer_tile)),
        across_(divide_up(width_, integer_tile)),
        count_(g_.batch * down_ * across_),
        channels_(round_up<std::size_t>(g_.channels, p.layout.nr)),
        pitch_(integer_points * channels_ + integer_slack) {}

  /// In sums. An odd number of rows spreads a tile's points over the cache's sets.
  static std::size_t point_pitch(const IntegerParams& p) { return (p.task_size | 1) * p.layout.nr; }

  /// Transforms the points of one panel back. Tiles that are side by side leave together.
  void store_tiles(const IntegerRun& run, std::size_t first, std::size_t count, std::span<const std::int32_t> bias,
                   IntegerRun::Results results, std::byte* scratch) const {
    const auto* points = reinterpret_cast<const std::int32_t*>(scratch);
    auto* lines = reinterpret_cast<std::int32_t*>(scratch + run.p.scratch.lines);
    const std::size_t pitch = bias.size();
    for (std::size_t done = 0, abreast = 0; done < count; done += abreast) {
      const Corner at = corner(first + done);
      abreast = std::min(count - done, across_ - at.x / integer_tile);
      const std::size_t line_pitch = abreast * integer_tile * pitch;
      for (std::size_t i = 0; i < abreast; ++i) {
        run.micro.winograd_output(points + (done + i) * pitch, point_pitch(run.p), bias,
                                  lines + i * integer_tile * pitch, line_pitch);
      }
      for (std::size_t y = 0; y < std::min(integer_tile, height_ - at.y); ++y) {
        results.pixel = (at.image * height_ + at.y + y) * width_ + at.x;
        results.pixels = std::min(abreast * integer_tile, width_ - at.x);
        run.store(bias.data(), lines + y * line_pitch, results);
      }
    }
  }

  [[nodiscard]] Corner corner(std::size_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * integer_tile, tile % across_ * integer_tile};
  }

  [[gnu::noinline]] IntegerPatch patch(const Operands& io, std::size_t tile) const {
    const Corner at = corner(tile);
    IntegerPatch pixels;
    for (std::size_t i = 0; i < integer_patch; ++i) {
      const std::int64_t y = static_cast<std::int64_t>(at.y + i) - g_.height.pad_begin;
      const std::int16_t* row =
          y >= 0 && y < g_.height.input
              ? io.scratch<std::int16_t>() + g_.row_offset(static_cast<std::int64_t>(at.image), 0, y)
              : nullptr;
      g_.point_along(row, static_cast<std::int64_t>(at.x) - g_.width.pad_begin, 1, integer_patch,
                     io.table<std::int16_t>(), &pixels[i * integer_patch]);
    }
    return pixels;
  }

  const Geometry& g_;
  std::size_t height_;
  std::size_t width_;
  std::size_t down_;
  std::size_t across_;
  std::size_t count_;
  /// Of one point, and of one tile, once transformed.
  std::size_t channels_;
  std::size_t pitch_;
};

}  // namespace inlay::detail
