// Brings an optimised graph into the form that the quantizer works on, in which each node has an integer twin or none.
#pragma once

#include "inlay/passes/fuse.hpp"

namespace inlay::detail {

/// Those of its subgraphs too.
inline std::size_t constant_bytes_of(const Graph& graph) {
  GraphSize size;
  size.add(graph);
  return static_cast<std::size_t>(size.constant_bytes);
}

/// A convolution or a dense layer in float32, whose weights and bias are constants.
inline bool has_weights(const Graph& graph, const Node& node) {
  const auto is_constant = [&](ValueId id) { return id == no_value || graph.values[id].constant; };
  return (node.op.is<Conv>() || node.op.is<ConvTranspose>() || node.op.is<Dense>()) &&
         graph.values[node.outputs[0]].info.type == DType::Float32 && is_constant(node.inputs[1]) &&
         is_constant(node.input(2)) && graph.values[node.inputs[1]].info.count() != 0;
}

/// The weights of such a layer, as [outputs, taps, channels of a group].
struct WeightShape {
  std::size_t outputs;
  std::size_t taps;
  std::size_t channels;
  std::size_t groups;

  static WeightShape of(const Graph& graph, const Node& node) {
    const Shape& shape = graph.values[node.inputs[1]].info.shape;
    const auto* conv = node.op.get_if<Conv>();
    const auto* transposed = node.op.get_if<ConvTranspose>();
    const std::int64_t groups = conv != nullptr ? conv->groups : transposed != nullptr ? transposed->groups : 1;
    const std::size_t last = shape.rank() - 1;
    return {shape.count(0, 1), shape.count(1, last), shape.count(last), static_cast<std::size_t>(groups)};
  }

  [[nodiscard]] std::size_t depth() const { return taps * channels; }
  [[nodiscard]] std::size_t input_channels() const { return groups * channels; }
  /// The input channel that weight k of an output multiplies.
  [[nodiscard]] std::size_t input_of(std::size_t output, std::size_t k) const {
    return output / (outputs / groups) * channels + k % channels;
  }
};

/// Integer layers fuse a clamp and nothing else. So residuals and other activations become nodes again.
[[gnu::cold]] inline void unfuse(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    // Has `node` write a new value, which `next` reads in order to write the old one.
    const auto follow_by = [&](const Op& next, std::vector<ValueId> others) {
      const ValueId result = node.outputs[0];
      node.outputs[0] = add_value(graph, TensorInfo(graph.values[result].info));
      others.insert(others.begin(), node.outputs[0]);
      graph.nodes.push_back(node);
      node = {node.name, next, std::move(others), {result}, {}};
    };
    if (has_weights(graph, node) && node.input(3) != no_value) {
      const ValueId residual = node.inputs[3];
      node.inputs.pop_back();
      follow_by(Binary{BinaryOp::Add, std::exchange(*activation_of(node.op), {})}, {residual});
    }
    if (Unary* fused = activation_of(node.op); fused != nullptr && fused->op > UnaryOp::Clamp) {
      follow_by(std::exchange(*fused, {}), {});
    }
    graph.nodes.push_back(std::move(node));
  }
}

/// Also widens short weights, and gives each node a name by which a user can ask for it.
[[gnu::cold]] inline Status prepare_for_quantizing(Graph& graph) {
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    if (node.name.empty()) {
      const std::string& output = graph.values[node.outputs[0]].name;
      node.name = output.empty() ? format("{} {}", node.op.traits().name, index) : output;
    }
    if (has_weights(graph, node) && graph.values[node.inputs[1]].info.type != DType::Float32) {
      INLAY_TRY_ASSIGN(Tensor wide, graph.values[node.inputs[1]].constant.converted(DType::Float32));
      node.inputs[1] = add_constant(graph, std::move(wide));
    }
  }
  unfuse(graph);
  prune(graph);
  return {};
}

}  // namespace inlay::detail
