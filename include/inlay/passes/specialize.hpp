// Fits a graph to the caller: other input shapes, and a choice of outputs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inlay/core/names.hpp"
#include "inlay/graph/verify.hpp"
#include "inlay/passes/prune.hpp"

namespace inlay::detail {

/// Leaves the graph verified and pruned.
[[gnu::cold]] inline Status specialize(Graph& graph, const std::map<std::string, Shape>& input_shapes,
                                       const std::vector<std::string>& outputs, const Limits& limits) {
  INLAY_TRY(verify(graph, limits));
  std::vector<Port> chosen(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = outputs[i];
    const std::size_t port = index_of_name(graph.outputs, name);
    const std::size_t value = index_of_name(graph.values, name);
    if (port < graph.outputs.size()) {
      chosen[i] = graph.outputs[port];
    } else if (value < graph.values.size() && !name.empty()) {
      chosen[i].name = name;
      chosen[i].id = static_cast<std::int32_t>(graph.outputs.size() + i);
      chosen[i].value = static_cast<ValueId>(value);
    } else {
      return wrong_argument(
          "the model has no tensor named '{}' (optimising removes some inner ones); its outputs are {}", name,
          quoted_names(graph.outputs));
    }
  }
  if (!chosen.empty()) {
    graph.outputs.swap(chosen);
  }
  prune(graph);

  for (const auto& [name, shape] : input_shapes) {
    const std::size_t port = index_of_name(graph.inputs, name);
    if (port == graph.inputs.size()) {
      return wrong_argument("the model has no input named '{}'; its inputs are {}", name, quoted_names(graph.inputs));
    }
    Shape& declared = graph.values[graph.inputs[port].value].info.shape;
    // Parsers and passes have built static extents into constants, where a new shape would not reach them.
    if (!declared.agrees_with(shape)) {
      return wrong_argument(
          "input '{}' has the shape {}, not {}; to change a fixed extent, give the shape when importing the model",
          name, declared, shape);
    }
    graph.inputs[port].initial_shape.reset();
    const Shape before = std::exchange(declared, shape.ranked() ? shape : declared);
    for (std::size_t axis = 0; axis < before.rank(); ++axis) {
      declared[axis] = std::max(declared[axis], before[axis]);
    }
  }
  return input_shapes.empty() ? Status() : verify(graph, limits);
}

}  // namespace inlay::detail
