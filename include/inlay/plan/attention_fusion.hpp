// Finds attention in an optimised graph. This is a choice of the plan, so it also applies to a loaded file, and a
// device or the quantizer still sees the plain layers.
#pragma once

#include "inlay/layers/attention.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/passes/prune.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail {

class AttentionFinder {
 public:
  [[gnu::cold]] static void apply(Graph& graph) {
    if (std::none_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.op.is<Softmax>(); })) {
      return;
    }
    const AttentionFinder finder(graph);
    bool found = false;
    for (Node& node : graph.nodes) {
      const TensorInfo& info = graph.values[node.outputs[0]].info;
      if (info.type == DType::Float32 && finder.has_rank(node.outputs[0], 2, max_rank)) {
        found = (node.op.is<Transpose>() ? finder.absorb_transpose(node) : finder.replace_product(node)) || found;
      }
    }
    if (found) {
      prune(graph);
    }
  }

 private:
  /// An Attention, as far as it has been found.
  struct Match {
    std::size_t rank;
    Attention layer{};
    ValueId mask = no_value;
  };

  explicit AttentionFinder(const Graph& graph) : graph_(graph), schedule_(make_schedule(graph)) {}

  /// The node of that layer that makes the value, if it has just so many readers.
  [[nodiscard, gnu::cold, gnu::noinline]] const Node* made_by(ValueId id, const LayerTraits& layer,
                                                              std::size_t readers = 1) const {
    const std::size_t index = schedule_.producer[id];
    const bool is_private = index < graph_.nodes.size() && schedule_.readers[id] == readers &&
                            schedule_.last_use[id] != Schedule::after_the_run;
    return is_private && graph_.nodes[index].op.traits().id == layer.id ? &graph_.nodes[index] : nullptr;
  }

  [[nodiscard, gnu::cold]] const Node* made_by(ValueId id, BinaryOp op) const {
    const Node* node = made_by(id, Binary::traits);
    const Binary* binary = node != nullptr ? node->op.get_if<Binary>() : nullptr;
    return binary != nullptr && binary->op == op && binary->activation.op == UnaryOp::Identity ? node : nullptr;
  }

  [[nodiscard]] bool has_rank(ValueId id, std::size_t least, std::size_t most) const {
    const Shape& shape = graph_.values[id].info.shape;
    return shape.ranked() && shape.rank() >= least && shape.rank() <= most;
  }

  /// NaN unless it is a constant of one element.
  [[nodiscard, gnu::cold]] float number(ValueId id) const {
    const Tensor& constant = graph_.values[id].constant;
    return constant && constant.size() == 1 ? static_cast<float>(constant.real(0)) : std::nanf("");
  }

  /// Looks through a multiplication or a division by a constant, and adds it to the scale.
  [[gnu::cold, gnu::noinline]] ValueId unscaled(ValueId id, Match& match) const {
    for (const BinaryOp op : {BinaryOp::Mul, BinaryOp::Div}) {
      const Node* node = made_by(id, op);
      if (node != nullptr && has_rank(node->inputs[0], match.rank, match.rank)) {
        if (const float factor = number(node->inputs[1]); factor > 1e-6F && factor < 1e6F) {
          match.layer.scale = op == BinaryOp::Mul ? match.layer.scale * factor : match.layer.scale / factor;
          return node->inputs[0];
        }
      }
    }
    return id;
  }

  /// Looks through a Transpose, and sets `order`, which starts as the identity.
  [[gnu::cold, gnu::noinline]] ValueId untransposed(ValueId id, bool keep_last, Dims& order) const {
    const Node* node = made_by(id, Transpose::traits);
    if (node == nullptr || !has_rank(node->inputs[0], order.size(), order.size())) {
      return id;
    }
    const Dims axes = *resolve_order(node->op.get_if<Transpose>()->order, order.size());
    if (keep_last && axes.back() != order.back()) {
      return id;
    }
    order = axes;
    return node->inputs[0];
  }

  /// How often each head comes, if the value is a Gather that only repeats them. Otherwise 1.
  [[nodiscard, gnu::cold]] std::int64_t repeats_of_heads(ValueId id, const Dims& order) const {
    const Node* node = order.size() >= 3 ? made_by(id, Gather::traits) : nullptr;
    const Tensor indices = node != nullptr ? graph_.values[node->inputs[1]].constant : Tensor();
    if (!indices || indices.shape().rank() != 1 || node->op.get_if<Gather>()->batch_dims != 0) {
      return 1;
    }
    const std::size_t axis = wrap_axis(node->op.get_if<Gather>()->axis, order.size());
    const std::int64_t heads = graph_.values[node->inputs[0]].info.shape[axis];
    const std::int64_t repeats = heads > 0 ? indices.shape()[0] / heads : 0;
    bool suits = repeats > 0 && repeats * heads == indices.shape()[0] &&
                 static_cast<std::int64_t>(axis) == order[order.size() - 3];
    for (std::size_t i = 0; suits && i < indices.size(); ++i) {
      suits = indices.integer(i) == static_cast<std::int64_t>(i) / repeats;
    }
    return suits ? repeats : 1;
  }

  /// PyTorch follows the softmax by Where(IsNaN(weights), 0, weights).
  [[gnu::cold]] const Node* softmax_of(ValueId weights, Match& match) const {
    const Node* guard = made_by(weights, Select::traits);
    const Node* test = guard != nullptr ? made_by(guard->inputs[0], BinaryOp::NotEqual) : nullptr;
    if (test == nullptr) {
      return made_by(weights, Softmax::traits);
    }
    weights = guard->inputs[2];
    match.layer.zeros_for_nan = true;
    const bool guards = test->inputs[0] == weights && test->inputs[1] == weights && number(guard->inputs[1]) == 0;
    return guards ? made_by(weights, Softmax::traits, 3) : nullptr;
  }

  /// The MatMul behind the softmax's input, through a mask that is added or selects.
  [[gnu::cold]] const Node* product_of(ValueId scores, Match& match) const {
    const Node* sum = made_by(scores, BinaryOp::Add);
    const Node* choice = made_by(scores, Select::traits);
    if (sum == nullptr && choice == nullptr) {
      return made_by(unscaled(scores, match), MatMul::traits);
    }
    for (std::size_t side = 0; side < 2; ++side) {
      Match tried = match;
      if (choice != nullptr) {
        tried.layer.masked_score = number(choice->inputs[2 - side]) * match.layer.scale;
        tried.layer.mask_hides = side == 1;
      }
      tried.mask = choice != nullptr ? choice->inputs[0] : sum->inputs[1 - side];
      const ValueId masked = choice != nullptr ? choice->inputs[1 + side] : sum->inputs[side];
      const Node* product = made_by(unscaled(masked, tried), MatMul::traits);
      if (product != nullptr && !std::isnan(tried.layer.masked_score) && has_rank(tried.mask, 0, match.rank)) {
        match = tried;
        return product;
      }
    }
    return nullptr;
  }

  /// A mask that is added as Where(seen, 0, -infinity) can stay bool.
  [[gnu::cold]] void narrow_mask(Match& match) const {
    const Node* choice = match.mask != no_value ? made_by(match.mask, Select::traits) : nullptr;
    if (choice != nullptr && graph_.values[match.mask].info.type == DType::Float32 && match.layer.mask_scale > 0 &&
        number(choice->inputs[1]) == 0 && number(choice->inputs[2]) == match.layer.masked_score) {
      match.mask = choice->inputs[0];
    }
  }

  [[gnu::cold]] bool absorb_transpose(Node& transpose) const {
    const Node* fused = made_by(transpose.inputs[0], Attention::traits);
    if (fused == nullptr) {
      return false;
    }
    const std::size_t rank = graph_.values[transpose.outputs[0]].info.shape.rank();
    const Dims axes = *resolve_order(transpose.op.get_if<Transpose>()->order, rank);
    Attention layer = *fused->op.get_if<Attention>();
    layer.output_order = layer.output_order.empty() ? axes : permute(layer.output_order, axes);
    if (axes.back() + 1 == static_cast<std::int64_t>(rank)) {
      transpose = {fused->name, layer, fused->inputs, transpose.outputs, {}};
    }
    return true;
  }

  /// Tries the node as the product with the values.
  [[gnu::cold]] bool replace_product(Node& last) const {
    const std::size_t rank = graph_.values[last.outputs[0]].info.shape.rank();
    Match match{rank};
    const Node* weights = last.op.is<MatMul>() ? softmax_of(last.inputs[0], match) : nullptr;
    if (weights == nullptr || !has_rank(weights->inputs[0], rank, rank)) {
      return false;
    }
    const Softmax& softmax = *weights->op.get_if<Softmax>();
    Attention& layer = match.layer;
    layer.scale = layer.mask_scale = softmax.scale;
    const Node* scores = product_of(weights->inputs[0], match);
    if (scores == nullptr || softmax.log || wrap_axis(softmax.axis, rank) + 1 != rank) {
      return false;
    }
    narrow_mask(match);

    std::vector<ValueId> inputs{scores->inputs[0], scores->inputs[1], last.inputs[1], match.mask};
    const std::array orders{&layer.query_order, &layer.key_order, &layer.value_order};
    for (std::size_t i = 0; i < orders.size(); ++i) {
      const MatMul& product = *(i < 2 ? scores : &last)->op.get_if<MatMul>();
      if (product.transpose_a || !has_rank(inputs[i], rank, rank)) {
        return false;
      }
      Dims& order = *orders[i] = axis_range(0, rank);
      inputs[i] = untransposed(i < 2 ? unscaled(inputs[i], match) : inputs[i], i == 0, order);
      inputs[i] = i < 2 ? unscaled(inputs[i], match) : inputs[i];
      // The layer transposes the keys itself.
      if (i != 0 && product.transpose_b == (i == 2)) {
        std::swap(order[rank - 2], order[rank - 1]);
      }
    }
    if (const std::int64_t group = repeats_of_heads(inputs[1], layer.key_order);
        group > 1 && group == repeats_of_heads(inputs[2], layer.value_order)) {
      layer.group = group;
      inputs[1] = made_by(inputs[1], Gather::traits)->inputs[0];
      inputs[2] = made_by(inputs[2], Gather::traits)->inputs[0];
    }
    last.op = layer;
    last.inputs = std::move(inputs);
    return true;
  }

  const Graph& graph_;
  Schedule schedule_;
};

}  // namespace inlay::detail
