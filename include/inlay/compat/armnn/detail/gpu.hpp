// The backends that a machine has, and GpuAcc, which is inlay's OpenCL backend. That is opt-in: define
// INLAY_COMPAT_OPENCL for the whole program.
#pragma once

#include <optional>

#include "armnn/BackendOptions.hpp"
#include "armnn/Exceptions.hpp"
#include "inlay/devices/opencl/options.hpp"
#include "inlay/graph/graph.hpp"
#include "inlay/plan/kernel_set.hpp"

#ifdef INLAY_COMPAT_OPENCL
#include "inlay/devices/opencl/offload.hpp"
#endif

namespace armnn {
namespace detail {

struct Offloaded {
  std::vector<inlay::Placement> placement;
  /// What the graph then needs, and what its layers point to.
  inlay::detail::KernelSet kernels;
  std::shared_ptr<const void> owner;
};

#ifdef INLAY_COMPAT_OPENCL
/// Empty if there is one.
inline std::string WhyNoGpu() {
  const auto devices = inlay::detail::opencl::find_devices();
  return devices ? "" : devices.error().message();
}

inline inlay::Result<Offloaded> OffloadToGpu(inlay::Graph& graph, const inlay::detail::KernelSet& kernels,
                                             const inlay::OpenClOptions& options, bool fallsBack) {
  INLAY_TRY_ASSIGN(auto offload, inlay::detail::opencl::offload(graph, kernels, {}, options, fallsBack));
  return Offloaded{std::move(offload.placement), inlay::detail::opencl::extended(kernels), offload.runs};
}
#else
inline std::string WhyNoGpu() { return "the program was built without INLAY_COMPAT_OPENCL"; }

inline inlay::Result<Offloaded> OffloadToGpu(inlay::Graph& /*graph*/, const inlay::detail::KernelSet& /*kernels*/,
                                             const inlay::OpenClOptions& /*options*/, bool /*fallsBack*/) {
  return inlay::Error(inlay::ErrorCode::Device, WhyNoGpu());
}
#endif

/// The last value that is given.
inline std::optional<BackendOptions::Var> FindOption(const std::vector<BackendOptions>& all, const BackendId& backend,
                                                     const std::string& name) {
  std::optional<BackendOptions::Var> value;
  ParseOptions(all, backend, [&](const std::string& found, const BackendOptions::Var& given) {
    if (found == name) {
      value = given;
    }
  });
  return value;
}

/// -1 for a value of another kind.
inline std::int64_t WholeNumber(const BackendOptions::Var& value) {
  return value.IsUnsignedInt() ? std::int64_t{value.AsUnsignedInt()} : (value.IsInt() ? value.AsInt() : -1);
}

}  // namespace detail

class IDeviceSpec {
 public:
  explicit IDeviceSpec(std::vector<BackendOptions> options = {}) : options_(std::move(options)) {
    if (detail::WhyNoGpu().empty()) {
      backends_.insert(Compute::GpuAcc);
    }
  }

  [[nodiscard]] const BackendIdSet& GetSupportedBackends() const { return backends_; }

  /// Arm NN takes the tuning options when a runtime is made, and those of the cache with each model.
  friend inlay::OpenClOptions GpuOptions(const IDeviceSpec& device, ModelOptions all, bool reduceToFp16) {
    all.insert(all.begin(), device.options_.begin(), device.options_.end());
    inlay::OpenClOptions opencl{.half_storage = reduceToFp16};
    if (const auto level = detail::FindOption(all, Compute::GpuAcc, "TuningLevel")) {
      detail::Require(detail::WholeNumber(*level) >= 0, "TuningLevel must be a whole number");
      opencl.tune = detail::WholeNumber(*level) > 0;
    }
    for (const char* name : {"TuningFile", "CachedNetworkFilePath"}) {
      if (const auto path = detail::FindOption(all, Compute::GpuAcc, name)) {
        detail::Require(path->IsString(), "{} must be a string", name);
        opencl.cache_folder = path->AsString().empty() ? opencl.cache_folder : path->AsString() + ".inlay-cache";
      }
    }
    return opencl;
  }

 private:
  BackendIdSet backends_{Compute::CpuRef, Compute::CpuAcc};
  std::vector<BackendOptions> options_;
};

}  // namespace armnn
