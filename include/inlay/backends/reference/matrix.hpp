// CpuRef's matrix products, on Eigen.
#pragma once

#include "inlay/backends/reference/elements.hpp"
#include "inlay/kernels/elementwise/plain_unary.hpp"
#include "inlay/layers/matmul.hpp"

namespace inlay {
namespace detail::reference {

/// Adds the bias (input 2) and the residual (input 3, if the layer has one), applies the activation, and stores.
inline void finish(const Operands& io, const float* residual, const Unary& activation, std::size_t channel,
                   std::size_t index, double sum) {
  sum += io.input(2) != nullptr ? io.input<float>(2)[channel] : 0;
  sum += residual != nullptr ? residual[index] : 0;
  io.output<float>()[index] = static_cast<float>(apply_unary(activation, sum));
}

/// Of `count` inputs with as many weights from `first` on. The weights are input 1.
inline double weighted_sum(const float* inputs, const Operands& io, DType type, std::size_t first, std::size_t count) {
  if (type == DType::Float32) {
    return dot(inputs, 1, io.input<float>(1) + first, 1, count);
  }
  double sum = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const float weight = type == DType::Float16 ? static_cast<float>(io.input<Half>(1)[first + k])
                                                : static_cast<float>(io.input<BFloat16>(1)[first + k]);
    sum += double{inputs[k]} * weight;
  }
  return sum;
}

/// One side of a MatMul, as lines along the depth: the rows of a, or the columns of b.
class Factor {
 public:
  Factor(const Source& tensor, bool depth_is_last)
      : tensor_(tensor), side_(matmul_side(tensor.info.shape, depth_is_last)), depth_is_last_(depth_is_last) {}

  [[nodiscard]] const Shape& batch() const { return side_.batch; }
  [[nodiscard]] std::size_t lines() const { return static_cast<std::size_t>(side_.outer); }
  [[nodiscard]] std::size_t depth() const { return static_cast<std::size_t>(side_.inner); }
  [[nodiscard]] std::size_t step() const { return depth_is_last_ ? 1 : lines(); }

  /// Where a line of the matrix at `place` in the batch begins.
  [[nodiscard]] std::size_t first(const Dims& place, std::size_t line) const {
    return index_of(place, side_.batch) * lines() * depth() + line * (depth_is_last_ ? depth() : 1);
  }

  template <class Wide>
  [[nodiscard]] Wide get(std::size_t first, std::size_t k) const {
    return tensor_.get<Wide>(first + k * step());
  }

 private:
  Source tensor_;
  MatMulSide side_;
  bool depth_is_last_;
};

inline void matmul(const Call<MatMul>& c) {
  const Factor a(c.input(0), !c.layer.transpose_a);
  const Factor b(c.input(1), c.layer.transpose_b);
  const Shape batch = *broadcast(a.batch(), b.batch());
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const Dims place = coordinates_of(i / b.lines() / a.lines(), batch);
    const std::size_t row = a.first(place, i / b.lines() % a.lines());
    const std::size_t column = b.first(place, i % b.lines());
    const auto sum_as = [&]<class Wide>(Wide sum) {
      for (std::size_t k = 0; k < a.depth(); ++k) {
        sum += a.get<Wide>(row, k) * b.get<Wide>(column, k);
      }
      c.y.set(i, sum);
    };
    if (c.y.info.type == DType::Float32 && a.depth() != 0) {
      c.y.set(i, dot(c.io.input<float>(0) + row, a.step(), c.io.input<float>(1) + column, b.step(), a.depth()));
    } else if (is_float(c.y.info.type)) {
      sum_as(0.0);
    } else {
      sum_as(std::uint64_t{0});
    }
  }
}

}  // namespace detail::reference

template <>
struct Kernel<Dense, CpuRef> {
  struct Params {
    Unary activation;
    std::size_t count;
    std::size_t columns;
    std::size_t depth;
    DType weights;
  };

  static Status configure(const Dense& layer, Setup& setup, Params& params) {
    params = {layer.activation, setup.output().count(), setup.shape(1).count(0, 1), setup.shape(1).count(1),
              setup.type(1)};
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    for (std::size_t i = 0; i < p.count; ++i) {
      const double sum = detail::reference::weighted_sum(io.input<float>(0) + i / p.columns * p.depth, io, p.weights,
                                                         i % p.columns * p.depth, p.depth);
      detail::reference::finish(io, io.input<float>(3), p.activation, i % p.columns, i, sum);
    }
  }
};

template <>
struct Kernel<MatMul, CpuRef> : detail::reference::Definition<MatMul, detail::reference::matmul> {};

}  // namespace inlay
