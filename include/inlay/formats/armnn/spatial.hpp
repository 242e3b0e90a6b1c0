// Convolutions, pooling, resizing and normalisation.
#pragma once

#include "inlay/formats/armnn/math.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/resize.hpp"
#include "inlay/layers/slice.hpp"

namespace inlay::detail::armnn {

/// Also checks the input's rank, and puts its channels last.
inline Window enter_window(Operation& op) {
  Window window;
  for (const AxisFields& axis : axis_fields(op.layer.kind)) {
    window.strides.push_back(op.integer(axis.stride));
    window.dilations.push_back(op.integer_or(axis.dilation, 1));
    window.pads_begin.push_back(op.integer(axis.pad_begin));
    window.pads_end.push_back(op.integer(axis.pad_end));
  }
  op.require_rank(0, window.strides.size() + 2);
  op.use_channels_last();
  return window;
}

/// As [O, kernel..., I].
inline Stored convolution_weights(Operation& op) {
  Stored weights = op.parameter(0);
  if (op.layer.kind == Kind::Convolution3d) {
    return op.transposed(weights, {4, 0, 1, 2, 3});
  }
  if (op.layer.kind != Kind::DepthwiseConvolution2d) {
    return op.channels_first() ? op.transposed(weights, {0, 2, 3, 1}) : weights;
  }
  const Shape stated = op.builder.shape(weights.value);
  if (op.layer.multiplier_first) {
    op.require(stated.rank() == 4 && extents_agree(stated[1], op.shape(0)[3]),
               "the weights are {}, expected [multiplier, {}, height, width]", stated, op.shape(0)[3]);
    weights.value = op.reshape(op.transpose(weights.value, {1, 0, 2, 3}), {-1, stated[2], stated[3], 1});
  } else {
    weights.value = op.transpose(weights.value, {3, 1, 2, 0});
  }
  // The scales go by output channel, whatever axis the file names.
  weights.type.axis = 0;
  return weights;
}

inline void yield_convolution(Operation& op, const Op& convolution) {
  const Stored weights = convolution_weights(op);
  const ValueId x = op.real(0);
  op.yield(op.builder.add(convolution, {x, op.real_like(weights, x), bias_like(op, x)}));
}

inline void lower_convolution(Operation& op) {
  const Window window = enter_window(op);
  yield_convolution(op, Conv{window, op.layer.kind == Kind::DepthwiseConvolution2d ? op.shape(0)[3] : 1});
}

inline void lower_transposed_convolution(Operation& op) {
  ConvTranspose convolution{enter_window(op)};
  // The descriptor's output shape is not saved, so only the output slot has it.
  if (const Shape& stated = op.outputs[0].type.shape; op.stated_shapes_hold && stated.is_static()) {
    const std::size_t height = op.channels_first() ? 2 : 1;
    convolution.output_size = {stated[height], stated[height + 1]};
  }
  yield_convolution(op, convolution);
}

inline ValueId sliding_pool(Operation& op, ValueId x, Pool pool) {
  for (const AxisFields& axis : axis_fields(op.layer.kind)) {
    pool.kernel.push_back(op.integer(axis.pool));
  }
  pool.overhang = op.choose("outputShapeRounding", {Overhang::Drop, Overhang::KeepInside});
  pool.count_padding = op.choose("paddingMethod", {true, false});
  ValueId y = op.builder.add(pool, {x});
  bool meets_only_padding = false;
  for (std::size_t i = 0; op.builder.status() && i < pool.kernel.size(); ++i) {
    meets_only_padding |= std::max(pool.window.pads_begin[i], pool.window.pads_end[i]) >= pool.kernel[i];
  }
  // A window that lies wholly in the padding gives 0.
  if (meets_only_padding && pool.op == PoolOp::Max) {
    const ValueId ones = op.builder.add(Unary::clamp(1, 1), {x});
    y = op.binary(BinaryOp::Mul, y, op.builder.add(Unary::relu(), {op.builder.add(pool, {ones})}));
  }
  // A last window that starts past the input is dropped when rounding down too.
  for (std::size_t i = 0; meets_only_padding && pool.overhang == Overhang::Drop && i < pool.kernel.size(); ++i) {
    const WindowAxis a = slide_window(pool.window, i, op.shape(0)[i + 1], pool.kernel[i]);
    if (a.input != dynamic && (a.output - 1) * a.stride >= a.input + a.pad_begin) {
      const auto axis = static_cast<std::int64_t>(i + 1);
      y = op.builder.add(Slice{}, {y, op.builder.ints({0}), op.builder.ints({-1}), op.builder.ints({axis})});
    }
  }
  return y;
}

inline void lower_pooling(Operation& op) {
  const Window window = enter_window(op);
  const std::size_t axes = window.strides.size();
  const PoolOp function = op.choose("poolType", {PoolOp::Max, PoolOp::Average, PoolOp::Average});
  const bool l2 = op.integer("poolType") == 2;
  const ValueId x = l2 ? op.unary(op.real(0), UnaryOp::Square) : op.real(0);
  const Reduce global{function == PoolOp::Max ? ReduceOp::Max : ReduceOp::Mean};
  const ValueId y = window.strides == Dims::filled(axes, 0)
                        ? op.builder.add(global, {x, op.builder.ints(axis_range(1, axes + 1))})
                        : sliding_pool(op, x, {.op = function, .window = window});
  op.yield(l2 ? op.unary(y, UnaryOp::Sqrt) : y);
}

inline void lower_resize(Operation& op) {
  op.require_rank(0, 4);
  op.use_channels_last();
  const bool linear = op.layer.kind == Kind::ResizeBilinear || op.choose("method", {false, true});
  const bool corners = op.layer.flag("alignCorners");
  const bool half = op.layer.flag("halfPixelCenters");
  op.require(!corners || !half, "alignCorners and halfPixelCenters are both set");
  const Coordinates centred = linear ? Coordinates::HalfPixel : Coordinates::HalfPixelUnshifted;
  const Resize resize{.interpolation = linear ? Interpolation::Linear : Interpolation::Nearest,
                      .coordinates = corners ? Coordinates::AlignCorners : (half ? centred : Coordinates::Asymmetric),
                      .rounding = corners ? NearestRounding::HalfUp : NearestRounding::Floor,
                      .axes = {1, 2}};
  const ValueId sizes = op.builder.ints({op.integer("targetHeight"), op.integer("targetWidth")});
  op.yield(op.builder.add(resize, {op.real(0), no_value, sizes}));
}

inline ValueId inverse_deviation(Operation& op, ValueId variance) {
  return op.unary(op.unary(variance, UnaryOp::Affine, 1, op.real_field("eps")), UnaryOp::Rsqrt);
}

inline void lower_batch_normalization(Operation& op) {
  using enum BinaryOp;
  op.use_channels_last();
  const ValueId x = op.real(0);
  const auto held = [&](std::size_t i, const char* role) { return op.real_like(op.constant(i, role), x); };
  const ValueId deviation = inverse_deviation(op, held(1, "its variance"));
  const ValueId scale = op.binary(Mul, held(3, "its gamma"), deviation);
  const ValueId mean = op.binary(Mul, held(0, "its mean"), scale);
  const ValueId shift = op.binary(Sub, held(2, "its beta"), mean);
  op.yield(op.binary(Add, op.binary(Mul, x, scale), shift));
}

inline void lower_instance_normalization(Operation& op) {
  op.require_rank(0, 4);
  op.use_channels_last();
  const auto mean = [&](ValueId x) { return op.builder.add(Reduce{ReduceOp::Mean}, {x, op.builder.ints({1, 2})}); };
  const ValueId x = op.real(0);
  const ValueId centred = op.binary(BinaryOp::Sub, x, mean(x));
  const ValueId y = op.binary(BinaryOp::Mul, centred, inverse_deviation(op, mean(op.unary(centred, UnaryOp::Square))));
  op.yield(op.unary(y, UnaryOp::Affine, op.real_field("gamma"), op.real_field("beta")));
}

inline void lower_l2_normalization(Operation& op) {
  const ValueId x = op.real(0);
  ValueId sum = op.unary(x, UnaryOp::Square);
  // Axes count from the end, as if the tensor had four. So a matrix has no channel axis under NCHW.
  if (const bool first = op.channels_first(); !first || op.shape(0).rank() >= 3) {
    sum = op.builder.add(Reduce{ReduceOp::Sum}, {sum, op.builder.ints({first ? -3 : -1})});
  }
  const ValueId bounded = op.unary(sum, UnaryOp::Clamp, op.real_field("eps"), std::numeric_limits<float>::infinity());
  op.yield(op.binary(BinaryOp::Mul, x, op.unary(bounded, UnaryOp::Rsqrt)));
}

inline void lower_local_normalization(Operation& op) {
  if (op.layer.flag("normMethodType")) {
    op.fail(unsupported("only the LocalBrightness method is supported"));
  }
  op.use_channels_last();
  const std::int64_t radius = op.integer("normSize") / 2;
  const Lrn lrn{radius, radius, op.real_field("alpha"), op.real_field("beta"), op.real_field("k")};
  const ValueId x = op.real(0);
  if (op.choose("normChannelType", {true, false})) {
    op.yield(op.builder.add(lrn, {x}));
    return;
  }
  const Pool square{
      PoolOp::Sum, Dims::filled(2, 2 * radius + 1), {.pads_begin = {radius, radius}, .pads_end = {radius, radius}}};
  const ValueId sum = op.builder.add(square, {op.unary(x, UnaryOp::Square)});
  const ValueId base = op.unary(sum, UnaryOp::Affine, lrn.alpha, lrn.bias);
  op.yield(
      op.binary(BinaryOp::Mul, x, op.binary(BinaryOp::Pow, base, op.builder.scalar(-lrn.beta, op.builder.type(x)))));
}

inline constexpr auto spatial_rules = std::to_array<Rule>({
    {Kind::Convolution2d, lower_convolution},
    {Kind::Convolution3d, lower_convolution},
    {Kind::DepthwiseConvolution2d, lower_convolution},
    {Kind::TransposeConvolution2d, lower_transposed_convolution},
    {Kind::Pooling2d, lower_pooling},
    {Kind::Pooling3d, lower_pooling},
    {Kind::Resize, lower_resize},
    {Kind::ResizeBilinear, lower_resize},
    {Kind::BatchNormalization, lower_batch_normalization},
    {Kind::InstanceNormalization, lower_instance_normalization},
    {Kind::L2Normalization, lower_l2_normalization},
    {Kind::Normalization, lower_local_normalization},
});

}  // namespace inlay::detail::armnn
