// The IntegerBinary kernel.
#pragma once

#include "inlay/kernels/common/broadcast.hpp"
#include "inlay/kernels/dispatch.hpp"

namespace inlay {
template <class Backend>
struct Kernel<IntegerBinary, Backend> {
  struct Params {
    detail::IntegerArithmetic arithmetic;
    detail::BroadcastWalk walk;
    std::size_t count;
    bool vectorised;
  };

  [[gnu::cold]] static Status configure(const IntegerBinary& layer, Setup& setup, Params& params) {
    params = {detail::IntegerArithmetic::of(layer),
              detail::BroadcastWalk::of(setup.output().shape, setup.shape(0), setup.shape(1)), setup.output().count(),
              size_of(layer.output.type) == 1 && layer.output.rounding != Rounding::FixedSingle};
    detail::allow_unbroadcast_in_place(setup);
    setup.name_kernel(params.vectorised ? "vector" : "plain");
    return {};
  }

  static void run(const Params& params, const Operands& io) {
    io.parallel(params.walk.tasks(), std::uint64_t{params.count} * 4, [&](std::size_t task, std::size_t /*worker*/) {
      const detail::BinaryPlane plane = params.walk.plane(task);
      if (params.vectorised) {
        const bool in_float = params.arithmetic.layer.output.rounding == Rounding::NearestEven;
        const auto& micro = detail::micro_kernels<Backend>(io);
        return (in_float ? micro.binary_in_float : micro.binary_in_fixed_point)(
            params.arithmetic, plane, io.input<std::uint8_t>(0), io.input<std::uint8_t>(1), io.output<std::uint8_t>());
      }
      for (std::size_t row = 0; row < plane.rows; ++row) {
        run_plain(params.arithmetic, plane, row, io);
      }
    });
  }

 private:
  static void run_plain(const detail::IntegerArithmetic& f, const detail::BinaryPlane& plane, std::size_t row,
                        const Operands& io) {
    using Scalar = detail::ScalarIntegers;
    const IntegerOutput& output = f.layer.output;
    const auto times = [&](detail::FixedFactor factor, std::int32_t x, bool /*is_term*/) {
      return detail::fixed_times(output.rounding, factor, x);
    };
    for (std::size_t column = 0; column < plane.columns; ++column) {
      const auto load = [&](std::size_t input, const detail::BinaryPlane::Side& side, const IntegerScale& scale) {
        const std::size_t index = side.first + row * side.row_stride + column * side.step;
        return detail::load_integer(output.type, io.input(input), index) - static_cast<std::int32_t>(scale.zero_point);
      };
      const std::int32_t x = load(0, plane.a, f.layer.a);
      const std::int32_t y = load(1, plane.b, f.layer.b);
      const std::int64_t steps =
          output.rounding == Rounding::NearestEven ? f.in_float<Scalar>(x, y) : f.in_fixed_point<Scalar>(x, y, times);
      const auto stored =
          std::clamp<std::int64_t>(steps + output.quantization.zero_point, output.lowest(), output.highest());
      detail::store_integer(output.type, io.output(), plane.output + row * plane.columns + column,
                            static_cast<std::int32_t>(stored));
    }
  }
};

}  // namespace inlay
