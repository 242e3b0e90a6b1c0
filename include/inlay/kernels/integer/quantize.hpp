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

  /// Between float32 and the types of the integer layers. That needs no doubles, and for bytes it has vectors.
  [[nodiscard]] INLAY_FORCE_INLINE constexpr bool is_common() const {
    return scale_type == DType::Float32 &&
           (input_type == DType::Float32 ? is_quantized_type(output_type)
                                         : output_type == DType::Float32 && is_quantized_type(input_type));
  }

  [[nodiscard]] const char* kernel_name() const {
    return !is_common() ? "plain" : size_of(input_type) == 1 || size_of(output_type) == 1 ? "vector" : "words";
  }

  /// Calls visit(first, count, scale, zero_point) for each run of elements that share a scale. Zero points are int32
  /// if it is_common(), and else double.
  template <class ZeroPoint, class Visitor>
  void for_each_run(const Operands& io, DType stored_type, Visitor visit) const {
    const std::size_t run = block == 0 ? inner : 1;
    for (std::size_t first = 0; first < outer * extent * inner; first += run) {
      const std::size_t line = first / inner;
      const std::size_t index =
          block == 0 ? line % extent
                     : (line / extent * divide_up(extent, block) + line % extent / block) * inner + first % inner;
      if constexpr (std::is_integral_v<ZeroPoint>) {
        visit(first, run, io.input<float>(1)[index],
              io.input(2) != nullptr ? load_integer(stored_type, io.input(2), index) : 0);
      } else {
        visit(first, run, static_cast<float>(load_element<double>(scale_type, io.input(1), index)),
              io.input(2) != nullptr ? load_element<double>(stored_type, io.input(2), index) : 0);
      }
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
    setup.name_kernel(params.walk.kernel_name());
    return {};
  }

  /// It is inlined, so that a generated model links only the path that it takes.
  INLAY_FORCE_INLINE static void run(const Params& params, const Operands& io) {
    const bool to_even = params.rounding == Rounding::NearestEven;
    params.walk.is_common() ? run_common(params.walk, to_even, io) : run_plain(params.walk, to_even, io);
  }

 private:
  static void run_common(const detail::ScaleWalk& walk, bool to_even, const Operands& io) {
    walk.for_each_run<std::int32_t>(
        io, walk.output_type, [&](std::size_t first, std::size_t count, float scale, std::int32_t zero_point) {
          const IntegerOutput output{walk.output_type, {scale, zero_point}};
          const std::size_t end = first + count;
          if (size_of(output.type) == 1) {
            first += detail::micro_kernels<Backend>(io).quantize(io.input<float>(0) + first, count, output, to_even,
                                                                 io.output<std::uint8_t>() + first);
          }
          for (; first < end; ++first) {
            const float scaled =
                std::clamp(io.input<float>(0)[first] / scale, -detail::beyond_any_type, detail::beyond_any_type);
            const std::int32_t steps =
                std::isnan(scaled) ? 0 : detail::ScalarIntegers::round(to_even ? scaled : std::round(scaled));
            detail::store_integer(output.type, io.output(), first,
                                  std::clamp(steps + zero_point, output.lowest(), output.highest()));
          }
        });
  }

  static void run_plain(const detail::ScaleWalk& walk, bool to_even, const Operands& io) {
    walk.for_each_run<double>(
        io, walk.output_type, [&](std::size_t first, std::size_t count, float scale, double zero_point) {
          walk.map(io, first, count, [&](double x) {
            const float scaled = static_cast<float>(x) / scale;
            return std::isnan(scaled) ? zero_point
                                      : (to_even ? std::nearbyint(scaled) : std::round(scaled)) + zero_point;
          });
        });
  }
};

template <class Backend>
struct Kernel<Dequantize, Backend> {
  using Params = detail::ScaleWalk;

  [[gnu::cold]] static Status configure(const Dequantize& layer, Setup& setup, Params& walk) {
    walk = detail::ScaleWalk::of(setup, layer.axis, layer.block);
    setup.name_kernel(walk.kernel_name());
    return {};
  }

  INLAY_FORCE_INLINE static void run(const Params& walk, const Operands& io) {
    walk.is_common() ? run_common(walk, io) : run_plain(walk, io);
  }

 private:
  static void run_common(const Params& walk, const Operands& io) {
    walk.for_each_run<std::int32_t>(
        io, walk.input_type, [&](std::size_t first, std::size_t count, float scale, std::int32_t zero_point) {
          const std::size_t end = first + count;
          if (size_of(walk.input_type) == 1) {
            first +=
                detail::micro_kernels<Backend>(io).dequantize(io.input<std::uint8_t>(0) + first, count, walk.input_type,
                                                              scale, zero_point, io.output<float>() + first);
          }
          for (; first < end; ++first) {
            io.output<float>()[first] =
                static_cast<float>(detail::load_integer(walk.input_type, io.input(0), first) - zero_point) * scale;
          }
        });
  }

  static void run_plain(const Params& walk, const Operands& io) {
    walk.for_each_run<double>(
        io, walk.input_type, [&](std::size_t first, std::size_t count, float scale, double zero_point) {
          walk.map(io, first, count, [&](double x) { return static_cast<float>(x - zero_point) * scale; });
        });
  }
};

}  // namespace inlay
