// GraphCopier: carries a graph's values and nodes into a builder, for the rewrites that make a new graph from old ones.
#pragma once

#include "inlay/graph/builder.hpp"

namespace inlay::detail {

class GraphCopier {
 public:
  /// `source` is verified. Its states begin here, and finish_states() assigns them.
  GraphCopier(const Graph& source, GraphBuilder& builder)
      : source_(source), builder_(builder), copies_(source.values.size(), no_value) {
    for (const State& state : source.states) {
      bind(state.current, builder.state(source.values[state.initial].constant));
    }
  }

  /// The copy of a constant, or of a value that is bound. Otherwise no_value.
  ValueId value(ValueId id) {
    if (id != no_value && copies_[id] == no_value && source_.values[id].constant) {
      bind(id, builder_.constant(source_.values[id].constant));
    }
    return id != no_value ? copies_[id] : id;
  }

  void bind(ValueId id, ValueId copy) {
    copies_[id] = copy;
    builder_.name(copy, source_.values[id].name);
  }

  /// Adds an input like the port, with that shape.
  ValueId input(const Port& port, const Shape& shape) {
    return builder_.input(port.name, {source_.values[port.value].info.type, shape, port.quantization}, port.id);
  }

  [[gnu::cold]] void node(const Node& node) {
    std::vector<ValueId> inputs = node.inputs;
    for (ValueId& id : inputs) {
      id = value(id);
    }
    builder_.label_nodes(node.name);
    const std::vector<ValueId> outputs = builder_.add_multi(node.op, inputs, node.outputs.size(), node.subgraphs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      bind(node.outputs[i], outputs[i]);
    }
  }

  void finish_states() {
    for (const State& state : source_.states) {
      builder_.assign(value(state.current), value(state.next));
    }
  }

 private:
  const Graph& source_;
  GraphBuilder& builder_;
  std::vector<ValueId> copies_;
};

/// Gives the inputs of `graph` that are still dynamic the initial shapes that they have in `source`, by position.
inline void keep_initial_shapes(const Graph& source, Graph& graph) {
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    if (Port& port = graph.inputs[i]; !graph.values[port.value].info.shape.is_static()) {
      port.initial_shape = source.inputs[i].initial_shape;
    }
  }
}

}  // namespace inlay::detail
