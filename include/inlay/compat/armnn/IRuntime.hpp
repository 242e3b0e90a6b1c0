// IRuntime: holds loaded networks and runs them. It may be shared by threads; runs of one network take turns.
#pragma once

#include <map>
#include <mutex>

#include "armnn/INetwork.hpp"
#include "inlay/runtime/thread_pool.hpp"

namespace armnn {

/// inlay always reads and writes the caller's memory in place.
struct INetworkProperties {
  INetworkProperties(bool /*importEnabled*/ = false, bool /*exportEnabled*/ = false) {}
  INetworkProperties(bool /*asyncEnabled*/, MemorySource /*input*/, MemorySource /*output*/,
                     bool /*profilingEnabled*/ = false,
                     ProfilingDetailsMethod /*details*/ = ProfilingDetailsMethod::Undefined,
                     bool /*externalMemoryManagementEnabled*/ = false) {}
};

class IGpuAccTunedParameters;
using IGpuAccTunedParametersPtr = std::shared_ptr<IGpuAccTunedParameters>;

/// The older way to give GpuAcc its TuningLevel and TuningFile. inlay reads and writes its own folder beside that file.
class IGpuAccTunedParameters {
 public:
  enum class Mode : unsigned char { UseTunedParameters, UpdateTunedParameters };
  enum class TuningLevel : unsigned char { Rapid = 1, Normal, Exhaustive };

  IGpuAccTunedParameters(Mode mode, TuningLevel level)
      : level_(mode == Mode::UpdateTunedParameters ? static_cast<int>(level) : 0) {}
  static IGpuAccTunedParameters* CreateRaw(Mode mode, TuningLevel level) {
    return new IGpuAccTunedParameters(mode, level);
  }
  static IGpuAccTunedParametersPtr Create(Mode mode, TuningLevel level) {
    return std::make_shared<IGpuAccTunedParameters>(mode, level);
  }
  static void Destroy(IGpuAccTunedParameters* parameters) { delete parameters; }

  /// Call it before the runtime is made, even if the file is not there yet.
  void Load(const char* filename) { file_ = filename; }
  void Save(const char* filename) const {
    detail::Require<UnimplementedException>(
        level_ == 0 || file_ == filename,
        "tuning is saved as it is done, so '{}' must be named to Load before the runtime is made", filename);
  }

  [[nodiscard]] BackendOptions AsBackendOptions() const {
    return {Compute::GpuAcc, {{"TuningLevel", level_}, {"TuningFile", file_}}};
  }

 private:
  int level_;
  std::string file_;
};

class IRuntime;
using IRuntimePtr = detail::Owner<IRuntime>;

class IRuntime {
 public:
  struct CreationOptions {
    bool m_EnableGpuProfiling = false;
    /// Must stay empty: there are no backend plug-ins.
    std::string m_DynamicBackendsPath;
    std::vector<BackendOptions> m_BackendOptions;
    IGpuAccTunedParametersPtr m_GpuAccTunedParameters{};
    /// For Arm's Streamline, which inlay does not talk to. m_EnableProfiling must stay false.
    struct ExternalProfilingOptions {
      bool m_EnableProfiling = false;
      bool m_TimelineEnabled = false;
      std::string m_OutgoingCaptureFile;
      std::string m_IncomingCaptureFile;
      bool m_FileOnly = false;
      std::uint32_t m_CapturePeriod = 10000;
      std::string m_FileFormat = "binary";
    } m_ProfilingOptions{};
  };

  static IRuntime* CreateRaw(const CreationOptions& options) {
    detail::Require<UnimplementedException>(options.m_DynamicBackendsPath.empty(),
                                            "dynamic backends are not supported");
    detail::Require<UnimplementedException>(!options.m_ProfilingOptions.m_EnableProfiling,
                                            "external profiling is not supported");
    std::vector<BackendOptions> backend_options = options.m_BackendOptions;
    if (options.m_GpuAccTunedParameters != nullptr) {
      backend_options.insert(backend_options.begin(), options.m_GpuAccTunedParameters->AsBackendOptions());
    }
    auto* runtime = new IRuntime();
    runtime->device_ = IDeviceSpec(std::move(backend_options));
    return runtime;
  }
  static IRuntimePtr Create(const CreationOptions& options) { return {CreateRaw(options), Destroy}; }
  static void Destroy(IRuntime* runtime) { delete runtime; }

  [[nodiscard]] const IDeviceSpec& GetDeviceSpec() const { return device_; }

  Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network) {
    std::string unread;
    return LoadNetwork(id, std::move(network), unread);
  }

  Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& error,
                     const INetworkProperties& /*properties*/ = {}) {
    detail::Require(network != nullptr, "the network to load is null");
    detail::Optimized& source = network->contents_;
    const auto loaded = std::make_shared<Loaded>();
    loaded->bindings = source.bindings;
    loaded->pool = source.threads > 1 ? std::make_unique<inlay::ThreadPool>(source.threads) : nullptr;
    inlay::Result<inlay::Context> context =
        inlay::detail::start_context(std::move(source.graph), source.kernels,
                                     {.executor = loaded->pool.get(), .precision = source.precision}, source.owner);
    if (!context) {
      error = context.error().message();
      return Status::Failure;
    }
    loaded->context = *std::move(context);
    const std::lock_guard lock(mutex_);
    id = next_id_++;
    networks_[id] = loaded;
    return Status::Success;
  }

  Status UnloadNetwork(NetworkId id) {
    const std::lock_guard lock(mutex_);
    return networks_.erase(id) == 1 ? Status::Success : Status::Failure;
  }

  [[nodiscard]] TensorInfo GetInputTensorInfo(NetworkId id, LayerBindingId binding) const {
    return InfoOf(Find(id)->bindings.inputs, binding, "input");
  }
  [[nodiscard]] TensorInfo GetOutputTensorInfo(NetworkId id, LayerBindingId binding) const {
    return InfoOf(Find(id)->bindings.outputs, binding, "output");
  }

  /// Returns when the outputs are written. It needs one tensor for each input and each output.
  Status EnqueueWorkload(NetworkId id, const InputTensors& inputs, const OutputTensors& outputs) {
    const std::shared_ptr<Loaded> loaded = Find(id);
    const std::lock_guard lock(loaded->mutex);
    inlay::Context& context = *loaded->context;
    Bind(context.inputs(), inputs, "input", [&](std::size_t i, const inlay::TensorInfo& info, const void* data) {
      return context.bind_input(i, info, data);
    });
    Bind(context.outputs(), outputs, "output",
         [&](std::size_t i, const inlay::TensorInfo& info, void* data) { return context.bind_output(i, info, data); });
    detail::Unwrap<RuntimeException>(context.run());
    return Status::Success;
  }

 private:
  struct Loaded {
    detail::Bindings bindings;
    std::unique_ptr<inlay::ThreadPool> pool;
    std::optional<inlay::Context> context;
    std::mutex mutex;
  };

  [[nodiscard]] std::shared_ptr<Loaded> Find(NetworkId id) const {
    const std::lock_guard lock(mutex_);
    detail::Require(networks_.contains(id), "no network is loaded under the id {}", id);
    return networks_.at(id);
  }

  static TensorInfo InfoOf(const std::vector<detail::Binding>& bindings, LayerBindingId id, const char* kind) {
    const auto found =
        std::find_if(bindings.begin(), bindings.end(), [&](const auto& binding) { return binding.id == id; });
    detail::Require(found != bindings.end(), "no {} has the binding id {}", kind, id);
    return found->info;
  }

  /// As in Arm NN, a tensor of the right size may have another shape.
  template <class Tensors, class Binder>
  static void Bind(std::span<const inlay::Binding> bindings, const Tensors& tensors, const char* kind, Binder bind) {
    detail::Require(tensors.size() == bindings.size(), "the network has {} {}(s), but {} were given", bindings.size(),
                    kind, tensors.size());
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      const inlay::Binding& binding = bindings[i];
      const auto found =
          std::find_if(tensors.begin(), tensors.end(), [&](const auto& pair) { return pair.first == binding.id; });
      detail::Require(found != tensors.end() && found->second.GetMemoryArea() != nullptr,
                      "no memory was given for the {} with the binding id {}", kind, binding.id);
      const detail::file::TensorType type = detail::ToModel(found->second.GetInfo());
      inlay::TensorInfo info{type.storage(), type.shape};
      if (binding.info.shape.is_static() && info.shape.product() == binding.info.shape.product()) {
        info.shape = binding.info.shape;
      }
      detail::Unwrap<InvalidArgumentException>(bind(i, info, found->second.GetMemoryArea()));
    }
  }

  IDeviceSpec device_;
  mutable std::mutex mutex_;
  std::map<NetworkId, std::shared_ptr<Loaded>> networks_;
  NetworkId next_id_ = 0;
};

}  // namespace armnn
