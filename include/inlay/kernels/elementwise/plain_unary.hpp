// Unary functions on runs of elements: a plain version for every type, and a vector version for float32.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "inlay/layers/unary.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

[[gnu::noinline]] inline double apply_unary(const Unary& f, double x) {
  const auto clamp = [](double value, double low, double high) { return std::min(std::max(value, low), high); };
  const auto softplus = [&] { return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); };
  switch (f.op) {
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

/// Does whole vectors only. Returns false, with nothing done, for a function that has no vector version.
template <class V>
[[gnu::noinline, gnu::flatten]] bool unary_vectors(const Unary& f, const float* input, float* output,
                                                   std::size_t count) {
  using Float = typename V::Float;
  using Math = VectorMath<V>;
  const Float alpha = V::splat(f.alpha);
  const Float beta = V::splat(f.beta);
  const Float zero = V::splat(0);
  const Float one = V::splat(1);
  const auto map = [&](auto function) {
    for (std::size_t i = 0; i < count; i += V::lanes) {
      V::store(output + i, function(V::load(input + i)));
    }
    return true;
  };
  switch (f.op) {
    case UnaryOp::Clamp: return map([=](Float x) { return Math::clamp(x, alpha, beta); });
    case UnaryOp::Affine: return map([=](Float x) { return V::fma(alpha, x, beta); });
    case UnaryOp::LeakyRelu: return map([=](Float x) { return Math::if_negative(x, alpha * x, x); });
    case UnaryOp::Elu:
      return map([=](Float x) { return beta * Math::if_negative(x, alpha * (Math::exp(x) - one), x); });
    case UnaryOp::HardSigmoid: return map([=](Float x) { return Math::clamp(V::fma(alpha, x, beta), zero, one); });
    case UnaryOp::HardSwish:
      return map([=](Float x) { return x * Math::clamp(V::fma(x, V::splat(1.0F / 6), V::splat(0.5F)), zero, one); });
    case UnaryOp::Sigmoid: return map([](Float x) { return Math::sigmoid(x); });
    case UnaryOp::Silu: return map([=](Float x) { return V::div(x, one + Math::exp(zero - x)); });
    case UnaryOp::Tanh: return map([](Float x) { return Math::tanh(x); });
    case UnaryOp::Gelu: return map([](Float x) { return Math::gelu(x); });
    case UnaryOp::GeluTanh: return map([](Float x) { return Math::gelu_tanh(x); });
    case UnaryOp::Mish: return map([](Float x) { return Math::mish(x); });
    case UnaryOp::Abs: return map([](Float x) { return V::abs(x); });
    case UnaryOp::Neg: return map([](Float x) { return x * V::splat(-1); });
    case UnaryOp::Square: return map([](Float x) { return x * x; });
    case UnaryOp::Reciprocal: return map([=](Float x) { return V::div(one, x); });
    case UnaryOp::Sqrt: return map([](Float x) { return V::sqrt(x); });
    case UnaryOp::Rsqrt: return map([=](Float x) { return V::div(one, V::sqrt(x)); });
    case UnaryOp::Exp: return map([](Float x) { return Math::exp(x); });
    case UnaryOp::Erf: return map([](Float x) { return Math::erf(x); });
    default: return false;
  }
}

/// float32, in place or not.
template <class V>
[[gnu::noinline]] void unary_row(const Unary& f, const float* input, float* output, std::size_t count) {
  const std::size_t whole = count - count % V::lanes;
  if (!unary_vectors<V>(f, input, output, whole)) {
    plain_unary_row(f, DType::Float32, input, output, count);
  } else if (whole < count) {
    std::array<float, V::lanes> rest;
    V::store(rest.data(), V::load_part(input + whole, count - whole));
    unary_vectors<V>(f, rest.data(), rest.data(), V::lanes);
    V::store_part(output + whole, V::load(rest.data()), count - whole);
  }
}

/// An activation in two parts: a clamp, which tiles apply in registers, and anything else, applied to finished rows.
struct Epilogue {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  Unary rest{};

  static constexpr Epilogue of(const Unary& activation) {
    return activation.op == UnaryOp::Clamp ? Epilogue{activation.alpha, activation.beta} : Epilogue{.rest = activation};
  }

  template <class V>
  void finish(float* output, std::size_t rows, std::size_t columns, std::size_t stride) const {
    if (rest.op == UnaryOp::Identity) {
      return;
    }
    const std::size_t run = columns == stride ? rows : 1;
    for (std::size_t row = 0; row < rows; row += run) {
      unary_row<V>(rest, output + row * stride, output + row * stride, run * columns);
    }
  }
};

}  // namespace inlay::detail
