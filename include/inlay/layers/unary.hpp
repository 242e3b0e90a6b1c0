// Unary: one function of each element. It is also the activation that other layers fuse.
#pragma once

#include <limits>

#include "inlay/core/layer.hpp"

namespace inlay {

/// The numbers are stored in files: append only.
enum class UnaryOp : std::uint8_t {
  Identity,
  Clamp,        ///< min(max(x, alpha), beta)
  Affine,       ///< alpha * x + beta
  LeakyRelu,    ///< x < 0 ? alpha * x : x
  Elu,          ///< beta * (x < 0 ? alpha * (exp(x) - 1) : x)
  HardSigmoid,  ///< alpha * x + beta, clamped to [0, 1]
  HardSwish,    ///< x * HardSigmoid(x) with alpha 1/6 and beta 1/2
  Sigmoid,
  Silu,
  Tanh,
  Gelu,
  GeluTanh,
  Softplus,
  Softsign,
  Mish,
  Abs,
  Neg,
  Sign,
  Square,
  Not,  ///< Logical on bool, bitwise on integers.
  Floor,
  Ceil,
  Round,  ///< Ties to even.
  Reciprocal,
  Sqrt,
  Rsqrt,
  Exp,
  Log,
  Erf,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Asinh,
  Acosh,
  Atanh,
};

constexpr const char* enum_names(UnaryOp /*tag*/) {
  return "Identity Clamp Affine LeakyRelu Elu HardSigmoid HardSwish Sigmoid Silu Tanh Gelu GeluTanh Softplus Softsign "
         "Mish Abs Neg Sign Square Not Floor Ceil Round Reciprocal Sqrt Rsqrt Exp Log Erf Sin Cos Tan Asin Acos Atan "
         "Sinh Cosh Asinh Acosh Atanh";
}

namespace detail {

[[gnu::cold]] inline Status check_unary(UnaryOp op, DType type) {
  const bool fits = op == UnaryOp::Not ? !is_float(type) : type != DType::Bool || op == UnaryOp::Identity;
  return fits ? Status() : malformed("{} cannot take type {}", op, type);
}

}  // namespace detail

/// Inputs: x. Abs, Neg, Sign, Square, Not and Clamp are exact on integers; the rest go through double and truncate.
struct Unary {
  static constexpr LayerTraits traits{.id = 1, .name = "Unary"};

  UnaryOp op = UnaryOp::Identity;
  float alpha = 0;
  float beta = 0;

  static constexpr Unary clamp(float low, float high) { return {UnaryOp::Clamp, low, high}; }
  static constexpr Unary relu() { return clamp(0, std::numeric_limits<float>::infinity()); }

  friend constexpr bool operator==(const Unary&, const Unary&) = default;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "alpha", alpha);
    field(3, "beta", beta);
  }

  /// The fields of a fused activation, under the ids that all layers keep for it.
  void activation_fields(Fields& field) {
    field(30, "activation", op);
    field(31, "activation_alpha", alpha);
    field(32, "activation_beta", beta);
  }

  Status infer_types(Inference& in) const { return detail::check_unary(op, in.type(0)); }
  static Status infer_shapes(Inference& in) { return in.yield(in.shape(0)); }
};

}  // namespace inlay
