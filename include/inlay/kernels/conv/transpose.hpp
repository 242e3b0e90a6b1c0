// The tuned ConvTranspose kernel. A GEMM gives every tap's contribution for a block of input pixels, and these are then
// added where they land, so no multiplication is spent on the zeros between strides.
#pragma once

#include "inlay/kernels/common/geometry.hpp"
#include "inlay/kernels/common/weights.hpp"
#include "inlay/kernels/conv/spread_bands.hpp"
#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/conv.hpp"

namespace inlay {
namespace detail {

[[gnu::cold]] inline Geometry spreading_geometry(const ConvTranspose& layer, const Shape& input, const Shape& weights) {
  return Geometry::of(input, [&](std::size_t i) { return spread_window(layer, i, input[i + 1], weights[i + 1]); });
}

/// Per group, a matrix with a column for each tap and output channel; or, if depthwise, a row of channels for each tap.
/// The bias of all groups follows.
struct ConvTransposeLayout {
  GemmTile tile{};
  std::size_t groups = 1;
  /// Of one group.
  std::size_t outputs = 0;
  std::size_t depth = 0;
  std::size_t taps = 0;

  static ConvTransposeLayout of(const Shape& weights, const ConvTranspose& layer, const GemmTile& tile) {
    const auto count = static_cast<std::size_t>(layer.groups);
    const std::size_t last = weights.rank() - 1;
    return {tile, count, weights.count(0, 1) / count, weights.count(last), weights.count(1, last)};
  }

  static PackedFormat format() { return PackedFormat::TransposedPanels; }
  [[nodiscard]] bool depthwise() const { return outputs == 1 && depth == 1; }
  [[nodiscard]] std::size_t group_size() const {
    return depthwise() ? taps : packed_gemm_size(tile, taps * outputs, depth);
  }
  [[nodiscard]] std::size_t size() const { return groups * (group_size() + outputs); }

  [[gnu::cold, gnu::noinline]] void pack(const float* weights, const float* bias, float* packed) const {
    const std::size_t panel = tile.nr();
    const std::size_t columns = taps * outputs;
    std::fill_n(packed, size(), 0.0F);
    for (std::size_t group = 0; group < groups; ++group) {
      for (std::size_t column = 0; column < columns; ++column) {
        if (depthwise()) {
          packed[column * groups + group] = weights[group * taps + column];
          continue;
        }
        const std::size_t first = column - column % panel;
        const std::size_t width = round_up(std::min(panel, columns - first), tile.lanes);
        float* target = packed + group * group_size() + first * (depth + 1) + column % panel;
        const float* source = weights + ((group * outputs + column % outputs) * taps + column / outputs) * depth;
        for (std::size_t k = 0; k < depth; ++k) {
          target[(k + 1) * width] = source[k];
        }
      }
    }
    std::copy_n(bias, bias != nullptr ? groups * outputs : 0, packed + groups * group_size());
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<ConvTranspose, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::ConvTransposeLayout layout;
    detail::Geometry geometry;
    Unary activation;
    /// For the most pixels that are multiplied at once.
    detail::Blocking blocking;
    detail::SpreadBands bands;
  };

  [[gnu::cold]] static Status pack(const ConvTranspose& layer, Packing& packing) {
    if (!detail::has_constant_weights(packing)) {
      return {};
    }
    return detail::pack_weights(packing,
                                detail::ConvTransposeLayout::of(packing.shape(1), layer, packing.target().floats));
  }

  [[gnu::cold]] static Status configure(const ConvTranspose& layer, Setup& setup, Params& p) {
    INLAY_TRY(detail::require_product_types<Scalar>(setup));
    p.layout = detail::ConvTransposeLayout::of(setup.shape(1), layer, setup.target().floats);
    p.geometry = detail::spreading_geometry(layer, setup.shape(0), setup.shape(1));
    p.activation = layer.activation;
    const std::size_t columns = p.layout.taps * p.layout.outputs;
    const std::size_t fitting =
        std::max(setup.target().gemm_block_bytes() / sizeof(Scalar) / columns, 8 * p.layout.tile.mr);
    p.bands = detail::SpreadBands::of(p.geometry, setup.shape(0), setup.output().shape);
    if (const std::size_t pixels = p.bands.most_inputs(); pixels != 0) {
      p.blocking = detail::Blocking::of(setup.target(), std::min(fitting, pixels), columns, p.layout.depth);
    }
    setup.request_scratch(detail::late_packing_bytes(setup, p.layout), p.blocking.rows * columns * sizeof(Scalar));
    setup.name_kernel(p.layout.depthwise() ? "depthwise" : "gemm");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const Scalar* weights = detail::packed_weights<Scalar>(io, p.layout);
    const std::size_t tasks = p.geometry.batch * p.bands.count;
    const std::uint64_t cost = std::uint64_t{tasks} * p.bands.most_inputs() * p.layout.size();
    // A lone band shares out its products instead.
    Operands within = io;
    within.executor = tasks == 1 ? io.executor : nullptr;
    io.parallel(tasks, cost, [&](std::size_t task, std::size_t worker) {
      run_band(p, p.bands.band(task), weights, io.worker_scratch<Scalar>(worker), within);
    });
  }

 private:
  static void run_band(const Params& p, const detail::SpreadBand& band, const Scalar* weights, Scalar* products,
                       const Operands& io) {
    const detail::ConvTransposeLayout& layout = p.layout;
    const auto& micro = detail::micro_kernels<Backend>(io);
    const std::size_t channels = layout.groups * layout.outputs;
    Scalar* output = io.output<Scalar>();
    for (std::size_t pixel = band.first_output; pixel < band.end_output; ++pixel) {
      std::copy_n(weights + layout.groups * layout.group_size(), channels, output + pixel * channels);
    }
    if (!layout.depthwise()) {
      multiply_and_spread(p, band, weights, products, io);
    }
    for (std::size_t pixel = band.first_input; layout.depthwise() && pixel < band.end_input; ++pixel) {
      spread(p.geometry, band, pixel, [&](std::size_t tap, std::size_t target) {
        micro.add_product_of_rows(output + target * channels, channels, io.input<Scalar>(0) + pixel * channels,
                                  weights + tap * channels);
      });
    }
    if (p.activation.op != UnaryOp::Identity) {
      Scalar* results = output + band.first_output * channels;
      detail::activate(micro, p.activation, results, results, (band.end_output - band.first_output) * channels);
    }
  }

  static void multiply_and_spread(const Params& p, const detail::SpreadBand& band, const Scalar* weights,
                                  Scalar* products, const Operands& io) {
    const detail::ConvTransposeLayout& layout = p.layout;
    const auto& micro = detail::micro_kernels<Backend>(io);
    const std::size_t columns = layout.taps * layout.outputs;
    for (std::size_t first = band.first_input; first < band.end_input; first += p.blocking.rows) {
      const std::size_t count = std::min(p.blocking.rows, band.end_input - first);
      const auto blocking = p.blocking.with_rows(count);
      for (std::size_t group = 0; group < layout.groups; ++group) {
        const Scalar* input = io.input<Scalar>(0) + first * p.geometry.channels + group * layout.depth;
        detail::multiply(micro, blocking,
                         {input, p.geometry.channels, weights + group * layout.group_size(), products, columns}, io);
        for (std::size_t i = 0; i < count; ++i) {
          spread(p.geometry, band, first + i, [&](std::size_t tap, std::size_t target) {
            Scalar* sums = io.output<Scalar>() + (target * layout.groups + group) * layout.outputs;
            micro.add_rows(sums, layout.outputs, sums, products + i * columns + tap * layout.outputs);
          });
        }
      }
    }
  }

  /// Calls visit(tap, output pixel) for each tap of an input pixel that lands inside the band.
  template <class Visitor>
  static void spread(const detail::Geometry& g, const detail::SpreadBand& band, std::size_t pixel,
                     const Visitor& visit) {
    const detail::WindowAxis& d = g.depth;
    const detail::WindowAxis& h = g.height;
    const detail::WindowAxis& w = g.width;
    const std::int64_t line = static_cast<std::int64_t>(pixel) / w.input;
    const std::int64_t plane = line / h.input;
    const std::int64_t x_first = static_cast<std::int64_t>(pixel) % w.input * w.stride - w.pad_begin;
    std::size_t tap = 0;
    for (std::int64_t kz = 0, z = plane % d.input * d.stride - d.pad_begin; kz < d.kernel; ++kz, z += d.dilation) {
      for (std::int64_t ky = 0, y = line % h.input * h.stride - h.pad_begin; ky < h.kernel; ++ky, y += h.dilation) {
        for (std::int64_t kx = 0, x = x_first; kx < w.kernel; ++kx, x += w.dilation, ++tap) {
          if (z < 0 || z >= d.output || y < 0 || y >= h.output || x < 0 || x >= w.output) {
            continue;
          }
          const auto target =
              static_cast<std::size_t>(((plane / d.input * d.output + z) * h.output + y) * w.output + x);
          if (target >= band.first_output && target < band.end_output) {
            visit(tap, target);
          }
        }
      }
    }
  }
};

}  // namespace inlay
