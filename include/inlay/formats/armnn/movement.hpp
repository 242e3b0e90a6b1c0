// Layers that move elements. They work on the stored integers; those that Arm NN lets requantize do so first.
#pragma once

#include <map>

#include "inlay/formats/armnn/operation.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/scatter.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/slice.hpp"

namespace inlay::detail::armnn {

inline void lower_reshape(Operation& op) {
  Dims target(op.integers("targetShape"));
  std::replace(target.begin(), target.end(), std::int64_t{0xffffffff}, std::int64_t{-1});
  TensorType& type = op.outputs[0].type;
  const Shape stated = type.shape;
  type = op.inputs[0].type;
  type.shape = stated;
  op.yield_stored(op.reshape(op.inputs[0].value, target));
}

inline void lower_transpose(Operation& op) {
  const Result<Dims> order = resolve_axes(op.integers("dimMappings"), op.layer.list("dimMappings").size());
  if (!order) {
    op.builder.fail(order.error());
  } else if (op.require_rank(0, order->size())) {
    op.yield_stored(
        op.transpose(op.inputs[0].value, op.layer.kind == Kind::Permute ? inverse_permutation(*order) : *order));
  }
}

/// Row `view` of viewOrigins or viewSizes, which has a number for each axis of input 0.
inline Dims view_row(Operation& op, std::string_view field, std::size_t view) {
  const Numbers& rows = op.layer.list(field);
  const std::size_t rank = op.shape(0).rank();
  Dims row;
  if (op.require(rows.size() == rank * static_cast<std::uint64_t>(op.integer("numViews")),
                 "{} does not have {} numbers for each view", field, rank)) {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      row.push_back(static_cast<std::int64_t>(rows[view * rank + axis]));
    }
  }
  return row;
}

/// The origins decide the axis and the order, since concatAxis is often left unset.
inline void lower_concat(Operation& op) {
  if (!op.require(!op.inputs.empty(), "it has no inputs")) {
    return;
  }
  std::multimap<std::int64_t, std::size_t> views;
  std::optional<std::size_t> axis;
  for (std::size_t view = 0; view < op.inputs.size(); ++view) {
    const Dims origin = view_row(op, "viewOrigins", view);
    for (std::size_t i = 0; i < origin.size(); ++i) {
      if (origin[i] != 0 && std::exchange(axis, i).value_or(i) != i) {
        op.fail(unsupported("its views are spread over more than one axis"));
      }
    }
    views.emplace(origin.at_or(axis.value_or(0), 0), view);
  }
  std::vector<ValueId> parts;
  std::int64_t end = 0;
  for (const auto& [origin, view] : views) {
    op.require(extents_agree(origin, end) || !op.stated_shapes_hold, "view {} starts at {}, expected {}", view, origin,
               end);
    const std::int64_t extent = op.shape(view).at_or(axis.value_or(0), dynamic);
    end = extent == dynamic ? dynamic : origin + extent;
    parts.push_back(op.restored(view));
  }
  op.yield_stored(op.builder.add(Concat{static_cast<std::int64_t>(axis.value_or(0))}, parts));
}

inline ValueId box_of(Operation& op, ValueId x, const Dims& begin, const Dims& size) {
  const Shape whole = op.builder.shape(x);
  bool inside = begin.size() == whole.rank() && size.size() == whole.rank();
  Dims end;
  for (std::size_t axis = 0; inside && axis < whole.rank(); ++axis) {
    end.push_back(begin[axis] + size[axis]);
    inside = whole[axis] == dynamic || end[axis] <= whole[axis];
  }
  op.require(inside, "a box of {} at {} does not fit the input {}", size, begin, whole);
  return op.builder.add(Slice{}, {x, op.builder.ints(begin), op.builder.ints(end)});
}

inline void lower_splitter(Operation& op) {
  for (std::size_t view = 0; view < op.outputs.size(); ++view) {
    const ValueId x = op.restored(0, view);
    const Dims origin = view_row(op, "viewOrigins", view);
    op.yield_stored(box_of(op, x, origin, view_row(op, "viewSizes", view)), view);
  }
}

inline void lower_slice(Operation& op) {
  op.yield_stored(box_of(op, op.inputs[0].value, Dims(op.integers("begin")), Dims(op.integers("size"))));
}

inline void lower_strided_slice(Operation& op) {
  if (op.layer.flag("ellipsisMask") || op.layer.flag("newAxisMask")) {
    op.fail(unsupported("ellipsisMask and newAxisMask are not supported"));
  }
  Ints begin = op.integers("begin");
  Ints end = op.integers("end");
  Ints stride = op.integers("stride");
  Dims dropped;
  op.require(begin.size() == end.size() && begin.size() == stride.size(), "begin, end and stride differ in length");
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const auto masked = [&](const char* mask) { return (op.integer(mask) >> i & 1) != 0; };
    const bool forward = stride[i] > 0;
    begin[i] = masked("beginMask") ? (forward ? 0 : -1) : begin[i];
    end[i] = masked("endMask") ? (forward ? max_extent : -max_extent - 1) : end[i];
    if (masked("shrinkAxisMask")) {
      end[i] = begin[i] == -1 ? max_extent : begin[i] + 1;
      stride[i] = 1;
      dropped.push_back(static_cast<std::int64_t>(i));
    }
  }
  GraphBuilder& b = op.builder;
  const ValueId y = b.add(Slice{}, {op.inputs[0].value, b.ints(begin), b.ints(end), no_value, b.ints(stride)});
  op.yield_stored(dropped.empty() ? y : op.at_least_one_axis(b.add(Squeeze{}, {y, b.ints(dropped)})));
}

inline void lower_reverse(Operation& op) {
  const ValueId axes = op.reshape(op.inputs[1].value, {-1});
  const auto each = [&](std::int64_t number) {
    return op.builder.ints(Dims::filled(std::min(op.shape(1).count(), max_rank), number));
  };
  op.yield_stored(op.builder.add(Slice{}, {op.restored(0), each(-1), each(-max_extent - 1), axes, each(-1)}));
}

inline void lower_stack(Operation& op) {
  const ValueId axis = op.builder.ints({op.integer("axis")});
  std::vector<ValueId> parts(op.inputs.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = op.builder.add(Unsqueeze{}, {op.restored(i), axis});
  }
  op.yield_stored(op.builder.add(Concat{op.integer("axis")}, parts));
}

/// A field of (before, after) pairs, as all the befores and then all the afters.
inline Ints borders(Operation& op, std::string_view field, std::size_t axes) {
  const Ints pairs = op.integers(field, 2 * most_axes);
  Ints result;
  if (op.require(pairs.size() == 2 * axes, "{} has {} numbers, expected {}", field, pairs.size(), 2 * axes)) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      result.push_back(pairs[i % axes * 2 + i / axes]);
    }
  }
  return result;
}

inline void lower_pad(Operation& op) {
  const Pad pad{op.choose("paddingMode", {PadMode::Constant, PadMode::Reflect, PadMode::Symmetric})};
  const ValueId pads = op.builder.ints(borders(op, "padList", op.shape(0).rank()));
  // For a quantized tensor, this is the stored integer.
  const ValueId value = op.builder.scalar(op.layer.number("padValue"), op.inputs[0].type.storage());
  op.yield_stored(op.builder.add(pad, {op.inputs[0].value, pads, value}));
}

/// SpaceToBatchNd and its inverse, over one or two spatial axes.
inline void lower_batch_blocks(Operation& op) {
  const bool to_batch = op.layer.kind == Kind::SpaceToBatchNd;
  const Ints block = op.integers("blockShape", 2);
  Ints pads = borders(op, to_batch ? "padList" : "crops", block.size());
  const std::int64_t rows = block.at_or(0, 0);
  const std::int64_t columns = block.at_or(1, 1);
  if (!op.require_rank(0, block.size() + 2) ||
      !op.require(op.shape(0).is_static(), "its input must have a fixed shape") ||
      !op.require(std::min(rows, columns) >= 1 && std::max(rows, columns) < 1 << 15, "blockShape is {}", block)) {
    return;
  }
  op.use_channels_last();
  GraphBuilder& b = op.builder;
  const ValueId axes = b.ints(axis_range(1, block.size() + 1));
  const auto shaped = [&](ValueId x, std::int64_t height, std::int64_t width, std::int64_t channels) {
    return op.reshape(x, block.size() == 2 ? Dims{-1, height, width, channels} : Dims{-1, height, channels});
  };
  ValueId x = op.restored(0);
  if (to_batch) {
    x = b.add(Pad{}, {x, b.ints(pads), b.scalar(op.outputs[0].type.quantization().zero_point, b.type(x)), axes});
  }
  const Shape s = b.shape(x);
  const std::int64_t width = block.size() == 2 ? s[2] : 1;
  const std::int64_t channels = s[block.size() + 1];
  if (to_batch) {
    x = op.reshape(x, {s[0], s[1] / rows, rows, width / columns, columns, channels});
    op.yield_stored(shaped(op.transpose(x, {2, 4, 0, 1, 3, 5}), s[1] / rows, width / columns, channels));
    return;
  }
  x = op.transpose(op.reshape(x, {rows, columns, -1, s[1], width, channels}), {2, 3, 0, 4, 1, 5});
  std::transform(pads.begin(), pads.end(), pads.begin(), [](std::int64_t crop) { return -crop; });
  op.yield_stored(b.add(Pad{}, {shaped(x, s[1] * rows, width * columns, channels), b.ints(pads), no_value, axes}));
}

inline void lower_depth_blocks(Operation& op) {
  op.use_channels_last();
  const std::int64_t block = op.integer("blockSize");
  op.yield_stored(op.layer.kind == Kind::SpaceToDepth ? op.builder.add(SpaceToDepth{block}, {op.restored(0)})
                                                      : op.builder.add(DepthToSpace{block}, {op.inputs[0].value}));
}

inline void lower_channel_shuffle(Operation& op) {
  const Shape x = op.shape(0);
  const auto axis = static_cast<std::size_t>(op.integer("axis"));
  const std::int64_t groups = op.integer("numGroups");
  if (op.require(axis < x.rank() && groups > 0 && x[axis] % groups == 0,
                 "axis {} of the input {} does not divide into {} groups", axis, x, groups)) {
    const ValueId grouped =
        op.reshape(op.restored(0), {x.product(0, axis), groups, x[axis] / groups, x.product(axis + 1)});
    op.yield_stored(op.reshape(op.transpose(grouped, {0, 2, 1, 3}), x));
  }
}

inline void yield_gathered(Operation& op, const Op& gather) {
  op.yield_stored(op.at_least_one_axis(op.builder.add(gather, {op.restored(0), op.inputs[1].value})));
}

inline void lower_tile(Operation& op) {
  op.yield_stored(op.builder.add(Tile{}, {op.restored(0), op.builder.ints(op.integers("multiples"))}));
}

/// A tensor of one number, whose shape is input 0. Arm NN goes by the output slot, and never reads that input.
inline ValueId filled(Operation& op, double number, DType type) {
  const Shape& stated = op.outputs[0].type.shape;
  const ValueId shape = op.stated_shapes_hold && stated.is_static() ? op.builder.ints(stated) : op.inputs[0].value;
  return op.builder.add(Expand{}, {op.builder.scalar(number, type), shape});
}

inline void lower_scatter(Operation& op) {
  using enum ScatterOp;
  if (op.layer.flag("axisEnabled")) {
    op.fail(unsupported("scattering along an axis is not supported"));
  }
  const ScatterNd scatter{op.choose("function", {Replace, Add, Add, Max, Min})};
  const bool subtracts = op.integer("function") == 2;
  const ValueId updates = subtracts ? op.unary(op.real(2), UnaryOp::Neg) : op.real(2);
  const ValueId x = op.layer.flag("inputEnabled") ? op.real(0) : filled(op, 0, op.builder.type(updates));
  op.yield(op.builder.add(scatter, {x, op.inputs[1].value, updates}));
}

inline void lower_constant(Operation& op) {
  const Stored held = op.constant(0, "its data");
  const Shape& stated = op.outputs[0].type.shape;
  const bool reshaped = stated.is_static() && stated != held.type.shape;
  op.yield_stored(reshaped ? op.reshape(held.value, stated) : held.value);
}

inline void lower_rank(Operation& op) {
  op.require(op.shape(0).ranked(), "the rank of its input is not known");
  op.yield(op.builder.scalar(static_cast<double>(op.shape(0).rank()), DType::Int32));
}

inline constexpr auto movement_rules = std::to_array<Rule>({
    {Kind::Reshape, lower_reshape},
    {Kind::Permute, lower_transpose},
    {Kind::Transpose, lower_transpose},
    {Kind::Concat, lower_concat},
    {Kind::Merger, lower_concat},
    {Kind::Splitter, lower_splitter},
    {Kind::Slice, lower_slice},
    {Kind::StridedSlice, lower_strided_slice},
    {Kind::ReverseV2, lower_reverse},
    {Kind::Stack, lower_stack},
    {Kind::Pad, lower_pad},
    {Kind::SpaceToBatchNd, lower_batch_blocks},
    {Kind::BatchToSpaceNd, lower_batch_blocks},
    {Kind::SpaceToDepth, lower_depth_blocks},
    {Kind::DepthToSpace, lower_depth_blocks},
    {Kind::ChannelShuffle, lower_channel_shuffle},
    {Kind::Gather, [](Operation& op) { yield_gathered(op, Gather{op.integer("axis")}); }},
    {Kind::GatherNd, [](Operation& op) { yield_gathered(op, GatherNd{}); }},
    {Kind::ScatterNd, lower_scatter},
    {Kind::Tile, lower_tile},
    {Kind::Fill, [](Operation& op) { op.yield(filled(op, op.layer.number("value"), DType::Float32)); }},
    {Kind::Constant, lower_constant},
    {Kind::Rank, lower_rank},
    {Kind::Shape, [](Operation& op) { op.yield(op.builder.add(ShapeOf{}, {op.inputs[0].value})); }},
});

}  // namespace inlay::detail::armnn
