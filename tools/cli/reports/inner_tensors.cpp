#include "reports/inner_tensors.hpp"

#include "inlay/layers/cast.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/layers/unary.hpp"
#include "inlay/passes/specialize.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

bool converts_stored_integers(const Node& node) { return node.op.is<Quantize>() || node.op.is<Dequantize>(); }
bool only_rearranges(const Node& node) { return node.op.traits().view || node.op.is<Transpose>(); }

bool computes_on_stored_integers(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
    return converts_stored_integers(node) || std::string_view(node.op.traits().name).starts_with("Integer") ||
           std::any_of(node.subgraphs.begin(), node.subgraphs.end(), computes_on_stored_integers);
  });
}

/// By value: the quantization of stored integers, or of those that floats come from or are about to become.
std::vector<Quantization> nearby_quantization(const Graph& graph) {
  std::vector<Quantization> found(graph.values.size());
  const auto widen = [&](ValueId id, Quantization q) { found[id] = q.scale > found[id].scale ? q : found[id]; };
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      widen(port.value, port.quantization);
    }
  }
  const auto scalar = [&](ValueId id) {
    const Tensor constant = id == no_value ? Tensor() : graph.values[id].constant;
    return constant && constant.size() == 1 ? constant.real(0) : 0;
  };
  for (const Node& node : graph.nodes) {
    if (converts_stored_integers(node)) {
      const Quantization q{static_cast<float>(scalar(node.input(1))),
                           detail::convert_element<std::int32_t>(scalar(node.input(2)))};
      widen(node.inputs[0], q);
      widen(node.outputs[0], q);
    } else if (only_rearranges(node)) {
      widen(node.outputs[0], found[node.inputs[0]]);
    }
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (only_rearranges(*node) || node->op.is<Unary>()) {
      widen(node->inputs[0], found[node->outputs[0]]);
    }
  }
  return found;
}

/// A parser may lower one operator to several nodes. This is the one among them that does the work.
const Node& principal_node(const Graph& graph, std::size_t last) {
  const auto weight = [](const Node& node) {
    return only_rearranges(node) || converts_stored_integers(node) || node.op.is<Cast>() ? 0
           : node.op.is<Unary>()                                                         ? 1
                                                                                         : 2;
  };
  const Node* best = &graph.nodes[last];
  ValueId from = best->input(0);
  for (std::size_t i = last; i-- > 0;) {
    const Node& node = graph.nodes[i];
    if (from == no_value || !graph.values[from].name.empty() || node.name != graph.nodes[last].name) {
      break;
    }
    if (node.outputs[0] == from) {
      best = weight(node) >= std::max(weight(*best), 1) ? &node : best;
      from = node.input(0);
    }
  }
  return *best;
}

class InnerObserver final : public Observer {
 public:
  InnerObserver(const InnerTensors& tensors, const WriteHandler& handle)
      : tensors_(tensors), handle_(handle), trips_(tensors.list().size()) {}

  void after(const StepView& step) override {
    for (const ValueId id : step.node().outputs) {
      const StepTensor output = step.tensor(id);
      const auto index = tensors_.find(output.name);
      if (index && output.data != nullptr && !tensors_.is_output(*index)) {
        handle_({*index, trips_[*index]++}, output.tensor().value());
      }
    }
  }

  void hand_over_once(const std::string& name, const Tensor& tensor) {
    if (const auto index = tensors_.find(name); index && trips_[*index] == 0) {
      handle_({*index, trips_[*index]++}, tensor);
    }
  }

 private:
  const InnerTensors& tensors_;
  const WriteHandler& handle_;
  std::vector<std::size_t> trips_;
};

}  // namespace

InnerTensors::InnerTensors(Model& model) {
  Graph& graph = model.graph;
  detail::specialize(graph, model.options.input_shapes, std::exchange(model.options.outputs, {}), model.options.limits)
      .value();
  is_quantized_ = computes_on_stored_integers(graph);
  for (const Port& port : graph.inputs) {
    const bool stored = port.quantization && is_integer(graph.values[port.value].info.type);
    graph.values[port.value].name =
        list_[add({.name = port.name, .quantization = port.quantization, .step = stored ? 1.0 : 0})].name;
  }
  // An output is known by its binding's name, where its value has another or none.
  for (const Port& port : graph.outputs) {
    if (std::string& name = graph.values[port.value].name; name.empty()) {
      name = port.name;
    }
  }
  list_graph(graph, std::nullopt, model.format == nullptr);
  for (Port& port : graph.outputs) {
    const std::string& own = graph.values[port.value].name;
    const std::optional<std::size_t> listed = find(own);
    if (listed && own == port.name) {
      outputs_.push_back(*listed);
      std::erase_if(inner_ports_, [&](const Port& inner) { return inner.value == port.value; });
      continue;
    }
    InnerTensor copy = listed && !list_[*listed].is_input()
                           ? list_[*listed]
                           : InnerTensor{.name = "", .layer = "Output", .place = graph.nodes.size()};
    copy.name = port.name;
    outputs_.push_back(add(std::move(copy)));
    port.name = list_.back().name;
  }
}

std::size_t InnerTensors::add(InnerTensor tensor) {
  const std::string wanted = tensor.name;
  for (std::size_t copy = 2; !indices_.try_emplace(tensor.name, list_.size()).second; ++copy) {
    tensor.name = detail::format("{}#{}", wanted, copy);
  }
  list_.push_back(std::move(tensor));
  return list_.size() - 1;
}

void InnerTensors::list_graph(Graph& graph, std::optional<std::size_t> enclosing_place, bool names_all) {
  const std::vector<Quantization> nearby = nearby_quantization(graph);
  std::vector<std::uint8_t> varies(graph.values.size());
  for (const Port& port : graph.inputs) {
    varies[port.value] = 1;
  }
  for (const State& state : graph.states) {
    varies[state.current] = 1;
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    const std::size_t place = enclosing_place.value_or(index + 1);
    for (Graph& subgraph : node.subgraphs) {
      has_subgraphs_ = true;
      list_graph(subgraph, place, names_all);
    }
    const bool is_weight =
        node.subgraphs.empty() && std::none_of(node.inputs.begin(), node.inputs.end(),
                                               [&](ValueId id) { return id != no_value && varies[id] != 0; });
    const Node& principal = names_all ? node : principal_node(graph, index);
    // Parsers do not name the tensors inside If and Loop, so there each operator's result is named after its node.
    const bool ends_operator = index + 1 == graph.nodes.size() || graph.nodes[index + 1].name != node.name;
    for (const ValueId id : node.outputs) {
      Value& value = graph.values[id];
      varies[id] = is_weight ? 0 : 1;
      if (value.name.empty() && (names_all || (enclosing_place && ends_operator))) {
        value.name = detail::format("{} ({})", node.name, principal.op.traits().name);
      }
      if (is_weight || value.name.empty()) {
        value.name.clear();
        continue;
      }
      const bool integers = is_integer(value.info.type);
      const bool stored = integers && (nearby[id] || (is_quantized_ && size_of(value.info.type) <= 2));
      value.name = list_[add({value.name, node.name, to_string(principal.op), integers ? nearby[id] : Quantization(),
                              stored ? 1 : nearby[id].scale, place})]
                       .name;
      if (!enclosing_place) {
        inner_ports_.push_back({value.name, 0, id});
      }
    }
  }
}

std::optional<std::size_t> InnerTensors::find(std::string_view name) const {
  const auto found = indices_.find(name);
  return found == indices_.end() || name.empty() ? std::nullopt : std::optional(found->second);
}

Model InnerTensors::layer_by_layer(Model model) const {
  model.graph.outputs.insert(model.graph.outputs.end(), inner_ports_.begin(), inner_ports_.end());
  model.options.merge_steps = false;
  // No tensor inside an If or a Loop can be an output, so only going without the passes keeps those.
  model.options.optimize = model.options.optimize && (is_quantized_ || !has_subgraphs_);
  return model;
}

void InnerTensors::run(Context& context, const NamedTensors& model_inputs, const WriteHandler& handle) const {
  InnerObserver observer(*this, handle);
  for (const auto& [name, tensor] : model_inputs) {
    observer.hand_over_once(name, tensor);
  }
  context.observe(&observer);
  const Status status = context.run();
  context.observe(nullptr);
  status.value();
  // No step writes a view, a copy of another tensor, or what follows from shapes alone. And the model's own outputs
  // count as a caller reads them, whatever a step wrote.
  for (std::size_t i = 0; i < context.outputs().size(); ++i) {
    observer.hand_over_once(context.outputs()[i].name, context.output_tensor(i).value());
  }
}

}  // namespace inlay::cli
