// Finds attention in an optimised graph. This is a choice of the plan, so it also applies to a loaded file.
#pragma once

#include "inlay/layers/attention.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/transpose.hpp"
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
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      found = finder.replace(graph, index) || found;
    }
    if (found) {
      prune(graph);
    }
  }

 private:
  explicit AttentionFinder(const Graph& graph) : graph_(graph), schedule_(make_schedule(graph)) {}

  /// The node of that layer that makes the value, if just one node reads it.
  [[nodiscard, gnu::cold, gnu::noinline]] const Node* made_by(ValueId id, const LayerTraits& layer) const {
    const std::size_t index = schedule_.producer[id];
    const bool alone =
        index < graph_.nodes.size() && schedule_.readers[id] == 1 && schedule_.last_use[id] != Schedule::after_the_run;
    return alone && graph_.nodes[index].op.traits().id == layer.id ? &graph_.nodes[index] : nullptr;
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

  /// Looks through a multiplication or a division by a constant, and adds it to `scale`.
  [[gnu::cold, gnu::noinline]] ValueId unscaled(ValueId id, std::size_t rank, float& scale) const {
    for (const BinaryOp op : {BinaryOp::Mul, BinaryOp::Div}) {
      const Node* node = made_by(id, op);
      if (node != nullptr && has_rank(node->inputs[0], rank, rank)) {
        const Tensor& constant = graph_.values[node->inputs[1]].constant;
        const auto factor = constant && constant.size() == 1 ? static_cast<float>(constant.real(0)) : 0;
        if (factor > 1e-6F && factor < 1e6F) {
          scale = op == BinaryOp::Mul ? scale * factor : scale / factor;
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

  /// Tries node `index` as the last MatMul, or as a Transpose of it.
  [[gnu::cold]] bool replace(Graph& graph, std::size_t index) const {
    Node& last = graph.nodes[index];
    const TensorInfo& info = graph.values[last.outputs[0]].info;
    if (info.type != DType::Float32 || !has_rank(last.outputs[0], 2, max_rank)) {
      return false;
    }
    const std::size_t rank = info.shape.rank();
    Attention layer;
    layer.orders.fill(axis_range(0, rank));
    if (const Node* fused = last.op.is<Transpose>() ? made_by(last.inputs[0], Attention::traits) : nullptr) {
      layer = *fused->op.get_if<Attention>();
      const Dims axes = *resolve_order(last.op.get_if<Transpose>()->order, rank);
      layer.orders[3] = permute(layer.orders[3], axes);
      if (axes.back() + 1 == static_cast<std::int64_t>(rank)) {
        last = {fused->name, layer, fused->inputs, last.outputs, {}};
      }
      return true;
    }

    const Node* weights = last.op.is<MatMul>() ? made_by(last.inputs[0], Softmax::traits) : nullptr;
    if (weights == nullptr || !has_rank(weights->inputs[0], rank, rank)) {
      return false;
    }
    const Softmax& softmax = *weights->op.get_if<Softmax>();
    layer.scale = layer.mask_scale = softmax.scale;
    ValueId mask = no_value;
    const Node* scores = made_by(unscaled(weights->inputs[0], rank, layer.scale), MatMul::traits);
    if (const Node* sum = made_by(weights->inputs[0], BinaryOp::Add)) {
      for (std::size_t side = 0; side < 2 && scores == nullptr; ++side) {
        layer.scale = softmax.scale;
        scores = made_by(unscaled(sum->inputs[side], rank, layer.scale), MatMul::traits);
        mask = sum->inputs[1 - side];
      }
    }
    if (scores == nullptr || softmax.log || wrap_axis(softmax.axis, rank) + 1 != rank ||
        (mask != no_value && !has_rank(mask, 0, rank))) {
      return false;
    }
    std::vector<ValueId> inputs{scores->inputs[0], scores->inputs[1], last.inputs[1], mask};
    for (std::size_t i = 0; i < 3; ++i) {
      const MatMul& product = *(i < 2 ? scores : &last)->op.get_if<MatMul>();
      if (product.transpose_a || !has_rank(inputs[i], rank, rank)) {
        return false;
      }
      Dims& order = layer.orders[i];
      inputs[i] = untransposed(i < 2 ? unscaled(inputs[i], rank, layer.scale) : inputs[i], i == 0, order);
      inputs[i] = i < 2 ? unscaled(inputs[i], rank, layer.scale) : inputs[i];
      if (i != 0 && product.transpose_b) {
        std::swap(order[rank - 2], order[rank - 1]);
      }
    }
    last.op = layer;
    last.inputs = std::move(inputs);
    return true;
  }

  const Graph& graph_;
  Schedule schedule_;
};

}  // namespace inlay::detail
