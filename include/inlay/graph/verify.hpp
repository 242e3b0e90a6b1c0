// The verifier: checks a graph's structure and every layer's rules, and fills in the inferred types and shapes.
#pragma once

#include <algorithm>
#include <vector>

#include "inlay/core/limits.hpp"
#include "inlay/graph/graph.hpp"

namespace inlay::detail {

/// Runs a node's type and shape rules on the given inputs.
[[gnu::cold]] inline Status apply_rules(const Node& node, std::span<const Operand> operands,
                                        std::span<TensorInfo> outputs, std::span<const TensorInfo> subgraph_outputs) {
  Inference in(operands, outputs, subgraph_outputs);
  std::fill(outputs.begin(), outputs.end(), TensorInfo{in.has(0) ? in.type(0) : DType::Float32, Shape::unranked()});
  if (const auto infer_types = node.op.type().infer_types) {
    INLAY_TRY(infer_types(node.op.layer(), in));
  }
  const auto ranked = [](const Operand& operand) { return operand.info == nullptr || operand.info->shape.ranked(); };
  if (node.op.traits().takes_unranked || std::all_of(operands.begin(), operands.end(), ranked)) {
    INLAY_TRY(node.op.type().infer_shapes(node.op.layer(), in));
  }
  for (const TensorInfo& output : outputs) {
    INLAY_TRY(check_shape(output.shape));
  }
  return {};
}

[[gnu::cold]] inline Status check_signature(const Node& node) {
  const LayerTraits& traits = node.op.traits();
  const auto fits = [](std::size_t count, Arity arity) { return count >= arity.least && count <= arity.most; };
  if (!fits(node.inputs.size(), traits.inputs) || !fits(node.outputs.size(), traits.outputs) ||
      node.subgraphs.size() != traits.subgraphs) {
    return malformed("it cannot have {} inputs, {} outputs and {} subgraphs", node.inputs.size(), node.outputs.size(),
                     node.subgraphs.size());
  }
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == no_value && (i < traits.inputs.least || traits.inputs.most == any_number)) {
      return malformed("input {} is missing", i);
    }
  }
  Status status;
  node.op.for_each_field([&](const Field& field) {
    if (field.kind == Field::Kind::List && field.as<Dims>().overflowed()) {
      status = unsupported("{} has more than {} entries", field.name, max_rank);
    } else if (field.kind == Field::Kind::Enum && word_at(field.choices, field.as<std::uint8_t>()).empty()) {
      status = unsupported("{} has the unknown value {}", field.name, field.as<std::uint8_t>());
    }
  });
  return status;
}

[[gnu::cold]] inline std::vector<Operand> operands_of(const Graph& graph, const Node& node) {
  std::vector<Operand> operands(node.inputs.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (node.inputs[i] != no_value) {
      const Value& value = graph.values[node.inputs[i]];
      operands[i] = {&value.info, static_cast<bool>(value.constant), value.constant.data(),
                     value.partial ? &*value.partial : nullptr};
    }
  }
  return operands;
}

[[gnu::cold]] inline std::vector<TensorInfo> subgraph_outputs_of(const Node& node) {
  std::size_t count = 0;
  for (const Graph& subgraph : node.subgraphs) {
    count += subgraph.outputs.size();
  }
  std::vector<TensorInfo> outputs(count);
  auto next = outputs.begin();
  for (const Graph& subgraph : node.subgraphs) {
    for (const Port& port : subgraph.outputs) {
      *next++ = subgraph.values[port.value].info;
    }
  }
  return outputs;
}

/// Infers the outputs of a node whose inputs and subgraphs are inferred already.
[[gnu::cold]] inline Status infer_node(Graph& graph, const Node& node) {
  INLAY_TRY(check_signature(node));
  const std::vector<Operand> operands = operands_of(graph, node);
  std::vector<TensorInfo> outputs(node.outputs.size());
  INLAY_TRY(apply_rules(node, operands, outputs, subgraph_outputs_of(node)));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    graph.values[node.outputs[i]].info = outputs[i];
    graph.values[node.outputs[i]].partial.reset();
  }

  const auto infer_elements = node.op.type().infer_elements;
  if (infer_elements != nullptr && (outputs[0].type == DType::Int64 || outputs[0].type == DType::Int32) &&
      outputs[0].shape.is_static() && outputs[0].count() <= Ints::capacity) {
    const Ints elements = infer_elements(node.op.layer(), Inputs(operands));
    if (!elements.overflowed() && elements.size() == outputs[0].count()) {
      graph.values[node.outputs[0]].partial = elements;
    }
  }
  return {};
}

/// What a graph holds, with its subgraphs.
struct GraphSize {
  std::size_t nodes = 0;
  std::uint64_t constant_bytes = 0;

  [[gnu::cold]] void add(const Graph& graph) {
    nodes += graph.nodes.size();
    for (const Value& value : graph.values) {
      constant_bytes += value.constant ? value.constant.bytes().size() : 0;
    }
    for (const Node& node : graph.nodes) {
      for (const Graph& subgraph : node.subgraphs) {
        add(subgraph);
      }
    }
  }

  [[gnu::cold]] Status check(const Limits& limits) const {
    if (nodes > limits.nodes) {
      return over_limit("the model exceeds the limit of {} nodes", limits.nodes);
    }
    if (constant_bytes > limits.weight_bytes) {
      return over_limit("the model's weights exceed the limit of {} bytes", limits.weight_bytes);
    }
    return {};
  }
};

/// Tracks which values exist so far, to find cycles, dangling ids and values that are defined twice.
class Definitions {
 public:
  explicit Definitions(const Graph& graph) : graph_(graph), defined_(graph.values.size()) {}

  Status define(ValueId id) {
    if (id >= defined_.size() || defined_[id] != 0) {
      return malformed("tensor {} is defined twice, or does not exist", label(id));
    }
    defined_[id] = 1;
    return {};
  }

  Status use(ValueId id) const {
    if (id >= defined_.size() || defined_[id] == 0) {
      return malformed("tensor {} is read before anything defines it: the graph has a gap or a cycle", label(id));
    }
    return {};
  }

 private:
  [[nodiscard]] std::string label(ValueId id) const {
    return id < defined_.size() ? format("{} ('{}')", id, graph_.values[id].name) : format("{}", id);
  }

  const Graph& graph_;
  std::vector<std::uint8_t> defined_;
};

[[gnu::cold]] inline Status check_port(const Port& port, const TensorInfo& info, const Limits& limits) {
  if (to_string(info.type).empty()) {
    return malformed("unknown type");
  }
  if (const float scale = port.quantization.scale; !(scale >= 0 && std::isfinite(scale))) {
    return malformed("it has the scale {}", scale);
  }
  for (const Shape& shape : {info.shape, port.initial_shape.value_or(Shape())}) {
    INLAY_TRY(check_shape(shape));
    INLAY_TRY(check_bytes({info.type, shape}, limits.tensor_bytes));
  }
  return {};
}

/// Parsers write quantized operators on floats, which the passes then make bytes again. So this refuses only what is
/// too large in any type, and the plan checks the true size.
[[gnu::cold]] inline Status check_inner_tensor(const TensorInfo& info, const Limits& limits) {
  return check_bytes({DType::UInt8, info.shape}, limits.tensor_bytes) ? Status()
                                                                      : check_bytes(info, limits.tensor_bytes);
}

[[gnu::cold]] inline Status verify_sources(Graph& graph, Definitions& definitions, const Limits& limits) {
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (Value& value = graph.values[id]; value.constant) {
      value.info = {value.constant.type(), value.constant.shape()};
      INLAY_TRY(definitions.define(id));
      INLAY_TRY(check_bytes(value.info, limits.tensor_bytes));
    }
  }
  for (const State& state : graph.states) {
    INLAY_TRY(definitions.use(state.initial));
    INLAY_TRY(definitions.define(state.current));
    if (!graph.values[state.initial].constant) {
      return malformed("state '{}' has no constant initial value", graph.values[state.current].name);
    }
    graph.values[state.current].info = graph.values[state.initial].info;
  }
  for (const Port& port : graph.inputs) {
    INLAY_TRY(definitions.define(port.value));
    if (const Status status = check_port(port, graph.values[port.value].info, limits); !status) {
      return located(format("input '{}'", port.name), status.error());
    }
  }
  return {};
}

[[gnu::cold]] inline Status verify(Graph& graph, const Limits& limits = {}, std::size_t depth = 0) {
  if (depth > limits.subgraph_depth) {
    return over_limit("subgraphs are nested deeper than the limit of {}", limits.subgraph_depth);
  }
  if (depth > 0 && !graph.states.empty()) {
    return unsupported("a subgraph cannot hold state");
  }
  Definitions definitions(graph);
  INLAY_TRY(verify_sources(graph, definitions, limits));
  const auto verify_node = [&](Node& node) -> Status {
    for (const ValueId id : node.inputs) {
      INLAY_TRY(id == no_value ? Status() : definitions.use(id));
    }
    for (const ValueId id : node.outputs) {
      INLAY_TRY(definitions.define(id));
    }
    for (Graph& subgraph : node.subgraphs) {
      INLAY_TRY(verify(subgraph, limits, depth + 1));
    }
    INLAY_TRY(infer_node(graph, node));
    for (const ValueId id : node.outputs) {
      INLAY_TRY(check_inner_tensor(graph.values[id].info, limits));
    }
    return {};
  };
  for (Node& node : graph.nodes) {
    if (const Status status = verify_node(node); !status) {
      return located(describe(graph, node), status.error());
    }
  }
  for (const Port& port : graph.outputs) {
    INLAY_TRY(definitions.use(port.value));
    if (const Status status = check_port(port, graph.values[port.value].info, limits); !status) {
      return located(format("output '{}'", port.name), status.error());
    }
  }
  for (const State& state : graph.states) {
    INLAY_TRY(definitions.use(state.next));
    const Value& current = graph.values[state.current];
    const TensorInfo& next = graph.values[state.next].info;
    if (next.type != current.info.type || !next.shape.agrees_with(current.info.shape)) {
      return malformed("state '{}' is {}, but is assigned {}", current.name, current.info, next);
    }
  }
  GraphSize size;
  size.add(graph);
  return size.check(limits);
}

}  // namespace inlay::detail
