// The tuned Conv kernel: a GEMM that reads the input in place, or the depthwise or the Winograd path.
#pragma once

#include "inlay/kernels/common/weights.hpp"
#include "inlay/kernels/conv/depthwise.hpp"
#include "inlay/kernels/conv/winograd.hpp"
#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/conv.hpp"

namespace inlay {
namespace detail {

struct ConvLayout {
  Tiles tiles{};
  std::size_t groups = 1;
  /// Of one group.
  std::size_t columns = 0;
  std::size_t depth = 0;
  bool depthwise = false;

  static ConvLayout of(const Shape& weights, const Conv& layer, const Tiles& target) {
    const auto count = static_cast<std::size_t>(layer.groups);
    return {target, count, weights.count(0, 1) / count, weights.count(1), count > 1 && weights.back() == 1};
  }

  [[nodiscard]] std::size_t group_size() const { return packed_gemm_size(tiles, columns, depth); }
  [[nodiscard]] std::size_t size() const {
    return depthwise ? packed_depthwise_size(tiles, groups * columns, depth) : groups * group_size();
  }

  [[gnu::noinline]] void pack(const float* weights, const float* bias, float* packed) const {
    if (depthwise) {
      return pack_depthwise(tiles, groups * columns, depth, weights, bias, packed);
    }
    for (std::size_t group = 0; group < groups; ++group) {
      const GemmWeights source{weights + group * columns * depth, depth, 1,
                               bias != nullptr ? bias + group * columns : nullptr};
      pack_gemm(tiles, columns, depth, source, packed + group * group_size());
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Conv, Backend> {
  struct Params {
    detail::ConvLayout layout;
    detail::Geometry geometry;
    detail::Epilogue epilogue;
    std::size_t output_pitch;
    /// For the GEMM paths.
    detail::Blocking blocking;
    detail::TapTable taps;
    bool pointwise;
    /// For the depthwise path.
    std::size_t table_columns;
    std::size_t input_count;
    std::size_t repeated_offset;
    detail::WinogradPlan winograd;
  };

  [[gnu::cold]] static Status pack(const Conv& layer, Packing& packing) {
    if constexpr (has_winograd) {
      if (packing.winograd() && detail::has_constant_weights(packing)) {
        if (const std::size_t tile = detail::choose_winograd_tile(layer, packing.shape(0), packing.shape(1), V::lanes);
            tile != 0) {
          packing.set_variant(static_cast<std::uint32_t>(tile));
          return detail::pack_constant_weights<detail::WinogradLayout>(packing, tile, V::tiles);
        }
      }
    }
    return detail::pack_constant_weights<detail::ConvLayout>(packing, layer, V::tiles);
  }

  [[gnu::cold]] static Status configure(const Conv& layer, Setup& setup, Params& p) {
    INLAY_TRY(setup.require_float32());
    p.layout = detail::ConvLayout::of(setup.shape(1), layer, V::tiles);
    p.geometry = detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1)));
    p.epilogue = detail::Epilogue::of(layer.activation);
    p.output_pitch = p.layout.groups * p.layout.columns;
    if (has_winograd && setup.variant() != 0) {
      configure_winograd(setup, p);
    } else if (p.layout.depthwise) {
      INLAY_TRY(configure_depthwise(setup, p));
    } else {
      configure_gemm(setup, p);
    }
    if (setup.packed() != nullptr && setup.variant() == 0 && setup.needs().shared_scratch == 0) {
      setup.needs().bands = &p.geometry;
    }
    const std::size_t zeros =
        p.pointwise ? 0 : std::max(p.taps.padding_size(p.geometry), setup.variant() != 0 ? p.output_pitch : 0);
    INLAY_TRY_ASSIGN(float* padding, setup.allocate_table<float>(zeros));
    std::fill_n(padding, zeros, 0.0F);
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if constexpr (has_winograd) {
      if (p.winograd.tile != 0) {
        return detail::WinogradConv<V>{p.winograd, p.geometry, p.epilogue, p.layout.columns, p.output_pitch}.run(io);
      }
    }
    const float* weights = detail::packed_weights(io, p.layout);
    const float* input = io.input<float>(0);
    if (p.layout.depthwise) {
      if (p.layout.columns > 1) {
        auto* repeated = reinterpret_cast<float*>(io.shared_scratch + p.repeated_offset);
        detail::repeat_channels(std::exchange(input, repeated), p.input_count, p.layout.columns, repeated);
      }
      return detail::DepthwiseConv<V>{p.geometry, p.table_columns, input, weights, io.table<float>()}.run(p.epilogue,
                                                                                                          io);
    }
    const detail::Blocking blocking = p.blocking.with_rows(p.geometry.pixels());
    if (p.pointwise) {
      detail::multiply<V>(blocking,
                          {input, p.layout.depth, weights, io.output<float>(), p.output_pitch, io.input<float>(3),
                           p.layout.columns, p.epilogue},
                          io);
    } else {
      io.parallel(blocking.count(), blocking.cost() * p.layout.groups, [&](std::size_t index, std::size_t worker) {
        run_block(p, io, weights, blocking.block(index), worker);
      });
    }
  }

 private:
  using V = typename Backend::Vectors;
  /// Scalar targets are short of memory, and its weights are up to four times as large.
  static constexpr bool has_winograd = V::lanes > 1;

  [[gnu::cold]] static void configure_winograd(Setup& setup, Params& p) {
    p.winograd = detail::WinogradPlan::configure(setup, V::tiles, p.geometry, p.layout.columns);
    setup.needs().output_pitch = &p.output_pitch;
    if (p.layout.columns % V::lanes == 0) {
      setup.allow_in_place(3);
    }
  }

  [[gnu::cold]] static Status configure_depthwise(Setup& setup, Params& p) {
    p.geometry.channels *= p.layout.columns;
    p.input_count = setup.input(0).count();
    p.repeated_offset = detail::late_packing_bytes(setup, p.layout);
    const bool slides = detail::slides_3x3(p.geometry, V::lanes);
    if (!slides) {
      INLAY_TRY_ASSIGN(p.table_columns, detail::depthwise_columns(p.geometry));
    }
    const std::size_t repeated = p.layout.columns > 1 ? p.input_count * p.layout.columns * sizeof(float) : 0;
    setup.request_scratch(p.repeated_offset + repeated, p.geometry.kernel_rows() * p.table_columns * 8);
    setup.name_kernel(slides ? "depthwise3x3" : "depthwise");
    return {};
  }

  [[gnu::cold]] static void configure_gemm(Setup& setup, Params& p) {
    const detail::Geometry& g = p.geometry;
    // Below this, a tap is too short to repay loading its pointers.
    constexpr std::size_t few_channels = 48;
    const bool whole_rows = p.layout.groups == 1 && g.width.dilation == 1 && g.width.kernel > 1 &&
                            g.channels < few_channels && g.channels > 0;
    p.pointwise = p.layout.groups == 1 && g.is_pointwise();
    p.taps = detail::TapTable::of(g, p.layout.groups, whole_rows);
    p.blocking = detail::Blocking::of(V::tiles.gemm_rows, V::tiles.gemm_columns(), g.pixels(), p.layout.columns,
                                      p.layout.depth, sizeof(float), g.fresh_pixels() * g.channels * sizeof(float));
    setup.request_scratch(detail::late_packing_bytes(setup, p.layout),
                          p.pointwise ? 0 : p.taps.scratch_bytes(p.blocking.block_rows, sizeof(float)));
    setup.allow_in_place(3);
    setup.needs().output_pitch = &p.output_pitch;
    setup.name_kernel(p.pointwise ? "gemm" : whole_rows ? "stem" : "indirect");
  }

  static void run_block(const Params& p, const Operands& io, const float* weights, const detail::Blocking::Block& block,
                        std::size_t worker) {
    const float** table = io.worker_scratch<const float*>(worker);
    p.taps.fill(p.geometry, io.input<float>(0), io.table<float>(), block.row, block.rows, table);
    const std::size_t channels = p.layout.groups * p.layout.columns;
    const float* residual = io.input<float>(3);
    for (std::size_t group = 0; group < p.layout.groups; ++group) {
      const std::size_t column = group * p.layout.columns + block.column;
      float* output = io.output<float>() + block.row * p.output_pitch + column;
      detail::Gemm<V>::multiply(
          {.inputs = table,
           .segment_stride = block.rows,
           .input_offset = group * p.taps.segment_depth,
           .segments = p.taps.segments,
           .segment_depth = p.taps.segment_depth,
           .rows = block.rows,
           .columns = block.columns,
           .weights = weights + group * p.layout.group_size() + block.column * (p.layout.depth + 1),
           .output = output,
           .output_stride = p.output_pitch,
           .residual = residual != nullptr ? residual + block.row * channels + column : nullptr,
           .residual_stride = channels,
           .low = p.epilogue.low,
           .high = p.epilogue.high});
      p.epilogue.template finish<V>(output, block.rows, block.columns, p.output_pitch);
    }
  }
};

}  // namespace inlay
