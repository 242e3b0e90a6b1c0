// The casts between the layers that run in float16 and those that do not.
#pragma once

#include "inlay/kernels/elementwise/cast.hpp"
#include "inlay/kernels/half/dispatch.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Cast, detail::InHalf<Backend>> : Kernel<Cast, Backend> {
  static void run(const typename Kernel<Cast, Backend>::Params& p, const Operands& io) {
    const bool narrows = p.from == DType::Float32 && p.to == DType::Float16;
    const bool widens = p.from == DType::Float16 && p.to == DType::Float32;
    if (!narrows && !widens) {
      return Kernel<Cast, Backend>::run(p, io);
    }
    const auto& micro = detail::micro_kernels<detail::InHalf<Backend>>(io);
    detail::parallel_pieces(io, p.count, sizeof(float), [&](std::size_t first, std::size_t count, std::size_t) {
      narrows ? micro.narrow(io.input<float>(0) + first, io.output<Half>() + first, count)
              : micro.widen(io.input<Half>(0) + first, io.output<float>() + first, count);
    });
  }
};

}  // namespace inlay
