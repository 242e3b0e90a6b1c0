// The MatMul kernel: the packed GEMM for float32, and plain loops for the other types.
#pragma once

#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/kernels/matmul/matmul_plan.hpp"
#include "inlay/layers/matmul.hpp"

namespace inlay {
namespace detail {

/// Integers wrap, so one unsigned version serves them all.
template <class Wide>
[[gnu::noinline]] void plain_matmul(const MatMulPlan& p, const Operands& io) {
  std::array<Wide, wide_chunk> left;
  std::array<Wide, wide_chunk> right;
  for (std::size_t line = 0; line < p.batch.count() * p.rows; ++line) {
    const std::size_t a = p.offset(p.a, line / p.rows) + line % p.rows * p.a.outer_stride;
    const std::size_t b = p.offset(p.b, line / p.rows);
    for (std::size_t column = 0; column < p.columns; ++column) {
      Wide sum = 0;
      for (std::size_t k = 0; k < p.depth; k += wide_chunk) {
        const std::size_t size = std::min(wide_chunk, p.depth - k);
        const auto load = [&](std::size_t input, std::size_t first, std::size_t step, Wide* chunk) {
          load_elements(p.type, io.input(input), static_cast<std::ptrdiff_t>(first + k * step),
                        static_cast<std::ptrdiff_t>(step), size, chunk);
        };
        load(0, a, p.a.depth_stride, left.data());
        load(1, b + column * p.b.outer_stride, p.b.depth_stride, right.data());
        for (std::size_t i = 0; i < size; ++i) {
          sum += left[i] * right[i];
        }
      }
      store_element(p.type, io.output(), line * p.columns + column, sum);
    }
  }
}

inline void plain_matmul(const MatMulPlan& plan, const Operands& io) {
  is_float(plan.type) ? plain_matmul<double>(plan, io) : plain_matmul<std::uint64_t>(plan, io);
}

}  // namespace detail

template <class Backend>
struct Kernel<MatMul, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::MatMulPlan plan;
    detail::Blocking blocking;
  };

  [[gnu::cold]] static Status configure(const MatMul& layer, Setup& setup, Params& params) {
    const detail::MatMulPlan& p = params.plan = detail::MatMulPlan::of(layer, setup);
    if (p.type == dtype_of<Scalar>) {
      params.blocking = detail::Blocking::of(setup.target(), p.rows, p.columns, p.depth);
      const std::size_t elements = detail::packed_gemm_size(setup.target().floats, p.columns, p.depth) +
                                   (p.a.depth_stride != 1 ? p.rows * p.depth : 0);
      p.batch.count() == 1 ? setup.request_scratch(elements * sizeof(Scalar))
                           : setup.request_scratch(0, elements * sizeof(Scalar));
      setup.name_kernel("gemm");
    }
    return {};
  }

  static void run(const Params& params, const Operands& io) {
    const detail::MatMulPlan& p = params.plan;
    if (p.type != dtype_of<Scalar>) {
      return detail::plain_matmul(p, io);
    }
    const auto& micro = detail::micro_kernels<Backend>(io);
    if (p.batch.count() == 1) {
      return detail::multiply(micro, params.blocking, prepare(p, io, 0, io.scratch<Scalar>()), io);
    }
    io.parallel(p.batch.count(), p.batch.count() * params.blocking.cost(), [&](std::size_t index, std::size_t worker) {
      detail::multiply(micro, params.blocking, prepare(p, io, index, io.worker_scratch<Scalar>(worker)), Operands());
    });
  }

 private:
  /// Packs b, and copies a if its rows are not contiguous.
  [[gnu::noinline]] static detail::MatrixProduct<Scalar> prepare(const detail::MatMulPlan& p, const Operands& io,
                                                                 std::size_t index, Scalar* scratch) {
    const detail::GemmTile& tile = detail::micro_kernels<Backend>(io).target.floats;
    detail::pack_gemm<Scalar>(tile, p.columns, p.depth,
                              {io.input<Scalar>(1) + p.offset(p.b, index), p.b.outer_stride, p.b.depth_stride},
                              scratch);
    const Scalar* a = io.input<Scalar>(0) + p.offset(p.a, index);
    if (p.a.depth_stride != 1) {
      Scalar* rows = scratch + detail::packed_gemm_size(tile, p.columns, p.depth);
      for (std::size_t row = 0; row < p.rows; ++row) {
        for (std::size_t k = 0; k < p.depth; ++k) {
          rows[row * p.depth + k] = a[k * p.a.depth_stride + row];
        }
      }
      a = rows;
    }
    return {a, p.depth, scratch, io.output<Scalar>() + index * p.rows * p.columns, p.columns};
  }
};

}  // namespace inlay
