// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/devices/opencl/run_plan.hpp"
