// Matrix products: Dense with weights, and MatMul between any two tensors.
#pragma once

#include "inlay/layers/unary.hpp"
#include "inlay/layers/weight_types.hpp"

namespace inlay {
namespace detail {

[[gnu::cold]] inline Status infer_dense(Inference& in) {
  INLAY_TRY(in.expect_rank(0, "the input", 1));
  Shape shape = in.shape(0);
  const std::int64_t columns = in.shape(1).at_or(0, dynamic);
  INLAY_TRY(in.expect_shape(1, "the weight matrix", {dynamic, shape.ranked() ? shape.back() : dynamic}));
  INLAY_TRY(in.expect_shape(2, "the bias", {columns}));
  if (shape.ranked()) {
    shape.back() = columns;
  }
  return in.yield(shape);
}

/// One side of a MatMul as a batch of matrices: `outer` is M or N, and `inner` is K.
struct MatMulSide {
  Shape batch;
  std::int64_t outer;
  std::int64_t inner;
};

constexpr MatMulSide matmul_side(const Shape& shape, bool inner_is_last) {
  const std::size_t rank = shape.rank();
  if (rank == 1) {
    return {{}, 1, shape[0]};
  }
  MatMulSide result{{}, shape[rank - (inner_is_last ? 2 : 1)], shape[rank - (inner_is_last ? 1 : 2)]};
  result.batch.append(shape, 0, rank - 2);
  return result;
}

[[gnu::cold, gnu::noinline]] inline Result<Shape> matmul_shape(const Shape& first, const Shape& second,
                                                               bool transpose_a = false, bool transpose_b = false) {
  const MatMulSide a = matmul_side(first, !transpose_a);
  const MatMulSide b = matmul_side(second, transpose_b);
  if (!extents_agree(a.inner, b.inner)) {
    return malformed("cannot multiply {} by {}: {} columns against {} rows", first, second, a.inner, b.inner);
  }
  INLAY_TRY_ASSIGN(Shape shape, broadcast(a.batch, b.batch));
  if (first.rank() > 1) {
    shape.push_back(a.outer);
  }
  if (second.rank() > 1) {
    shape.push_back(b.outer);
  }
  return shape;
}

}  // namespace detail

/// Inputs: x [..., K], weights [N, K], bias [N]?, residual [..., N]?.
/// Computes activation(x * transposed weights + bias + residual).
struct Dense {
  static constexpr LayerTraits traits{.id = 8, .name = "Dense", .inputs = {2, 4}, .takes_unranked = true};

  Unary activation{};

  void fields(Fields& field) { activation.activation_fields(field); }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::expect_weight_types(in));
    return detail::check_unary(activation.op, in.type(0));
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(detail::infer_dense(in));
    return in.expect_shape(3, "the residual", in.output().shape);
  }
};

/// Inputs: a [..., M, K], b [..., K, N], as in NumPy's matmul: leading axes broadcast, and a vector loses its axis.
struct MatMul {
  static constexpr LayerTraits traits{.id = 9, .name = "MatMul", .inputs = {2}};

  /// Swap the last two axes first. No effect on a vector.
  bool transpose_a = false;
  bool transpose_b = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "transpose_a", transpose_a);
    field(2, "transpose_b", transpose_b);
  }

  static Status infer_types(Inference& in) { return in.expect_same_types(); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the first factor", 1));
    INLAY_TRY(in.expect_rank(1, "the second factor", 1));
    INLAY_TRY_ASSIGN(const Shape shape, detail::matmul_shape(in.shape(0), in.shape(1), transpose_a, transpose_b));
    return in.yield(shape);
  }
};

}  // namespace inlay
