// The path of IntegerConv on micro/winograd/integer_winograd.hpp. A task transforms a block of tiles, and then takes
// each block of output channels through one product for each point. The worker's scratch holds the points' sums, the
// sums of a tile's lines, and the transformed input.
#pragma once

#include "inlay/kernels/integer/product/params.hpp"

namespace inlay::detail {

class IntegerTiles {
 public:
  [[gnu::cold]] static Status configure(const DotTiles& dot, Setup& setup, IntegerPlan& p) {
    const IntegerTiles tiles(p);
    const std::size_t most = std::clamp<std::size_t>((256 << 10) / (2 * tiles.pitch_), 18, max_block - dot.rows);
    p.block = std::min(tiles.count_, round_up(divide_up(tiles.count_, divide_up(tiles.count_, most)), dot.rows));
    p.second_part = integer_points * (p.block | 1) * sum_row_bytes;
    p.third_part = p.second_part + p.block * integer_tile * integer_tile * sum_row_bytes;
    setup.request_scratch((p.input_count + integer_slack) * 2, p.third_part + p.block * tiles.pitch_ * 2);
    INLAY_TRY_ASSIGN(std::int16_t* zeros, setup.allocate_table<std::int16_t>(tiles.channels_));
    std::fill_n(zeros, tiles.channels_, 0);
    setup.name_kernel("winograd");
    return {};
  }

  template <class I, class Dot>
  static void run(const IntegerPlan& p, const Operands& io) {
    using Transforms = IntegerWinograd<std::clamp<std::size_t>(4 * Dot::lanes, 16, 32)>;
    const IntegerLayout& layout = *io.packed<IntegerLayout>();
    const IntegerTiles tiles(p);
    p.copy_input<I, Dot>(io);
    const std::size_t blocks = divide_up(tiles.count_, p.block);
    const std::size_t parts = IntegerPlan::column_parts(io, blocks, layout.blocks);
    const std::uint64_t cost = std::uint64_t{tiles.count_} * p.problem.columns * layout.depth() / 3;
    io.parallel(blocks * parts, cost, [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task / parts * p.block;
      const std::size_t count = std::min(p.block, tiles.count_ - first);
      auto* scratch = io.worker_scratch<std::byte>(worker);
      auto* points = reinterpret_cast<std::int32_t*>(scratch);
      std::array<const std::int16_t*, max_block> inputs;
      for (std::size_t i = 0; i < count; ++i) {
        auto* transformed = reinterpret_cast<std::int16_t*>(scratch + p.third_part) + i * tiles.pitch_;
        Transforms::transform_input(tiles.patch(io, first + i), tiles.channels_, transformed);
        inputs[i] = transformed;
      }
      // An odd pitch spreads a tile's points over the cache's sets.
      const std::size_t point_pitch = (p.block | 1) * integer_block;
      const std::size_t last = (task % parts + 1) * layout.blocks / parts;
      for (std::size_t block = task % parts * layout.blocks / parts; block < last; ++block) {
        const ChannelBlock& channels = IntegerPlan::channel_block(io, block);
        const std::size_t left = p.problem.columns - block * integer_block;
        const std::size_t width = integer_panel_width(left, Dot::tiles);
        for (std::size_t point = 0; point < integer_points; ++point) {
          IntegerGemm<Dot>::multiply(
              {inputs.data(), 0, point * tiles.channels_, 1, layout.padded_depth, count},
              IntegerPlan::weights_of<std::int16_t>(channels) + point * layout.padded_depth * width, width,
              points + point * point_pitch);
        }
        auto* lines = reinterpret_cast<std::int32_t*>(scratch + p.second_part);
        // Tiles that are side by side leave together.
        for (std::size_t done = 0, run = 0; done < count; done += run) {
          const Corner corner = tiles.corner(first + done);
          run = std::min(count - done, tiles.across_ - corner.x / integer_tile);
          const std::size_t line_pitch = run * integer_tile * integer_block;
          for (std::size_t i = 0; i < run; ++i) {
            Transforms::transform_output(points + (done + i) * integer_block, point_pitch,
                                         lines + i * integer_tile * integer_block, line_pitch);
          }
          for (std::size_t y = 0; y < std::min(integer_tile, tiles.height_ - corner.y); ++y) {
            p.store<I>(io, channels, lines + y * line_pitch,
                       (corner.image * tiles.height_ + corner.y + y) * tiles.width_ + corner.x,
                       std::min(run * integer_tile, tiles.width_ - corner.x), block * integer_block, left);
          }
        }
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

  explicit IntegerTiles(const IntegerPlan& p)
      : g_(p.geometry),
        height_(static_cast<std::size_t>(g_.height.output)),
        width_(g_.line_pixels()),
        down_(divide_up(height_, integer_tile)),
        across_(divide_up(width_, integer_tile)),
        count_(g_.batch * down_ * across_),
        channels_(round_up(g_.channels, integer_block)),
        pitch_(integer_points * channels_ + integer_slack) {}

  [[nodiscard]] Corner corner(std::size_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * integer_tile, tile % across_ * integer_tile};
  }

  [[gnu::noinline]] std::array<const std::int16_t*, integer_points> patch(const Operands& io, std::size_t tile) const {
    const Corner at = corner(tile);
    std::array<const std::int16_t*, integer_points> pixels;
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
