// Graph: values, and nodes that hold typed layers. Every parser produces one, and a Network runs one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inlay/core/tensor.hpp"
#include "inlay/graph/op.hpp"

namespace inlay {

/// An index into Graph::values.
using ValueId = std::uint32_t;

/// Stands for an optional input that is left out.
inline constexpr ValueId no_value = ~ValueId{0};

/// A graph input, a state, a constant, or the output of one node.
struct Value {
  /// May be empty. A value keeps a name from the model file only while it holds exactly that tensor.
  std::string name{};
  TensorInfo info{};
  Tensor constant{};
  /// Inferred: the known elements of a short integer tensor that is computed from shapes.
  std::optional<Ints> partial{};
};

struct Graph;

struct Node {
  std::string name;
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Closed graphs: whatever they need from outside is among the node's inputs.
  std::vector<Graph> subgraphs;

  [[nodiscard]] ValueId input(std::size_t index) const { return index < inputs.size() ? inputs[index] : no_value; }
};

/// An input or output as callers see it.
struct Port {
  std::string name{};
  std::int32_t id = 0;
  ValueId value = no_value;
  Quantization quantization{};
  /// For an input with dynamic extents: the shape that it has until it is reshaped.
  std::optional<Shape> initial_shape{};
};

/// A tensor that persists between runs: `current` reads what `next` held at the end of the previous run.
struct State {
  ValueId current = no_value;
  ValueId next = no_value;
  /// A constant, which `current` holds at first and after a reset.
  ValueId initial = no_value;
};

struct Graph {
  std::vector<Value> values;
  /// In an order in which they can run.
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<State> states;
};

namespace detail {

/// The node's name, or else that of its first output.
inline const std::string& node_name(const Graph& graph, const Node& node) {
  return node.name.empty() ? graph.values[node.outputs[0]].name : node.name;
}

/// "Conv node 'stem'", for messages.
[[gnu::cold]] inline std::string describe(const Graph& graph, const Node& node) {
  const bool by_output = node.name.empty() && !node.outputs.empty() && node.outputs[0] < graph.values.size();
  return format("{} node '{}'", node.op.traits().name, by_output ? graph.values[node.outputs[0]].name : node.name);
}

/// Whether a user may mean the node by that name: its own, or an output's.
[[gnu::cold]] inline bool has_name(const Graph& graph, const Node& node, const std::string& name) {
  bool found = node.name == name;
  for (const ValueId id : node.outputs) {
    found = found || graph.values[id].name == name;
  }
  return found && !name.empty();
}

[[gnu::noinline]] inline ValueId add_value(Graph& graph, const TensorInfo& info = {}) {
  graph.values.emplace_back().info = info;
  return static_cast<ValueId>(graph.values.size() - 1);
}

[[gnu::noinline]] inline ValueId add_constant(Graph& graph, Tensor tensor) {
  const ValueId id = add_value(graph, tensor.info());
  graph.values[id].constant = std::move(tensor);
  return id;
}

}  // namespace detail
}  // namespace inlay
