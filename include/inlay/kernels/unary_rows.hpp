// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/kernels/elementwise/plain_unary.hpp"
