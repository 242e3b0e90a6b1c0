// Computes each list of extents once, from the tensors that it goes back to. What that proves also turns the three
// layers by which exporters repeat attention's heads into one.
#pragma once

#include "inlay/passes/rewriter.hpp"
#include "inlay/passes/trace_extents.hpp"

namespace inlay::detail {

class ExtentSharer {
 public:
  [[gnu::cold]] static Status apply(Graph& graph, const Evaluator& evaluator) {
    if (!evaluator.has(ShapeOf::traits) || !evaluator.has(Concat::traits) || !evaluator.has(Reshape::traits) ||
        !evaluator.has(Gather::traits)) {
      return {};
    }
    prune(graph);
    ExtentSharer sharer(graph);
    for (Node& node : std::exchange(graph.nodes, {})) {
      INLAY_TRY(sharer.visit(std::move(node)));
    }
    return {};
  }

 private:
  explicit ExtentSharer(Graph& graph) : graph_(graph), traced_(graph) {}

  [[gnu::cold]] Status visit(Node node) {
    for (ValueId& id : node.inputs) {
      const auto found = replacements_.find(id);
      id = found != replacements_.end() ? found->second : id;
    }
    INLAY_TRY(node.op.is<Reshape>() ? gather_if_it_repeats(node) : Status());
    const ValueId id = node.outputs[0];
    const std::string name = node.name;
    append(std::move(node));
    const Extents elements = traced_.elements(id);
    if (const TensorInfo info = graph_.values[id].info; info.type == DType::Int64 && !elements.empty()) {
      INLAY_TRY_ASSIGN(replacements_[id], shared(name, elements, info.shape.rank()));
    }
    return {};
  }

  void append(Node node) {
    traced_.add(node);
    producers_[node.outputs[0]] = graph_.nodes.size();
    graph_.nodes.push_back(std::move(node));
  }

  Result<ValueId> emit(const std::string& name, const Op& op, std::vector<ValueId> inputs) {
    const ValueId id = add_value(graph_);
    Node node{name, op, std::move(inputs), {id}, {}};
    INLAY_TRY(infer_node(graph_, node));
    append(std::move(node));
    return id;
  }

  Result<ValueId> constant(const Shape& shape, const std::vector<std::int64_t>& numbers) {
    INLAY_TRY_ASSIGN(Tensor tensor, Tensor::of(shape, numbers));
    return add_constant(graph_, std::move(tensor));
  }

  /// The one value with these elements, in no axis or in one.
  [[gnu::cold]] Result<ValueId> shared(const std::string& name, const Extents& elements, std::size_t rank) {
    const auto [entry, is_new] = shared_.try_emplace({rank, elements});
    if (is_new) {
      INLAY_TRY_ASSIGN(entry->second, compute(name, elements, rank));
    }
    return entry->second;
  }

  Result<ValueId> compute(const std::string& name, const Extents& elements, std::size_t rank) {
    const Extent first = elements[0];
    if (elements.size() == 1 && first.is_number()) {
      return constant(Dims::filled(rank, 1), {first.number});
    }
    if (elements.size() == 1 && rank == 1) {
      return emit(name, ShapeOf{first.number, first.number + 1}, {first.tensor});
    }
    std::vector<ValueId> inputs(elements.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      INLAY_TRY_ASSIGN(inputs[i], shared(name, {elements[i]}, 1));
    }
    if (rank == 1) {
      return emit(name, Concat{0}, std::move(inputs));
    }
    INLAY_TRY_ASSIGN(const ValueId no_axes, constant({0}, {}));
    return emit(name, Reshape{}, {inputs[0], no_axes});
  }

  /// Input 0 of the value's producer, if that is such a layer.
  template <Layer L>
  [[nodiscard]] ValueId before(ValueId id) const {
    const auto found = producers_.find(id);
    const Node* node = found != producers_.end() ? &graph_.nodes[found->second] : nullptr;
    return node != nullptr && node->op.is<L>() ? node->inputs[0] : no_value;
  }

  /// Empty if its rank is not known.
  [[nodiscard]] Extents extents_of(ValueId id) const {
    Extents extents;
    for (std::size_t axis = 0; id != no_value && axis < graph_.values[id].info.shape.rank(); ++axis) {
      extents.push_back(traced_.extent(id, axis));
    }
    return extents;
  }

  /// From [batch, heads, length, size], Unsqueeze and Expand make [batch, heads, repeats, length, size], and the
  /// Reshape joins the two axes.
  [[gnu::cold]] Status gather_if_it_repeats(Node& reshape) {
    constexpr std::int64_t most_heads = 4096;
    const ValueId unsqueezed = before<Expand>(reshape.inputs[0]);
    const ValueId x = before<Unsqueeze>(unsqueezed);
    const Extents own = extents_of(x);
    const Extents expanded = extents_of(reshape.inputs[0]);
    if (own.size() != 4 || expanded.size() != 5 || !own[1].is_number() || !expanded[2].is_number()) {
      return {};
    }
    const std::int64_t repeats = expanded[2].number;
    const std::int64_t heads = own[1].number * repeats;
    if (extents_of(unsqueezed) != Extents{own[0], own[1], {no_value, 1}, own[2], own[3]} ||
        expanded != Extents{own[0], own[1], expanded[2], own[2], own[3]} || heads == 0 || heads > most_heads ||
        traced_.elements(reshape.inputs[1]) != Extents{own[0], {no_value, heads}, own[2], own[3]}) {
      return {};
    }
    std::vector<std::int64_t> indices(static_cast<std::size_t>(heads));
    for (std::size_t head = 0; head < indices.size(); ++head) {
      indices[head] = static_cast<std::int64_t>(head) / repeats;
    }
    reshape.op = Gather{1};
    reshape.inputs[0] = x;
    INLAY_TRY_ASSIGN(reshape.inputs[1], constant({heads}, indices));
    return {};
  }

  Graph& graph_;
  TracedExtents traced_;
  std::map<ValueId, ValueId> replacements_;
  std::map<ValueId, std::size_t> producers_;
  std::map<std::pair<std::size_t, Extents>, ValueId> shared_;
};

}  // namespace inlay::detail
