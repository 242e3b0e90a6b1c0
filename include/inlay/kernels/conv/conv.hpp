// The tuned Conv kernel: a GEMM that reads the input in place, or the depthwise or the Winograd path.
#pragma once

#include "inlay/kernels/common/weights.hpp"
#include "inlay/kernels/conv/depthwise.hpp"
#include "inlay/kernels/conv/winograd.hpp"
#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/conv.hpp"

namespace inlay {
namespace detail {

/// The panels or the narrow columns of each group in turn, or depthwise chunks.
struct ConvLayout {
  GemmTile tile{};
  std::size_t groups = 1;
  /// Of one group.
  std::size_t columns = 0;
  std::size_t depth = 0;
  std::size_t channels = 0;

  static ConvLayout of(const Shape& weights, const Conv& layer, const GemmTile& tile) {
    const auto count = static_cast<std::size_t>(layer.groups);
    return {tile, count, weights.count(0, 1) / count, weights.count(1), weights.count(weights.rank() - 1)};
  }

  [[nodiscard]] bool depthwise() const { return groups > 1 && channels == 1; }
  [[nodiscard]] bool narrow() const { return suits_narrow_gemm(tile, columns, channels, depth); }
  [[nodiscard]] PackedFormat format() const {
    return depthwise() ? PackedFormat::FloatDepthwise
           : narrow()  ? PackedFormat::NarrowColumns
                       : PackedFormat::FloatPanels;
  }
  [[nodiscard]] std::size_t group_size() const {
    return narrow() ? narrow_columns + columns * depth : packed_gemm_size(tile, columns, depth);
  }
  [[nodiscard]] std::size_t size() const {
    return depthwise() ? packed_depthwise_size(tile, groups * columns, depth) : groups * group_size();
  }

  [[gnu::noinline]] void pack(const float* weights, const float* bias, float* packed) const {
    if (depthwise()) {
      return pack_depthwise(tile, groups * columns, depth, weights, bias, packed);
    }
    for (std::size_t group = 0; group < groups; ++group) {
      const GemmWeights<float> source{weights + group * columns * depth, depth, 1,
                                      bias != nullptr ? bias + group * columns : nullptr};
      float* to = packed + group * group_size();
      if (narrow()) {
        std::fill_n(to, narrow_columns, 0.0F);
        std::copy_n(source.bias, bias != nullptr ? columns : 0, to);
        std::copy_n(source.data, columns * depth, to + narrow_columns);
      } else {
        pack_gemm<float>(tile, columns, depth, source, to);
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Conv, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::ConvLayout layout;
    detail::Geometry geometry;
    detail::Epilogue epilogue;
    /// For the GEMM paths.
    detail::Blocking blocking;
    detail::Indirection taps;
    bool pointwise;
    DType short_weights;
    /// In a worker's scratch, where it follows any widened panel.
    std::size_t taps_offset;
    /// For the depthwise path.
    std::size_t table_columns;
    std::size_t input_count;
    std::size_t repeated_offset;
    detail::WinogradPlan winograd;
  };

  [[gnu::cold]] static Status pack(const Conv& layer, Packing& packing) {
    if (!detail::has_constant_weights(packing)) {
      return {};
    }
    const detail::Target& target = packing.target();
    const Shape& weights = packing.shape(1);
    const auto layout = detail::ConvLayout::of(weights, layer, target.floats);
    if (target.has_winograd && packing.winograd() && !layout.narrow()) {
      if (const std::size_t tile = detail::choose_winograd_tile(layer, packing.shape(0), weights, target); tile != 0) {
        return detail::pack_weights(packing, detail::WinogradLayout::of(weights, tile, target.floats));
      }
    }
    if (detail::has_short_weights(packing) && layout.format() == detail::PackedFormat::FloatPanels) {
      return detail::pack_short_panels(packing, layout.groups);
    }
    return detail::pack_weights(packing, layout);
  }

  [[gnu::cold]] static Status configure(const Conv& layer, Setup& setup, Params& p) {
    INLAY_TRY(detail::require_product_types<Scalar>(setup));
    p.layout = detail::ConvLayout::of(setup.shape(1), layer, setup.target().floats);
    p.geometry = detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1)));
    p.epilogue = detail::Epilogue::of(layer.activation);
    const bool winograd = setup.layout().format == detail::PackedFormat::FloatWinograd;
    if (winograd) {
      configure_winograd(setup, p);
    } else if (p.layout.depthwise()) {
      INLAY_TRY(configure_depthwise(setup, p));
    } else {
      configure_gemm(setup, p);
    }
    if (setup.packed() != nullptr && !winograd && setup.needs().shared_scratch == 0) {
      setup.needs().rows = p.geometry.row_window();
    }
    const std::size_t zeros = p.pointwise ? 0 : std::max(p.taps.padding_size(p.geometry), winograd ? outputs(p) : 0);
    INLAY_TRY_ASSIGN(Scalar * padding, setup.allocate_table<Scalar>(zeros));
    std::fill_n(padding, zeros, Scalar{});
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    const std::size_t pitch = io.chosen.pitch_or(outputs(p));
    if (micro.target.has_winograd && p.winograd.tile != 0) {
      return detail::WinogradConv<Micro>{micro, p.winograd, p.geometry, p.epilogue, p.layout.columns, pitch}.run(io);
    }
    const Scalar* weights = detail::packed_weights<Scalar>(io, p.layout);
    const Scalar* input = io.input<Scalar>(0);
    if (p.layout.depthwise()) {
      if (p.layout.columns > 1) {
        auto* repeated = reinterpret_cast<Scalar*>(io.shared_scratch + p.repeated_offset);
        detail::repeat_channels(std::exchange(input, repeated), p.input_count, p.layout.columns, repeated);
      }
      return detail::DepthwiseConv<Micro>{micro, p.geometry, p.table_columns, input, weights, io.table<Scalar>()}.run(
          p.epilogue, io);
    }
    const detail::Blocking blocking = p.blocking.with_rows(p.geometry.pixels());
    if (p.pointwise) {
      detail::multiply(micro, blocking,
                       {input, p.layout.depth, weights, io.output<Scalar>(), pitch, io.input<Scalar>(3),
                        p.layout.columns, p.epilogue, p.short_weights},
                       io);
    } else {
      io.parallel(blocking.count(), blocking.cost() * p.layout.groups, [&](std::size_t index, std::size_t worker) {
        run_block(p, io, weights, blocking.block(index), worker);
      });
    }
  }

  static void run_rows(Params p, const detail::RowBand& band, const Operands& io) {
    p.geometry.narrow_to(band);
    run(p, io);
  }

 private:
  using Micro = detail::MicroKernelsOf<Backend>;

  static std::size_t outputs(const Params& p) { return p.layout.groups * p.layout.columns; }

  [[gnu::cold]] static void configure_winograd(Setup& setup, Params& p) {
    p.winograd = detail::WinogradPlan::configure(setup, p.geometry);
    setup.needs().output_row = outputs(p);
    if (p.layout.columns % p.layout.tile.lanes == 0) {
      setup.allow_in_place(3);
    }
  }

  [[gnu::cold]] static Status configure_depthwise(Setup& setup, Params& p) {
    p.geometry.channels *= p.layout.columns;
    p.input_count = setup.input(0).count();
    p.repeated_offset = detail::late_packing_bytes(setup, p.layout);
    const bool slides = detail::slides_3x3(p.geometry, p.layout.tile.lanes);
    if (!slides) {
      INLAY_TRY_ASSIGN(p.table_columns, detail::depthwise_columns(p.geometry));
    }
    const std::size_t repeated = p.layout.columns > 1 ? p.input_count * p.layout.columns * sizeof(Scalar) : 0;
    setup.request_scratch(p.repeated_offset + repeated,
                          p.geometry.kernel_rows() * p.table_columns * detail::planned_pointer_bytes);
    setup.name_kernel(slides ? "depthwise3x3" : "depthwise");
    return {};
  }

  [[gnu::cold]] static void configure_gemm(Setup& setup, Params& p) {
    const detail::Geometry& g = p.geometry;

    const bool whole_rows = p.layout.groups == 1 && g.width.dilation == 1 && g.width.kernel > 1 &&
                            g.channels < setup.target().costs.few_channels && g.channels > 0;
    p.pointwise = p.layout.groups == 1 && g.is_pointwise() && !p.layout.narrow();
    p.taps = detail::Indirection::of(g, p.layout.groups, whole_rows);
    p.short_weights = detail::short_panel_type(setup);
    p.taps_offset = detail::panel_scratch_bytes(setup, p.layout);
    p.blocking = detail::Blocking::of(setup.target(), g.pixels(), p.layout.columns, p.layout.depth,
                                      g.fresh_pixels() * g.channels * sizeof(Scalar), p.short_weights);
    setup.request_scratch(
        detail::late_packing_bytes(setup, p.layout),
        p.taps_offset + (p.pointwise ? 0 : p.taps.scratch_bytes(p.blocking.block_rows, sizeof(Scalar))));
    setup.allow_in_place(3);
    setup.needs().output_row = outputs(p);
    setup.name_kernel(p.layout.narrow() ? "narrow" : p.pointwise ? "gemm" : whole_rows ? "stem" : "indirect");
  }

  static void run_block(const Params& p, const Operands& io, const Scalar* weights,
                        const detail::Blocking::Block& block, std::size_t worker) {
    auto* table = reinterpret_cast<const Scalar**>(io.worker_scratch<std::byte>(worker) + p.taps_offset);
    p.taps.fill(p.geometry, io.input<Scalar>(0), io.table<Scalar>(), block.row, block.rows, table);
    const auto& micro = detail::micro_kernels<Backend>(io);
    const auto multiply = [&](const detail::GemmBlock<Scalar>& part) {
      if constexpr (std::is_same_v<Scalar, float>) {
        if (p.layout.narrow()) {
          return micro.narrow_gemm(part);
        }
      }
      detail::gemm(micro, p.short_weights, io.worker_scratch<float>(worker), part);
    };
    const std::size_t group_size =
        p.short_weights != DType::Float32
            ? detail::short_panels_bytes(p.layout.tile, p.layout.columns, p.layout.depth) / sizeof(Scalar)
            : p.layout.group_size();
    const std::size_t channels = outputs(p);
    const std::size_t pitch = io.chosen.pitch_or(channels);
    const Scalar* residual = io.input<Scalar>(3);
    for (std::size_t group = 0; group < p.layout.groups; ++group) {
      const std::size_t column = group * p.layout.columns + block.column;
      Scalar* output = io.output<Scalar>() + block.row * pitch + column;
      multiply({.inputs = table,
                .segment_stride = block.rows,
                .input_offset = group * p.taps.segment_depth,
                .segments = p.taps.segments,
                .segment_depth = p.taps.segment_depth,
                .rows = block.rows,
                .columns = block.columns,
                .panels = weights + group * group_size,
                .first_column = block.column,
                .output = output,
                .output_stride = pitch,
                .residual = residual != nullptr ? residual + block.row * channels + column : nullptr,
                .residual_stride = channels,
                .low = p.epilogue.low,
                .high = p.epilogue.high});
      p.epilogue.finish(micro, output, block.rows, block.columns, pitch);
    }
  }
};

}  // namespace inlay
