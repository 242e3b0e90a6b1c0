// How a driver reaches the micro-kernels of the level that its network chose.
#pragma once

#include "inlay/isa/level_list.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/micro/table.hpp"

namespace inlay::detail {

/// A backend of the user's own that names no levels gets the portable one.
template <class Backend>
struct BackendLevels {
  using Type = LevelList<PortableIsa>;
};

template <class Backend>
  requires requires { typename Backend::Levels; }
struct BackendLevels<Backend> {
  using Type = typename Backend::Levels;
};

template <class Backend>
using LevelsOf = typename BackendLevels<Backend>::Type;

template <class First, class... Rest>
INLAY_FORCE_INLINE const DirectCalls<First>& micro_kernels(LevelList<First, Rest...> /*levels*/, LevelIndex /*level*/) {
  static constexpr DirectCalls<First> calls;
  return calls;
}

inline const MicroKernels& micro_kernels(CompiledLevels /*levels*/, LevelIndex level) {
  return *CompiledLevels::all()[level].micro;
}

template <class Backend>
struct Dispatch {
  using Scalar = float;

  INLAY_FORCE_INLINE static const auto& kernels(LevelIndex level) { return micro_kernels(LevelsOf<Backend>{}, level); }
};

template <class Backend>
INLAY_FORCE_INLINE const auto& micro_kernels(const Operands& io) {
  return Dispatch<Backend>::kernels(io.chosen.level);
}

template <class Backend>
using MicroKernelsOf = std::remove_cvref_t<decltype(Dispatch<Backend>::kernels(0))>;

/// What the backend's float kernels compute in.
template <class Backend>
using ScalarOf = typename Dispatch<Backend>::Scalar;

}  // namespace inlay::detail
