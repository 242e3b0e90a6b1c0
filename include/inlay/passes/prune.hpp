// Removes the nodes, states and values that no output needs.
#pragma once

#include <vector>

#include "inlay/graph/graph.hpp"

namespace inlay::detail {

/// By value: whether an output depends on it, in this run or through a state in a later one.
[[gnu::cold]] inline std::vector<std::uint8_t> needed_values(const Graph& graph) {
  std::vector<const Node*> producer(graph.values.size());
  std::vector<const State*> state_of(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      producer[id] = &node;
    }
  }
  for (const State& state : graph.states) {
    state_of[state.current] = &state;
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
    if (const State* state = state_of[id]) {
      need(state->next);
      need(state->initial);
    } else if (const Node* node = std::exchange(producer[id], nullptr)) {
      for (const ValueId output : node->outputs) {
        needed[output] = 1;
        producer[output] = nullptr;
      }
      for (const ValueId input : node->inputs) {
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
