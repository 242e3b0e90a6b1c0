// CpuRef: the reference backend. It shares no arithmetic with the tuned kernels, and sums in double, so that it can
// judge them. Opt-in, since it needs Eigen. Include it before anything instantiates a kernel for it.
#pragma once

#include "inlay/backends/reference/matrix.hpp"
#include "inlay/backends/reference/spatial.hpp"
