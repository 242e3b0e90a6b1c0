// The rule that goes to integers, and the integer forms of the layers that have no weights.
#pragma once

#include "inlay/layers/concat.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/passes/integer_conv_transpose.hpp"
#include "inlay/passes/integer_tables.hpp"

namespace inlay::detail {

/// Whether each element of the outputs is a copy of one of the first input, whatever the layer's fields.
inline bool copies_elements(const Op& op) {
  return op.traits().view || op.is<Transpose>() || op.is<DepthToSpace>() || op.is<SpaceToDepth>() || op.is<Split>() ||
         op.is<Slice>() || op.is<Gather>() || op.is<GatherElements>() || op.is<GatherNd>() || op.is<Expand>() ||
         op.is<Tile>();
}

/// Whether each element of the outputs is a copy of one of the first input, or of any input of a Concat, or is 0.
[[gnu::cold]] inline bool only_moves(const Rewriter& r, const Node& node) {
  const Op& op = node.op;
  if (const auto* resize = op.get_if<Resize>()) {
    return resize->interpolation == Interpolation::Nearest && resize->coordinates != Coordinates::CropAndResize;
  }
  if (op.is<Pad>()) {
    return node.input(2) == no_value || r.scalar(node.inputs[2]) == 0;
  }
  if (const auto* reduce = op.get_if<Reduce>()) {
    return (reduce->op == ReduceOp::Min || reduce->op == ReduceOp::Max) && r.shape(node.inputs[0]).product() > 0;
  }
  return op.is<Concat>() || copies_elements(op);
}

/// Moves the stored integers, and dequantizes afterwards, where a Quantize often undoes it.
[[gnu::cold]] inline bool move_stored_integers(Rewriter& r, const Node& node, const StoredInput& x) {
  const Node dequantize = *r.producer(node.inputs[0]);
  std::vector<ValueId> inputs = node.inputs;
  for (std::size_t i = 0; i < (node.op.is<Concat>() ? inputs.size() : 1); ++i) {
    const std::optional<StoredInput> part = stored_input(r, inputs[i]);
    if (!part || part->type != x.type || part->quantization != x.quantization) {
      return false;
    }
    inputs[i] = part->value;
  }
  const auto as_scalar = [&](ValueId id) { return id == no_value ? id : r.emit(Reshape{}, {id, r.ints({})}); };
  const ValueId zero_point = as_scalar(dequantize.input(2));
  const ValueId scale = as_scalar(dequantize.inputs[1]);
  if (node.op.is<Pad>()) {
    inputs.resize(4, no_value);
    inputs[2] = zero_point;
  }
  std::vector<ValueId> moved(node.outputs.size());
  for (ValueId& id : moved) {
    id = add_value(r.graph());
  }
  r.emit_as(moved, node.op, inputs);
  for (std::size_t i = 0; i < moved.size(); ++i) {
    r.emit_as({node.outputs[i]}, Dequantize{}, {moved[i], scale, zero_point});
  }
  return true;
}

/// Offers the rules a copy of a Quantize node on another input.
[[gnu::cold]] inline ValueId quantize_instead(Rewriter& r, Node quantize, ValueId input) {
  const ValueId output = add_value(r.graph());
  quantize.inputs[0] = input;
  quantize.outputs = {output};
  r.visit(std::move(quantize));
  return output;
}

/// Quantizes before a Transpose or a view, and so right after the layer that comes before that.
[[gnu::cold]] inline bool quantize_earlier(Rewriter& r, const Node& quantize) {
  const Node* producer = r.producer(quantize.inputs[0]);
  if (producer == nullptr || !(producer->op.is<Transpose>() || producer->op.traits().view)) {
    return false;
  }
  Node move = *producer;
  move.inputs[0] = quantize_instead(r, quantize, move.inputs[0]);
  r.label(move.name);
  return r.emit_as(quantize.outputs, move.op, move.inputs);
}

/// Parts with different scales are each brought to the output's.
[[gnu::cold]] inline bool join_stored_integers(Rewriter& r, const Node& quantize, Node concat) {
  const auto is_stored = [&](ValueId id) { return r.is_constant(id) || stored_input(r, id); };
  if (!std::all_of(concat.inputs.begin(), concat.inputs.end(), is_stored)) {
    return false;
  }
  for (ValueId& part : concat.inputs) {
    part = quantize_instead(r, quantize, part);
  }
  r.label(concat.name);
  return r.emit_as(quantize.outputs, concat.op, concat.inputs);
}

/// The maximum of a window that covers no input is a number that the integers cannot hold.
[[gnu::cold]] inline bool may_cover_nothing(const Pool& pool) {
  const Window& window = pool.window;
  for (std::size_t axis = 0; axis < pool.kernel.size(); ++axis) {
    const std::int64_t overhang = pool.overhang == Overhang::Keep ? window.strides.at_or(axis, 1) - 1 : 0;
    if (std::max(window.pads_begin.at_or(axis, 0), window.pads_end.at_or(axis, 0) + overhang) >= pool.kernel[axis] ||
        window.dilations.at_or(axis, 1) != 1) {
      return true;
    }
  }
  return false;
}

/// Parsers write a maximum of integers as one of floats between two casts.
[[gnu::cold]] inline bool pool_without_casts(Rewriter& r, const Node& cast) {
  const auto* pool = r.made_by<Pool>(cast.inputs[0]);
  const auto* widening = pool != nullptr ? r.made_by<Cast>(r.source(cast.inputs[0])) : nullptr;
  const DType type = r.type(cast.outputs[0]);
  if (widening == nullptr || widening->to != DType::Float32 || pool->op != PoolOp::Max || !is_quantized_type(type)) {
    return false;
  }
  const ValueId x = r.source(r.source(cast.inputs[0]));
  return r.type(x) == type && r.emit_as(cast.outputs, IntegerPool{*pool, {.output = {type}}}, {x});
}

/// A maximum keeps its input's scale; whatever follows it then becomes a table.
[[gnu::cold]] inline bool pool_stored_maximum(Rewriter& r, const Node& node, const StoredInput& x) {
  const auto* pool = node.op.get_if<Pool>();
  if (pool == nullptr || pool->op != PoolOp::Max || may_cover_nothing(*pool)) {
    return false;
  }
  Node dequantize = *r.producer(node.inputs[0]);
  dequantize.inputs[0] = r.emit(IntegerPool{*pool, {x.quantization, {x.type, x.quantization}}}, {x.value});
  return r.emit_as(node.outputs, dequantize.op, dequantize.inputs);
}

/// The integer layer for a float one, if there is one that takes these ends.
[[gnu::cold]] inline std::optional<Op> integer_form(const Node& node, DType type, const Shape& shape,
                                                    const IntegerEnds& ends) {
  if (const auto* pool = node.op.get_if<Pool>(); pool != nullptr && can_pool(pool->op, ends, type)) {
    return IntegerPool{*pool, ends};
  }
  if (const auto* reduce = node.op.get_if<Reduce>(); reduce != nullptr && can_reduce(reduce->op)) {
    return IntegerReduce{*reduce, ends};
  }
  // ONNX defines the other two by their float results.
  if (!is_fixed_point(ends) || !shape.ranked()) {
    return std::nullopt;
  }
  if (const auto* softmax = node.op.get_if<Softmax>(); softmax != nullptr && !softmax->log &&
                                                       wrap_axis(softmax->axis, shape.rank()) + 1 == shape.rank() &&
                                                       can_softmax(softmax->scale, ends, type)) {
    return IntegerSoftmax{softmax->scale, ends};
  }
  const auto* resize = node.op.get_if<Resize>();
  const bool clamps = ends.output.lowest() != lowest_stored(type) || ends.output.highest() != highest_stored(type);
  if (resize != nullptr && resize->interpolation == Interpolation::Linear && can_resize(resize->coordinates) &&
      resize->axes == Dims{1, 2} && shape.rank() == 4 && node.input(2) != no_value && !resize->antialias &&
      resize->aspect_ratio == AspectRatio::Stretch && stored_alike(ends, type) && !clamps) {
    return IntegerResize{resize->coordinates};
  }
  return std::nullopt;
}

/// Dequantize, one layer, perhaps a clamp, and this Quantize.
[[gnu::cold]] inline bool lower_quantized_layer(Rewriter& r, const Node& quantize) {
  const auto* clamp = r.made_by<Unary>(quantize.inputs[0]);
  const std::optional<IntegerOutput> output = stored_output(r, quantize, clamp != nullptr ? *clamp : Unary{});
  const Node* producer = r.producer(clamp != nullptr ? r.source(quantize.inputs[0]) : quantize.inputs[0]);
  if (!output || producer == nullptr || !producer->subgraphs.empty() || producer->outputs.size() > 1) {
    return false;
  }
  Node node = *producer;
  if (node.op.is<Concat>() && clamp == nullptr) {
    return join_stored_integers(r, quantize, std::move(node));
  }
  const std::optional<StoredInput> x = stored_input(r, node.input(0));
  const std::optional<Op> op =
      x ? integer_form(node, x->type, r.shape(x->value), {x->quantization, *output}) : std::nullopt;
  if (!op) {
    return false;
  }
  node.inputs[0] = x->value;
  r.label(node.name);
  return r.emit_as(quantize.outputs, *op,
                   op->is<IntegerResize>() ? std::vector{x->value, node.inputs[2]} : node.inputs);
}

[[gnu::cold]] inline bool lower_to_integers(Rewriter& r, const Node& node) {
  const std::optional<StoredInput> x = stored_input(r, node.input(0));
  if (const std::optional<IntegerOutput> output = stored_output(r, node)) {
    if (x && stored_alike(IntegerEnds{x->quantization, *output}, x->type)) {
      return r.replace(node.outputs[0], x->value);
    }
    return quantize_earlier(r, node) || lower_integer_products(r, node) || lower_integer_conv_transpose(r, node) ||
           lower_quantized_layer(r, node) || Tabulation(r).replace_by_lookup(node);
  }
  if (node.op.is<Cast>()) {
    return pool_without_casts(r, node);
  }
  if (!x) {
    return (node.op.is<Lookup>() || node.op.is<IntegerBinary>()) && Tabulation(r).replace_by_lookup(node);
  }
  if (node.op.is<ShapeOf>()) {
    return r.emit_as(node.outputs, node.op, {x->value});
  }
  return only_moves(r, node) ? move_stored_integers(r, node, *x) : pool_stored_maximum(r, node, *x);
}

}  // namespace inlay::detail
