// How a carried cache is stored.
//
// A cache of keys is [batch, heads, positions, size], so a new position moves all that follows the first head. Nobody
// sees a carried tensor, and Attention reads any layout, so the plan stores it with the positions first. A step then
// only appends to it.
#pragma once

#include "inlay/graph/verify.hpp"
#include "inlay/layers/attention.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/plan/carry.hpp"

namespace inlay::detail {

class CacheLayout {
 public:
  CacheLayout(Graph& graph, Carry& carry)
      : graph_(graph),
        carry_(carry),
        past_(graph.inputs[carry.input].value),
        present_(graph.outputs[carry.output].value) {}

  /// Stores the positions first, if every reader can follow. The graph's shapes must be inferred again afterwards.
  [[gnu::cold]] void put_positions_first() {
    Node* update = find_update();
    if (update == nullptr || axis_of(*update) == 0 || !is_read_only_by(*update, true)) {
      return;
    }
    carry_.first_axis = axis_of(*update);
    const Dims order = carry_.stored_order();
    const Dims places = inverse_permutation(order);
    for (Node& node : graph_.nodes) {
      if (auto* shape_of = node.op.get_if<ShapeOf>(); shape_of != nullptr && is_cache(node.inputs[0])) {
        const std::int64_t axis = places[static_cast<std::size_t>(shape_of->start)];
        *shape_of = {axis, axis + 1};
      }
      auto* attention = node.op.get_if<Attention>();
      for (std::size_t i = 1; attention != nullptr && i <= 2; ++i) {
        if (Dims& own = i == 1 ? attention->key_order : attention->value_order; is_cache(node.inputs[i])) {
          own = own.empty() ? places : permute(places, *resolve_order(own, own.size()));
        }
      }
    }
    if (auto* cache = update->op.get_if<CacheUpdate>()) {
      *cache = {0, places[wrap_axis(cache->batch_axis, order.size())]};
    } else {
      update->op = Concat{0};
    }
    graph_.values[past_].info.shape = permute(carry_.declared, order);
    const ValueId entries = add_value(graph_);
    Node transpose{update->name, Transpose{order}, {std::exchange(update->inputs[1], entries)}, {entries}, {}};
    graph_.nodes.insert(graph_.nodes.begin() + (update - graph_.nodes.data()), std::move(transpose));
  }

  /// A Concat leaves the past as it is, and a CacheUpdate may write over part of it.
  [[nodiscard, gnu::cold]] bool grows_in_place() {
    const Node* update = find_update();
    return update != nullptr && axis_of(*update) == 0 && (update->op.is<Concat>() || is_read_only_by(*update, false));
  }

 private:
  [[nodiscard]] bool is_cache(ValueId id) const { return id == past_ || id == present_; }

  Node* find_update() {
    for (Node& node : graph_.nodes) {
      const bool appends = node.op.is<CacheUpdate>() || (node.op.is<Concat>() && node.inputs.size() == 2);
      if (appends && node.outputs[0] == present_ && node.inputs[0] == past_ && node.inputs[1] != past_) {
        return &node;
      }
    }
    return nullptr;
  }

  [[nodiscard]] std::size_t axis_of(const Node& update) const {
    const auto* concat = update.op.get_if<Concat>();
    return wrap_axis(concat != nullptr ? concat->axis : update.op.get_if<CacheUpdate>()->axis, carry_.declared.rank());
  }

  /// Whether nothing else reads the past, but for single extents. With `any_layout`, the same goes for the present,
  /// which attention may read too.
  [[nodiscard]] bool is_read_only_by(const Node& update, bool any_layout) const {
    const auto matters = [&](ValueId id) { return id == past_ || (any_layout && id == present_); };
    for (const Node& node : graph_.nodes) {
      const auto* shape_of = node.op.get_if<ShapeOf>();
      const bool takes_one_extent = shape_of != nullptr && shape_of->start >= 0 &&
                                    shape_of->start < static_cast<std::int64_t>(carry_.declared.rank()) &&
                                    shape_of->end == shape_of->start + 1;
      for (std::size_t i = 0; i < node.inputs.size() && !takes_one_extent; ++i) {
        const bool attends = node.op.is<Attention>() && (i == 1 || i == 2) && node.inputs[i] == present_;
        if (matters(node.inputs[i]) && !attends && (&node != &update || i != 0)) {
          return false;
        }
      }
    }
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      if (i != carry_.output && matters(graph_.outputs[i].value)) {
        return false;
      }
    }
    return std::none_of(graph_.states.begin(), graph_.states.end(),
                        [&](const State& state) { return matters(state.next); });
  }

  Graph& graph_;
  Carry& carry_;
  ValueId past_;
  ValueId present_;
};

}  // namespace inlay::detail
