// Instantiates CpuRef.
#include "backends/kernel_sets.hpp"
#include "inlay/backends/cpu_ref.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"

const inlay::detail::KernelSet& inlay::tools::reference_kernels() { return detail::kernel_set<CpuRef, AllLayers>(); }
