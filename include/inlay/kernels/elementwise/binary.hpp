// The Binary kernel.
#pragma once

#include "inlay/kernels/common/broadcast.hpp"
#include "inlay/kernels/common/epilogue.hpp"
#include "inlay/kernels/dispatch.hpp"
#include "inlay/kernels/elementwise/narrow_binary.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Binary, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    Binary function;
    DType type;
    DType result_type;
    std::size_t count;
    detail::BroadcastWalk walk;
  };

  [[gnu::cold]] static Status configure(const Binary& layer, Setup& setup, Params& params) {
    const TensorInfo& output = setup.output();
    params = {layer, setup.type(0), output.type, output.count(),
              detail::BroadcastWalk::of(output.shape, setup.shape(0), setup.shape(1))};
    detail::allow_unbroadcast_in_place(setup);
    setup.needs().never_faults = is_float(params.type) || !detail::divides(layer.op);
    setup.name_kernel(vectorised(params) ? "vector" : "plain");
    return {};
  }

  /// It is inlined, so that a generated model links only the path that it takes.
  INLAY_FORCE_INLINE static Fault run(const Params& params, const Operands& io) {
    return vectorised(params) ? run_vectors(params, io) : run_plain(params, io);
  }

 private:
  static Fault run_vectors(const Params& params, const Operands& io) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    const auto epilogue = detail::Epilogue::of(params.function.activation);
    io.parallel(params.walk.tasks(), params.count * 4, [&](std::size_t task, std::size_t /*worker*/) {
      const detail::BinaryPlane plane = params.walk.plane(task);
      micro.binary(params.function.op, plane, io.input<Scalar>(0), io.input<Scalar>(1), io.output<Scalar>(),
                   epilogue.low, epilogue.high);
      epilogue.finish(micro, io.output<Scalar>() + plane.output, plane.rows, plane.columns, plane.columns);
    });
    return {};
  }

  static Fault run_plain(const Params& params, const Operands& io) {
    const Binary& f = params.function;
    const detail::NarrowBinary quick = detail::narrow_binary(f.op, params.type);
    for (std::size_t task = 0; task < params.walk.tasks(); ++task) {
      if (quick != nullptr) {
        detail::map_narrow_plane(quick, size_of(params.result_type), params.walk.plane(task), io.input(0), io.input(1),
                                 io.output());
      } else if (!detail::plain_binary_plane(f, params.type, params.walk.plane(task), io.input(0), io.input(1),
                                             io.output())) {
        return {"integer division by zero"};
      }
    }
    if (f.activation.op != UnaryOp::Identity) {
      detail::plain_unary_row(f.activation, params.result_type, io.output(), io.output(), params.count);
    }
    return {};
  }

  static constexpr bool vectorised(const Params& params) {
    return params.type == dtype_of<Scalar> && detail::has_vector_version(params.function.op);
  }
};

}  // namespace inlay
