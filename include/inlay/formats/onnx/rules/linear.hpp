// Matrix products and determinants.
#pragma once

#include "inlay/formats/onnx/rules/einsum.hpp"
#include "inlay/layers/numerical.hpp"
#include "inlay/layers/scatter.hpp"
#include "inlay/layers/selection.hpp"

namespace inlay::detail::onnx::rules {

inline Term det(Call& c) { return add(Determinant{}, {c.input(0)}); }
inline Term mat_mul(Call& c) { return matmul(c.input(0), c.input(1)); }

/// alpha * a * b, with the attributes of Gemm. From opset 29, a may have any rank.
inline Term gemm_product(Call& c, Term a, Term b) {
  const MatMul layer{c.flag("transA") && (c.opset < 29 || c.rank(a, 1) > 1), c.flag("transB")};
  return scaled(add(layer, {c.opset < 29 ? c.with_rank(a, 2) : a, c.with_rank(b, 2)}), c.real("alpha", 1));
}

inline Term gemm(Call& c) {
  if (c.opset < 7) {
    c.ignore("broadcast");
  }
  c.widen();
  const float alpha = c.real("alpha", 1);
  const float beta = c.real("beta", 1);
  const DType type = c.input(0).type();
  const bool fractional = !is_float(type) && (alpha != std::trunc(alpha) || beta != std::trunc(beta));
  const auto operand = [&](Term x) { return fractional ? cast(x, DType::Float64) : x; };
  const Term product = gemm_product(c, operand(c.input(0)), operand(c.input(1)));
  const Term addend = c.optional(2);
  const Term sum = addend && beta != 0 ? product + scaled(operand(addend), beta) : product;
  return cast(product.shape().ranked() ? c.with_rank(sum, product.shape().rank()) : sum, type);
}

/// Each group's matrix multiplies only the rows that chose it. Constant weights thus become one packed Dense a group.
inline Term grouped_mat_mul(Call& c) {
  c.widen();
  const Term x = c.with_rank(c.input(0), 2);
  const Term weights = c.with_rank(c.input(1), 3);
  const Term choices = c.with_rank(cast(c.input(2), DType::Int64), 2);
  const Term biases = c.optional(3);
  const bool transposed = c.flag("transB");
  const std::int64_t groups = weights.shape().at_or(0, dynamic);
  if (groups < 1) {
    return c.fail(unsupported("the weights have shape {}, but the number of groups must be fixed", weights.shape()));
  }
  Terms places;
  Terms products;
  for (std::int64_t group = 0; group < groups && x.builder->status(); ++group) {
    const Term index = x.scalar(static_cast<double>(group), DType::Int64);
    const Term place = as_list(add(NonZero{}, {equal(as_list(choices), index)}));
    const Term product = matmul(gather(x, place / maximum(extent(choices, 1), 1)), gather(weights, index), transposed);
    places.push_back(place);
    products.push_back(biases ? product + gather(biases, index) : product);
  }
  if (products.empty()) {
    return x;
  }
  // A choice outside the groups has no place, which fails this reshape.
  const Term count = product_of(shape_of(choices));
  const Term columns = extent(weights, transposed ? 1 : 2);
  const Term order = reshape(concat(places, 0), {count, 1});
  const Term rows = add(ScatterNd{}, {expand(x.scalar(0), {count, columns}), order, concat(products, 0)});
  return reshape(rows, {shape_of(choices), columns});
}

inline constexpr auto linear = std::to_array<Operator>({
    {"Det", det},
    {"Einsum", einsum},
    {"Gemm", gemm},
    {"GroupedMatMul", grouped_mat_mul},
    {"MatMul", mat_mul},
});

}  // namespace inlay::detail::onnx::rules
