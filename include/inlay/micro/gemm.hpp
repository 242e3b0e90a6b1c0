// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/micro/gemm/float_gemm.hpp"
