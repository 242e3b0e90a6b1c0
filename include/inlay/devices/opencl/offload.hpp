// Decides which layers of an optimised graph run on the device, and puts a RunLayer in place of each run of them.
#pragma once

#include <deque>

#include "inlay/devices/opencl/run_layer.hpp"
#include "inlay/plan/macs.hpp"
#include "inlay/plan/partition.hpp"
#include "inlay/runtime/optimize.hpp"

namespace inlay::detail::opencl {

/// Brings in neither BlockDense nor DynamicDense. The device lacks them, but has what they would replace.
inline Result<Graph> optimize_for_device(Graph graph, const KernelSet& cpu, const NetworkOptions& options) {
  constexpr std::array unwanted{BlockDense::traits.id, DynamicDense::traits.id};
  return optimize(std::move(graph), cpu, options, unwanted);
}

struct Offload {
  /// Null if there is none.
  std::shared_ptr<Device> device;
  std::vector<Placement> placement;
  /// What the graph's RunLayers point to.
  std::shared_ptr<std::deque<Run>> runs{};
};

/// Roughly the multiply-adds. A dynamic extent counts as a middling one.
inline double work_of(const Graph& graph, const Node& node) {
  const auto shape_of = [&](ValueId id) {
    Shape shape = graph.values[id].info.shape;
    std::replace(shape.begin(), shape.end(), dynamic, std::int64_t{32});
    return shape;
  };
  const Shape output = shape_of(node.outputs[0]);
  const auto input = [&](std::size_t i) { return shape_of(node.inputs[i]); };
  const std::int64_t macs = count_macs(node, input, output);
  return static_cast<double>(macs != 0 ? macs : std::max(input(0).product(), output.product()));
}

/// Which side each node is on, and why.
class Partition {
 public:
  /// `no_device` says why `device` is null.
  Partition(const Graph& graph, const Device* device, const std::string& no_device, bool falls_back) {
    const Schedule schedule = make_schedule(graph);
    std::vector<bool> shaped_by_data(graph.values.size());
    std::vector<double> work;
    for (const Node& node : graph.nodes) {
      const LayerTraits& traits = node.op.traits();
      bool varies = traits.data_dependent;
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        const ValueId id = node.inputs[i];
        varies |= id != no_value && (shaped_by_data[id] || (is_shape_input(traits, i) && schedule.early[id] == 0));
      }
      for (const ValueId id : node.outputs) {
        shaped_by_data[id] = varies && !graph.values[id].info.shape.is_static();
      }
      const bool early = schedule.early[node.outputs[0]] != 0;
      const std::vector<Operand> operands = operands_of(graph, node);
      std::string reason = device != nullptr ? refusal({operands, graph, node, device->capabilities}) : no_device;
      if (reason.empty() && varies && falls_back) {
        reason = "data decides its shapes, and each new shape would build a program";
      }
      sides_.push_back(early || !reason.empty() ? Side::Host : (traits.view ? Side::WithInput : Side::Device));
      work.push_back(sides_.back() == Side::Device ? work_of(graph, node) : 0);
      if (!early && !traits.view) {
        const std::string& name = node.name.empty() ? graph.values[node.outputs[0]].name : node.name;
        placement.push_back({name, traits.name, reason.empty(), std::move(reason)});
        placed_nodes_.push_back(sides_.size() - 1);
      }
    }
    if (falls_back && device != nullptr && first_on_host() != nullptr) {
      return_small_runs(graph, sides_, work, static_cast<double>(device->options.min_work));
    }
    for (std::size_t i = 0; i < placement.size(); ++i) {
      if (placement[i].on_device && sides_[placed_nodes_[i]] == Side::Host) {
        placement[i].on_device = false;
        placement[i].reason = "its run of layers is too small to repay a trip to the device";
      }
    }
    stages = assign_stages(graph, sides_);
  }

  [[nodiscard]] const Placement* first_on_host() const {
    const auto found = std::find_if(placement.begin(), placement.end(), [](const auto& p) { return !p.on_device; });
    return found != placement.end() ? &*found : nullptr;
  }

  std::vector<Placement> placement;
  std::vector<std::size_t> stages;

 private:
  std::vector<Side> sides_;
  /// The node of each placement.
  std::vector<std::size_t> placed_nodes_;
};

/// Afterwards the graph needs start_offloaded(), and cannot be saved.
inline Result<Offload> offload_to(const std::shared_ptr<Device>& device, Graph& graph, const KernelSet& cpu,
                                  const NetworkOptions& options, bool falls_back) {
  std::string missing;
  list_missing_layers(graph, cpu, missing);
  if (!missing.empty()) {
    return fail(ErrorCode::NotInLayerList, "the layer list lacks {}", missing);
  }
  Partition partition(graph, device.get(), "", falls_back);
  if (const Placement* refused = partition.first_on_host(); refused != nullptr && !falls_back) {
    return unsupported("{} node '{}' cannot run on the OpenCL device: {}", refused->layer, refused->node,
                       refused->reason);
  }
  const auto programs = std::make_shared<Programs>();
  const auto runs = std::make_shared<std::deque<Run>>();
  replace_device_stages(graph, partition.stages, [&](Cutout cut) {
    runs->push_back({device, programs, options.limits, std::move(cut.graph)});
    return Node{
        format("run {}", runs->size()), RunLayer{&runs->back()}, std::move(cut.inputs), std::move(cut.outputs), {}};
  });
  prune(graph);
  for (Run& run : *runs) {
    INLAY_TRY(run.upload_weights(KernelEvaluator(cpu, {.allocator = options.allocator})));
  }
  return Offload{device, std::move(partition.placement), runs};
}

inline Result<Context> start_offloaded(Graph graph, const Offload& offload, const KernelSet& cpu,
                                       const NetworkOptions& options) {
  return start_context(std::move(graph), extended(cpu), options, offload.runs);
}

inline Result<std::shared_ptr<Device>> open_device(const OpenClOptions& options) {
  INLAY_TRY_ASSIGN(const std::vector<FoundDevice> found, find_devices());
  INLAY_TRY_ASSIGN(const FoundDevice chosen, choose_device(found, options.device));
  return Device::open(chosen, options);
}

/// With `falls_back`, a machine without a device is no error, unless a device or a library was asked for by name.
inline Result<Offload> offload(Graph& graph, const KernelSet& cpu, const NetworkOptions& options,
                               const OpenClOptions& opencl, bool falls_back) {
  const Result<std::shared_ptr<Device>> device = open_device(opencl);
  if (device) {
    return offload_to(*device, graph, cpu, options, falls_back);
  }
  if (!falls_back || !opencl.device.empty() || named_library() != nullptr) {
    return device.error();
  }
  return Offload{nullptr, Partition(graph, nullptr, device.error().message(), true).placement};
}

}  // namespace inlay::detail::opencl
