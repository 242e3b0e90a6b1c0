// Unary functions on runs of elements of any type.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "inlay/layers/unary.hpp"

namespace inlay::detail {

/// `op` is that of `f`. Where it is a constant, only its own formula is linked.
INLAY_FORCE_INLINE double unary_formula(UnaryOp op, const Unary& f, double x) {
  const auto clamp = [](double value, double low, double high) { return std::min(std::max(value, low), high); };
  const auto softplus = [&] { return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); };
  switch (op) {
    case UnaryOp::Identity:
    case UnaryOp::Not: break;
    case UnaryOp::Clamp: return clamp(x, f.alpha, f.beta);
    case UnaryOp::Affine: return f.alpha * x + f.beta;
    case UnaryOp::LeakyRelu: return x < 0 ? f.alpha * x : x;
    case UnaryOp::Elu: return f.beta * (x < 0 ? f.alpha * std::expm1(x) : x);
    case UnaryOp::HardSigmoid: return clamp(f.alpha * x + f.beta, 0, 1);
    case UnaryOp::HardSwish: return x * clamp(x / 6 + 0.5, 0, 1);
    case UnaryOp::Sigmoid: return 1 / (1 + std::exp(-x));
    case UnaryOp::Silu: return x / (1 + std::exp(-x));
    case UnaryOp::Tanh: return std::tanh(x);
    case UnaryOp::Gelu: return x / 2 * std::erfc(-x * 0.7071067811865476);
    case UnaryOp::GeluTanh: return x / 2 * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
    case UnaryOp::Softplus: return softplus();
    case UnaryOp::Softsign: return x / (1 + std::fabs(x));
    case UnaryOp::Mish: return x * std::tanh(softplus());
    case UnaryOp::Abs: return std::fabs(x);
    case UnaryOp::Neg: return -x;
    case UnaryOp::Sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case UnaryOp::Square: return x * x;
    case UnaryOp::Floor: return std::floor(x);
    case UnaryOp::Ceil: return std::ceil(x);
    case UnaryOp::Round: return std::nearbyint(x);
    case UnaryOp::Reciprocal: return 1 / x;
    case UnaryOp::Sqrt: return std::sqrt(x);
    case UnaryOp::Rsqrt: return 1 / std::sqrt(x);
    case UnaryOp::Exp: return std::exp(x);
    case UnaryOp::Log: return std::log(x);
    case UnaryOp::Erf: return std::erf(x);
    case UnaryOp::Sin: return std::sin(x);
    case UnaryOp::Cos: return std::cos(x);
    case UnaryOp::Tan: return std::tan(x);
    case UnaryOp::Asin: return std::asin(x);
    case UnaryOp::Acos: return std::acos(x);
    case UnaryOp::Atan: return std::atan(x);
    case UnaryOp::Sinh: return std::sinh(x);
    case UnaryOp::Cosh: return std::cosh(x);
    case UnaryOp::Asinh: return std::asinh(x);
    case UnaryOp::Acosh: return std::acosh(x);
    case UnaryOp::Atanh: return std::atanh(x);
  }
  return x;
}

[[gnu::noinline]] inline double apply_unary(const Unary& f, double x) { return unary_formula(f.op, f, x); }

/// Wraps on overflow, as the stored type will.
template <std::integral Wide>
[[gnu::noinline]] Wide apply_unary(const Unary& f, Wide x) {
  const auto bits = static_cast<std::uint64_t>(x);
  switch (f.op) {
    case UnaryOp::Identity:
    case UnaryOp::Floor:
    case UnaryOp::Ceil:
    case UnaryOp::Round: return x;
    case UnaryOp::Clamp: return std::min(std::max(x, convert_element<Wide>(f.alpha)), convert_element<Wide>(f.beta));
    case UnaryOp::Abs: return x > 0 ? x : static_cast<Wide>(0 - bits);
    case UnaryOp::Neg: return static_cast<Wide>(0 - bits);
    case UnaryOp::Square: return static_cast<Wide>(bits * bits);
    case UnaryOp::Not: return static_cast<Wide>(~bits);
    default: return convert_element<Wide>(apply_unary(f, static_cast<double>(x)));
  }
}

/// Any type, in place or not.
[[gnu::noinline]] inline void plain_unary_row(const Unary& f, DType type, const void* input, void* output,
                                              std::size_t count) {
  const Unary applied = type == DType::Bool && f.op == UnaryOp::Not ? Unary{UnaryOp::Affine, -1, 1} : f;
  visit_wide(type, [&]<class Wide>(Wide) {
    std::array<Wide, wide_chunk> chunk;
    for (std::size_t done = 0; done < count; done += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, count - done);
      load_elements(type, input, static_cast<std::ptrdiff_t>(done), 1, size, chunk.data());
      for (std::size_t i = 0; i < size; ++i) {
        chunk[i] = apply_unary(applied, chunk[i]);
      }
      store_elements(type, output, static_cast<std::ptrdiff_t>(done), 1, size, chunk.data());
    }
  });
}

}  // namespace inlay::detail
