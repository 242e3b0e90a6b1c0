// Makes a graph fit for generation: refuses one that allocates, and turns all that shapes alone decide into constants.
#pragma once

#include <map>

#include "inlay/layers/slice.hpp"
#include "inlay/passes/unroll.hpp"
#include "inlay/runtime/optimize.hpp"

namespace inlay::detail {

/// A value that is some of another's bytes.
struct Part {
  ValueId whole;
  std::size_t offset;
};

/// Every shape is static. A part needs no node to produce it, and neither does a whole whose parts are produced.
struct StaticGraph {
  Graph graph;
  std::map<ValueId, Part> parts{};
};

[[gnu::cold]] inline Status refuse_allocation(const Graph& graph, const Schedule& schedule) {
  for (const Port& port : graph.inputs) {
    if (const Shape& shape = graph.values[port.value].info.shape; !shape.is_static()) {
      return wrong_argument("input '{}' has the dynamic shape {}, but a generated model's are fixed", port.name, shape);
    }
  }
  for (const State& state : graph.states) {
    if (const Value& value = graph.values[state.current]; !value.info.shape.is_static()) {
      return unsupported("state '{}' has the dynamic shape {}", value.name, value.info.shape);
    }
  }
  for (const Node& node : graph.nodes) {
    if (node.op.is<Loop>()) {
      return unsupported("{} needs allocation, since data decides how often it runs; a generated model has no heap",
                         describe(graph, node));
    }
    bool allocates = node.op.traits().data_dependent;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      allocates |=
          is_shape_input(node.op.traits(), i) && node.inputs[i] != no_value && schedule.early[node.inputs[i]] == 0;
    }
    if (allocates) {
      return unsupported("{} needs allocation, since its shapes depend on data; a generated model has no heap",
                         describe(graph, node));
    }
  }
  return {};
}

/// `graph` is verified, and `host` runs on this machine.
[[gnu::cold]] inline Result<StaticGraph> make_static(Graph&& graph, const KernelSet& host,
                                                     const NetworkOptions& options) {
  if (std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.op.is<Loop>(); })) {
    INLAY_TRY(unroll_loops(graph, KernelEvaluator(host, options)));
    // Shapes after a loop are static only now.
    INLAY_TRY_ASSIGN(graph, optimize(std::move(graph), host, options));
  }
  const Schedule schedule = make_schedule(graph);
  INLAY_TRY(refuse_allocation(graph, schedule));
  // Fusing would renumber the values.
  NetworkOptions unfused = options;
  unfused.merge_steps = unfused.winograd = false;
  unfused.precision = Precision::Float32;
  INLAY_TRY_ASSIGN(const auto program, make_program(graph, host, unfused));
  Execution execution(*program);
  INLAY_TRY(execution.prepare());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      const Slot& slot = execution.slot(id);
      graph.values[id].info = slot.info;
      if (schedule.early[id] != 0) {
        const std::span bytes(static_cast<const std::byte*>(slot.data), slot.info.bytes());
        INLAY_TRY_ASSIGN(graph.values[id].constant, Tensor::copy(slot.info, bytes));
      }
    }
  }
  std::erase_if(graph.nodes, [&](const Node& node) { return schedule.early[node.outputs[0]] != 0; });
  for (const State& state : graph.states) {
    const Value& current = graph.values[state.current];
    if (const TensorInfo& next = graph.values[state.next].info; next.bytes() != current.info.bytes()) {
      return malformed("state '{}' is {}, but is assigned {}", current.name, current.info, next);
    }
  }
  return StaticGraph{std::move(graph)};
}

/// The element at which a Slice begins, if it takes consecutive ones.
[[gnu::cold]] inline std::optional<std::size_t> contiguous_start(const Graph& graph, const Node& slice) {
  const std::vector<Operand> operands = operands_of(graph, slice);
  const SliceBox box = *slice_box(Inputs(operands));
  const Dims strides = strides_of(graph.values[slice.inputs[0]].info.shape);
  std::int64_t start = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (box.shape[axis] > 1 && box.steps[axis] * strides[axis] != box.shape.product(axis + 1)) {
      return std::nullopt;
    }
    start += box.starts[axis] * strides[axis];
  }
  return box.shape.count() != 0 ? std::optional(static_cast<std::size_t>(start)) : std::nullopt;
}

/// Makes a part of each contiguous Slice, which then costs neither code nor time. That is how a streamed model drops
/// its oldest row. Slices of state stay, since state is overwritten while they may still be needed.
[[gnu::cold]] inline void slices_to_parts(StaticGraph& target) {
  Graph& graph = target.graph;
  std::vector<std::uint8_t> in_state(graph.values.size());
  for (const State& state : graph.states) {
    in_state[state.current] = 1;
  }
  for (const Node& node : graph.nodes) {
    const ValueId x = node.input(0);
    if (node.op.traits().view) {
      in_state[node.outputs[0]] = in_state[x];
    } else if (const auto start =
                   node.op.is<Slice>() && in_state[x] == 0 ? contiguous_start(graph, node) : std::nullopt) {
      const auto outer = target.parts.find(x);
      Part part = outer != target.parts.end() ? outer->second : Part{x, 0};
      part.offset += *start * size_of(graph.values[x].info.type);
      target.parts[node.outputs[0]] = part;
    }
  }
  std::erase_if(graph.nodes, [&](const Node& node) { return target.parts.contains(node.outputs[0]); });
}

}  // namespace inlay::detail
