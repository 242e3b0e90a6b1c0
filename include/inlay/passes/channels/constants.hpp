// Finds the channels that hold one number whatever the input is. They begin at filters of zeros, and the kernels
// themselves work out what each later layer makes of them, with its rounding and its padding.
#pragma once

#include "inlay/passes/channels/bundles.hpp"
#include "inlay/passes/rewriter.hpp"

namespace inlay::detail::channels {

/// By position on a tensor's last axis: its stored integer, or `varies`.
using Constants = std::vector<std::int64_t>;
inline constexpr std::int64_t varies = std::numeric_limits<std::int64_t>::max();

/// The byte of a weight of 0.
inline std::uint8_t zero_weight(const Node& node) {
  return static_cast<std::uint8_t>(product_of(node)->weight_zero_point);
}

/// Whether the node is a product whose output channel has no weight but 0.
[[gnu::cold]] inline bool has_zero_filter(const Graph& graph, const Node& node, std::size_t channel) {
  if (product_of(node) == nullptr) {
    return false;
  }
  const Tensor& weights = graph.values[node.inputs[1]].constant;
  const std::size_t depth = weights.shape().count(1);
  const std::uint8_t* filter = weights.data<std::uint8_t>() + channel * depth;
  return depth == 0 || (filter[0] == zero_weight(node) && std::memcmp(filter, filter + 1, depth - 1) == 0);
}

/// A tensor with these numbers along its last axis. A dynamic batch counts as 1.
[[gnu::cold]] inline Result<Tensor> repeated_row(TensorInfo info, const Constants& row) {
  info.shape[0] = info.shape[0] == dynamic ? 1 : info.shape[0];
  // A probe must not cost more than it could save.
  constexpr std::uint64_t most_bytes = 16 << 20;
  INLAY_TRY(check_bytes(info, most_bytes));
  INLAY_TRY_ASSIGN(Tensor tensor, Tensor::allocate(info));
  for (std::size_t first = 0, count = info.count(); first < count; first += row.size()) {
    store_elements(info.type, tensor.mutable_data(), static_cast<std::ptrdiff_t>(first), 1, row.size(), row.data());
  }
  return tensor;
}

/// Runs the node once. An output channel is constant if it `may_be`, and comes out the same everywhere.
[[gnu::cold]] inline Result<Constants> probe(const Graph& graph, Node node, const std::vector<Constants>& known,
                                             const std::vector<std::uint8_t>& may_be, const Evaluator& evaluator) {
  Graph single;
  const std::size_t width = may_be.size();
  // Filters of zeros give their bias wherever they lie, so one pixel of one channel is enough.
  const bool shrinks = is_full_product(node);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (ValueId& id = node.inputs[i]; id != no_value) {
      TensorInfo info = graph.values[id].info;
      Result<Tensor> tensor = graph.values[id].constant;
      if (shrinks && i < 2) {
        info.shape = Dims::filled(graph.values[node.inputs[1]].info.shape.rank(), 1);
        info.shape[0] = i == 1 ? static_cast<std::int64_t>(width) : 1;
        tensor = repeated_row(info, {product_of(node)->weight_zero_point});
      } else if (i < data_input_count(node)) {
        tensor = repeated_row(info, known[id]);
      }
      INLAY_TRY_ASSIGN(Tensor input, std::move(tensor));
      id = add_constant(single, std::move(input));
    }
  }
  if (auto* conv = node.op.get_if<IntegerConv>(); conv != nullptr && shrinks) {
    conv->window = {};
  }
  node.outputs[0] = add_value(single);
  INLAY_TRY(infer_node(single, node));
  single.outputs.push_back({.value = node.outputs[0]});
  single.nodes.push_back(std::move(node));
  INLAY_TRY_ASSIGN(const std::vector<Tensor> results, evaluator.evaluate(std::move(single)));
  const Tensor& y = results[0];
  const std::size_t count = y.size();
  Constants found(width, varies);
  for (std::size_t j = 0; j < width && count != 0; ++j) {
    std::size_t other = j + width;
    while (may_be[j] != 0 && other < count && y.integer(other) == y.integer(j)) {
      other += width;
    }
    found[j] = may_be[j] != 0 && other >= count ? y.integer(j) : varies;
  }
  return found;
}

/// Fills in `known`, which is by value, for the bundle's tensors.
[[gnu::cold]] inline void find_constants(const Graph& graph, const Bundle& bundle, const Evaluator& evaluator,
                                         std::vector<Constants>& known) {
  for (const Node* node : bundle.writers) {
    const std::size_t width = width_of(graph, node->outputs[0]);
    const Constants& first = known[node->inputs[0]];
    const Constants& second = known[node->inputs[data_input_count(*node) - 1]];
    Constants found(width, varies);
    std::vector<std::uint8_t> may_be(width);
    bool needs_probe = false;
    for (std::size_t j = 0; j < width; ++j) {
      if (node->op.traits().view) {
        found[j] = first[j % first.size()];
      } else if (has_zero_filter(graph, *node, j) ||
                 (!is_full_product(*node) && first[j] != varies && second[j] != varies)) {
        may_be[j] = 1;
        needs_probe = true;
      }
    }
    // It fails for a dynamic or huge image, which leaves the channels varying.
    if (Result<Constants> probed = needs_probe ? probe(graph, *node, known, may_be, evaluator) : Result(found)) {
      found = *std::move(probed);
    }
    known[node->outputs[0]] = std::move(found);
  }
}

}  // namespace inlay::detail::channels
