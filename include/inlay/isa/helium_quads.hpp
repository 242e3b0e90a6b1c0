// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/isa/cortex_m/helium_products.hpp"
