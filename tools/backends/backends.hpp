// Every backend of this build behind plain functions, so that the command line and the tests compile each one once.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/devices/opencl/options.hpp"
#include "inlay/runtime/context.hpp"

namespace inlay::tools {

/// The CPU backends: "ref" first and the fastest last.
const std::vector<std::string>& backend_names();

/// Runs the passes if options.optimize says so. An unknown backend is an error that lists the known ones.
Result<Context> create_context(std::string_view backend, Graph graph, const NetworkOptions& options = {});

Result<Graph> optimize(std::string_view backend, Graph graph, const NetworkOptions& options = {});

/// What stands behind a context, for a look at its plan.
Result<std::unique_ptr<detail::ContextImpl>> create_context_impl(std::string_view backend, Graph graph,
                                                                 const NetworkOptions& options);

struct OpenClContext {
  Context context;
  OpenClDevice device;
  std::vector<Placement> placement;
  std::size_t device_bytes;
};

/// Fallback<GpuCl, CpuNative>, except that a machine without a device is an error. So is a build without OpenCL.
Result<OpenClContext> create_opencl_context(Graph graph, const NetworkOptions& options, const OpenClOptions& opencl);

Result<std::vector<OpenClDevice>> list_opencl_devices();

/// The layers of AllLayers, for reading .inlay files.
std::span<const detail::LayerType* const> layer_types();

}  // namespace inlay::tools
