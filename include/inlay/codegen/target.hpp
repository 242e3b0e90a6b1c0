// Target: what a host needs in order to plan for a backend that it may be unable to compile or run.
#pragma once

#include <array>
#include <span>

#include "inlay/codegen/literals.hpp"
#include "inlay/plan/kernel_set.hpp"

namespace inlay::detail {

struct KernelSource {
  std::string (*params_literal)(const void* params);
  bool may_fault;
};

struct Target {
  const char* name;
  /// The backend's type in namespace inlay, and the headers that it needs, separated by spaces.
  const char* backend;
  const char* headers;
  /// Of the arena, of everything in it, and of constant data.
  std::size_t alignment;
  /// What the compiler must be, as the start of a sentence, and tile_signature<Backend, narrow>() under them.
  const char* flags;
  bool narrow;
  std::uint32_t signature;
  /// These kernels pack and configure, but cannot run. Entry i of `sources` is for kernel i.
  const KernelSet* kernels;
  std::span<const KernelSource> sources;

  [[nodiscard]] const KernelSource& source_of(const KernelEntry* kernel) const {
    return sources[static_cast<std::size_t>(kernel - kernels->kernels.data())];
  }
};

}  // namespace inlay::detail
