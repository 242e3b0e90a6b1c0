// Decides when each node runs: while shapes are being configured, or in which segment of a run.
#pragma once

#include <algorithm>
#include <vector>

#include "inlay/graph/graph.hpp"

namespace inlay::detail {

/// Nodes [first, last), whose shapes can all be worked out before the first of them runs.
struct Segment {
  std::size_t first = 0;
  std::size_t last = 0;
  /// Values from before the segment whose elements decide its shapes.
  std::vector<ValueId> triggers{};
};

struct Schedule {
  static constexpr std::size_t after_the_run = ~std::size_t{0};

  std::vector<Segment> segments;
  /// By value: it depends on constants and shapes alone, so it is computed once, during configuration.
  std::vector<std::uint8_t> early;
  /// By value: the last node that needs it.
  std::vector<std::size_t> last_use;
  /// By value: how many inputs of nodes it is.
  std::vector<std::size_t> readers;
  /// By value: the node that makes it, or after_the_run.
  std::vector<std::size_t> producer;
  /// Whether shapes follow from the inputs' shapes alone, so that a run never configures or allocates.
  bool allocation_free = true;

  /// Whether nothing but one input of node `index` needs the value.
  [[nodiscard]] bool feeds_only(ValueId id, std::size_t index) const {
    return readers[id] == 1 && last_use[id] == index;
  }
};

constexpr bool is_shape_input(const LayerTraits& traits, std::size_t input) {
  return input < 32 && ((traits.shape_inputs >> input) & 1U) != 0;
}

[[gnu::cold]] inline Schedule make_schedule(const Graph& graph) {
  const std::size_t count = graph.values.size();
  Schedule schedule{std::vector<Segment>(1), std::vector<std::uint8_t>(count), std::vector<std::size_t>(count),
                    std::vector<std::size_t>(count), std::vector<std::size_t>(count, Schedule::after_the_run)};
  // By value: the first segment that can know its elements, and its shape.
  std::vector<std::size_t> elements_from(count);
  std::vector<std::size_t> shape_from(count);
  for (ValueId id = 0; id < count; ++id) {
    schedule.early[id] = graph.values[id].constant ? 1 : 0;
  }

  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const LayerTraits& traits = node.op.traits();
    bool early = !traits.data_dependent;
    std::size_t segment = schedule.segments.size() - 1;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (const ValueId id = node.inputs[i]; id != no_value) {
        early = early && (schedule.early[id] != 0 || traits.reads_shapes_only);
        segment = std::max(segment, is_shape_input(traits, i) ? elements_from[id] : shape_from[id]);
        schedule.last_use[id] = index;
        ++schedule.readers[id];
      }
    }
    if (segment == schedule.segments.size()) {
      schedule.segments.push_back({index});
    }
    schedule.segments.back().last = index + 1;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (is_shape_input(traits, i) && node.inputs[i] != no_value && schedule.early[node.inputs[i]] == 0) {
        schedule.segments.back().triggers.push_back(node.inputs[i]);
        schedule.allocation_free = false;
      }
    }
    for (const ValueId id : node.outputs) {
      schedule.early[id] = early ? 1 : 0;
      schedule.producer[id] = index;
      schedule.last_use[id] = index;
      elements_from[id] = segment + (early ? 0 : 1);
      shape_from[id] = segment + (traits.data_dependent ? 1 : 0);
    }
    schedule.allocation_free = schedule.allocation_free && !traits.data_dependent;
  }

  for (const Port& port : graph.outputs) {
    schedule.last_use[port.value] = Schedule::after_the_run;
  }
  for (const State& state : graph.states) {
    schedule.last_use[state.next] = Schedule::after_the_run;
  }
  return schedule;
}

}  // namespace inlay::detail
