// Builds the tables of one level.
#pragma once

#include "inlay/isa/levels.hpp"
#include "inlay/micro/block_table.hpp"
#include "inlay/micro/half_table.hpp"
#include "inlay/micro/integer_table.hpp"
#include "inlay/micro/table.hpp"
#include "levels.hpp"

namespace inlay::detail {

template <InstructionSet Isa>
inline constexpr IntegerProducts products_of = IntegerProducts::of<Isa>();

template <InstructionSet Isa>
inline constexpr BlockProducts blocks_of = BlockProducts::of<Isa>();

template <InstructionSet Isa>
constexpr CompiledLevel level_of(const MicroKernels& micro, const HalfKernels* halves = nullptr) {
  return {&Isa::target, &micro, &products_of<Isa>, &blocks_of<Isa>, halves};
}

template <class Isa, const MicroKernels& Micro>
inline constexpr HalfKernels emulated_halves = HalfKernels::of<WithEmulatedHalves<Isa>>(Micro);

/// The file of the architecture's slowest level defines emulated_half_level with this.
template <InstructionSet Isa, const MicroKernels& Micro>
constexpr CompiledLevel emulating_halves() {
  return {&WithEmulatedHalves<Isa>::target, &Micro, &products_of<Isa>, &blocks_of<Isa>, &emulated_halves<Isa, Micro>};
}

}  // namespace inlay::detail
