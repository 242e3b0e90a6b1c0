// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/backends/cortex_m/quad_pool.hpp"
