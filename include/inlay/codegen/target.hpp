// GenerationTarget: what a host needs in order to plan for a backend that it may be unable to compile or run.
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

struct GenerationTarget {
  const char* name;
  const Target* level;
  /// The backend's type in namespace inlay, and its header.
  const char* backend;
  const char* header;
  /// Of the arena, of everything in it, and of constant data.
  std::size_t alignment;
  /// What the compiler must be, as the start of a sentence.
  const char* flags;
  bool is_microcontroller = false;

  /// These kernels pack and configure, but cannot run. Entry i of `sources` is for kernel i.
  const KernelSet* kernels;
  std::span<const KernelSource> sources;

  /// The same for the steps in float16, where the level has it.
  std::span<const KernelSource> half_sources{};

  [[nodiscard]] const KernelSource& source_of(const KernelEntry* kernel, bool in_half) const {
    const KernelSet& set = in_half ? *kernels->half.kernels : *kernels;
    return (in_half ? half_sources : sources)[static_cast<std::size_t>(kernel - set.kernels.data())];
  }
};

}  // namespace inlay::detail
