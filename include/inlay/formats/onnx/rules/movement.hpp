// Operators that make, reshape, cut and join tensors.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/require.hpp"

namespace inlay::detail::onnx::rules {

inline Term stored_value(Call& c) {
  const proto::TensorProto& stored = c.or_empty("value", Call::Stored::TENSOR).t();
  const NarrowType* narrow = find_narrow_type(stored.data_type());
  c.give_narrow(narrow);
  return c.none().constant(narrow != nullptr ? c.host.tensors().read_narrow(stored, *narrow)
                                             : c.host.tensors().read(stored));
}

inline Term float_list(Call& c, std::span<const float> items) {
  return c.none().constant(Tensor::of(Shape{static_cast<std::int64_t>(items.size())}, items));
}

inline Term constant(Call& c) {
  if (c.has("sparse_value")) {
    return c.none().constant(
        c.host.tensors().read(c.or_empty("sparse_value", Call::Stored::SPARSE_TENSOR).sparse_tensor()));
  }
  if (c.has("value_int")) {
    const std::int64_t number = c.integer("value_int");
    return c.none().constant(Tensor::of(Shape{}, std::span(&number, 1)));
  }
  if (c.has("value_float")) {
    return c.none().scalar(c.real("value_float", 0), DType::Float32);
  }
  if (c.has("value_ints")) {
    return c.none().ints(c.integers("value_ints"));
  }
  if (c.has("value_floats")) {
    return float_list(c, c.reals("value_floats"));
  }
  if (c.has("value_string") || c.has("value_strings")) {
    return c.fail(unsupported("the element type string is not supported"));
  }
  c.require("value");
  return stored_value(c);
}

inline Term constant_of_shape(Call& c) {
  return expand(c.has("value") ? as_scalar(stored_value(c)) : c.none().scalar(0, DType::Float32), {c.input(0)});
}

inline Term identity(Call& c) { return c.input(0); }

inline Term dropout(Call& c) {
  c.ignore(c.opset < 12 ? "ratio is_test" : "seed");
  Term x = c.input(0);
  const bool drops = c.optional(1).number() != 0;
  if (const Term training = c.optional(2); training && drops && training.number() != 0) {
    x = training.data() ? c.fail(unsupported("training is not supported"))
                        : add(Require{Requirement::Inference}, {x, unary(UnaryOp::Not, training)});
  }
  if (c.wants(1)) {
    c.set_output(1, expand(x.scalar(1, c.opset < 10 ? x.type() : DType::Bool), {shape_of(x)}));
  }
  return x;
}

inline Term shape(Call& c) {
  const auto bound = [&](const char* name, std::int64_t fallback) {
    return std::clamp(c.integer(name, fallback), -max_extent, max_extent);
  };
  return shape_of(c.input(0), bound("start", 0), bound("end", max_extent));
}

inline Term size(Call& c) { return as_scalar(product_of(shape_of(c.input(0)))); }

/// Range counts in double, whatever the type.
inline Term range(Call& c) {
  c.ignore(c.opset >= 27 ? "stash_type" : "");
  c.widen();
  return add(Range{}, {c.input(0), c.input(1), c.input(2)});
}

inline Term reshape_to(Call& c) {
  return add(Reshape{!c.flag("allowzero")}, {c.input(0), c.list_argument("shape", 5, 1)});
}

inline Term flatten(Call& c) { return add(Flatten{c.axis(1)}, {c.input(0)}); }

inline Term squeeze_axes(Call& c) {
  const Term axes = c.list_argument("axes", 13, 1);
  return add(Squeeze{}, {c.input(0), axes.shape().product() == 0 ? c.none() : axes});
}

inline Term unsqueeze_axes(Call& c) { return add(Unsqueeze{}, {c.input(0), c.list_argument("axes", 13, 1)}); }
inline Term permute_axes(Call& c) { return add(Transpose{c.dims("perm")}, {c.input(0)}); }
inline Term expand_to(Call& c) { return expand(c.input(0), {c.input(1)}); }
inline Term tile(Call& c) { return add(Tile{}, {c.input(0), c.input(1)}); }

inline Term join(Call& c) {
  if (c.opset >= 4) {
    c.require("axis");
  }
  const std::int64_t axis = c.axis(1);
  return c.input_count() == 0 ? c.input(0) : concat(c.inputs_from(0), axis);
}

inline Term split(Call& c) {
  const auto parts = static_cast<std::int64_t>(c.output_count());
  if (const std::int64_t stated = c.integer("num_outputs", parts); stated != parts) {
    return c.fail(malformed("num_outputs is {}, but the node has {} outputs", stated, parts));
  }
  const Term sizes = c.list_argument("split", 13, 1);
  const std::array inputs{c.input(0), sizes.shape().product() == 0 ? c.none() : sizes};
  return c.give(add_node(Split{c.axis(0)}, inputs, c.output_count()));
}

inline Term cut(Call& c) {
  return add(Slice{}, {c.input(0), c.list_argument("starts", 10, 1), c.list_argument("ends", 10, 2),
                       c.list_argument("axes", 10, 3), c.opset >= 10 ? c.optional(4) : c.none()});
}

inline Term pad(Call& c) {
  constexpr std::array modes{PadMode::Constant, PadMode::Edge, PadMode::Reflect, PadMode::Wrap};
  const Pad layer{modes[c.choice("mode", "constant edge reflect wrap")]};
  const Term x = c.input(0);
  const Term value = c.opset < 11 ? x.scalar(c.real("value", 0)) : c.optional(2);
  return add(layer, {x, c.list_argument(c.opset < 2 ? "paddings" : "pads", 11, 1),
                     value.number() == 0 || value.shape().product() == 0 ? c.none() : value, c.optional(3)});
}

/// An odd cell is added, or cropped, at the end.
inline Term center_crop_pad(Call& c) {
  const Term x = c.input(0);
  const Term axes = c.has("axes") ? x.ints(c.dims("axes")) : axes_from(x, 0);
  const Term change = cast(c.input(1), DType::Int64) - gather(shape_of(x), axes);
  const Term before = change / 2;
  return add(Pad{}, {x, list(x, {before, change - before}), c.none(), axes});
}

inline Term depth_to_space(Call& c) {
  const DepthToSpace layer{c.count("blocksize"), c.choice<bool>("mode", "DCR CRD")};
  return channels_first(add(layer, {channels_last(c.input(0), 4)}), 4);
}

inline Term space_to_depth(Call& c) {
  const SpaceToDepth layer{c.count("blocksize")};
  const Term y = channels_first(add(layer, {channels_last(c.input(0), 4)}), 4);
  if (c.opset < 28 || !c.choice<bool>("mode", "DCR CRD")) {
    return y;
  }
  const Term by_cell = reshape(y, {extent(y, 0), layer.block * layer.block, extent(c.input(0), 1), shape_of(y, 2)});
  return reshape(move_axis(by_cell, 5, 1, 2), {shape_of(y)});
}

inline constexpr auto movement = std::to_array<Operator>({
    {"CenterCropPad", center_crop_pad},
    {"Concat", join},
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"DepthToSpace", depth_to_space},
    {"Dropout", dropout},
    {"Expand", expand_to},
    {"Flatten", flatten},
    {"Identity", identity},
    {"Pad", pad},
    {"Range", range},
    {"Reshape", reshape_to},
    {"Shape", shape},
    {"Size", size},
    {"Slice", cut},
    {"SpaceToDepth", space_to_depth},
    {"Split", split},
    {"Squeeze", squeeze_axes},
    {"Tile", tile},
    {"Transpose", permute_axes},
    {"Unsqueeze", unsqueeze_axes},
});

}  // namespace inlay::detail::onnx::rules
