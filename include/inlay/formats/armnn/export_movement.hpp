// Layers that move elements, as Arm NN layers.
#pragma once

#include "inlay/formats/armnn/export_step.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/slice.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay::detail::armnn {

/// Reshape, Squeeze, Unsqueeze and Flatten. Where a result has too many axes for Arm NN, it keeps the shape that it
/// had.
inline Status export_view(const ExportStep& step) {
  const Exported& x = step.value(0);
  const Shape& shape = step.result().shape;
  if (!x.constant.data) {
    return step.yield(shape.rank() > most_axes ? step.input(0) : step.reshape(step.input(0), shape));
  }
  const bool keeps_scales = x.constant.type.scales.size() == 1;
  INLAY_TRY_ASSIGN(const Constant source, keeps_scales ? x.constant : step.real_constant(0));
  INLAY_TRY_ASSIGN(const Constant result, reshaped(source, shape));
  return step.yield(Exported{{}, result, x.dequantized && keeps_scales});
}

/// For too many axes. Each in turn comes to its place, by a transpose of four: those in place, those that it passes,
/// itself and the rest.
inline Connection transpose_in_steps(const ExportStep& step, const Dims& order) {
  Connection x = step.input(0);
  Dims axes = axis_range(0, order.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    const auto from = static_cast<std::size_t>(std::find(axes.begin(), axes.end(), order[place]) - axes.begin());
    if (from != place) {
      const Shape now = permute(step.shape(0), axes);
      const Shape merged{now.product(0, place), now.product(place, from), now[from], now.product(from + 1, now.rank())};
      const Dims swap{0, 2, 1, 3};
      x = step.add(Kind::Transpose, {step.reshape(x, merged)}, {{"dimMappings", swap}},
                   step.like(x, permute(merged, swap)));
      std::rotate(axes.begin() + place, axes.begin() + from, axes.begin() + from + 1);
    }
  }
  return x;
}

inline Status export_transpose(const ExportStep& step, const Transpose& transpose) {
  INLAY_TRY_ASSIGN(const Dims order, resolve_order(transpose.order, step.shape(0).rank()));
  if (order.size() > most_axes) {
    return step.yield(transpose_in_steps(step, order));
  }
  INLAY_TRY_ASSIGN(const Exported y, step.transpose(step.value(0), order));
  return step.yield(y);
}

/// The parts make up the node's result.
inline Connection add_concat(const ExportStep& step, const std::vector<Connection>& parts, std::size_t axis) {
  const std::size_t rank = step.result().shape.rank();
  Numbers origins(parts.size() * rank);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    origins[i * rank + axis] =
        origins[(i - 1) * rank + axis] + static_cast<double>(step.model.type_of(parts[i - 1]).shape[axis]);
  }
  return parts.size() == 1 ? parts[0]
                           : step.add(Kind::Concat, parts,
                                      {{"concatAxis", axis},
                                       {"numViews", parts.size()},
                                       {"numDimensions", rank},
                                       {"viewOrigins", origins}});
}

inline Status export_concat(const ExportStep& step, const Concat& concat) {
  std::vector<Connection> parts;
  for (std::size_t i = 0; i < step.node.inputs.size(); ++i) {
    parts.push_back(step.input(i));
    const TensorType& part = step.model.type_of(parts[i]);
    if (part.quantized() &&
        (!part.quantization() || part.quantization() != step.model.type_of(parts[0]).quantization())) {
      return unsupported("of integers that do not share a scale");
    }
  }
  return step.yield(add_concat(step, parts, wrap_axis(concat.axis, step.result().shape.rank())));
}

inline Connection add_slice(const ExportStep& step, const Connection& x, const Dims& begin, const Shape& size) {
  return step.add(Kind::Slice, {x}, {{"begin", begin}, {"size", size}}, step.like(x, size));
}

inline Status export_split(const ExportStep& step, const Split& split) {
  const std::size_t axis = wrap_axis(split.axis, step.shape(0).rank());
  Dims begin = Dims::filled(step.shape(0).rank(), 0);
  for (std::size_t slot = 0; slot < step.node.outputs.size(); ++slot) {
    INLAY_TRY(step.yield(add_slice(step, step.input(0), begin, step.result(slot).shape), slot));
    begin[axis] += step.result(slot).shape[axis];
  }
  return {};
}

inline Status export_slice(const ExportStep& step, const Slice& /*slice*/) {
  INLAY_TRY_ASSIGN(const SliceBox box, slice_box(step.inputs()));
  if (box.steps == Dims::filled(box.steps.size(), 1)) {
    return step.yield(add_slice(step, step.input(0), box.starts, box.shape));
  }
  Dims end;
  int end_mask = 0;
  for (std::size_t axis = 0; axis < box.starts.size(); ++axis) {
    end.push_back(box.starts[axis] + (box.shape[axis] - 1) * box.steps[axis] + (box.steps[axis] > 0 ? 1 : -1));
    end_mask |= (end[axis] < 0 ? 1 : 0) << axis;
  }
  return step.yield(step.add(Kind::StridedSlice, {step.input(0)},
                             {{"begin", box.starts}, {"end", end}, {"stride", box.steps}, {"endMask", end_mask}}));
}

inline Status export_pad(const ExportStep& step, const Pad& pad) {
  const int mode = number_among(pad.mode, {PadMode::Constant, PadMode::Reflect, PadMode::Symmetric});
  if (mode < 0 || !step.inputs().absent_or_known(2)) {
    return unsupported("the mode {}, or a value that is not constant", pad.mode);
  }
  INLAY_TRY_ASSIGN(const Border border, pad_border(step.inputs()));
  Numbers pairs;
  Dims begin;
  Shape cropped = step.shape(0);
  for (std::size_t axis = 0; axis < cropped.rank(); ++axis) {
    for (const std::int64_t extra : {border.begin[axis], border.end[axis]}) {
      pairs.push_back(static_cast<double>(std::max<std::int64_t>(extra, 0)));
      cropped[axis] += std::min<std::int64_t>(extra, 0);
    }
    begin.push_back(std::max<std::int64_t>(-border.begin[axis], 0));
    if (mode != 0 && std::max(border.begin[axis], border.end[axis]) >= cropped[axis] + mode - 1) {
      return unsupported("a mirrored border that is wider than the tensor");
    }
  }
  const Connection x = cropped == step.shape(0) ? step.input(0) : add_slice(step, step.input(0), begin, cropped);
  const double value = step.has(2) ? step.inputs().real(2, 0) : 0;
  return step.yield(step.add(Kind::Pad, {x}, {{"padList", pairs}, {"padValue", value}, {"paddingMode", mode}}));
}

inline Status export_tile(const ExportStep& step, const Tile& /*tile*/) {
  return step.yield(step.add(Kind::Tile, {step.input(0)}, {{"multiples", Dims(step.inputs().ints(1))}}));
}

inline Status export_expand(const ExportStep& step, const Expand& /*expand*/) {
  const Connection x = step.broadcast(0);
  Dims multiples = step.result().shape;
  for (std::size_t axis = 0; axis < multiples.size(); ++axis) {
    multiples[axis] = step.model.type_of(x).shape[axis] == 1 ? multiples[axis] : 1;
  }
  return step.yield(step.add(Kind::Tile, {x}, {{"multiples", multiples}}));
}

/// Arm NN's indices are int32, and never negative. `extents` are those that successive indices refer to.
inline Result<Connection> gather_indices(const ExportStep& step, std::span<const std::int64_t> extents,
                                         std::int64_t batch_dims) {
  const Tensor& stated = step.value(1).constant.data;
  if (batch_dims != 0 || (!stated && step.inputs().type(1) != DType::Int32)) {
    return unsupported("batch axes, or indices that are neither constant nor int32");
  }
  if (!stated) {
    return step.input(1);
  }
  INLAY_TRY_ASSIGN(Tensor indices, Tensor::allocate({DType::Int32, stated.shape()}));
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::int64_t index = stated.integer(i) + (stated.integer(i) < 0 ? extents[i % extents.size()] : 0);
    if (index < 0 || index >= extents[i % extents.size()]) {
      return malformed("the index {} is out of range", stated.integer(i));
    }
    indices.mutable_data<std::int32_t>()[i] = static_cast<std::int32_t>(index);
  }
  return add_constant_layer(step.model, {*type_for(indices.info()), indices}, step.node.name);
}

inline Status export_gather(const ExportStep& step, const Gather& gather) {
  const std::size_t axis = wrap_axis(gather.axis, step.shape(0).rank());
  INLAY_TRY_ASSIGN(const Connection indices,
                   gather_indices(step, std::span(step.shape(0)).subspan(axis, 1), gather.batch_dims));
  return step.yield(step.add(Kind::Gather, {step.input(0), indices}, {{"axis", axis}}));
}

inline Status export_gather_nd(const ExportStep& step, const GatherNd& gather) {
  const auto extents = std::span(step.shape(0)).first(static_cast<std::size_t>(step.shape(1).back()));
  INLAY_TRY_ASSIGN(const Connection indices, gather_indices(step, extents, gather.batch_dims));
  return step.yield(step.add(Kind::GatherNd, {step.input(0), indices}));
}

inline Status export_depth_to_space(const ExportStep& step, const DepthToSpace& blocks) {
  if (blocks.channels_outer) {
    return unsupported("with the channels outermost");
  }
  return step.yield(step.add(Kind::DepthToSpace, {step.input(0)}, {{"blockSize", blocks.block}}));
}

inline Status export_space_to_depth(const ExportStep& step, const SpaceToDepth& blocks) {
  return step.yield(step.add(Kind::SpaceToDepth, {step.input(0)}, {{"blockSize", blocks.block}}));
}

inline constexpr std::array movement_exports{
    export_rule<Transpose, export_transpose>,
    export_rule<Concat, export_concat>,
    export_rule<Split, export_split>,
    export_rule<Slice, export_slice>,
    export_rule<Pad, export_pad>,
    export_rule<Tile, export_tile>,
    export_rule<Expand, export_expand>,
    export_rule<Gather, export_gather>,
    export_rule<GatherNd, export_gather_nd>,
    export_rule<DepthToSpace, export_depth_to_space>,
    export_rule<SpaceToDepth, export_space_to_depth>,
};

}  // namespace inlay::detail::armnn
