// CpuRef's matrix products, on Eigen.
#pragma once

#include <Eigen/Core>

#include "inlay/backends/reference/policy.hpp"
#include "inlay/kernels/matmul.hpp"

namespace inlay {
namespace detail::reference {

using Vector = Eigen::Map<const Eigen::VectorXf, Eigen::Unaligned, Eigen::InnerStride<>>;

/// A dot product in double. Unlike Eigen's matrix product, it never allocates.
[[gnu::noinline]] inline double dot(const float* a, std::size_t a_step, const float* b, std::size_t b_step,
                                    std::size_t count) {
  const auto size = static_cast<Eigen::Index>(count);
  const Vector left(a, size, Eigen::InnerStride<>(static_cast<Eigen::Index>(a_step)));
  const Vector right(b, size, Eigen::InnerStride<>(static_cast<Eigen::Index>(b_step)));
  return left.cast<double>().dot(right.cast<double>());
}

/// Adds the bias (input 2) and the residual (input 3, if the layer has one), applies the activation, and stores.
inline void finish(const Operands& io, const float* residual, const Unary& activation, std::size_t channel,
                   std::size_t index, double sum) {
  sum += io.input(2) != nullptr ? io.input<float>(2)[channel] : 0;
  sum += residual != nullptr ? residual[index] : 0;
  io.output<float>()[index] = static_cast<float>(apply_unary(activation, sum));
}

}  // namespace detail::reference

template <>
struct Kernel<Dense, CpuRef> {
  struct Params {
    Unary activation;
    std::size_t count;
    std::size_t columns;
    std::size_t depth;
  };

  static Status configure(const Dense& layer, Setup& setup, Params& params) {
    params = {layer.activation, setup.output().count(), setup.shape(1).count(0, 1), setup.shape(1).count(1)};
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    for (std::size_t i = 0; i < p.count; ++i) {
      const double sum = detail::reference::dot(io.input<float>(0) + i / p.columns * p.depth, 1,
                                                io.input<float>(1) + i % p.columns * p.depth, 1, p.depth);
      detail::reference::finish(io, io.input<float>(3), p.activation, i % p.columns, i, sum);
    }
  }
};

template <>
struct Kernel<MatMul, CpuRef> {
  using Params = detail::MatMulPlan;

  static Status configure(const MatMul& layer, Setup& setup, Params& plan) {
    plan = detail::MatMulPlan::of(layer, setup);
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if (p.type != DType::Float32) {
      return detail::plain_matmul(p, io);
    }
    for (std::size_t line = 0; line < p.batch.count() * p.rows; ++line) {
      const float* a = io.input<float>(0) + p.offset(p.a, line / p.rows);
      const float* b = io.input<float>(1) + p.offset(p.b, line / p.rows);
      for (std::size_t column = 0; column < p.columns; ++column) {
        const bool empty = p.depth == 0;
        io.output<float>()[line * p.columns + column] =
            empty
                ? 0
                : static_cast<float>(detail::reference::dot(a + line % p.rows * p.a.outer_stride, p.a.depth_stride,
                                                            b + column * p.b.outer_stride, p.b.depth_stride, p.depth));
      }
    }
  }
};

}  // namespace inlay
