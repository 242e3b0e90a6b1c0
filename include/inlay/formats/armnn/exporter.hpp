// Restates a Graph as a Model.
#pragma once

#include "inlay/formats/armnn/export_lstm.hpp"
#include "inlay/formats/armnn/quantized_layers.hpp"

namespace inlay::detail::armnn {

/// Arm NN's shapes are fixed, so a dynamic input takes the shape that it would start with.
inline Status fix_shapes(Graph& graph) {
  INLAY_TRY(verify(graph));
  for (const Port& port : graph.inputs) {
    Shape& shape = graph.values[port.value].info.shape;
    shape = port.initial_shape.value_or(shape);
    if (!shape.is_static()) {
      return unsupported("input '{}' has the shape {}, but Arm NN needs a fixed one: give it when importing the model",
                         port.name, shape);
    }
  }
  return verify(graph);
}

inline Status export_node(const ExportStep& step) {
  const bool takes_any_rank =
      (step.node.op.traits().view || step.node.op.is<Transpose>()) && !step.value(0).constant.data;
  for (const auto* ids : {&step.node.inputs, &step.node.outputs}) {
    for (const ValueId id : *ids) {
      const TensorInfo info = id == no_value ? TensorInfo{} : step.graph.values[id].info;
      if (!info.shape.is_static() || !type_for({info.type, takes_any_rank ? Shape() : info.shape})) {
        return unsupported("the tensor {}", info);
      }
    }
  }
  const LayerTraits& traits = step.node.op.traits();
  for (const std::span<const ExportRule> rules :
       std::array<std::span<const ExportRule>, 4>{math_exports, movement_exports, spatial_exports, recurrent_exports}) {
    for (const ExportRule& rule : rules) {
      if (rule.layer_id == traits.id) {
        for (std::size_t i = 0; i < std::min<std::size_t>(step.node.inputs.size(), 16); ++i) {
          if ((traits.shape_inputs >> i & 1) != 0 && !step.inputs().absent_or_known(i)) {
            return unsupported("input {} is not constant", i);
          }
        }
        return rule.run(step);
      }
    }
  }
  return traits.view ? export_view(step) : unsupported("no such layer");
}

class Exporter {
 public:
  explicit Exporter(Graph graph) : graph_(std::move(graph)), values_(graph_.values.size()) {}

  /// Lists the nodes that the format cannot hold in `refused`, and puts a StandIn layer in the place of each.
  [[gnu::cold]] Result<Model> run(std::string& refused) {
    INLAY_TRY(fix_shapes(graph_));
    if (!graph_.states.empty()) {
      append_item(refused, "state that persists between runs");
    }
    for (ValueId id = 0; id < values_.size(); ++id) {
      promote_to_constant(graph_.values[id]);
      values_[id].constant = {type_for(graph_.values[id].info).value_or(TensorType{}), graph_.values[id].constant};
    }
    for (const State& state : graph_.states) {
      stand_in(state.current);
    }
    for (const Port& port : graph_.inputs) {
      INLAY_TRY_ASSIGN(Layer layer, bindable(Kind::Input, port));
      values_[port.value] = {add_layer(model_, std::move(layer))};
    }
    for (const Node* node : needed_nodes()) {
      if (const Status status = export_node({model_, values_, graph_, *node}); !status) {
        append_item(refused, format("{} ({})", describe(graph_, *node), status.error().message()));
        std::for_each(node->outputs.begin(), node->outputs.end(), [&](ValueId id) { stand_in(id, node->inputs); });
      }
    }
    for (const Port& port : graph_.outputs) {
      INLAY_TRY_ASSIGN(Layer layer, bindable(Kind::Output, port));
      const Node reader{port.name, Unary{}, {port.value}, {port.value}, {}};
      layer.inputs = {ExportStep(model_, values_, graph_, reader).input(0)};
      layer.outputs.clear();
      add_layer(model_, std::move(layer));
    }
    spread_scales();
    INLAY_TRY(fuse_quantization(model_));
    return std::move(model_);
  }

 private:
  Result<Layer> bindable(Kind kind, const Port& port) const {
    const TensorInfo& info = graph_.values[port.value].info;
    const std::optional<TensorType> type = type_for({info.type, info.shape, port.quantization});
    if (!type) {
      return unsupported("the Arm NN format cannot hold the binding '{}', which is {}", port.name, info);
    }
    Layer layer(kind, port.name);
    layer.binding_id = port.id;
    layer.outputs = {*type};
    return layer;
  }

  /// It reads the node's inputs, so that the layers before it are still checked.
  void stand_in(ValueId id, const std::vector<ValueId>& inputs = {}) {
    Layer layer(Kind::StandIn);
    for (const ValueId input : inputs) {
      if (input != no_value && values_[input].connection) {
        layer.inputs.push_back(*values_[input].connection);
      }
    }
    layer.set("numInputs", {static_cast<double>(layer.inputs.size())});
    layer.set("numOutputs", {1});
    layer.outputs = {values_[id].constant.type};
    values_[id] = {add_layer(model_, std::move(layer))};
  }

  [[nodiscard]] std::vector<const Node*> needed_nodes() const {
    std::set<ValueId> needed;
    for (const Port& port : graph_.outputs) {
      needed.insert(port.value);
    }
    const auto computed = [&](ValueId id) { return needed.contains(id) && !graph_.values[id].constant; };
    std::vector<const Node*> nodes;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (std::any_of(node->outputs.begin(), node->outputs.end(), computed)) {
        needed.insert(node->inputs.begin(), node->inputs.end());
        nodes.push_back(&*node);
      }
    }
    return {nodes.rbegin(), nodes.rend()};
  }

  /// Arm NN refuses narrow integers without a scale. They take that of the tensor that they were moved from, or 1.
  void spread_scales() {
    for (Layer& layer : model_.layers) {
      if (layer.outputs.size() == 1 && layer.outputs[0].quantized() && layer.outputs[0].scales == std::vector{0.0F}) {
        const Quantization source =
            layer.inputs.empty() ? Quantization{} : model_.type_of(layer.inputs[0]).quantization();
        layer.outputs[0].scales = {source ? source.scale : 1};
        layer.outputs[0].offset = source.zero_point;
      }
    }
  }

  Graph graph_;
  std::vector<Exported> values_;
  Model model_;
};

/// A Model that is ready for write_model. The error names every node that the layout cannot hold.
inline Result<Model> export_graph(Graph graph, ArmnnLayout layout) {
  std::string refused;
  INLAY_TRY_ASSIGN(Model model, Exporter(std::move(graph)).run(refused));
  return arranged(std::move(model), layout, refused);
}

}  // namespace inlay::detail::armnn
