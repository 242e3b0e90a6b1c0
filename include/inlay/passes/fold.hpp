// Computes what depends on constants alone, and drops layers that do nothing.
#pragma once

#include "inlay/layers/cast.hpp"
#include "inlay/layers/control_flow.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/layers/unary.hpp"
#include "inlay/layers/views.hpp"
#include "inlay/passes/rewriter.hpp"

namespace inlay::detail {

/// Constant integers behind a Dequantize, which stay as they are until integer layers have had their chance.
inline bool is_quantized_constant(const Rewriter& r, ValueId id) {
  return r.made_by<Dequantize>(id) != nullptr && r.is_constant(r.source(id)) && r.is_constant(r.source(id, 1)) &&
         (r.source(id, 2) == no_value || r.is_constant(r.source(id, 2)));
}

inline bool is_weight(const Rewriter& r, ValueId id) { return r.is_constant(id) || is_quantized_constant(r, id); }

/// A node that fails is left for the run, which reports the cause.
[[gnu::cold]] inline bool evaluate_node(Rewriter& r, const Node& node) {
  std::uint64_t read = 0;
  for (const ValueId id : node.inputs) {
    if (id != no_value && !r.is_constant(id)) {
      return false;
    }
    read += r.data(id) ? r.data(id).bytes().size() : 0;
  }
  if (node.op.traits().view) {
    const Result<Tensor> reshaped = r.data(node.inputs[0]).reshaped(r.shape(node.outputs[0]));
    return reshaped && (r.graph().values[node.outputs[0]].constant = *reshaped);
  }
  Graph single;
  single.nodes.push_back(node);
  for (ValueId& id : single.nodes[0].inputs) {
    id = id == no_value ? id : add_constant(single, r.data(id));
  }
  for (ValueId& id : single.nodes[0].outputs) {
    // A result far larger than its inputs would bloat the file. It is computed when the network is prepared instead.
    const TensorInfo& info = r.graph().values[id].info;
    if (info.shape.is_static() && info.bytes() > 8 * read + (std::uint64_t{1} << 20)) {
      return false;
    }
    id = add_value(single, info);
    single.outputs.push_back({.value = id});
  }
  const Result<std::vector<Tensor>> results = r.evaluator().evaluate(std::move(single));
  for (std::size_t i = 0; results && i < results->size(); ++i) {
    Value& value = r.graph().values[node.outputs[i]];
    value.constant = (*results)[i];
    value.info = value.constant.info();
    value.partial.reset();
  }
  return results.ok();
}

/// Moves a Transpose or a view of quantized weights onto the stored integers.
[[gnu::cold]] inline bool rearrange_quantized(Rewriter& r, const Node& node) {
  const auto* transpose = node.op.get_if<Transpose>();
  if ((transpose == nullptr && !node.op.traits().view) || !is_quantized_constant(r, node.inputs[0])) {
    return false;
  }
  Dequantize layer = *r.made_by<Dequantize>(node.inputs[0]);
  std::vector<ValueId> inputs = r.producer(node.inputs[0])->inputs;
  const Shape before = r.shape(node.inputs[0]);
  const Shape after = r.shape(node.outputs[0]);
  if ((layer.block != 0 && transpose == nullptr) || !after.is_static()) {
    return false;
  }
  if (layer.block != 0 && inputs.size() > 2 && inputs[2] != no_value) {
    inputs[2] = r.emit(node.op, {r.emit(Reshape{}, {inputs[2], r.ints(r.shape(inputs[1]))})});
  }
  if (layer.block != 0) {
    inputs[1] = r.emit(node.op, {inputs[1]});
  }
  if (layer.block != 0 || !r.scalar(inputs[1])) {
    const std::size_t axis = wrap_axis(layer.axis, before.rank());
    std::size_t moved = 0;
    while (moved < after.rank() &&
           (transpose != nullptr
                ? (*resolve_order(transpose->order, before.rank()))[moved] != static_cast<std::int64_t>(axis)
                : after[moved] != before[axis] || after.product(0, moved) != before.product(0, axis))) {
      ++moved;
    }
    if (moved == after.rank()) {
      return false;
    }
    layer.axis = static_cast<std::int64_t>(moved);
  }
  std::vector<ValueId> moved_inputs = node.inputs;
  moved_inputs[0] = inputs[0];
  inputs[0] = r.emit(node.op, moved_inputs);
  return r.emit_as(node.outputs, layer, inputs);
}

[[gnu::cold]] inline bool drop_identity(Rewriter& r, const Node& node) {
  const ValueId x = node.input(0);
  const auto* unary = node.op.get_if<Unary>();
  const auto* transpose = node.op.get_if<Transpose>();
  const bool same = (unary != nullptr && unary->op == UnaryOp::Identity) ||
                    (node.op.is<Cast>() && r.type(x) == r.type(node.outputs[0])) ||
                    (transpose != nullptr && !transpose->order.empty() &&
                     transpose->order == axis_range(0, transpose->order.size())) ||
                    (node.op.traits().view && r.shape(x).is_static() && r.shape(x) == r.shape(node.outputs[0]));
  return same && r.replace(node.outputs[0], x);
}

/// By value of the subgraph: the same constant in the rewritten graph, or no_value.
[[gnu::cold]] inline std::vector<ValueId> lift_constants(Rewriter& r, const Graph& subgraph) {
  std::vector<ValueId> outer(subgraph.values.size());
  for (std::size_t id = 0; id < outer.size(); ++id) {
    outer[id] = subgraph.values[id].constant ? add_constant(r.graph(), subgraph.values[id].constant) : no_value;
  }
  return outer;
}

/// Offers the rule a copy of each node of a subgraph, and returns its outputs. `outer` is from lift_constants().
[[gnu::cold]] inline std::vector<ValueId> visit_subgraph(Rewriter& r, const Graph& subgraph, std::vector<ValueId> outer,
                                                         std::span<const ValueId> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    outer[subgraph.inputs[i].value] = arguments[i];
  }
  for (Node inner : subgraph.nodes) {
    for (ValueId& id : inner.inputs) {
      id = id == no_value ? id : outer[id];
    }
    for (ValueId& id : inner.outputs) {
      ValueId& copy = outer[id];
      id = copy = add_value(r.graph());
    }
    r.visit(std::move(inner));
  }
  std::vector<ValueId> results(subgraph.outputs.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = r.current(outer[subgraph.outputs[i].value]);
  }
  return results;
}

[[gnu::cold]] inline bool inline_taken_branch(Rewriter& r, const Node& node) {
  if (!node.op.is<If>() || !r.scalar(node.inputs[0])) {
    return false;
  }
  const Graph& branch = node.subgraphs[*r.scalar(node.inputs[0]) != 0 ? 0 : 1];
  if (branch.inputs.size() + 1 != node.inputs.size() || branch.outputs.size() != node.outputs.size()) {
    return false;
  }
  const std::vector<ValueId> results =
      visit_subgraph(r, branch, lift_constants(r, branch), std::span(node.inputs).subspan(1));
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    r.replace(node.outputs[i], results[i]);
  }
  return true;
}

[[gnu::cold]] inline bool fold_all(Rewriter& r, const Node& node) {
  return inline_taken_branch(r, node) || evaluate_node(r, node) || drop_identity(r, node);
}

[[gnu::cold]] inline bool fold_but_dequantize(Rewriter& r, const Node& node) {
  return !node.op.is<Dequantize>() && (fold_all(r, node) || rearrange_quantized(r, node));
}

}  // namespace inlay::detail
