// Instantiates CpuRef.
#include "inlay/backends/cpu_ref.hpp"
#include "inlay/compiled.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"

const inlay::detail::KernelSet& inlay::detail::compiled_reference_kernels() { return kernel_set<CpuRef, AllLayers>(); }
