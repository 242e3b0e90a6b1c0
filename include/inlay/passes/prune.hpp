// Removes the nodes, states and values that no output needs.
#pragma once

#include <vector>

#include "inlay/graph/graph.hpp"

namespace inlay::detail {

/// By value: whether an output depends on it, in this run or through a state in a later one.
[[gnu::cold]] inline std::vector<std::uint8_t> needed_values(const Graph& graph) {
  constexpr std::size_t none = ~std::size_t{0};
  std::vector<std::size_t> producer(graph.values.size(), none);
  std::vector<std::size_t> state_of(graph.values.size(), none);
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const ValueId id : graph.nodes[node].outputs) {
      producer[id] = node;
    }
  }
  for (std::size_t state = 0; state < graph.states.size(); ++state) {
    state_of[graph.states[state].current] = state;
  }
  std::vector<std::uint8_t> needed(graph.values.size());
  std::vector<ValueId> pending;
  const auto need = [&](ValueId id) {
    if (id != no_value && needed[id] == 0) {
      needed[id] = 1;
      pending.push_back(id);
    }
  };
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      need(port.value);
    }
  }
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (const std::size_t state = state_of[id]; state != none) {
      need(graph.states[state].next);
      need(graph.states[state].initial);
    } else if (const std::size_t node = producer[id]; node != none) {
      for (const ValueId output : graph.nodes[node].outputs) {
        needed[output] = 1;
        producer[output] = none;
      }
      for (const ValueId input : graph.nodes[node].inputs) {
        need(input);
      }
    }
  }
  return needed;
}

/// Calls `visit` with a reference to every place where the graph's ports and states name a value.
template <class Visitor>
void for_each_boundary_id(Graph& graph, Visitor visit) {
  for (auto* ports : {&graph.inputs, &graph.outputs}) {
    for (Port& port : *ports) {
      visit(port.value);
    }
  }
  for (State& state : graph.states) {
    visit(state.current);
    visit(state.next);
    visit(state.initial);
  }
}

/// Value ids change.
[[gnu::cold]] inline void prune(Graph& graph) {
  const std::vector<std::uint8_t> needed = needed_values(graph);
  std::erase_if(graph.nodes, [&](const Node& node) { return node.outputs.empty() || needed[node.outputs[0]] == 0; });
  std::erase_if(graph.states, [&](const State& state) { return needed[state.current] == 0; });

  std::vector<ValueId> moved_to(graph.values.size());
  ValueId count = 0;
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (needed[id] != 0) {
      if (count != id) {
        graph.values[count] = std::move(graph.values[id]);
      }
      moved_to[id] = count++;
    }
  }
  while (graph.values.size() > count) {
    graph.values.pop_back();
  }
  const auto renumber = [&](ValueId& id) { id = id == no_value ? id : moved_to[id]; };
  for (Node& node : graph.nodes) {
    std::for_each(node.inputs.begin(), node.inputs.end(), renumber);
    std::for_each(node.outputs.begin(), node.outputs.end(), renumber);
  }
  for_each_boundary_id(graph, renumber);
}

}  // namespace inlay::detail
