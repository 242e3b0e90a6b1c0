// WithActivations: a backend whose float32 kernels know only the unary functions that a generated model uses. All of
// them together, with the parts of the C library that they need, would take some 40 KB of a firmware's flash.
#pragma once

#include "inlay/kernels/dispatch.hpp"
#include "inlay/kernels/elementwise/plain_unary.hpp"

namespace inlay::detail {

template <class Isa, UnaryOp... Ops>
struct LevelWithActivations : Isa {};

template <class Isa, UnaryOp... Ops>
struct DirectCalls<LevelWithActivations<Isa, Ops...>> : DirectCalls<Isa> {
  /// The caller's code for other functions is dropped, since this is seen never to return false.
  INLAY_FORCE_INLINE static bool unary(const Unary& f, const float* input, float* output, std::size_t count) {
    if (!(apply_if_named<Ops>(f, input, output, count) || ...)) {
      __builtin_trap();
    }
    return true;
  }

 private:
  template <UnaryOp Op>
  INLAY_FORCE_INLINE static bool apply_if_named(const Unary& f, const float* input, float* output, std::size_t count) {
    if (f.op != Op) {
      return false;
    }
    if constexpr (has_vector_version(Op)) {
      unary_floats<typename Isa::Vectors, float, Op>(f, input, output, count);
    } else {
      for (std::size_t i = 0; i < count; ++i) {
        output[i] = static_cast<float>(unary_formula(Op, f, input[i]));
      }
    }
    return true;
  }
};

template <UnaryOp... Ops, class Isa>
LevelList<LevelWithActivations<Isa, Ops...>> restrict_level(LevelList<Isa> /*levels*/);

template <class Backend, UnaryOp... Ops>
struct WithActivations : Backend {
  using Levels = decltype(restrict_level<Ops...>(LevelsOf<Backend>{}));
};

}  // namespace inlay::detail
