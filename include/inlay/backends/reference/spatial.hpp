// CpuRef's sliding windows, written as their definitions: for each output pixel, visit each tap.
#pragma once

#include <array>
#include <limits>

#include "inlay/backends/reference/matrix.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/pool.hpp"

namespace inlay {
namespace detail::reference {

struct Taps {
  static constexpr std::int64_t in_padding = -1;
  static constexpr std::int64_t nowhere = -2;

  std::array<WindowAxis, max_spatial_rank> axes{};
  std::size_t rank = 0;
  bool transposed = false;
  std::size_t pixels = 0;
  std::size_t count = 1;
  std::size_t inputs = 0;
  std::size_t outputs = 0;

  template <class Axis>
  static Taps of(const Setup& setup, Axis axis) {
    const Shape& output = setup.output().shape;
    Taps taps{.rank = output.rank() - 2,
              .pixels = output.count(0, output.rank() - 1),
              .inputs = setup.shape(0).count(output.rank() - 1),
              .outputs = output.count(output.rank() - 1)};
    for (std::size_t i = 0; i < taps.rank; ++i) {
      taps.axes[i] = axis(i, setup.shape(0)[i + 1]);
      taps.count *= static_cast<std::size_t>(taps.axes[i].kernel);
    }
    return taps;
  }

  /// The input pixel that a tap of an output pixel reads, or in_padding, or nowhere.
  [[nodiscard]] std::int64_t source(std::size_t pixel, std::size_t tap) const {
    auto place = static_cast<std::int64_t>(pixel);
    auto offset = static_cast<std::int64_t>(tap);
    std::int64_t index = 0;
    std::int64_t pitch = 1;
    bool padded = false;
    for (std::size_t i = rank; i-- > 0;) {
      const WindowAxis& a = axes[i];
      const std::int64_t reach = offset % a.kernel * a.dilation - a.pad_begin;
      const std::int64_t at = transposed ? (place % a.output - reach) / a.stride : place % a.output * a.stride + reach;
      if (transposed ? (place % a.output - reach) % a.stride != 0 : at >= a.input + a.pad_end) {
        return nowhere;
      }
      padded = padded || at < 0 || at >= a.input;
      index += padded ? 0 : at * pitch;
      pitch *= a.input;
      place /= a.output;
      offset /= a.kernel;
    }
    return padded ? in_padding : index + place * pitch;
  }
};

/// Conv and ConvTranspose differ only in which pixel a tap reads.
struct Convolution {
  struct Params {
    Taps taps;
    std::size_t groups;
    Unary activation;
  };

  template <class L, class Axis>
  static Status configure(const L& layer, Setup& setup, Params& params, Axis axis) {
    params = {Taps::of(setup, axis), static_cast<std::size_t>(layer.groups), layer.activation};
    params.taps.transposed = std::same_as<L, ConvTranspose>;
    setup.request_scratch(params.taps.outputs * sizeof(double));
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    const Taps& taps = p.taps;
    const std::size_t depth = taps.inputs / p.groups;
    double* sums = io.scratch<double>();
    for (std::size_t pixel = 0; pixel < taps.pixels; ++pixel) {
      std::fill_n(sums, taps.outputs, 0.0);
      for (std::size_t tap = 0; tap < taps.count; ++tap) {
        const std::int64_t source = taps.source(pixel, tap);
        for (std::size_t o = 0; source >= 0 && o < taps.outputs; ++o) {
          const std::size_t first =
              static_cast<std::size_t>(source) * taps.inputs + o / (taps.outputs / p.groups) * depth;
          sums[o] += dot(io.input<float>(0) + first, 1, io.input<float>(1) + (o * taps.count + tap) * depth, 1, depth);
        }
      }
      for (std::size_t o = 0; o < taps.outputs; ++o) {
        finish(io, taps.transposed ? nullptr : io.input<float>(3), p.activation, o, pixel * taps.outputs + o, sums[o]);
      }
    }
  }
};

}  // namespace detail::reference

template <>
struct Kernel<Conv, CpuRef> : detail::reference::Convolution {
  static Status configure(const Conv& layer, Setup& setup, Params& params) {
    return Convolution::configure(layer, setup, params, [&](std::size_t i, std::int64_t input) {
      return detail::slide_window(layer.window, i, input, setup.shape(1)[i + 1]);
    });
  }
};

template <>
struct Kernel<ConvTranspose, CpuRef> : detail::reference::Convolution {
  static Status configure(const ConvTranspose& layer, Setup& setup, Params& params) {
    return Convolution::configure(layer, setup, params, [&](std::size_t i, std::int64_t input) {
      return detail::spread_window(layer, i, input, setup.shape(1)[i + 1]);
    });
  }
};

template <>
struct Kernel<Pool, CpuRef> {
  struct Params {
    detail::reference::Taps taps;
    PoolOp op;
    bool count_padding;
  };

  static Status configure(const Pool& layer, Setup& setup, Params& params) {
    const auto axis = [&](std::size_t i, std::int64_t input) {
      return detail::slide_window(layer.window, i, input, layer.kernel[i], layer.overhang);
    };
    params = {detail::reference::Taps::of(setup, axis), layer.op, layer.count_padding};
    // Walking a window's padding is what makes this kernel an independent check, so a huge window is refused instead.
    constexpr std::int64_t most_taps = 1 << 24;
    const std::int64_t taps = Shape(layer.kernel).product();
    if (taps > 64 * setup.shape(0).product(1, layer.kernel.size() + 1) &&
        detail::extent_product(taps, setup.output().shape.product()) > most_taps) {
      return detail::over_limit("a window of {} exceeds the reference backend's limit of {} taps", layer.kernel,
                                most_taps);
    }
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    const std::size_t channels = p.taps.outputs;
    for (std::size_t index = 0; index < p.taps.pixels * channels; ++index) {
      double result = p.op == PoolOp::Max ? std::numeric_limits<float>::lowest() : 0;
      double inside = 0;
      double padding = 0;
      for (std::size_t tap = 0; tap < p.taps.count; ++tap) {
        const std::int64_t source = p.taps.source(index / channels, tap);
        padding += source == detail::reference::Taps::in_padding && p.count_padding ? 1 : 0;
        if (source >= 0) {
          const double x = io.input<float>(0)[static_cast<std::size_t>(source) * channels + index % channels];
          result = ++inside == 1 ? x : p.op == PoolOp::Max ? std::max(result, x) : result + x;
        }
      }
      io.output<float>()[index] =
          static_cast<float>(p.op == PoolOp::Average && inside > 0 ? result / (inside + padding) : result);
    }
  }
};

}  // namespace inlay
