// The one file that compiles the kernels. Optimise it, in debug builds too.
#include "net.hpp"

template class inlay::Network<inlay::CpuNative>;
