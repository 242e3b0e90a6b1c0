// Unary functions on runs of floats.
#pragma once

#include "inlay/layers/unary.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// Whole vectors, in place or not. The standard library takes the rare angles that are too large.
template <class V>
void sine_vectors(bool cosine, const float* input, float* output, std::size_t count) {
  using Math = VectorMath<V>;
  for (std::size_t i = 0; i < count; i += V::lanes) {
    const auto x = V::load(input + i);
    const auto is_large = V::if_less(V::abs(x), V::splat(Math::largest_angle), V::splat(0), V::splat(1));
    V::store(output + i, Math::sine(x, cosine));
    if (V::sum(is_large) != 0) [[unlikely]] {
      std::array<float, V::lanes> angles;
      V::store(angles.data(), x);
      for (std::size_t lane = 0; lane < V::lanes; ++lane) {
        if (!(std::fabs(angles[lane]) < Math::largest_angle)) {
          output[i + lane] = cosine ? std::cos(angles[lane]) : std::sin(angles[lane]);
        }
      }
    }
  }
}

/// In float32.
constexpr bool has_vector_version(UnaryOp op) {
  using enum UnaryOp;
  constexpr std::array listed{Clamp, Affine, LeakyRelu, HardSigmoid, HardSwish, Neg,  Elu,    Sigmoid,
                              Silu,  Tanh,   Gelu,      GeluTanh,    Mish,      Abs,  Square, Reciprocal,
                              Sqrt,  Rsqrt,  Exp,       Erf,         Log,       Atan, Sin,    Cos};
  return std::find(listed.begin(), listed.end(), op) != listed.end();
}

/// Does whole vectors only. Returns false, with nothing done, for a function that has no vector version. With `Only`,
/// that is the function, and the code of the others is left out.
template <class V, class Scalar = typename V::Scalar, UnaryOp... Only>
[[gnu::noinline, gnu::flatten]] bool unary_vectors(const Unary& f, const Scalar* input, Scalar* output,
                                                   std::size_t count) {
  using Float = typename V::Float;
  using Math = VectorMath<V>;
  const UnaryOp op = std::array{Only..., f.op}[0];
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
  switch (op) {
    case UnaryOp::Clamp: return map([=](Float x) { return Math::clamp(x, alpha, beta); });
    case UnaryOp::Affine: return map([=](Float x) { return V::fma(alpha, x, beta); });
    case UnaryOp::LeakyRelu: return map([=](Float x) { return Math::if_negative(x, alpha * x, x); });
    case UnaryOp::HardSigmoid: return map([=](Float x) { return Math::clamp(V::fma(alpha, x, beta), zero, one); });
    case UnaryOp::HardSwish:
      return map([=](Float x) { return x * Math::clamp(V::fma(x, V::splat(1.0F / 6), V::splat(0.5F)), zero, one); });
    case UnaryOp::Neg: return map([](Float x) { return x * V::splat(-1); });
    default: break;
  }
  // Float16 would lose too much in these.
  if constexpr (!in_half<V>) {
    switch (op) {
      case UnaryOp::Elu:
        return map([=](Float x) { return beta * Math::if_negative(x, alpha * (Math::exp(x) - one), x); });
      case UnaryOp::Sigmoid: return map([](Float x) { return Math::sigmoid(x); });
      case UnaryOp::Silu: return map([=](Float x) { return V::div(x, one + Math::exp(zero - x)); });
      case UnaryOp::Tanh: return map([](Float x) { return Math::tanh(x); });
      case UnaryOp::Gelu: return map([](Float x) { return Math::gelu(x); });
      case UnaryOp::GeluTanh: return map([](Float x) { return Math::gelu_tanh(x); });
      case UnaryOp::Mish: return map([](Float x) { return Math::mish(x); });
      case UnaryOp::Abs: return map([](Float x) { return V::abs(x); });
      case UnaryOp::Square: return map([](Float x) { return x * x; });
      case UnaryOp::Reciprocal: return map([=](Float x) { return V::div(one, x); });
      case UnaryOp::Sqrt: return map([](Float x) { return V::sqrt(x); });
      case UnaryOp::Rsqrt: return map([=](Float x) { return V::div(one, V::sqrt(x)); });
      case UnaryOp::Exp: return map([](Float x) { return Math::exp(x); });
      case UnaryOp::Erf: return map([](Float x) { return Math::erf(x); });
      case UnaryOp::Log: return map([](Float x) { return Math::log(x); });
      case UnaryOp::Atan: return map([](Float x) { return Math::atan(x); });
      case UnaryOp::Sin:
      case UnaryOp::Cos: sine_vectors<V>(op == UnaryOp::Cos, input, output, count); return true;
      default: break;
    }
  }
  return false;
}

/// In place or not. Returns false, with nothing done, for a function that has no vector version.
template <class V, class Scalar = typename V::Scalar, UnaryOp... Only>
[[gnu::noinline]] bool unary_floats(const Unary& f, const Scalar* input, Scalar* output, std::size_t count) {
  const std::size_t whole = count - count % V::lanes;
  if (!unary_vectors<V, Scalar, Only...>(f, input, output, whole)) {
    return false;
  }
  if (whole < count) {
    std::array<Scalar, V::lanes> rest;
    V::store(rest.data(), V::load_part(input + whole, count - whole));
    unary_vectors<V, Scalar, Only...>(f, rest.data(), rest.data(), V::lanes);
    V::store_part(output + whole, V::load(rest.data()), count - whole);
  }
  return true;
}

}  // namespace inlay::detail
