// Divides a graph between the host and a device, and cuts out each run of nodes on the device as a graph of its own.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "inlay/graph/graph.hpp"

namespace inlay::detail {

/// A view costs nothing, so it goes wherever its input is.
enum class Side : std::uint8_t { Host, Device, WithInput };

/// Stages run in order, and take turns between the host and the device.
constexpr bool is_device_stage(std::size_t stage) { return stage % 2 == 1; }

/// Gives each node the earliest stage that its inputs and its side allow, which makes the fewest and longest runs.
inline std::vector<std::size_t> assign_stages(const Graph& graph, std::span<const Side> sides) {
  std::vector<std::size_t> stages;
  std::vector<std::size_t> made_in(graph.values.size());
  for (const Node& node : graph.nodes) {
    std::size_t stage = 0;
    for (const ValueId id : node.inputs) {
      stage = std::max(stage, id == no_value ? 0 : made_in[id]);
    }
    const Side side = sides[stages.size()];
    stage += side != Side::WithInput && is_device_stage(stage) != (side == Side::Device) ? 1 : 0;
    for (const ValueId id : node.outputs) {
      made_in[id] = stage;
    }
    stages.push_back(stage);
  }
  return stages;
}

/// Moves to the host each run with less than `least` work, which would not repay its copies and its wait.
inline void return_small_runs(const Graph& graph, std::span<Side> sides, std::span<const double> work, double least) {
  for (bool moved = true; std::exchange(moved, false);) {
    const std::vector<std::size_t> stages = assign_stages(graph, sides);
    std::vector<double> totals(stages.size() + 1);
    for (std::size_t i = 0; i < stages.size(); ++i) {
      totals[stages[i]] += work[i];
    }
    for (std::size_t i = 0; i < stages.size(); ++i) {
      if (sides[i] == Side::Device && totals[stages[i]] < least) {
        sides[i] = Side::Host;
        moved = true;
      }
    }
  }
}

/// A closed graph that holds its own constants, and the outer values that its ports stand for.
struct Cutout {
  Graph graph;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

/// `leaves` says, by value, whether anything outside its own stage reads it.
inline Cutout cut_out(const Graph& outer, std::vector<Node> nodes, const std::vector<bool>& leaves) {
  Cutout cut;
  std::map<ValueId, ValueId> inner;
  const auto adopt = [&](ValueId id, bool is_port, std::vector<Port>& ports, std::vector<ValueId>& outer_ids) {
    const auto [place, is_new] = inner.emplace(id, static_cast<ValueId>(cut.graph.values.size()));
    if (is_new) {
      cut.graph.values.push_back(outer.values[id]);
    }
    if (is_new && is_port) {
      ports.push_back({.value = place->second});
      outer_ids.push_back(id);
    }
    return place->second;
  };
  for (Node& node : nodes) {
    for (ValueId& id : node.inputs) {
      id = id == no_value ? id : adopt(id, !outer.values[id].constant, cut.graph.inputs, cut.inputs);
    }
    for (ValueId& id : node.outputs) {
      id = adopt(id, leaves[id], cut.graph.outputs, cut.outputs);
    }
  }
  cut.graph.nodes = std::move(nodes);
  return cut;
}

/// Orders the nodes by stage, and puts the node that `stand_in(Cutout)` returns in place of each device stage.
template <class StandIn>
void replace_device_stages(Graph& graph, std::span<const std::size_t> stages, StandIn stand_in) {
  std::vector<std::size_t> made_in(graph.values.size());
  std::vector<bool> leaves(graph.values.size());
  std::map<std::size_t, std::vector<Node>> by_stage;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    for (const ValueId id : graph.nodes[i].inputs) {
      if (id != no_value && made_in[id] != stages[i]) {
        leaves[id] = true;
      }
    }
    for (const ValueId id : graph.nodes[i].outputs) {
      made_in[id] = stages[i];
    }
    by_stage[stages[i]].push_back(std::move(graph.nodes[i]));
  }
  for (const Port& port : graph.outputs) {
    leaves[port.value] = true;
  }
  for (const State& state : graph.states) {
    leaves[state.next] = true;
  }
  graph.nodes.clear();
  for (auto& [stage, nodes] : by_stage) {
    if (is_device_stage(stage)) {
      graph.nodes.push_back(stand_in(cut_out(graph, std::move(nodes), leaves)));
    } else {
      std::move(nodes.begin(), nodes.end(), std::back_inserter(graph.nodes));
    }
  }
}

}  // namespace inlay::detail
