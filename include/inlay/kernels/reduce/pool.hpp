// The tuned Pool kernel.
#pragma once

#include <limits>

#include "inlay/kernels/dispatch.hpp"
#include "inlay/kernels/reduce/pool_window.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Pool, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::PoolWalk walk;
    PoolOp op;
  };

  [[gnu::cold]] static Status configure(const Pool& layer, Setup& setup, Params& params) {
    params = {detail::PoolWalk::configure(layer, setup), layer.op};
    setup.name_kernel("vector");
    setup.needs().rows = params.walk.geometry.row_window();
    return detail::require_type(setup, 0, dtype_of<Scalar>);
  }

  static void run_rows(Params params, const detail::RowBand& band, const Operands& io) {
    params.walk.geometry.narrow_to(band);
    run(params, io);
  }

  static void run(const Params& params, const Operands& io) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    constexpr float lowest =
        std::is_same_v<Scalar, float> ? std::numeric_limits<float>::lowest() : -detail::largest_half;
    const std::size_t channels = params.walk.geometry.channels;
    params.walk.template run<Scalar>(
        io, [&](const Scalar* const* pixels, std::size_t count, std::int64_t divisor, Scalar* output) {
          if (count == 0) {
            std::fill_n(output, channels, Scalar(params.op == PoolOp::Max ? lowest : 0));
          } else if (params.op == PoolOp::Max) {
            micro.max_pool(pixels, count, channels, 1, output);
          } else {
            micro.sum_pool(pixels, count, channels, params.op == PoolOp::Average ? 1 / static_cast<float>(divisor) : 1,
                           output);
          }
        });
  }
};

}  // namespace inlay
