// The unary functions, as OpenCL C for floats and for vectors of them.
#pragma once

#include "inlay/devices/opencl/kernels/source.hpp"
#include "inlay/layers/unary.hpp"

namespace inlay::detail::opencl {

/// The new value of v, where A and B stand for alpha and beta. Comparisons keep a NaN, which fmin and fmax would drop.
inline std::string activation_formula(UnaryOp op) {
  constexpr const char* softplus = "(fmax(v, 0.0f) + log1p(exp(-fabs(v))))";
  switch (op) {
    case UnaryOp::Identity:
    case UnaryOp::Not: return "v";
    case UnaryOp::Clamp: return "BOUNDED(v, A, B)";
    case UnaryOp::Affine: return "A * v + B";
    case UnaryOp::LeakyRelu: return "v < 0.0f ? A * v : v";
    case UnaryOp::Elu: return "B * (v < 0.0f ? A * expm1(v) : v)";
    case UnaryOp::HardSigmoid: return "BOUNDED(A * v + B, (VECTOR)(0.0f), (VECTOR)(1.0f))";
    case UnaryOp::HardSwish: return "v * clamp(v * 0.16666667f + 0.5f, 0.0f, 1.0f)";
    case UnaryOp::Sigmoid: return "1.0f / (1.0f + exp(-v))";
    case UnaryOp::Silu: return "v / (1.0f + exp(-v))";
    case UnaryOp::Gelu: return "0.5f * v * erfc(v * -0.70710678f)";
    case UnaryOp::GeluTanh: return "v / (1.0f + exp(v * (-1.59576912f - 0.0713548163f * v * v)))";
    case UnaryOp::Softplus: return softplus;
    case UnaryOp::Softsign: return "v / (1.0f + fabs(v))";
    case UnaryOp::Mish: return format("v * tanh{}", softplus);
    case UnaryOp::Abs: return "fabs(v)";
    case UnaryOp::Neg: return "-v";
    case UnaryOp::Sign: return "v > 0.0f ? (VECTOR)(1.0f) : (v < 0.0f ? (VECTOR)(-1.0f) : v)";
    case UnaryOp::Square: return "v * v";
    case UnaryOp::Round: return "rint(v)";
    case UnaryOp::Reciprocal: return "1.0f / v";
    default: break;
  }
  // The rest are built in, under their own names.
  std::string name(to_string(op));
  name[0] = static_cast<char>(name[0] - 'A' + 'a');
  return name + "(v)";
}

/// Defines the statement ACTIVATE(v), for a variable of type VECTOR.
inline void define_activation(KernelSource& kernel, const Unary& f) {
  kernel.define("A", format("((VECTOR)({}))", literal(f.alpha)));
  kernel.define("B", format("((VECTOR)({}))", literal(f.beta)));
  kernel.define("AT_LEAST(v, low)", "((v) < low ? low : (v))");
  kernel.define("BOUNDED(v, low, high)", "(high < AT_LEAST(v, low) ? high : AT_LEAST(v, low))");
  kernel.define("ACTIVATE(v)", f.op == UnaryOp::Identity ? "" : "v = " + activation_formula(f.op));
}

}  // namespace inlay::detail::opencl
