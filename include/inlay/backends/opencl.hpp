// GpuCl: the OpenCL backend. Opt-in, since it needs the Khronos headers. The driver is loaded at run time.
#pragma once

#include "inlay/backends/fallback.hpp"
#include "inlay/devices/opencl/offload.hpp"
#include "inlay/inlay.hpp"

namespace inlay {

/// Alone, it refuses a model with a layer that the device cannot run. Fallback<GpuCl, CpuNative> runs any model.
struct GpuCl {
  static constexpr const char* name = "opencl";
};

/// The devices of every installed driver. Without any, the error says what is missing.
inline Result<std::vector<OpenClDevice>> opencl_devices() { return detail::opencl::describe_devices(); }

namespace detail {

/// `Cpu` folds constants, works out shapes and, if `FallsBack`, runs the layers that the device does not.
template <class Self, class Cpu, class Layers, bool FallsBack>
class OpenClNetwork : public Context {
 public:
  static Result<Self> load(const std::string& path, const NetworkOptions& options = {},
                           const OpenClOptions& opencl = {}) {
    return start(load_graph(path, kernels(), options), options, opencl);
  }

  /// `bytes` must outlive the network.
  static Result<Self> load(std::span<const std::byte> bytes, const NetworkOptions& options = {},
                           const OpenClOptions& opencl = {}) {
    return start(load_graph(bytes, kernels(), options), options, opencl);
  }

  static Result<Self> load(std::istream& stream, const NetworkOptions& options = {}, const OpenClOptions& opencl = {}) {
    return start(load_graph(stream, kernels(), options), options, opencl);
  }

  static Result<Self> create(Result<Graph> graph, const NetworkOptions& options = {},
                             const OpenClOptions& opencl = {}) {
    INLAY_TRY_ASSIGN(Graph source, std::move(graph));
    return start(opencl::optimize_for_device(std::move(source), kernels(), options), options, opencl);
  }

  /// Empty if the machine has none, which only a Fallback accepts.
  [[nodiscard]] std::optional<OpenClDevice> device() const {
    return offload_.device ? std::optional(offload_.device->description) : std::nullopt;
  }

  /// Where each layer runs, in the graph's order. Those that cost nothing at run time are left out.
  [[nodiscard]] std::span<const Placement> placement() const { return offload_.placement; }

  /// The weights and all contexts' tensors on the device. arena_bytes() and weight_bytes() count the host's.
  [[nodiscard]] std::size_t device_bytes() const { return offload_.device ? offload_.device->bytes() : 0; }

 private:
  friend Self;

  OpenClNetwork(Context context, opencl::Offload offload) : Context(std::move(context)), offload_(std::move(offload)) {}

  static const KernelSet& kernels() { return network_kernels<Cpu, Layers>(); }

  static Result<Self> start(Result<Graph> source, const NetworkOptions& options, const OpenClOptions& opencl) {
    INLAY_TRY_ASSIGN(Graph graph, std::move(source));
    INLAY_TRY_ASSIGN(auto offload, opencl::offload(graph, kernels(), options, opencl, FallsBack));
    INLAY_TRY_ASSIGN(Context context, opencl::start_offloaded(std::move(graph), offload, kernels(), options));
    return Self(std::move(context), std::move(offload));
  }

  opencl::Offload offload_;
};

}  // namespace detail

template <class Layers>
class Network<GpuCl, Layers> : public detail::OpenClNetwork<Network<GpuCl, Layers>, CpuNative, Layers, false> {
  using Network::OpenClNetwork::OpenClNetwork;
};

template <class Cpu, class Layers>
class Network<Fallback<GpuCl, Cpu>, Layers>
    : public detail::OpenClNetwork<Network<Fallback<GpuCl, Cpu>, Layers>, Cpu, Layers, true> {
  using Network::OpenClNetwork::OpenClNetwork;
};

}  // namespace inlay
