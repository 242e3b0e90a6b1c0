// Instantiates CpuNative and, beside AVX2, CpuSse. One file, since the two share most of their code.
#include "backends/kernel_sets.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"

namespace inlay::tools {

const detail::KernelSet& native_kernels() { return detail::kernel_set<CpuNative, AllLayers>(); }

#if defined(__AVX2__) && defined(__FMA__) && !defined(INLAY_FEW_BACKENDS)
const detail::KernelSet* baseline_kernels() { return &detail::kernel_set<CpuSse, AllLayers>(); }
#else
const detail::KernelSet* baseline_kernels() { return nullptr; }
#endif

}  // namespace inlay::tools
