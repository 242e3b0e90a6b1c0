// What the commands say about OpenCL devices.
#pragma once

#include "opencl.hpp"
#include "reports/output.hpp"

namespace inlay::cli {

/// Prints the device and what does not run on it as notices, and returns all of it as members for a report.
Json report_placement(const OpenClContext& started);

}  // namespace inlay::cli
