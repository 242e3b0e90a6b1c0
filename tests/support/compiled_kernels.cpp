// Instantiates CpuNative from the headers, as a user's program does.
#include "support/compiled_kernels.hpp"

#include "support/header_kernels.hpp"

template const inlay::detail::KernelSet& inlay::detail::INLAY_FLAGS::kernel_set<inlay::CpuNative, inlay::AllLayers>();

const inlay::detail::KernelSet& inlay::test::header_kernels() { return detail::kernel_set<CpuNative, AllLayers>(); }
