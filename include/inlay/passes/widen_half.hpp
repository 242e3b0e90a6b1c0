// Float16 is for storage: every layer computes on float32, and casts remain only where a tensor must be half.
#pragma once

#include "inlay/graph/graph.hpp"
#include "inlay/layers/cast.hpp"

namespace inlay::detail {

[[gnu::cold]] inline void widen_half(Graph& graph) {
  std::vector<ValueId> wide(graph.values.size(), no_value);
  const auto is_half = [&](ValueId id) { return id != no_value && graph.values[id].info.type == DType::Float16; };
  const auto twin = [&](ValueId id) {
    return wide[id] = add_value(graph, {DType::Float32, graph.values[id].info.shape});
  };
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (Node& node : nodes) {
    const Cast* cast = node.op.get_if<Cast>();
    const bool keeps_types = cast != nullptr || !node.subgraphs.empty() || node.op.traits().id >= first_user_layer_id;
    for (Graph& subgraph : node.subgraphs) {
      widen_half(subgraph);
    }
    for (ValueId& id : node.inputs) {
      // A cast from half to another type may as well read the wider original.
      if (is_half(id) && (!keeps_types || (cast != nullptr && !cast->bitwise && wide[id] != no_value))) {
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
        graph.nodes.push_back({name, Cast{DType::Float16}, {wide[id]}, {id}, {}});
      }
    }
  }
}

}  // namespace inlay::detail
