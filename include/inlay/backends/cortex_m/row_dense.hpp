// Dense for the CortexM backend. One row by packed float32 weights, which is all that most small models have, does
// without the tiles of the shared kernel.
#pragma once

#include "inlay/kernels/matmul/dense.hpp"
#include "inlay/micro/gemm/float_row.hpp"

namespace inlay::detail {

template <class Backend>
struct RowDenseKernel : Kernel<Dense, Backend> {
  using Shared = Kernel<Dense, Backend>;

  INLAY_FORCE_INLINE static void run(const typename Shared::Params& p, const Operands& io) {
    if (p.blocking.rows != 1 || p.short_weights != DType::Float32 || io.packed_data == nullptr) {
      return Shared::run(p, io);
    }
    FloatRowProduct<typename MicroKernelsOf<Backend>::V>::multiply(
        {io.input<float>(0), io.packed<float>(), io.input<float>(3), io.output<float>(), p.layout.columns,
         p.layout.depth, p.epilogue.low, p.epilogue.high});
    if (p.epilogue.rest.op != UnaryOp::Identity) {
      activate(micro_kernels<Backend>(io), p.epilogue.rest, io.output<float>(), io.output<float>(), p.layout.columns);
    }
  }
};

}  // namespace inlay::detail
