// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/micro/depthwise/float_depthwise.hpp"
