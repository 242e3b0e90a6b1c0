// One function per backend, each in a file of its own.
#pragma once

#include "inlay/plan/kernel_set.hpp"

namespace inlay::tools {

const detail::KernelSet& reference_kernels();
const detail::KernelSet& native_kernels();

/// A slower instruction set that this build can also run, or null.
const detail::KernelSet* baseline_kernels();

}  // namespace inlay::tools
