// The Unary kernel.
#pragma once

#include "inlay/kernels/common/epilogue.hpp"
#include "inlay/kernels/dispatch.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Unary, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    Unary function;
    DType type;
    std::size_t count;
  };

  [[gnu::cold]] static Status configure(const Unary& layer, Setup& setup, Params& params) {
    params = {layer, setup.type(0), setup.input(0).count()};
    setup.allow_in_place(0);
    setup.name_kernel(vectorised(params) ? "vector" : "plain");
    return {};
  }

  /// It is inlined, so that a generated model links only the path that it takes.
  INLAY_FORCE_INLINE static void run(const Params& params, const Operands& io) {
    vectorised(params) ? run_floats(params, io)
                       : detail::plain_unary_row(params.function, params.type, io.input(0), io.output(), params.count);
  }

 private:
  static void run_floats(const Params& params, const Operands& io) {
    constexpr std::size_t chunk = 8192;
    io.parallel(detail::divide_up(params.count, chunk), params.count * 8,
                [&](std::size_t index, std::size_t /*worker*/) {
                  const std::size_t first = index * chunk;
                  detail::activate(detail::micro_kernels<Backend>(io), params.function, io.input<Scalar>(0) + first,
                                   io.output<Scalar>() + first, std::min(chunk, params.count - first));
                });
  }

  static constexpr bool vectorised(const Params& params) { return params.type == dtype_of<Scalar>; }
};

}  // namespace inlay
