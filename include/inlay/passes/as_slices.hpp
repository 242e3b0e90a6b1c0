// Writes the other ways of cutting and padding a tensor as Slice and Pad, so that later rewrites need know only those.
#pragma once

#include "inlay/layers/concat.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/views.hpp"
#include "inlay/passes/rewriter.hpp"

namespace inlay::detail {

inline std::vector<ValueId> slice_inputs(Rewriter& r, ValueId x, std::int64_t axis, std::int64_t first,
                                         std::int64_t last) {
  return {x, r.ints(Dims{first}), r.ints(Dims{last}), r.ints(Dims{axis})};
}

[[gnu::cold]] inline bool split_as_slices(Rewriter& r, const Node& node) {
  const auto* split = node.op.get_if<Split>();
  if (split == nullptr) {
    return false;
  }
  const std::size_t axis = wrap_axis(split->axis, r.shape(node.inputs[0]).rank());
  std::int64_t last = 0;
  for (const ValueId id : node.outputs) {
    const std::int64_t first = std::exchange(last, last + r.shape(id)[axis]);
    r.emit_as({id}, Slice{}, slice_inputs(r, node.inputs[0], split->axis, first, last));
  }
  return true;
}

/// An index that is out of range is left for the run to report.
[[gnu::cold]] inline bool gather_as_slice(Rewriter& r, const Node& node) {
  const auto* gather = node.op.get_if<Gather>();
  if (gather == nullptr || gather->batch_dims != 0 || !r.scalar(node.inputs[1])) {
    return false;
  }
  const Shape x = r.shape(node.inputs[0]);
  const std::int64_t extent = x[wrap_axis(gather->axis, x.rank())];
  const std::int64_t index = r.data(node.inputs[1]).integer(0);
  if (index < -extent || index >= extent) {
    return false;
  }
  const std::int64_t first = index < 0 ? index + extent : index;
  const ValueId row = r.emit(Slice{}, slice_inputs(r, node.inputs[0], gather->axis, first, first + 1));
  return r.emit_as(node.outputs, Reshape{}, {row, r.ints(r.shape(node.outputs[0]))});
}

/// One tensor, with a constant before it whose elements are all the same: causal padding, as some exporters write it.
[[gnu::cold]] inline bool concat_as_pad(Rewriter& r, const Node& node) {
  const auto* concat = node.op.get_if<Concat>();
  const Tensor border = concat != nullptr && node.inputs.size() == 2 ? r.data(node.inputs[0]) : Tensor();
  if (!border || border.size() == 0) {
    return false;
  }
  const std::span<const std::byte> bytes = border.bytes();
  const std::span<const std::byte> rest = bytes.subspan(size_of(border.type()));
  if (!std::equal(rest.begin(), rest.end(), bytes.begin())) {
    return false;
  }
  const std::int64_t rows = border.shape()[wrap_axis(concat->axis, border.shape().rank())];
  const ValueId value = r.constant(Tensor::copy({border.type()}, bytes.first(size_of(border.type()))));
  return r.emit_as(node.outputs, Pad{}, {node.inputs[1], r.ints(Dims{rows, 0}), value, r.ints(Dims{concat->axis})});
}

/// Whether all the node's inputs and outputs have static shapes.
[[gnu::cold]] inline bool has_static_shapes(const Graph& graph, const Node& node) {
  const auto is_static = [&](ValueId id) { return id == no_value || graph.values[id].info.shape.is_static(); };
  return std::all_of(node.inputs.begin(), node.inputs.end(), is_static) &&
         std::all_of(node.outputs.begin(), node.outputs.end(), is_static);
}

[[gnu::cold]] inline bool as_slices_and_pads(Rewriter& r, const Node& node) {
  return has_static_shapes(r.graph(), node) &&
         (split_as_slices(r, node) || gather_as_slice(r, node) || concat_as_pad(r, node));
}

}  // namespace inlay::detail
