// Finds the integer tensors that share their channels, so that a channel can only be dropped from all of them at once.
#pragma once

#include "inlay/graph/verify.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/views.hpp"
#include "inlay/passes/prune.hpp"

namespace inlay::detail::channels {

/// Element j of each tensor's last axis belongs to channel j % channels, which allows for flattening.
struct Bundle {
  /// Before any are dropped.
  std::size_t channels = 0;
  /// The nodes whose outputs it is, in an order in which they can run: full products, and layers that keep channels
  /// apart.
  std::vector<Node*> writers{};
  /// The full products that take it.
  std::vector<Node*> readers{};
  /// Whether anything else sees one of the tensors.
  bool pinned = false;
};

/// Null for any other layer than IntegerConv and IntegerDense.
inline const IntegerProduct* product_of(const Node& node) {
  const auto* conv = node.op.get_if<IntegerConv>();
  const auto* dense = node.op.get_if<IntegerDense>();
  return conv != nullptr ? &conv->product : dense != nullptr ? &dense->product : nullptr;
}

/// Whether each output channel is a sum over all input channels.
inline bool is_full_product(const Node& node) {
  const auto* conv = node.op.get_if<IntegerConv>();
  return conv != nullptr ? conv->groups == 1 : node.op.is<IntegerDense>();
}

/// The inputs after these are weights and settings.
inline std::size_t data_input_count(const Node& node) { return node.op.is<IntegerBinary>() ? 2 : 1; }

/// The extent of the last axis, or 0 if there is no static one.
inline std::size_t width_of(const Graph& graph, ValueId id) {
  const Shape& shape = graph.values[id].info.shape;
  return shape.rank() != 0 && shape.back() != dynamic ? static_cast<std::size_t>(shape.back()) : 0;
}

/// For a node whose settings are constants, and whose first input has a width.
[[gnu::cold]] inline bool keeps_channels_apart(const Graph& graph, const Node& node) {
  const std::vector<Operand> operands = operands_of(graph, node);
  const Inputs in(operands);
  const std::size_t width = width_of(graph, node.inputs[0]);
  const std::size_t output_width = width_of(graph, node.outputs[0]);
  if (node.op.traits().view) {
    // In a target shape, 0 may copy the number of channels to another axis.
    const Ints target = node.op.is<Reshape>() ? in.ints(1) : Ints{1};
    return output_width != 0 && output_width % width == 0 && target.back() != 0 &&
           target.at_or(in.shape(0).rank() - 1, 1) != 0;
  }
  if (output_width != width) {
    return false;
  }
  if (const auto* conv = node.op.get_if<IntegerConv>()) {
    return static_cast<std::size_t>(conv->groups) == width;
  }
  if (const auto* reduce = node.op.get_if<IntegerReduce>()) {
    const Dims axes = *reduced_axes(in, reduce->reduce.empty_means_all);
    return !has_axis(axes, 0) && !has_axis(axes, in.shape(0).rank() - 1);
  }
  if (node.op.is<Pad>()) {
    const Dims before = pad_border(in)->begin;
    return before[0] == 0 && before.back() == 0;
  }
  return node.op.is<IntegerBinary>() ? width_of(graph, node.inputs[1]) == width
                                     : node.op.is<IntegerPool>() || node.op.is<Lookup>();
}

/// One begins at each full product, and a residual merges two.
[[gnu::cold]] inline std::vector<Bundle> find_bundles(Graph& graph) {
  // The first stands for all other values.
  std::vector<Bundle> bundles(1, {.pinned = true});
  std::vector<std::size_t> bundle_of(graph.values.size());
  const auto merge = [&](std::size_t into, std::size_t from) {
    const Bundle other = std::exchange(bundles[from], {.pinned = true});
    Bundle& bundle = bundles[into];
    for (Node* writer : other.writers) {
      bundle_of[writer->outputs[0]] = into;
      bundle.writers.push_back(writer);
    }
    for (Node* reader : other.readers) {
      bundle.readers.push_back(reader);
    }
    bundle.pinned = bundle.pinned || other.pinned;
  };
  for (Node& node : graph.nodes) {
    bool settled = node.input(0) != no_value;
    for (std::size_t i = data_input_count(node); i < node.inputs.size(); ++i) {
      settled = settled && (node.inputs[i] == no_value || graph.values[node.inputs[i]].constant);
    }
    const std::size_t first = settled ? bundle_of[node.inputs[0]] : 0;
    const std::size_t second = settled ? bundle_of[node.inputs[data_input_count(node) - 1]] : 0;
    if (settled && is_full_product(node) && width_of(graph, node.outputs[0]) != 0) {
      bundles[first].readers.push_back(&node);
      bundle_of[node.outputs[0]] = bundles.size();
      bundles.push_back({width_of(graph, node.outputs[0]), {&node}});
    } else if (first != 0 && bundles[first].channels == bundles[second].channels && keeps_channels_apart(graph, node)) {
      if (second != first) {
        merge(first, second);
      }
      bundle_of[node.outputs[0]] = first;
      bundles[first].writers.push_back(&node);
    } else {
      for (const ValueId id : node.inputs) {
        bundles[id != no_value ? bundle_of[id] : 0].pinned = true;
      }
    }
  }
  for_each_boundary_id(graph, [&](ValueId id) { bundles[bundle_of[id]].pinned = true; });
  return bundles;
}

}  // namespace inlay::detail::channels
