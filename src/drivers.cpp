// Instantiates the driver of every layer, once for all levels.
#include "inlay/compiled.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"

template const inlay::detail::KernelSet& inlay::detail::INLAY_FLAGS::kernel_set<inlay::CpuAny, inlay::AllLayers>();
