// The contents of an INetwork: Arm NN layers, or the Graph of another format's parser.
#pragma once

#include <map>

#include "armnn/detail/layer.hpp"
#include "inlay/formats/armnn/exporter.hpp"

namespace armnn::detail {

/// An input or an output.
struct Binding {
  std::string name;
  LayerBindingId id;
  TensorInfo info;
};

struct Bindings {
  std::vector<Binding> inputs;
  std::vector<Binding> outputs;

  static Bindings Of(const file::Model& model) {
    Bindings result;
    for (const file::Layer& layer : model.layers) {
      if (layer.kind == file::Kind::Input) {
        result.inputs.push_back({layer.name, layer.binding_id, FromModel(layer.outputs[0])});
      } else if (layer.kind == file::Kind::Output) {
        result.outputs.push_back({layer.name, layer.binding_id, FromModel(model.type_of(layer.inputs[0]))});
      }
    }
    return result;
  }

  static Bindings Of(const inlay::Graph& graph) {
    const auto listed = [&](const std::vector<inlay::Port>& ports) {
      std::vector<Binding> bindings;
      for (const inlay::Port& port : ports) {
        const inlay::TensorInfo& info = graph.values[port.value].info;
        const std::optional<file::TensorType> type = file::type_for({info.type, info.shape, port.quantization});
        Require<ParseException>(type.has_value(), "'{}' is {}, which a TensorInfo cannot describe", port.name, info);
        bindings.push_back({port.name, port.id, FromModel(*type)});
      }
      return bindings;
    };
    return {listed(graph.inputs), listed(graph.outputs)};
  }

  /// A model with these bindings, and a StandIn layer between them.
  [[nodiscard]] file::Model Outline() const {
    file::Model model;
    file::Layer body(file::Kind::StandIn, "inlay");
    body.set("numInputs", {static_cast<double>(inputs.size())});
    body.set("numOutputs", {static_cast<double>(outputs.size())});
    for (const Binding& input : inputs) {
      file::Layer layer(file::Kind::Input, input.name);
      layer.binding_id = input.id;
      layer.outputs = {ToModel(input.info)};
      body.inputs.push_back(file::add_layer(model, std::move(layer)));
    }
    for (const Binding& output : outputs) {
      body.outputs.push_back(ToModel(output.info));
    }
    file::Connection result = file::add_layer(model, std::move(body));
    for (const Binding& output : outputs) {
      file::Layer layer(file::Kind::Output, output.name);
      layer.binding_id = output.id;
      layer.inputs = {result};
      file::add_layer(model, std::move(layer));
      ++result.slot;
    }
    return model;
  }
};

/// A parser's Graph runs as it is, since it may hold layers that Arm NN never had. It is restated as Arm NN layers
/// only to be visited, extended or serialized.
class LayerList {
 public:
  void Assign(inlay::Graph graph) { graph_ = std::move(graph); }

  void Assign(const file::Model& model) const {
    for (const file::Layer& source : model.layers) {
      const file::Layer record = Modernized(source);
      layers_.emplace_back(record, RowOf(record.kind).decode(record.fields));
      for (unsigned int slot = 0; slot < record.outputs.size(); ++slot) {
        layers_.back().GetOutputSlot(slot).SetTensorInfo(
            FromModel(record.outputs[slot], record.kind == file::Kind::Constant));
      }
    }
    for (IConnectableLayer& layer : layers_) {
      for (IInputSlot& slot : layer.inputs_) {
        const file::Connection& input = layer.record_.inputs[slot.GetSlotIndex()];
        layers_[input.layer].GetOutputSlot(input.slot).Connect(slot);
        if (input.seen_as) {
          slot.SetTensorInfo(FromModel(*input.seen_as));
        }
      }
    }
  }

  /// Null unless a parser of another format made the network, and no layer has been added since.
  [[nodiscard]] const inlay::Graph* ParsedGraph() const { return graph_ ? &*graph_ : nullptr; }

  [[nodiscard]] file::Model CurrentModel() const {
    const Positions positions = Number();
    file::Model model;
    for (const IConnectableLayer& layer : layers_) {
      file::Layer& record = model.layers.emplace_back(layer.record_);
      for (unsigned int i = 0; i < record.inputs.size(); ++i) {
        const IInputSlot& slot = layer.inputs_[i];
        const auto source =
            positions.find(slot.GetConnection() == nullptr ? 0 : slot.GetConnection()->GetOwningLayerGuid());
        Require<LayerValidationException>(source != positions.end(),
                                          "input {} of {} is not connected within the network", i, record);
        record.inputs[i] = {
            source->second, slot.GetConnection()->CalculateIndexOnOwner(),
            slot.IsTensorInfoOverridden() ? std::optional(ToModel(slot.GetTensorInfo())) : std::nullopt};
      }
      for (unsigned int i = 0; i < record.outputs.size(); ++i) {
        const IOutputSlot& slot = layer.outputs_[i];
        Require<LayerValidationException>(slot.IsTensorInfoSet() || slot.GetNumConnections() == 0,
                                          "output {} of {} has no TensorInfo", i, record);
        record.outputs[i] = ToModel(slot.GetTensorInfo());
      }
    }
    return model;
  }

  void ExecuteStrategy(IStrategy& strategy) const {
    for (const IConnectableLayer* layer : Sorted()) {
      layer->ExecuteStrategy(strategy);
    }
    strategy.FinishStrategy();
  }

 protected:
  IConnectableLayer* Append(file::Layer record, std::shared_ptr<const BaseDescriptor> descriptor) {
    Restate();
    graph_.reset();
    return &layers_.emplace_back(std::move(record), std::move(descriptor));
  }

  /// Each after its producers, with the inputs first and the outputs last. Slots may still be unconnected.
  [[nodiscard]] std::vector<const IConnectableLayer*> Sorted() const {
    const Positions positions = Number();
    file::Model links;
    std::array<std::vector<std::uint32_t>, 3> groups;
    for (const IConnectableLayer& layer : layers_) {
      const file::Kind kind = layer.record_.kind;
      groups[kind == file::Kind::Input ? 0 : (kind == file::Kind::Output ? 2 : 1)].push_back(
          positions.at(layer.GetGuid()));
      file::Layer& link = links.layers.emplace_back(kind, layer.record_.name);
      for (const IInputSlot& slot : layer.inputs_) {
        if (slot.GetConnection() != nullptr && positions.contains(slot.GetConnection()->GetOwningLayerGuid())) {
          link.inputs.push_back({positions.at(slot.GetConnection()->GetOwningLayerGuid())});
        }
      }
    }
    groups[0].insert(groups[0].end(), groups[1].begin(), groups[1].end());
    groups[0].insert(groups[0].end(), groups[2].begin(), groups[2].end());
    std::vector<const IConnectableLayer*> sorted;
    for (const std::uint32_t index : Unwrap<GraphValidationException>(file::execution_order(links, groups[0]))) {
      sorted.push_back(&layers_[index]);
    }
    return sorted;
  }

 private:
  using Positions = std::map<LayerGuid, std::uint32_t>;

  void Restate() const {
    if (graph_ && layers_.empty()) {
      Assign(Unwrap<UnimplementedException>(file::export_graph(*graph_, inlay::ArmnnLayout::Release2308)));
    }
  }

  [[nodiscard]] Positions Number() const {
    Restate();
    Positions positions;
    for (const IConnectableLayer& layer : layers_) {
      positions.emplace(layer.GetGuid(), static_cast<std::uint32_t>(positions.size()));
    }
    return positions;
  }

  std::optional<inlay::Graph> graph_;
  mutable std::deque<IConnectableLayer> layers_;
};

}  // namespace armnn::detail
