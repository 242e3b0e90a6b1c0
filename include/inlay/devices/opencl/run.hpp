// Run: consecutive layers on the device, with their weights there. Immutable once uploaded, and shared by all contexts.
#pragma once

#include "inlay/devices/opencl/kernels/operators.hpp"
#include "inlay/devices/opencl/programs.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail::opencl {

struct Stored {
  DeviceBuffer buffer;
  DType type = DType::Float32;
};

inline Result<Stored> upload(Device& device, const Tensor& tensor) {
  INLAY_TRY_ASSIGN(DeviceBuffer buffer, device.allocate(tensor.info().bytes(), tensor.data()));
  return Stored{std::move(buffer), tensor.type()};
}

struct Run {
  std::shared_ptr<Device> device;
  std::shared_ptr<Programs> programs;
  Limits limits;
  /// Its constants keep their data only where planning reads it.
  Graph graph;
  /// By value: the constants that kernels read as they are.
  std::vector<Stored> constants{};
  /// By node: what its operator packed.
  std::vector<std::vector<Stored>> packed{};

  /// Frees each constant once its last reader has it, so that the weights are never held twice.
  Status upload_weights(const Evaluator& host) {
    constants.resize(graph.values.size());
    packed.resize(graph.nodes.size());
    const std::vector<std::size_t> last_use = make_schedule(graph).last_use;
    std::vector<bool> planning_reads(graph.values.size());
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      if (const Status status = upload_node(index, host, planning_reads); !status) {
        return located(describe(graph, node), status.error());
      }
      for (const ValueId id : node.inputs) {
        if (id != no_value && last_use[id] == index && !planning_reads[id]) {
          graph.values[id].constant = {};
        }
      }
    }
    return {};
  }

  /// A copy of the graph with every shape worked out.
  [[nodiscard]] Result<Graph> shaped_for(const Inputs& inputs) const {
    Graph shaped = graph;
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      shaped.values[graph.inputs[i].value].info = inputs.input(i);
    }
    for (const Node& node : shaped.nodes) {
      if (const Status status = infer_node(shaped, node); !status) {
        return located(describe(shaped, node), status.error());
      }
    }
    return shaped;
  }

 private:
  Status upload_node(std::size_t index, const Evaluator& host, std::vector<bool>& planning_reads) {
    const Node& node = graph.nodes[index];
    const Operator* op = find_operator(node.op);
    if (op != nullptr && op->pack != nullptr) {
      const std::vector<Operand> operands = operands_of(graph, node);
      const Site site(operands, graph, node, device->capabilities);
      INLAY_TRY_ASSIGN(const std::vector<Tensor> tensors, op->pack(site, {device->options.half_storage, host}));
      for (const Tensor& tensor : tensors) {
        INLAY_TRY_ASSIGN(packed[index].emplace_back(), upload(*device, tensor));
      }
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (id == no_value || !graph.values[id].constant) {
        continue;
      }
      if (read_by_host(node.op, i)) {
        planning_reads[id] = planning_reads[id] || op == nullptr || op->pack == nullptr;
      } else if (!constants[id].buffer) {
        INLAY_TRY_ASSIGN(constants[id], upload(*device, graph.values[id].constant));
      }
    }
    return {};
  }
};

}  // namespace inlay::detail::opencl
