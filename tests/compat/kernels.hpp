// Gives compat/ the kernels that inlay::compiled has compiled already. Include it before any of Arm NN's headers.
#pragma once

#define INLAY_COMPAT_EXTERNAL_KERNELS

#include "inlay/compiled.hpp"

namespace armnn::detail {

inline const inlay::detail::KernelSet& ExternalKernels(bool reference) {
  return reference ? inlay::detail::compiled_reference_kernels() : inlay::detail::compiled_kernels();
}

}  // namespace armnn::detail
