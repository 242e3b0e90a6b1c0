// Has Network<CpuNative> use the optimised kernels of inlay_backends, so that a test does not compile them again.
#pragma once

#include "inlay/inlay.hpp"

extern template const inlay::detail::KernelSet& inlay::detail::kernel_set<inlay::CpuNative, inlay::AllLayers>();
