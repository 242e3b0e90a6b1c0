// Gives compat/ the kernels that inlay_backends has compiled already. Include it before any of Arm NN's headers.
#pragma once

#define INLAY_COMPAT_EXTERNAL_KERNELS

#include "backends/kernel_sets.hpp"

namespace armnn::detail {

inline const inlay::detail::KernelSet& ExternalKernels(bool reference) {
  return reference ? inlay::tools::reference_kernels() : inlay::tools::native_kernels();
}

}  // namespace armnn::detail
