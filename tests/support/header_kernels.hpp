// CpuNative's kernels, for a file that does not include them.
#pragma once

#include "inlay/plan/kernel_set.hpp"

namespace inlay::test {

const detail::KernelSet& header_kernels();

}  // namespace inlay::test
