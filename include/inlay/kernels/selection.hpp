// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/kernels/movement/nonzero_unique.hpp"
