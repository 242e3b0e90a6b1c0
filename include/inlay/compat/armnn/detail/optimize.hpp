// Optimize, its options and its result.
#pragma once

#include <iostream>

#include "armnn/detail/gpu.hpp"
#include "armnn/detail/kernels.hpp"
#include "armnn/detail/layer_list.hpp"

namespace armnn {

/// inlay always infers and checks shapes, and uses the caller's memory in place. So only the model options and the
/// reduction to float16 change anything.
struct OptimizerOptions {
  OptimizerOptions() = default;
  OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16 = false,
                   ShapeInferenceMethod method = ShapeInferenceMethod::ValidateOnly, bool importEnabled = false,
                   ModelOptions modelOptions = {}, bool exportEnabled = false, bool debugToFile = false,
                   bool allowExpandedDims = false)
      : m_ReduceFp32ToFp16(reduceFp32ToFp16),
        m_Debug(debug),
        m_DebugToFile(debugToFile),
        m_ReduceFp32ToBf16(reduceFp32ToBf16),
        m_shapeInferenceMethod(method),
        m_ImportEnabled(importEnabled),
        m_ModelOptions(std::move(modelOptions)),
        m_ExportEnabled(exportEnabled),
        m_AllowExpandedDims(allowExpandedDims) {}
  OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16, bool importEnabled,
                   ModelOptions modelOptions = {}, bool exportEnabled = false, bool debugToFile = false)
      : OptimizerOptions(reduceFp32ToFp16, debug, reduceFp32ToBf16, ShapeInferenceMethod::ValidateOnly, importEnabled,
                         std::move(modelOptions), exportEnabled, debugToFile) {}

  bool m_ReduceFp32ToFp16 = false;
  bool m_Debug = false;
  bool m_DebugToFile = false;
  bool m_ReduceFp32ToBf16 = false;
  ShapeInferenceMethod m_shapeInferenceMethod = ShapeInferenceMethod::ValidateOnly;
  bool m_ImportEnabled = false;
  ModelOptions m_ModelOptions;
  bool m_ProfilingEnabled = false;
  bool m_ExportEnabled = false;
  bool m_AllowExpandedDims = false;
};

class OptimizerOptionsOpaque : public OptimizerOptions {
 public:
  using OptimizerOptions::OptimizerOptions;
  explicit OptimizerOptionsOpaque(const OptimizerOptions& options) : OptimizerOptions(options) {}

  [[nodiscard]] bool GetReduceFp32ToFp16() const { return m_ReduceFp32ToFp16; }
  [[nodiscard]] bool GetDebugEnabled() const { return m_Debug; }
  [[nodiscard]] bool GetDebugToFileEnabled() const { return m_DebugToFile; }
  [[nodiscard]] ShapeInferenceMethod GetShapeInferenceMethod() const { return m_shapeInferenceMethod; }
  [[nodiscard]] bool GetImportEnabled() const { return m_ImportEnabled; }
  [[nodiscard]] bool GetExportEnabled() const { return m_ExportEnabled; }
  [[nodiscard]] bool GetProfilingEnabled() const { return m_ProfilingEnabled; }
  [[nodiscard]] bool GetAllowExpandedDims() const { return m_AllowExpandedDims; }
  [[nodiscard]] ModelOptions GetModelOptions() const { return m_ModelOptions; }
  void SetReduceFp32ToFp16(bool on) { m_ReduceFp32ToFp16 = on; }
  void SetDebugEnabled(bool on) { m_Debug = on; }
  void SetDebugToFileEnabled(bool on) { m_DebugToFile = on; }
  void SetShapeInferenceMethod(ShapeInferenceMethod method) { m_shapeInferenceMethod = method; }
  void SetImportEnabled(bool on) { m_ImportEnabled = on; }
  void SetExportEnabled(bool on) { m_ExportEnabled = on; }
  void SetProfilingEnabled(bool on) { m_ProfilingEnabled = on; }
  void SetAllowExpandedDims(bool on) { m_AllowExpandedDims = on; }
  void AddModelOption(BackendOptions options) { m_ModelOptions.push_back(std::move(options)); }
};

namespace detail {

inline std::string DotLabel(std::string_view text) {
  std::string label = "\"";
  for (const char c : text) {
    label += c == '"' || c == '\\' ? "\\" : "";
    label += c == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
  }
  return label + '"';
}

/// What Optimize hands to the runtime.
struct Optimized {
  inlay::Graph graph;
  inlay::detail::KernelSet kernels;
  Bindings bindings;
  std::size_t threads = 1;
  std::shared_ptr<const void> owner{};
  inlay::Precision precision = inlay::Precision::Float32;
};

}  // namespace detail

class IOptimizedNetwork {
 public:
  explicit IOptimizedNetwork(detail::Optimized contents) : contents_(std::move(contents)) {}
  static void Destroy(IOptimizedNetwork* network) { delete network; }

  [[nodiscard]] LayerGuid GetGuid() const { return guid_; }
  [[nodiscard]] std::size_t GetNumInputs() const { return contents_.bindings.inputs.size(); }
  [[nodiscard]] std::size_t GetNumOutputs() const { return contents_.bindings.outputs.size(); }
  Status PrintGraph() const { return SerializeToDot(std::cout); }

  /// It meets the inputs, one StandIn layer for all that lies between, and the outputs.
  void ExecuteStrategy(IStrategy& strategy) const {
    if (!outline_) {
      outline_.emplace().Assign(contents_.bindings.Outline());
    }
    outline_->ExecuteStrategy(strategy);
  }

  /// Shows inlay's layers, as they are after fusion.
  Status SerializeToDot(std::ostream& stream) const {
    const inlay::Graph& graph = contents_.graph;
    std::map<inlay::ValueId, std::size_t> producers;
    std::size_t count = 0;
    const auto add = [&](const std::string& label, const std::vector<inlay::ValueId>& inputs,
                         const std::vector<inlay::ValueId>& outputs) {
      stream << "  " << ++count << " [label=" << detail::DotLabel(label) << "];\n";
      for (const inlay::ValueId id : inputs) {
        if (producers.contains(id)) {
          stream << "  " << producers[id] << " -> " << count
                 << " [label=" << detail::DotLabel(to_string(graph.values[id].info)) << "];\n";
        }
      }
      for (const inlay::ValueId id : outputs) {
        producers[id] = count;
      }
    };
    stream << "digraph Optimized {\n  node [shape=box];\n";
    for (const inlay::Port& port : graph.inputs) {
      add("Input " + port.name, {}, {port.value});
    }
    for (const inlay::Node& node : graph.nodes) {
      add(to_string(node.op) + " " + node.name, node.inputs, node.outputs);
    }
    for (const inlay::Port& port : graph.outputs) {
      add("Output " + port.name, {port.value}, {});
    }
    return stream << "}\n" ? Status::Success : Status::Failure;
  }

 private:
  friend class IRuntime;

  detail::Optimized contents_;
  mutable std::optional<detail::LayerList> outline_;
  LayerGuid guid_ = detail::NextGuid();
};

using IOptimizedNetworkPtr = detail::Owner<IOptimizedNetwork>;

namespace detail {

inline std::size_t ThreadsFor(const BackendId& backend, const ModelOptions& all) {
  const std::optional<BackendOptions::Var> value = FindOption(all, backend, "NumberOfThreads");
  const std::int64_t count = value ? WholeNumber(*value) : 1;
  Require(count >= 0 && count <= 64, "NumberOfThreads must be a whole number from 0 to 64");
  return std::max<std::size_t>(static_cast<std::size_t>(count), 1);
}

inline IOptimizedNetworkPtr OptimizeWith(const inlay::detail::KernelSet& (*kernels)(bool reference),
                                         const LayerList& network, const std::vector<BackendId>& preferences,
                                         const IDeviceSpec& device, const OptimizerOptions& options,
                                         std::vector<std::string>& messages) {
  const auto fail = [&]<class Thrown>(Thrown exception) {
    messages.push_back(std::string("ERROR: ") + exception.what());
    throw exception;
  };
  const auto checked = [&](inlay::Result<inlay::Graph> graph) {
    if (!graph && graph.error().code() == inlay::ErrorCode::Malformed) {
      fail(LayerValidationException(graph.error().message()));
    } else if (!graph) {
      fail(InvalidArgumentException(graph.error().message()));
    }
    return *std::move(graph);
  };
  auto backend = preferences.begin();
  std::string skipped;
  for (; backend != preferences.end() && !device.GetSupportedBackends().contains(*backend); ++backend) {
    messages.push_back("WARNING: the backend " + backend->Get() + " is not available, and is skipped" +
                       (*backend == Compute::GpuAcc ? ": " + WhyNoGpu() : ""));
    inlay::detail::append_item(skipped, backend->Get());
  }
  if (backend == preferences.end()) {
    fail(InvalidArgumentException("none of the preferred backends [" + skipped +
                                  "] is available; CpuAcc and CpuRef are"));
  }
  if (options.m_Debug || options.m_DebugToFile || options.m_ProfilingEnabled) {
    messages.emplace_back("WARNING: debug output and profiling are not available");
  }
  const auto listed_cpu = std::find_if(backend, preferences.end(),
                                       [](const BackendId& id) { return id.IsCpuRef() || id == Compute::CpuAcc; });
  const BackendId cpu = listed_cpu != preferences.end() ? *listed_cpu : Compute::CpuAcc;
  Optimized result{{}, kernels(cpu.IsCpuRef()), {}, ThreadsFor(cpu, options.m_ModelOptions)};
  if (const inlay::Graph* parsed = network.ParsedGraph()) {
    result.graph = *parsed;
    result.bindings = Bindings::Of(*parsed);
  } else {
    const file::Model model = network.CurrentModel();
    result.graph = checked(file::import_model(model));
    result.bindings = Bindings::Of(model);
    // A slot may have left its shape to be inferred.
    for (std::size_t i = 0; i < result.graph.outputs.size(); ++i) {
      result.bindings.outputs[i].info.SetShape(
          FromModel(result.graph.values[result.graph.outputs[i].value].info.shape));
    }
  }
  result.graph = checked(inlay::detail::optimize(std::move(result.graph), result.kernels, {}));
  if (options.m_ReduceFp32ToFp16 && *backend != Compute::GpuAcc) {
    result.precision = inlay::Precision::Float16;
    if (!result.kernels.computes_in_half(result.kernels.choose_level("").value().target)) {
      messages.push_back("WARNING: " + cpu.Get() + " has no float16 arithmetic on this processor, and runs in float32");
    }
  }
  if (*backend == Compute::GpuAcc) {
    const inlay::OpenClOptions opencl = GpuOptions(device, options.m_ModelOptions, options.m_ReduceFp32ToFp16);
    const auto offloaded = OffloadToGpu(result.graph, kernels(cpu.IsCpuRef()), opencl, listed_cpu != preferences.end());
    if (!offloaded) {
      fail(InvalidArgumentException(offloaded.error().message()));
    }
    result.kernels = offloaded->kernels;
    result.owner = offloaded->owner;
    for (const inlay::Placement& layer : offloaded->placement) {
      if (!layer.on_device) {
        messages.push_back(inlay::detail::format("WARNING: {} layer '{}' runs on {}, not on GpuAcc: {}", layer.layer,
                                                 layer.node, cpu.Get(), layer.reason));
      }
    }
  }
  return {new IOptimizedNetwork(std::move(result)), IOptimizedNetwork::Destroy};
}

}  // namespace detail

/// The first available backend runs the whole network, except that GpuAcc leaves layers to a CPU backend after it.
template <class Kernels = detail::DefaultKernels>
IOptimizedNetworkPtr Optimize(const detail::LayerList& network, const std::vector<BackendId>& preferences,
                              const IDeviceSpec& device, const OptimizerOptions& options = {},
                              Optional<std::vector<std::string>&> messages = EmptyOptional()) {
  std::vector<std::string> unread;
  return detail::OptimizeWith(Kernels::For, network, preferences, device, options,
                              messages ? messages.value() : unread);
}

}  // namespace armnn
