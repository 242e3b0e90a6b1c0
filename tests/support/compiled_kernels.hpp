// Has Network<CpuNative> use the kernels of compiled_kernels.cpp, so that a test does not compile them again.
#pragma once

#include "inlay/inlay.hpp"

extern template const inlay::detail::KernelSet&
inlay::detail::INLAY_FLAGS::kernel_set<inlay::CpuNative, inlay::AllLayers>();
