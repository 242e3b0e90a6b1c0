// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/backends/cortex_m/column_conv.hpp"
