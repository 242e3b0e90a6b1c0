// Instantiates the OpenCL backend, over the CPU kernels that native.cpp holds.
#include "backends/backends.hpp"

#ifdef INLAY_HAS_OPENCL
#include "backends/kernel_sets.hpp"
#include "inlay/devices/opencl/offload.hpp"

namespace inlay::tools {

Result<OpenClContext> create_opencl_context(Graph graph, const NetworkOptions& options, const OpenClOptions& opencl) {
  const detail::KernelSet& cpu = native_kernels();
  INLAY_TRY_ASSIGN(const auto device, detail::opencl::open_device(opencl));
  INLAY_TRY_ASSIGN(graph, optimize(cpu.backend, std::move(graph), options));
  INLAY_TRY_ASSIGN(auto offload, detail::opencl::offload_to(device, graph, cpu, options, true));
  INLAY_TRY_ASSIGN(Context context, detail::start_context(std::move(graph), detail::opencl::extended(cpu), options));
  return OpenClContext{std::move(context), device->description, std::move(offload.placement), device->bytes()};
}

Result<std::vector<OpenClDevice>> list_opencl_devices() { return detail::opencl::describe_devices(); }

}  // namespace inlay::tools
#else
namespace inlay::tools {

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Result<OpenClContext> create_opencl_context(Graph /*graph*/, const NetworkOptions& /*options*/,
                                            const OpenClOptions& /*opencl*/) {
  return list_opencl_devices().error();
}

Result<std::vector<OpenClDevice>> list_opencl_devices() {
  return detail::fail(ErrorCode::Device, "this build has no OpenCL, which needs its headers and dynamic linking");
}

}  // namespace inlay::tools
#endif
