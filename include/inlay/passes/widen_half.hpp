// A model's float16 and bfloat16 are for storage: every layer gets float32, and casts remain only where a tensor must
// be short.
#pragma once

#include "inlay/graph/graph.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/passes/shorten_weights.hpp"

namespace inlay::detail {

/// With `keeps_weights`, the constants that shorten_weights() would make stay as they are.
[[gnu::cold]] inline void widen_half(Graph& graph, bool keeps_weights) {
  std::vector<ValueId> wide(graph.values.size(), no_value);
  const auto is_half = [&](ValueId id) { return id != no_value && is_short_float(graph.values[id].info.type); };
  const auto twin = [&](ValueId id) {
    return wide[id] = add_value(graph, {DType::Float32, graph.values[id].info.shape});
  };
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (Node& node : nodes) {
    Cast* cast = node.op.get_if<Cast>();
    if (cast != nullptr && std::exchange(cast->may_stay_wide, false) && is_half(node.outputs[0]) &&
        graph.values[node.inputs[0]].info.type == DType::Float32) {
      wide[node.outputs[0]] = node.inputs[0];
      graph.nodes.push_back(std::move(node));
      continue;
    }
    const auto is_kept_weight = [&](std::size_t i) {
      return keeps_weights && reads_short_weights(node, i) && is_half(node.input(i)) &&
             graph.values[node.inputs[i]].constant;
    };
    const bool keeps_types =
        cast != nullptr || is_kept_weight(0) || !node.subgraphs.empty() || node.op.traits().id >= first_user_layer_id;
    for (Graph& subgraph : node.subgraphs) {
      widen_half(subgraph, keeps_weights);
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      ValueId& id = node.inputs[i];
      // A cast from half to another type may as well read the wider original.
      if (is_half(id) && !is_kept_weight(i) &&
          (!keeps_types || (cast != nullptr && !cast->bitwise && wide[id] != no_value))) {
        if (wide[id] == no_value) {
          graph.nodes.push_back({node.name, Cast{DType::Float32}, {id}, {twin(id)}, {}});
        }
        id = wide[id];
      }
    }
    const std::vector<ValueId> outputs = node.outputs;
    for (ValueId& id : node.outputs) {
      id = !keeps_types && is_half(id) ? twin(id) : id;
    }
    const std::string name = node.name;
    graph.nodes.push_back(std::move(node));
    for (const ValueId id : outputs) {
      if (wide[id] != no_value) {
        graph.nodes.push_back({name, Cast{graph.values[id].info.type}, {wide[id]}, {id}, {}});
      }
    }
  }
}

}  // namespace inlay::detail
