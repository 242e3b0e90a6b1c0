// CpuRef's sliding windows, written as their definitions: for each output pixel, visit each tap.
#pragma once

#include <array>
#include <limits>
#include <optional>

#include "inlay/backends/reference/matrix.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/pool.hpp"

namespace inlay {
namespace detail::reference {

struct Taps {
  static constexpr std::int64_t nowhere = -1;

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

  /// The input pixel that a tap of an output pixel reads, or nowhere.
  [[nodiscard]] std::int64_t source(std::size_t pixel, std::size_t tap) const {
    auto place = static_cast<std::int64_t>(pixel);
    auto offset = static_cast<std::int64_t>(tap);
    std::int64_t index = 0;
    std::int64_t pitch = 1;
    for (std::size_t i = rank; i-- > 0;) {
      const WindowAxis& a = axes[i];
      const std::int64_t reach = offset % a.kernel * a.dilation - a.pad_begin;
      const std::int64_t at = transposed ? (place % a.output - reach) / a.stride : place % a.output * a.stride + reach;
      if (at < 0 || at >= a.input || (transposed && (place % a.output - reach) % a.stride != 0)) {
        return nowhere;
      }
      index += at * pitch;
      pitch *= a.input;
      place /= a.output;
      offset /= a.kernel;
    }
    return index + place * pitch;
  }
};

/// Conv and ConvTranspose differ only in which pixel a tap reads.
struct Convolution {
  struct Params {
    Taps taps;
    std::size_t groups;
    Unary activation;
    DType weights;
  };

  template <class L, class Axis>
  static Status configure(const L& layer, Setup& setup, Params& params, Axis axis) {
    params = {Taps::of(setup, axis), static_cast<std::size_t>(layer.groups), layer.activation, setup.type(1)};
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
          sums[o] += weighted_sum(io.input<float>(0) + first, io, p.weights, (o * taps.count + tap) * depth, depth);
        }
      }
      for (std::size_t o = 0; o < taps.outputs; ++o) {
        finish(io, taps.transposed ? nullptr : io.input<float>(3), p.activation, o, pixel * taps.outputs + o, sums[o]);
      }
    }
  }
};

struct PoolWindows {
  Taps taps;
  bool count_padding;

  static PoolWindows of(const Pool& layer, const Setup& setup) {
    const auto axis = [&](std::size_t i, std::int64_t input) {
      return slide_window(layer.window, i, input, layer.kernel[i], layer.overhang);
    };
    return {Taps::of(setup, axis), layer.count_padding};
  }

  [[nodiscard]] std::size_t outputs() const { return taps.pixels * taps.outputs; }

  /// Calls `visit` with the index of each input element under an output element. Returns what a mean divides by.
  template <class Visitor>
  double for_each_under(std::size_t output, Visitor visit) const {
    const std::size_t channels = taps.outputs;
    Starts starts{};
    auto image = static_cast<std::int64_t>(output / channels);
    double with_padding = 1;
    for (std::size_t i = taps.rank; i-- > 0; image /= taps.axes[i].output) {
      const WindowAxis& a = taps.axes[i];
      starts[i] = image % a.output * a.stride - a.pad_begin;
      const std::int64_t reach = std::clamp<std::int64_t>(a.input + a.pad_end - starts[i], 0, a.span());
      with_padding *= static_cast<double>(divide_up(reach, a.dilation));
    }
    double inside = 0;
    visit_window(starts, 0, image, [&](std::size_t pixel) {
      visit(pixel * channels + output % channels);
      ++inside;
    });
    return std::max(count_padding ? with_padding : inside, 1.0);
  }

 private:
  using Starts = std::array<std::int64_t, max_spatial_rank>;

  /// Asks of each input cell whether it is a tap. No weights bound a pool's window, so its padding is never walked.
  template <class Visitor>
  void visit_window(const Starts& starts, std::size_t axis, std::int64_t pixel, const Visitor& visit) const {
    if (axis == taps.rank) {
      return visit(static_cast<std::size_t>(pixel));
    }
    const WindowAxis& a = taps.axes[axis];
    for (std::int64_t at = std::max<std::int64_t>(starts[axis], 0); at < std::min(starts[axis] + a.span(), a.input);
         ++at) {
      if ((at - starts[axis]) % a.dilation == 0) {
        visit_window(starts, axis + 1, pixel * a.input + at, visit);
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
    detail::reference::PoolWindows windows;
    PoolOp op;
  };

  static Status configure(const Pool& layer, Setup& setup, Params& params) {
    params = {detail::reference::PoolWindows::of(layer, setup), layer.op};
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    const double of_nothing = p.op == PoolOp::Max ? std::numeric_limits<float>::lowest() : 0;
    for (std::size_t output = 0; output < p.windows.outputs(); ++output) {
      std::optional<double> result;
      const double divisor = p.windows.for_each_under(output, [&](std::size_t i) {
        const double x = io.input<float>(0)[i];
        result = !result ? x : (p.op == PoolOp::Max ? std::max(*result, x) : *result + x);
      });
      io.output<float>()[output] =
          static_cast<float>(result.value_or(of_nothing) / (p.op == PoolOp::Average ? divisor : 1));
    }
  }
};

}  // namespace inlay
