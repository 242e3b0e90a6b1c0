// Instantiates CpuNative and the backend nearest to it. One file, since the two share most of their code.
#include "backends/kernel_sets.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"

namespace inlay::tools {
namespace {

[[maybe_unused]] constexpr auto second_best_backend() {
  if constexpr (detail::sve_built_bits == 128) {
    return CpuSve<128>{};
#ifndef INLAY_FEW_BACKENDS
  } else if constexpr (detail::sve_built_bits > 128) {
    return CpuNeon{};
  } else if constexpr (detail::avx512_is_built) {
    return CpuAvx2{};
  } else if constexpr (detail::avx2_is_built) {
    return CpuSse{};
#endif
  } else {
    return CpuNative{};
  }
}

}  // namespace

const detail::KernelSet& native_kernels() { return detail::kernel_set<CpuNative, AllLayers>(); }

const detail::KernelSet* baseline_kernels() {
  const detail::KernelSet& second = detail::kernel_set<decltype(second_best_backend()), AllLayers>();
  return &second != &native_kernels() ? &second : nullptr;
}

}  // namespace inlay::tools

// For tests/support/compiled_kernels.hpp.
template const inlay::detail::KernelSet& inlay::detail::kernel_set<inlay::CpuNative, inlay::AllLayers>();
