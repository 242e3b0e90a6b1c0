// Binary and Cast on whole numbers, for the CortexM backend. Quantized models have such layers at their ends, where the
// shared kernels would link the library's code for doubles.
#pragma once

#include "inlay/kernels/elementwise/binary.hpp"
#include "inlay/kernels/elementwise/cast.hpp"

namespace inlay::detail {

constexpr bool is_whole_number_type(DType type) {
  return is_quantized_type(type) || type == DType::Int32 || type == DType::Int64;
}

[[gnu::noinline]] inline std::int64_t load_whole(DType type, const void* data, std::size_t index) {
  return type == DType::Int64 ? static_cast<const std::int64_t*>(data)[index] : load_integer(type, data, index);
}

[[gnu::noinline]] inline void store_whole(DType type, void* data, std::size_t index, std::int64_t value) {
  if (type == DType::Int64) {
    static_cast<std::int64_t*>(data)[index] = value;
  } else {
    store_integer(type == DType::Bool ? DType::UInt8 : type, data, index, static_cast<std::int32_t>(value));
  }
}

template <class Backend>
struct WholeBinaryKernel : Kernel<Binary, Backend> {
  using Shared = Kernel<Binary, Backend>;
  using typename Shared::Params;

  [[gnu::cold]] static Status configure(const Binary& layer, Setup& setup, Params& p) {
    INLAY_TRY(Shared::configure(layer, setup, p));
    setup.name_kernel(is_whole(p) ? "whole" : setup.needs().name);
    return {};
  }

  INLAY_FORCE_INLINE static Fault run(const Params& p, const Operands& io) {
    return is_whole(p) ? run_whole(p, io) : Shared::run(p, io);
  }

 private:
  static constexpr bool is_whole(const Params& p) {
    return is_whole_number_type(p.type) && p.function.op != BinaryOp::Atan2 &&
           p.function.activation.op == UnaryOp::Identity;
  }

  [[gnu::noinline]] static Fault run_whole(const Params& p, const Operands& io) {
    for (std::size_t task = 0; task < p.walk.tasks(); ++task) {
      const BinaryPlane plane = p.walk.plane(task);
      for (std::size_t row = 0; row < plane.rows; ++row) {
        for (std::size_t column = 0; column < plane.columns; ++column) {
          const auto load = [&](std::size_t input, const BinaryPlane::Side& side) {
            return load_whole(p.type, io.input(input), side.first + row * side.row_stride + column * side.step);
          };
          const std::int64_t b = load(1, plane.b);
          if (b == 0 && divides(p.function.op)) {
            return {"integer division by zero"};
          }
          store_whole(p.result_type, io.output(), plane.output + row * plane.columns + column,
                      combine_integers(p.function.op, load(0, plane.a), b));
        }
      }
    }
    return {};
  }
};

template <class Backend>
struct WholeCastKernel : Kernel<Cast, Backend> {
  INLAY_FORCE_INLINE static void run(const typename Kernel<Cast, Backend>::Params& p, const Operands& io) {
    if (is_integer(p.from) && is_integer(p.to) && size_of(p.from) == size_of(p.to)) {
      return copy_bytes(io.output(), io.input(0), p.count * size_of(p.to));
    }
    if (!is_whole_number_type(p.from) || !is_whole_number_type(p.to)) {
      return Kernel<Cast, Backend>::run(p, io);
    }
    for (std::size_t i = 0; i < p.count; ++i) {
      store_whole(p.to, io.output(), i, load_whole(p.from, io.input(0), i));
    }
  }
};

}  // namespace inlay::detail
