// The LayerNorm kernel. It takes the mean first and the deviations after, which stays accurate far from zero.
#pragma once

#include <cmath>

#include "inlay/isa/portable/floats.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/normalize.hpp"

namespace inlay {

template <class Backend>
struct Kernel<LayerNorm, Backend> {
  struct Params {
    LayerNorm layer;
    DType type;
    std::size_t rows;
    std::size_t columns;
    bool vectorised;
  };

  [[gnu::cold]] static Status configure(const LayerNorm& layer, Setup& setup, Params& p) {
    const Shape& shape = setup.shape(0);
    const std::size_t axis = detail::wrap_axis(layer.axis, shape.rank());
    p = {layer, setup.type(0), shape.count(0, axis), shape.count(axis), setup.type(0) == DType::Float32};
    setup.allow_in_place(0);
    setup.name_kernel(p.vectorised ? "vector" : "plain");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    io.parallel(p.rows, std::uint64_t{4} * p.rows * p.columns, [&](std::size_t row, std::size_t /*worker*/) {
      p.vectorised ? run_row(p, io, row * p.columns) : run_plain(p, io, row * p.columns);
    });
  }

 private:
  using V = typename Backend::Vectors;
  using Float = typename V::Float;

  /// The mean of x - centre, or of its square. Long rows are summed in pieces, to bound the rounding error.
  template <bool Squared>
  static float mean_of(const float* x, std::size_t count, float centre) {
    constexpr std::size_t step = 2 * V::lanes;
    const auto add = [centre](Float sum, const float* from) {
      const Float deviation = V::load(from) - V::splat(centre);
      return Squared ? V::fma(deviation, deviation, sum) : sum + deviation;
    };
    double total = 0;
    std::size_t i = 0;
    while (i + step <= count) {
      Float even = V::splat(0);
      Float odd = even;
      for (const std::size_t end = std::min(count, i + 64 * step); i + step <= end; i += step) {
        even = add(even, x + i);
        odd = add(odd, x + i + V::lanes);
      }
      total += V::sum(even + odd);
    }
    for (; i < count; ++i) {
      total += Squared ? (x[i] - centre) * (x[i] - centre) : x[i] - centre;
    }
    return static_cast<float>(total / static_cast<double>(count));
  }

  static void run_row(const Params& p, const Operands& io, std::size_t first) {
    const float* x = io.input<float>(0) + first;
    const float* scale = io.input<float>(1);
    const float* bias = io.input<float>(2);
    float* output = io.output<float>() + first;
    const std::size_t count = p.columns;
    const float mean = p.layer.subtract_mean ? mean_of<false>(x, count, 0) : 0;
    const float factor = 1 / std::sqrt(mean_of<true>(x, count, mean) + p.layer.epsilon);
    std::size_t i = 0;
    for (; i + V::lanes <= count; i += V::lanes) {
      const Float normal = (V::load(x + i) - V::splat(mean)) * V::splat(factor);
      V::store(output + i, V::fma(normal, scale != nullptr ? V::load(scale + i) : V::splat(1),
                                  bias != nullptr ? V::load(bias + i) : V::splat(0)));
    }
    for (; i < count; ++i) {
      output[i] = (x[i] - mean) * factor * (scale != nullptr ? scale[i] : 1) + (bias != nullptr ? bias[i] : 0);
    }
  }

  [[gnu::cold]] static void run_plain(const Params& p, const Operands& io, std::size_t first) {
    const auto element = [&](std::size_t input, std::size_t i, double absent = 0) {
      return io.input(input) != nullptr ? detail::load_element<double>(p.type, io.input(input), i) : absent;
    };
    const auto count = static_cast<double>(p.columns);
    double mean = 0;
    for (std::size_t i = 0; p.layer.subtract_mean && i < p.columns; ++i) {
      mean += element(0, first + i) / count;
    }
    double variance = 0;
    for (std::size_t i = 0; i < p.columns; ++i) {
      variance += std::pow(element(0, first + i) - mean, 2) / count;
    }
    for (std::size_t i = 0; i < p.columns; ++i) {
      const double normal = (element(0, first + i) - mean) / std::sqrt(variance + p.layer.epsilon);
      detail::store_element(p.type, io.output(), first + i, normal * element(1, i, 1) + element(2, i));
    }
  }
};

}  // namespace inlay
