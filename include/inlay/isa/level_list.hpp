// The feature levels that a backend chooses among when it loads. Both kinds of list have the slowest first.
#pragma once

#include <span>

#include "inlay/target/target.hpp"

namespace inlay::detail {

/// Levels that are built from the headers. They differ in their integer products alone, so all other micro-kernels are
/// called directly.
template <class... Isas>
struct LevelList {};

struct MicroKernels;
struct IntegerProducts;
struct BlockProducts;
struct HalfKernels;

struct CompiledLevel {
  const Target* target;
  const MicroKernels* micro;
  const IntegerProducts* products;
  const BlockProducts* blocks;
  /// Null without float16 arithmetic.
  const HalfKernels* halves = nullptr;
};

/// The levels of inlay::compiled, which defines the functions.
struct CompiledLevels {
  static std::span<const CompiledLevel> all();
  static std::span<const Target* const> targets();
};

}  // namespace inlay::detail
