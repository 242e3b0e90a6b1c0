// Matrix products and determinants.
#pragma once

#include "inlay/formats/onnx/rules/einsum.hpp"
#include "inlay/layers/numerical.hpp"

namespace inlay::detail::onnx::rules {

inline Term det(Call& c) { return add(Determinant{}, {c.input(0)}); }
inline Term mat_mul(Call& c) { return matmul(c.input(0), c.input(1)); }

/// alpha * a * b, with the attributes of Gemm.
inline Term gemm_product(Call& c, Term a, Term b) {
  const MatMul layer{c.flag("transA"), c.flag("transB")};
  return scaled(add(layer, {c.with_rank(a, 2), c.with_rank(b, 2)}), c.real("alpha", 1));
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
  return cast(addend && beta != 0 ? c.with_rank(product + scaled(operand(addend), beta), 2) : product, type);
}

inline constexpr auto linear = std::to_array<Operator>({
    {"Det", det},
    {"Einsum", einsum},
    {"Gemm", gemm},
    {"MatMul", mat_mul},
});

}  // namespace inlay::detail::onnx::rules
