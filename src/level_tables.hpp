// Builds the tables of one level.
#pragma once

#include "inlay/isa/levels.hpp"
#include "inlay/micro/integer_table.hpp"
#include "inlay/micro/table.hpp"
#include "levels.hpp"

namespace inlay::detail {

template <InstructionSet Isa>
inline constexpr IntegerProducts products_of = IntegerProducts::of<Isa>();

template <InstructionSet Isa>
constexpr CompiledLevel level_of(const MicroKernels& micro) {
  return {&Isa::target, &micro, &products_of<Isa>};
}

}  // namespace inlay::detail
