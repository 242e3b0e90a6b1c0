// Convolutions, matrix products, pooling, resizing and detection.
#pragma once

#include "inlay/formats/tflite/flex_map.hpp"
#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/detection.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/resize.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay::detail::tflite {

/// Options list (depth,) width, height from `first` on; this gives (depth,) height, width.
inline Dims spatial_option(const Operation& op, int first, std::size_t axes, std::int32_t fallback = 0) {
  Dims list;
  for (const int offset : {0, 2, 1}) {
    if (axes == 3 || offset != 0) {
      list.push_back(op.integer_option(first + offset - (axes == 3 ? 0 : 1), fallback));
    }
  }
  return list;
}

/// All these operators' options start with the padding and the strides.
inline Window window_of(Operation& op, std::size_t axes, std::optional<int> dilations_id = {}) {
  const auto padding = op.options.scalar<std::uint8_t>(0);
  op.require(padding <= 1, "the padding is {}, expected SAME or VALID", padding);
  return {.strides = spatial_option(op, 1, axes),
          .dilations = dilations_id ? spatial_option(op, *dilations_id, axes, 1) : Dims(),
          .padding = padding == 0 ? Padding::SameUpper : Padding::Explicit};
}

inline void convolve(Operation& op, const Window& window, ValueId weights, int activation_id) {
  const std::int64_t per_group = op.builder.shape(weights).at_or(window.strides.size() + 1, 1);
  const std::size_t last = window.strides.size() + 1;
  const std::int64_t known = op.shape(0).at_or(last, dynamic);
  const std::int64_t channels = known != dynamic ? known : op.declared(0).info.shape.at_or(last, per_group);
  const Conv layer{window, per_group > 0 ? std::max<std::int64_t>(channels / per_group, 1) : 1};
  op.yield_activated(op.builder.add(layer, {op.real(0), weights, op.bias(2, 0, 1)}), activation_id);
}

inline void lower_conv_2d(Operation& op) { convolve(op, window_of(op, 2, 4), op.weights(1), 3); }

inline void lower_depthwise(Operation& op) {
  const Op order = Transpose{{3, 1, 2, 0}};
  op.require(op.shape(1).at_or(0, 1) == 1, "the weights have shape {}, expected a first extent of 1", op.shape(1));
  convolve(op, window_of(op, 2, 5), op.weights(1, &order), 4);
}

inline void lower_conv_3d(Operation& op) {
  const Op order = Transpose{{4, 0, 1, 2, 3}};
  convolve(op, window_of(op, 3, 5), op.weights(1, &order), 4);
}

/// A transposed convolution, whose output has the shape `size`. The padding is that of the convolution from
/// the output back to the input. Gives real numbers to `finish`, which yields them.
template <class Finish>
void spread(Operation& op, const Window& window, const std::vector<ValueId>& operands, Term size, Finish finish) {
  ConvTranspose layer{window};
  const Term weights = size.sibling(operands[1]);
  const Shape kernel = weights.shape();
  const std::size_t axes = window.strides.size();
  if (const Status status = check_window(window, axes); !status) {
    op.builder.fail(status.error());
    return;
  }
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (const Tensor known = op.builder.data(op.entry(size.id, static_cast<std::int64_t>(axis) + 1))) {
      layer.output_size.push_back(std::clamp<std::int64_t>(known.integer(0), 0, max_extent));
    }
  }
  layer.window.padding = Padding::Explicit;
  if (layer.output_size.size() == axes && kernel.is_static() && kernel.rank() == axes + 2) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
      layer.window.pads_begin.push_back(
          slide_window(window, axis, layer.output_size[axis], kernel[axis + 1]).pad_begin);
    }
    return finish(op.builder.add(layer, operands));
  }
  // The size is known only at run time, so the largest output is computed, and cut.
  layer.output_size = {};
  for (const std::int64_t stride : window.strides) {
    layer.output_padding.push_back(stride - 1);
  }
  finish(op.builder.add(layer, operands));
  const Term wanted = slice(size, 0, 1, -1);
  Term start = wanted * 0;
  if (window.padding != Padding::Explicit) {
    const Term strides = size.ints(window.strides);
    const Term reach =
        (shape_of(weights, 1, -1) - 1) * (window.dilations.empty() ? size.ints({1}) : size.ints(window.dilations));
    start = maximum((wanted - 1) / strides * strides + reach + 1 - wanted, 0) / 2;
  }
  const Term whole = size.sibling(op.scope.value(op.output_index()));
  const Term cut = add(Slice{}, {whole, start, start + wanted, size.ints(axis_range(1, axes + 1))});
  op.yield(reshape(cut, {shape_of(whole, 0, 1), wanted, shape_of(whole, -1)}).id);
}

/// Inputs: the output's shape, weights, x, bias.
inline void spread_builtin(Operation& op, const Window& window, ValueId weights, int activation_id) {
  spread(op, window, {op.real(2), weights, op.bias(3, 2, 1)}, cast(op.term(0), DType::Int64),
         [&](ValueId y) { op.yield_activated(y, activation_id); });
}

inline void lower_transpose_conv(Operation& op) { spread_builtin(op, window_of(op, 2), op.weights(1), 3); }

inline void lower_conv_3d_transpose(Operation& op) {
  const Op order = Transpose{{3, 0, 1, 2, 4}};
  spread_builtin(op, window_of(op, 3, 5), op.weights(1, &order), 4);
}

inline void lower_fully_connected(Operation& op) {
  if (op.options.scalar<std::uint8_t>(1) != 0 || op.options.has(5)) {
    op.fail(unsupported("shuffled weights and quant_spec are not supported"));
  }
  const bool fits = op.flag(2) || (op.shape(0).rank() == 2 && op.shape(0)[1] == op.shape(1).at_or(1, dynamic));
  const ValueId x =
      fits ? op.real(0)
           : op.dequantized(op.reshape(op.stored(0), op.joined({op.builder.ints({-1}), op.extent(op.stored(1), 1)})),
                            op.declared(0));
  op.yield_activated(op.builder.add(Dense{}, {x, op.weights(1), op.bias(2, 0, 1)}), 0);
}

/// For an int32 output, TFLite multiplies the stored integers, whatever their scales and zero points are.
inline void lower_batch_matmul(Operation& op) {
  const MatMul layer{op.flag(0), op.flag(1)};
  if (op.declared_output().info.type != DType::Int32) {
    return op.yield_real(op.builder.add(layer, {op.real(0), op.real(1)}));
  }
  op.yield(op.builder.add(layer, {op.cast(op.stored(0), DType::Int32), op.cast(op.stored(1), DType::Int32)}));
}

inline ValueId pooled(Operation& op, PoolOp function, ValueId x) {
  return op.builder.add(Pool{function, spatial_option(op, 3, 2), window_of(op, 2)}, {x});
}

template <PoolOp Function>
void lower_pool(Operation& op) {
  op.yield_activated(pooled(op, Function, op.real_at_output_scale(0)), 5);
}

inline void lower_l2_pool(Operation& op) {
  const ValueId mean = pooled(op, PoolOp::Average, op.builder.add(Unary{UnaryOp::Square}, {op.real(0)}));
  op.yield_activated(op.builder.add(Unary{UnaryOp::Sqrt}, {mean}), 5);
}

inline void lower_resize_bilinear(Operation& op) {
  op.require(!op.flag(2) || !op.flag(3), "align_corners and half_pixel_centers exclude each other");
  const Coordinates coordinates =
      op.flag(2) ? Coordinates::AlignCorners : (op.flag(3) ? Coordinates::HalfPixel : Coordinates::Asymmetric);
  const Resize layer{.interpolation = Interpolation::Linear, .coordinates = coordinates, .axes = {1, 2}};
  op.yield_real(op.builder.add(layer, {op.real_at_output_scale(0), no_value, op.stored(1)}));
}

/// The input cell of each output cell. TFLite multiplies by a float ratio, whose rounding can move a cell.
inline ValueId nearest_cells(Operation& op, ValueId input, ValueId output, bool aligned, bool centred) {
  GraphBuilder& builder = op.builder;
  const ValueId one = builder.ints({1});
  // Corners align unless the output has one cell.
  const ValueId inset =
      aligned ? op.binary(BinaryOp::Min, op.binary(BinaryOp::Sub, output, one), one) : builder.ints({0});
  const auto span = [&](ValueId extent) { return op.cast(op.binary(BinaryOp::Sub, extent, inset), DType::Float32); };
  const ValueId ratio = op.binary(BinaryOp::Div, span(input), span(output));
  // The halves are added in double, so that no pass or kernel can fuse a sum with the product.
  const auto plus_half = [&](ValueId x, bool adds) {
    return op.binary(BinaryOp::Add, op.cast(x, DType::Float64), builder.scalar(adds ? 0.5 : 0, DType::Float64));
  };
  const ValueId cells = builder.add(Range{}, {builder.ints({0}), output, one});
  const ValueId places = op.binary(BinaryOp::Mul, op.cast(plus_half(cells, centred), DType::Float32), ratio);
  return op.binary(BinaryOp::Min, op.cast(plus_half(places, aligned), DType::Int64),
                   op.binary(BinaryOp::Sub, input, one));
}

inline void lower_resize_nearest(Operation& op) {
  const bool aligned = op.flag(0);
  const bool centred = op.flag(1);
  ValueId x = op.stored(0);
  const ValueId repeated =
      op.builder.add(Resize{.coordinates = Coordinates::Asymmetric, .rounding = NearestRounding::Floor, .axes = {1, 2}},
                     {x, no_value, op.stored(1)});
  const Shape from = op.shape(0);
  const Shape to = op.builder.shape(repeated);
  // A ratio that is a power of two does not round, so each cell is repeated as often.
  const auto only_repeats = [&](std::size_t axis) {
    return from[axis] > 0 && to[axis] > 0 && to[axis] % from[axis] == 0 &&
           std::has_single_bit(static_cast<std::uint64_t>(to[axis] / from[axis]));
  };
  if (!aligned && only_repeats(1) && only_repeats(2)) {
    op.yield(repeated);
    return;
  }
  for (const std::int64_t axis : {2, 1}) {
    const ValueId cells =
        nearest_cells(op, op.extent(x, axis), op.entry(op.flat(op.int64(1)), axis - 1), aligned, centred);
    x = op.builder.add(Gather{axis}, {x, cells});
  }
  op.yield(x);
}

inline void lower_detection(Operation& op) {
  const FlexMap options(op.custom_options());
  const auto real = [&](const char* key) {
    const std::optional<double> number = options.number(key);
    op.require(number.has_value(), "its options are damaged, or lack {}", key);
    return static_cast<float>(number.value_or(0));
  };
  const auto count = [&](const char* key) { return convert_element<std::int64_t>(real(key)); };
  const DetectionPostProcess layer{count("num_classes"),
                                   count("max_detections"),
                                   options.number("use_regular_nms").value_or(0) != 0,
                                   convert_element<std::int64_t>(options.number("detections_per_class").value_or(100)),
                                   count("max_classes_per_detection"),
                                   real("nms_score_threshold"),
                                   real("nms_iou_threshold"),
                                   real("y_scale"),
                                   real("x_scale"),
                                   real("h_scale"),
                                   real("w_scale")};
  const std::vector<ValueId> results = op.builder.add_multi(layer, {op.real(0), op.real(1), op.real(2)}, 4);
  for (std::size_t i = 0; i < results.size(); ++i) {
    // Converters leave any type on these outputs, and TFLite makes them float32.
    op.scope.slot(op.output_index(i)).declaration = Declaration{};
    op.yield(results[i], i);
  }
}

inline constexpr auto spatial_rules = std::to_array<Rule>({
    {"AVERAGE_POOL_2D", 5, lower_pool<PoolOp::Average>},
    {"BATCH_MATMUL", 101, lower_batch_matmul},
    {"CONV_2D", 1, lower_conv_2d},
    {"CONV_3D", 106, lower_conv_3d},
    {"CONV_3D_TRANSPOSE", 106, lower_conv_3d_transpose},
    {"DEPTHWISE_CONV_2D", 2, lower_depthwise},
    {"FULLY_CONNECTED", 8, lower_fully_connected},
    {"L2_POOL_2D", 5, lower_l2_pool},
    {"MAX_POOL_2D", 5, lower_pool<PoolOp::Max>},
    {"RESIZE_BILINEAR", 15, lower_resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", 74, lower_resize_nearest},
    {"TFLite_Detection_PostProcess (custom)", 0, lower_detection},
    {"TRANSPOSE_CONV", 49, lower_transpose_conv},
});

}  // namespace inlay::detail::tflite
