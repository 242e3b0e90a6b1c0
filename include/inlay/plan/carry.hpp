// Carried outputs, which become inputs for the next run.
#pragma once

#include <map>

#include "inlay/core/names.hpp"
#include "inlay/graph/graph.hpp"

namespace inlay::detail {

struct Carry {
  /// Positions among the graph's ports. Carried outputs come after all the others.
  std::size_t input;
  std::size_t output;
  /// The input's shape, as callers see it.
  Shape declared;
  /// Which of those axes is stored first.
  std::size_t first_axis = 0;
  /// Whether the output can be computed where the input lies.
  bool in_place = false;

  /// Transposes the callers' layout into the stored one.
  [[nodiscard]] Dims stored_order() const {
    Dims order = axis_range(0, declared.rank());
    std::rotate(order.begin(), order.begin() + first_axis, order.begin() + std::min(first_axis + 1, order.size()));
    return order;
  }
};

[[gnu::cold]] inline Result<std::vector<Carry>> resolve_carries(Graph& graph,
                                                                const std::map<std::string, std::string>& names) {
  std::vector<Carry> carries;
  for (const auto& [output_name, input_name] : names) {
    const std::size_t output = index_of_name(graph.outputs, output_name);
    const std::size_t input = index_of_name(graph.inputs, input_name);
    if (output == graph.outputs.size()) {
      return wrong_argument("there is no output named '{}' to carry; the outputs are {}", output_name,
                            quoted_names(graph.outputs));
    }
    if (input == graph.inputs.size()) {
      return wrong_argument("there is no input named '{}'; the inputs are {}", input_name, quoted_names(graph.inputs));
    }
    const TensorInfo& given = graph.values[graph.outputs[output].value].info;
    const TensorInfo& taken = graph.values[graph.inputs[input].value].info;
    if (given.type != taken.type || !taken.shape.ranked() || !given.shape.agrees_with(taken.shape)) {
      return wrong_argument("output '{}' is {}, so it cannot be carried to input '{}', which is {}", output_name, given,
                            input_name, taken);
    }
    if (std::any_of(carries.begin(), carries.end(), [&](const Carry& carry) { return carry.input == input; })) {
      return wrong_argument("two outputs are carried to input '{}'", input_name);
    }
    for (std::size_t i = output; i + 1 < graph.outputs.size(); ++i) {
      std::swap(graph.outputs[i], graph.outputs[i + 1]);
    }
    graph.inputs[input].initial_shape.reset();
    carries.push_back({input, graph.outputs.size() - names.size() + carries.size(), taken.shape});
  }
  return carries;
}

}  // namespace inlay::detail
