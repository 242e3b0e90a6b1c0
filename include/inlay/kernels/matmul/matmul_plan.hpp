// MatMulPlan: where the matrices of a MatMul lie.
#pragma once

#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/matmul.hpp"

namespace inlay::detail {

/// A MatMul on static shapes. Strides are in elements.
struct MatMulPlan {
  struct Factor {
    Dims batch_strides;
    /// Between rows of a or columns of b, and along the depth.
    std::size_t outer_stride;
    std::size_t depth_stride;
  };

  DType type;
  Shape batch;
  std::size_t rows;
  std::size_t columns;
  std::size_t depth;
  Factor a;
  Factor b;

  [[gnu::cold]] static MatMulPlan of(const MatMul& layer, const Setup& setup) {
    const MatMulSide left = matmul_side(setup.shape(0), !layer.transpose_a);
    const MatMulSide right = matmul_side(setup.shape(1), layer.transpose_b);
    const Shape batch = *broadcast(left.batch, right.batch);
    const auto factor = [&](const MatMulSide& side, bool depth_is_last) {
      Factor result{broadcast_strides(side.batch, batch.rank()),
                    static_cast<std::size_t>(depth_is_last ? side.inner : 1),
                    static_cast<std::size_t>(depth_is_last ? 1 : side.outer)};
      for (std::int64_t& stride : result.batch_strides) {
        stride *= side.outer * side.inner;
      }
      return result;
    };
    return {setup.type(0),
            batch,
            static_cast<std::size_t>(left.outer),
            static_cast<std::size_t>(right.outer),
            static_cast<std::size_t>(left.inner),
            factor(left, !layer.transpose_a),
            factor(right, layer.transpose_b)};
  }

  /// Where the factor's matrix for output matrix `index` begins.
  [[nodiscard]] std::size_t offset(const Factor& factor, std::size_t index) const {
    return batch_offset(batch, batch.rank(), factor.batch_strides, index);
  }
};

}  // namespace inlay::detail
