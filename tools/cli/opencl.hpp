// The OpenCL backend behind plain functions, which a build without it also has.
#pragma once

#include <vector>

#include "inlay/compiled.hpp"
#include "inlay/devices/opencl/options.hpp"

namespace inlay::cli {

struct OpenClContext {
  Context context;
  OpenClDevice device;
  std::vector<Placement> placement;
  std::size_t device_bytes;
};

/// Fallback<GpuCl, CpuAny>, except that a machine without a device is an error. So is a build without OpenCL.
Result<OpenClContext> create_opencl_context(Graph graph, const NetworkOptions& options, const OpenClOptions& opencl);

Result<std::vector<OpenClDevice>> list_opencl_devices();

}  // namespace inlay::cli
