// Instantiates the OpenCL backend, over the compiled library's kernels.
#include "opencl.hpp"

#ifdef INLAY_HAS_OPENCL
#include "inlay/devices/opencl/offload.hpp"

namespace inlay::cli {

Result<OpenClContext> create_opencl_context(Graph graph, const NetworkOptions& options, const OpenClOptions& opencl) {
  const detail::KernelSet& cpu = detail::compiled_kernels();
  INLAY_TRY_ASSIGN(const auto device, detail::opencl::open_device(opencl));
  INLAY_TRY_ASSIGN(graph, detail::opencl::optimize_for_device(std::move(graph), cpu, options));
  INLAY_TRY_ASSIGN(auto offload, detail::opencl::offload_to(device, graph, cpu, options, true));
  INLAY_TRY_ASSIGN(Context context, detail::opencl::start_offloaded(std::move(graph), offload, cpu, options));
  return OpenClContext{std::move(context), device->description, std::move(offload.placement), device->bytes()};
}

Result<std::vector<OpenClDevice>> list_opencl_devices() { return detail::opencl::describe_devices(); }

}  // namespace inlay::cli
#else
namespace inlay::cli {

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Result<OpenClContext> create_opencl_context(Graph /*graph*/, const NetworkOptions& /*options*/,
                                            const OpenClOptions& /*opencl*/) {
  return list_opencl_devices().error();
}

Result<std::vector<OpenClDevice>> list_opencl_devices() {
  return detail::fail(ErrorCode::Device, "this build has no OpenCL, which needs its headers and dynamic linking");
}

}  // namespace inlay::cli
#endif
