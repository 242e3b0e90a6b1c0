// The Quantize and Dequantize kernels.
#pragma once

#include <cmath>

#include "inlay/kernels/dispatch.hpp"
#include "inlay/layers/quantize.hpp"

namespace inlay {
namespace detail {

/// Which scale belongs to which element of a tensor seen as [outer, extent, inner].
struct ScaleWalk {
  DType input_type;
  DType scale_type;
  DType output_type;
  std::size_t outer;
  std::size_t extent;
  std::size_t inner;
  std::size_t block;

  [[gnu::cold]] static ScaleWalk of(const Setup& setup, std::int64_t axis, std::int64_t block) {
    const Shape& x = setup.shape(0);
    ScaleWalk walk{setup.type(0), setup.type(1), setup.output().type, 1, 1, x.count(), static_cast<std::size_t>(block)};
    if (block != 0 || setup.input(1).count() != 1) {
      const std::size_t scaled = wrap_axis(axis, x.rank());
      walk.outer = x.count(0, scaled);
      walk.extent = x.count(scaled, scaled + 1);
      walk.inner = x.count(scaled + 1);
    }
    return walk;
  }

  /// Between float32 and bytes.
  [[nodiscard]] bool vectorised() const {
    return (input_type == DType::Float32 && size_of(output_type) == 1) ||
           (output_type == DType::Float32 && size_of(input_type) == 1);
  }

  /// Calls visit(first, count, scale, zero_point) for each run of elements that share a scale.
  template <class Visitor>
  void for_each_run(const Operands& io, DType stored_type, Visitor visit) const {
    const std::size_t run = block == 0 ? inner : 1;
    for (std::size_t first = 0; first < outer * extent * inner; first += run) {
      const std::size_t line = first / inner;
      const std::size_t index =
          block == 0 ? line % extent
                     : (line / extent * divide_up(extent, block) + line % extent / block) * inner + first % inner;
      visit(first, run, static_cast<float>(load_element<double>(scale_type, io.input(1), index)),
            io.input(2) != nullptr ? load_element<double>(stored_type, io.input(2), index) : 0);
    }
  }

  /// output[i] = function(input[i]) over a run, through double.
  template <class Function>
  void map(const Operands& io, std::size_t first, std::size_t count, Function function) const {
    std::array<double, wide_chunk> chunk;
    for (const std::size_t end = first + count; first < end; first += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, end - first);
      load_elements(input_type, io.input(0), static_cast<std::ptrdiff_t>(first), 1, size, chunk.data());
      std::transform(chunk.begin(), chunk.begin() + size, chunk.begin(), function);
      store_elements(output_type, io.output(), static_cast<std::ptrdiff_t>(first), 1, size, chunk.data());
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Quantize, Backend> {
  struct Params {
    detail::ScaleWalk walk;
    Rounding rounding;
  };

  [[gnu::cold]] static Status configure(const Quantize& layer, Setup& setup, Params& params) {
    params = {detail::ScaleWalk::of(setup, layer.axis, layer.block), layer.rounding};
    setup.name_kernel(params.walk.vectorised() ? "vector" : "plain");
    return {};
  }

  static void run(const Params& params, const Operands& io) {
    const detail::ScaleWalk& walk = params.walk;
    const bool to_even = params.rounding == Rounding::NearestEven;
    walk.for_each_run(io, walk.output_type, [&](std::size_t first, std::size_t count, float scale, double zero_point) {
      if (walk.vectorised()) {
        const IntegerOutput output{walk.output_type, {scale, static_cast<std::int64_t>(zero_point)}};
        const std::size_t done = detail::micro_kernels<Backend>(io).quantize(
            io.input<float>(0) + first, count, output, to_even, io.output<std::uint8_t>() + first);
        first += done;
        count -= done;
      }
      walk.map(io, first, count, [&](double x) {
        const float scaled = static_cast<float>(x) / scale;
        return std::isnan(scaled) ? zero_point : (to_even ? std::nearbyint(scaled) : std::round(scaled)) + zero_point;
      });
    });
  }
};

template <class Backend>
struct Kernel<Dequantize, Backend> {
  using Params = detail::ScaleWalk;

  [[gnu::cold]] static Status configure(const Dequantize& layer, Setup& setup, Params& walk) {
    walk = detail::ScaleWalk::of(setup, layer.axis, layer.block);
    setup.name_kernel(walk.vectorised() ? "vector" : "plain");
    return {};
  }

  static void run(const Params& walk, const Operands& io) {
    walk.for_each_run(io, walk.input_type, [&](std::size_t first, std::size_t count, float scale, double zero_point) {
      if (walk.vectorised()) {
        const std::size_t done = detail::micro_kernels<Backend>(io).dequantize(
            io.input<std::uint8_t>(0) + first, count, walk.input_type, scale, static_cast<std::int32_t>(zero_point),
            io.output<float>() + first);
        first += done;
        count -= done;
      }
      walk.map(io, first, count, [&](double x) { return static_cast<float>(x - zero_point) * scale; });
    });
  }
};

}  // namespace inlay
