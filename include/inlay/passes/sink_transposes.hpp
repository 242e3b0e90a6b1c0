// Moves each Transpose past the layers that do not care about axis order, until it meets its inverse and both vanish.
#pragma once

#include "inlay/layers/binary.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/resize.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/passes/layout.hpp"

namespace inlay::detail {

/// Emits `op` on untransposed inputs, and transposes its outputs into the node's.
[[gnu::cold]] inline bool emit_before_transpose(Rewriter& r, const Node& node, const Op& op,
                                                std::vector<ValueId> inputs, const Dims& order) {
  std::vector<ValueId> outputs(node.outputs.size());
  for (ValueId& id : outputs) {
    id = add_value(r.graph());
  }
  r.emit_as(outputs, op, std::move(inputs));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    r.emit_as({node.outputs[i]}, Transpose{order}, {outputs[i]});
  }
  return true;
}

/// For layers whose inputs all share the output's axes, after broadcasting.
[[gnu::cold]] inline bool sink_through_all_inputs(Rewriter& r, const Node& node) {
  const std::size_t rank = r.shape(node.outputs[0]).rank();
  const auto full_shape = [&](ValueId id) {
    Shape shape = Dims::filled(rank - r.shape(id).rank(), 1);
    shape.append(r.shape(id));
    return shape;
  };
  Dims order;
  for (const ValueId id : node.inputs) {
    if (!r.shape(id).ranked()) {
      return false;
    }
    if (const Dims found = order_behind(r, id);
        found.size() == rank && (order.empty() || !moves_nothing(r.shape(r.source(id)), found))) {
      order = found;
    }
  }
  if (order.empty()) {
    return false;
  }
  // Transposing another input instead is a bet that the order cancels later, which is safe for the channels' order.
  const Dims back = inverse_permutation(order);
  int gain = order == Transpose::to_channels_first(std::max<std::size_t>(rank, 2)).order ? 0 : -1;
  for (const ValueId id : node.inputs) {
    gain += order_behind(r, id) == order ? 1 : is_weight(r, id) || moves_nothing(full_shape(id), back) ? 0 : -1;
  }
  if (gain < 0) {
    return false;
  }
  Op op = node.op;
  if (auto* concat = op.get_if<Concat>()) {
    concat->axis = order[wrap_axis(concat->axis, rank)];
  }
  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& id : inputs) {
    const std::size_t missing = rank - r.shape(id).rank();
    if (missing == 0 || r.shape(id).product() != 1) {
      id = transposed(r, missing == 0 ? id : r.emit(Unsqueeze{}, {id, r.ints(axis_range(0, missing))}), back);
    }
  }
  return emit_before_transpose(r, node, op, inputs, order);
}

/// The order that remains when the output drops some axes.
constexpr Dims order_without(const Dims& order, const Dims& dropped) {
  const Dims stored = permute(order, dropped);
  Dims rest;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    if (!has_axis(dropped, axis)) {
      rest.push_back(order[axis] -
                     std::count_if(stored.begin(), stored.end(), [&](auto gone) { return gone < order[axis]; }));
    }
  }
  return rest;
}

/// For layers that name axes of their first input: renames those axes.
[[gnu::cold]] inline bool sink_through_first_input(Rewriter& r, const Node& node, const Dims& order) {
  const std::size_t rank = order.size();
  const std::vector<Operand> operands = operands_of(r.graph(), node);
  const Inputs in(operands);
  Op op = node.op;
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = r.source(inputs[0]);
  Dims dropped;
  const auto rename = [&](std::int64_t& axis) { axis = order[wrap_axis(axis, rank)]; };
  const auto list_axes = [&](std::size_t i, const Result<Dims>& axes) {
    inputs.resize(std::max(inputs.size(), i + 1), no_value);
    inputs[i] = axes ? r.ints(permute(order, *axes)) : no_value;
    return axes.ok();
  };
  const auto rename_scaled = [&](auto& layer) {
    const bool per_tensor = in.shape(1).product() == 1;
    if (!per_tensor && in.shape(1).is_static() && layer.block == 0) {
      rename(layer.axis);
    }
    return layer.block == 0 && in.shape(1).is_static();
  };

  bool possible = true;
  if (auto* softmax = op.get_if<Softmax>()) {
    rename(softmax->axis);
  } else if (auto* split = op.get_if<Split>()) {
    rename(split->axis);
  } else if (auto* quantize = op.get_if<Quantize>()) {
    possible = rename_scaled(*quantize);
  } else if (auto* dequantize = op.get_if<Dequantize>()) {
    possible = rename_scaled(*dequantize);
  } else if (auto* resize = op.get_if<Resize>()) {
    resize->axes = permute(order, *resized_axes(resize->axes, rank));
  } else if (auto* extreme = op.get_if<ArgReduce>()) {
    dropped = extreme->keep_dims ? Dims() : Dims{static_cast<std::int64_t>(wrap_axis(extreme->axis, rank))};
    rename(extreme->axis);
  } else if (auto* gather = op.get_if<Gather>()) {
    possible = gather->batch_dims == 0 && in.shape(1).rank() <= 1;
    dropped = in.shape(1).rank() == 1 ? Dims() : Dims{static_cast<std::int64_t>(wrap_axis(gather->axis, rank))};
    rename(gather->axis);
  } else if (auto* reduce = op.get_if<Reduce>(); reduce != nullptr && in.absent_or_known(1)) {
    const Result<Dims> axes = reduced_axes(in, reduce->empty_means_all);
    dropped = reduce->keep_dims ? Dims() : *axes;
    possible = list_axes(1, axes);
  } else if (op.is<Slice>() && in.absent_or_known(3) && in.shape(1).is_static()) {
    possible = list_axes(3, listed_axes(in, 3, in.shape(1).count()));
  } else if (op.is<Pad>() && in.absent_or_known(3)) {
    possible = list_axes(3, listed_axes(in, 3, rank));
  } else {
    possible = op.is<Unary>() || op.is<Cast>();
  }
  return possible && emit_before_transpose(r, node, op, inputs, order_without(order, dropped));
}

/// A swap of the last two axes is free in a MatMul.
[[gnu::cold]] inline bool absorb_into_matmul(Rewriter& r, const Node& node) {
  MatMul layer = *node.op.get_if<MatMul>();
  std::vector<ValueId> inputs = node.inputs;
  for (std::size_t i = 0; i < 2; ++i) {
    if (Dims order = order_behind(r, inputs[i]); order.size() >= 2) {
      std::swap(order[order.size() - 2], order.back());
      if (order == axis_range(0, order.size())) {
        inputs[i] = r.source(inputs[i]);
        (i == 0 ? layer.transpose_a : layer.transpose_b) ^= true;
      }
    }
  }
  return inputs != node.inputs && r.emit_as(node.outputs, layer, inputs);
}

[[gnu::cold]] inline bool sink_transposes(Rewriter& r, const Node& node) {
  if (node.op.is<Binary>() || node.op.is<Select>() || node.op.is<Concat>()) {
    return sink_through_all_inputs(r, node);
  }
  if (node.op.is<MatMul>()) {
    return absorb_into_matmul(r, node);
  }
  const Dims order = order_behind(r, node.input(0));
  const auto ranked = [&](ValueId id) { return id == no_value || r.shape(id).ranked(); };
  if (order.empty() || !std::all_of(node.inputs.begin(), node.inputs.end(), ranked)) {
    return false;
  }
  if (const auto* transpose = node.op.get_if<Transpose>()) {
    return r.emit_as(node.outputs, Transpose{permute(order, *resolve_order(transpose->order, order.size()))},
                     {r.source(node.inputs[0])});
  }
  if (const auto* shape_of = node.op.get_if<ShapeOf>()) {
    const TensorInfo as_extents{.shape = order};
    const Operand operand{&as_extents};
    const Ints picked = shape_of->infer_elements(Inputs({&operand, 1}));
    return r.emit_as(node.outputs, Gather{}, {r.emit(ShapeOf{}, {r.source(node.inputs[0])}), r.ints(picked)});
  }
  return node.op.traits().view ? sink_through_view(r, node, order) : sink_through_first_input(r, node, order);
}

}  // namespace inlay::detail
