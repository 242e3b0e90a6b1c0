// InHalf: the backend of the layers that a plan runs in float16. On it a float driver reads and writes Half, and calls
// the micro-kernels of micro/half_table.hpp.
#pragma once

#include "inlay/kernels/dispatch.hpp"
#include "inlay/micro/half_table.hpp"

namespace inlay::detail {

template <class Backend>
struct InHalf {
  static constexpr const char* name = Backend::name;
  using Levels = LevelsOf<Backend>;
};

/// The levels of one list that have float16 all have the last one's.
template <class First, class... Rest>
struct Last : Last<Rest...> {};

template <class Isa>
struct Last<Isa> {
  using Level = Isa;
};

template <class Levels>
inline constexpr bool any_has_halves = std::is_same_v<Levels, CompiledLevels>;

template <class... Isas>
inline constexpr bool any_has_halves<LevelList<Isas...>> = Last<Isas...>::Level::target.halves.has_value();

template <class First, class... Rest>
INLAY_FORCE_INLINE const auto& half_kernels(LevelList<First, Rest...> /*levels*/, LevelIndex /*level*/) {
  static constexpr DirectHalfCalls<typename Last<First, Rest...>::Level, First> calls;
  return calls;
}

inline const HalfKernels& half_kernels(CompiledLevels /*levels*/, LevelIndex level) {
  return *CompiledLevels::all()[level].halves;
}

template <class Backend>
struct Dispatch<InHalf<Backend>> {
  using Scalar = Half;

  INLAY_FORCE_INLINE static const auto& kernels(LevelIndex level) { return half_kernels(LevelsOf<Backend>{}, level); }
};

}  // namespace inlay::detail
