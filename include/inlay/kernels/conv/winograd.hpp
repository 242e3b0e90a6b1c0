// The path of Conv for 3 x 3 windows at stride 1: blocks of tiles are transformed, multiplied point by point with one
// GEMM each, and transformed back.
#pragma once

#include "inlay/kernels/common/geometry.hpp"
#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/conv.hpp"

namespace inlay::detail {

/// The side of the output tile that is estimated to be fastest: 2, 4, or 0 for the direct method.
[[gnu::cold]] inline std::size_t choose_winograd_tile(const Conv& layer, const Shape& input, const Shape& weights,
                                                      const Target& target) {
  const std::size_t lanes = target.floats.lanes;
  const Costs& costs = target.costs;
  const auto plain = [](const Dims& list) { return list.at_or(0, 1) == 1 && list.at_or(1, 1) == 1; };
  if (layer.groups != 1 || weights.rank() != 4 || weights[1] != 3 || weights[2] != 3 || weights.count(0, 1) < lanes ||
      weights.count(3) < lanes || !plain(layer.window.strides) || !plain(layer.window.dilations)) {
    return 0;
  }
  // The weights are packed before dynamic extents are known, so those are taken to be middling.
  const auto extent = [&](std::size_t axis) {
    const std::int64_t size = input.at_or(axis + 1, dynamic);
    return size != dynamic ? slide_window(layer.window, axis, size, 3).output : 28;
  };
  const auto channels = static_cast<float>(weights[3]);
  const auto outputs = static_cast<float>(round_up(weights.count(0, 1), lanes));

  const auto cost = [&](std::int64_t tile, float points, float transform) {
    const auto tiles = static_cast<float>(std::max<std::int64_t>(input.at_or(0, 1), 1)) *
                       static_cast<float>(divide_up(extent(0), tile)) * static_cast<float>(divide_up(extent(1), tile));
    const float products = tiles * points * (channels + (tile > 1 ? 4.0F : 0.0F)) * outputs;
    const float loading = points * channels * outputs * costs.weight_fetch;
    return std::max(products, loading) + std::min(products, loading) / 4 + tiles * transform * (channels + outputs);
  };
  const float direct = cost(1, 9, 0) * costs.direct_product;
  const float by_two = cost(2, 16, costs.winograd2_transform);
  const float by_four = cost(4, 36, costs.winograd4_transform);
  // In float16 the large tile rounds several times as much as the direct method.
  const bool allows_four = target.floats.element_bytes == sizeof(float);
  return allows_four && by_four < std::min(direct, by_two) ? 4 : by_two < direct ? 2 : 0;
}

/// A matrix for each point, and then the bias.
struct WinogradLayout {
  GemmTile gemm;
  std::size_t tile;
  std::size_t outputs;
  std::size_t channels;

  static WinogradLayout of(const Shape& weights, std::size_t side, const GemmTile& gemm) {
    return {gemm, side, weights.count(0, 1), weights.count(3)};
  }

  static PackedFormat format() { return PackedFormat::FloatWinograd; }

  [[nodiscard]] std::size_t size() const {
    return (tile + 2) * (tile + 2) * packed_gemm_size(gemm, outputs, channels) + outputs;
  }

  [[gnu::cold]] void pack(const float* weights, const float* bias, float* packed) const {
    pack_winograd(gemm, tile, outputs, channels, weights, packed);
    float* end = packed + size() - outputs;
    bias != nullptr ? std::copy_n(bias, outputs, end) : std::fill_n(end, outputs, 0.0F);
  }
};

struct WinogradPlan {
  /// 0 if the path is not taken.
  std::size_t tile = 0;
  std::size_t tiles_across = 0;
  std::size_t tiles_down = 0;
  std::size_t tiles = 0;
  std::size_t block_tiles = 0;
  std::size_t matrix_size = 0;
  /// Between the points of a block, in elements. A line more than they need, so that they fall in different cache sets.
  std::size_t input_stride = 0;
  std::size_t product_stride = 0;
  /// Whether each thread takes whole blocks. If there are too few for that, the threads share each phase of a block.
  bool own_blocks = false;

  [[gnu::cold]] static WinogradPlan configure(Setup& setup, const Geometry& g) {
    const auto [gemm, tile, outputs, channels] = setup.layout().described_as<WinogradLayout>();
    WinogradPlan p{tile};
    p.tiles_across = divide_up(g.line_pixels(), p.tile);
    p.tiles_down = divide_up(static_cast<std::size_t>(g.height.output), p.tile);
    p.tiles = g.batch * p.tiles_down * p.tiles_across;
    p.matrix_size = packed_gemm_size(gemm, outputs, channels);
    // A block should stay in L2, but must be long enough to repay reading all the weights.
    const std::size_t padded = round_up(outputs, gemm.lanes);
    const std::size_t cached_elements = setup.target().winograd_block_bytes() / gemm.element_bytes;
    const std::size_t least = p.points() * p.matrix_size > 6 * cached_elements ? 64 : 2 * gemm.mr;
    const std::size_t wanted =
        std::clamp<std::size_t>(cached_elements / (p.points() * (g.channels + padded)), least, 64);
    p.block_tiles = std::min(round_up(divide_up(p.tiles, divide_up(p.tiles, wanted)), gemm.mr), p.tiles);
    p.input_stride = round_up(p.block_tiles * g.channels, 32) + 16;
    p.product_stride = round_up(p.block_tiles * padded, 32) + 16;
    p.own_blocks = p.blocks() >= 6;
    const std::size_t block_bytes = p.points() * (p.input_stride + p.product_stride) * gemm.element_bytes;
    // Each worker's scratch begins with a pixel that takes the results outside the picture.
    const std::size_t spare_bytes = round_up(outputs * gemm.element_bytes, buffer_alignment);
    setup.request_scratch(p.own_blocks ? 0 : block_bytes, spare_bytes + (p.own_blocks ? block_bytes : 0));
    setup.name_kernel(p.tile == 2 ? "winograd2" : "winograd4");
    return p;
  }

  [[nodiscard]] constexpr std::size_t points() const { return (tile + 2) * (tile + 2); }
  [[nodiscard]] constexpr std::size_t blocks() const { return divide_up(tiles, block_tiles); }
};

/// One run. The table holds a pixel of zeros, of the input's or the output's channels, whichever is more.
template <class Micro>
struct WinogradConv {
  using Scalar = typename Micro::Scalar;

  const Micro& micro;
  const WinogradPlan& plan;
  const Geometry& g;
  const Epilogue& epilogue;
  std::size_t outputs;
  std::size_t output_pitch;

  void run(const Operands& io) const {
    if (!plan.own_blocks) {
      for (std::size_t block = 0; block < plan.blocks(); ++block) {
        run_block(block, io.scratch<Scalar>(), io);
      }
      return;
    }
    io.parallel(plan.blocks(), cost(plan.tiles), [&](std::size_t block, std::size_t worker) {
      Operands alone = io;
      alone.executor = nullptr;
      alone.first_worker_scratch = io.worker_scratch<std::byte>(worker);
      run_block(block, io.worker_scratch<Scalar>(worker) + round_up(outputs, buffer_alignment / sizeof(Scalar)), alone);
    });
  }

  struct Corner {
    std::int64_t image;
    std::int64_t y;
    std::int64_t x;
  };

  [[nodiscard]] Corner corner(std::size_t index) const {
    const std::size_t row = index / plan.tiles_across;
    return {static_cast<std::int64_t>(row / plan.tiles_down),
            static_cast<std::int64_t>(row % plan.tiles_down * plan.tile),
            static_cast<std::int64_t>(index % plan.tiles_across * plan.tile)};
  }

  [[nodiscard]] std::uint64_t cost(std::size_t tiles) const {
    return std::uint64_t{tiles} * plan.points() * plan.matrix_size / 4;
  }

  [[gnu::noinline]] void run_block(std::size_t block, Scalar* points, const Operands& io) const {
    const std::size_t first = block * plan.block_tiles;
    const std::size_t count = std::min(plan.block_tiles, plan.tiles - first);
    const std::size_t padded = round_up(outputs, micro.target.floats.lanes);
    Scalar* products = points + plan.points() * plan.input_stride;
    io.parallel(count, cost(count) / 4, [&](std::size_t i, std::size_t /*worker*/) {
      transform_input(corner(first + i), points + i * g.channels, io);
    });
    io.parallel(plan.points(), cost(count), [&](std::size_t point, std::size_t /*worker*/) {
      multiply_block(micro, {count, padded, g.channels, count, padded}, 0,
                     {points + point * plan.input_stride, g.channels, io.packed<Scalar>() + point * plan.matrix_size,
                      products + point * plan.product_stride, padded});
    });
    io.parallel(count, cost(count) / 4, [&](std::size_t i, std::size_t worker) {
      transform_output(corner(first + i), products + i * padded, io.worker_scratch<Scalar>(worker), io);
    });
  }

  void transform_input(const Corner& at, Scalar* points, const Operands& io) const {
    const std::size_t side = plan.tile + 2;
    WinogradInput<Scalar> tile;
    tile.channels = g.channels;
    tile.points = points;
    tile.point_stride = plan.input_stride;
    for (std::size_t i = 0; i < side; ++i) {
      const std::int64_t y = at.y + static_cast<std::int64_t>(i) - g.height.pad_begin;
      const Scalar* row = y >= 0 && y < g.height.input ? io.input<Scalar>(0) + g.row_offset(at.image, 0, y) : nullptr;
      g.point_along(row, at.x - g.width.pad_begin, 1, side, io.table<Scalar>(), &tile.pixels[i * side]);
    }
    if constexpr (std::is_same_v<Scalar, Half>) {
      micro.winograd2_input(tile);
    } else {
      (plan.tile == 2 ? micro.winograd2_input : micro.winograd4_input)(tile);
    }
  }

  void transform_output(const Corner& at, const Scalar* products, Scalar* spare, const Operands& io) const {
    WinogradOutput<Scalar> tile{.products = products,
                                .point_stride = plan.product_stride,
                                .channels = outputs,
                                .bias = io.packed<Scalar>() + plan.points() * plan.matrix_size,
                                .pixels = {},
                                .residuals = {},
                                .low = epilogue.low,
                                .high = epilogue.high};
    const std::size_t rows = std::min(plan.tile, static_cast<std::size_t>(g.height.output - at.y));
    const std::size_t columns = std::min(plan.tile, static_cast<std::size_t>(g.width.output - at.x));
    const auto first = static_cast<std::size_t>((at.image * g.height.output + at.y) * g.width.output + at.x);
    const Scalar* residual = io.input<Scalar>(3);
    for (std::size_t y = 0, i = 0; y < plan.tile; ++y) {
      for (std::size_t x = 0; x < plan.tile; ++x, ++i) {
        const bool inside = y < rows && x < columns;
        const std::size_t pixel = first + y * g.line_pixels() + x;
        tile.pixels[i] = inside ? io.output<Scalar>() + pixel * output_pitch : spare;
        if (residual != nullptr) {
          tile.residuals[i] = inside ? residual + pixel * outputs : io.table<Scalar>();
        }
      }
    }
    if constexpr (std::is_same_v<Scalar, Half>) {
      micro.winograd2_output(tile);
    } else {
      (plan.tile == 2 ? micro.winograd2_output : micro.winograd4_output)(tile);
    }
    for (std::size_t y = 0; y < rows; ++y) {
      epilogue.finish(micro, tile.pixels[y * plan.tile], columns, outputs, output_pitch);
    }
  }
};

}  // namespace inlay::detail
