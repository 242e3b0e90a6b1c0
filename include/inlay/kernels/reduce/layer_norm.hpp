// The LayerNorm kernel.
#pragma once

#include <cmath>

#include "inlay/kernels/dispatch.hpp"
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

    static Params of(const LayerNorm& layer, const Setup& setup) {
      const Shape& shape = setup.shape(0);
      const std::size_t axis = detail::wrap_axis(layer.axis, shape.rank());
      return {layer, setup.type(0), shape.count(0, axis), shape.count(axis), setup.type(0) == DType::Float32};
    }
  };

  [[gnu::cold]] static Status configure(const LayerNorm& layer, Setup& setup, Params& p) {
    // Its type rule lets float16 pass with a scale in float32, which only the plan for float16 can run.
    INLAY_TRY(setup.type(0) == DType::Float16 ? setup.require_float32() : Status());
    p = Params::of(layer, setup);
    setup.allow_in_place(0);
    setup.name_kernel(p.vectorised ? "vector" : "plain");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    io.parallel(p.rows, std::uint64_t{4} * p.rows * p.columns, [&](std::size_t row, std::size_t /*worker*/) {
      const std::size_t first = row * p.columns;
      if (!p.vectorised) {
        return run_plain(p, io, first);
      }
      detail::micro_kernels<Backend>(io).layer_norm(p.layer, io.input<float>(0) + first, io.input<float>(1),
                                                    io.input<float>(2), io.output<float>() + first, p.columns);
    });
  }

 private:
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
