// Convolutions, pooling, resizing and detection, as Arm NN layers.
#pragma once

#include "inlay/formats/armnn/export_math.hpp"
#include "inlay/formats/armnn/export_movement.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/detection.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/resize.hpp"

namespace inlay::detail::armnn {

/// The descriptor fields for a channels-last window. `resolve(i)` gives spatial axis i.
template <class Resolve>
Result<std::vector<FieldValue>> window_fields(const ExportStep& step, Kind kind, Resolve resolve) {
  INLAY_TRY(expect_float(step));
  const std::span<const AxisFields> names = axis_fields(kind);
  if (step.shape(0).rank() != names.size() + 2) {
    return unsupported("over {} spatial axes", step.shape(0).rank() - 2);
  }
  const bool pools = kind == Kind::Pooling2d || kind == Kind::Pooling3d;
  const bool dilates = !pools && kind != Kind::TransposeConvolution2d;
  std::vector<FieldValue> fields{{"dataLayout", names.size() == 2 ? 0 : 2}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const WindowAxis a = resolve(i);
    fields.insert(fields.end(),
                  {{names[i].stride, a.stride}, {names[i].pad_begin, a.pad_begin}, {names[i].pad_end, a.pad_end}});
    if (pools || dilates) {
      fields.emplace_back(pools ? names[i].pool : names[i].dilation, pools ? a.kernel : a.dilation);
    }
    if ((!dilates && a.dilation != 1) || a.pad_end < 0 || (pools && std::max(a.pad_begin, a.pad_end) >= a.kernel)) {
      return unsupported("this dilation or padding");
    }
  }
  return fields;
}

/// Part `index` of `count` along the first axis of constant input i.
inline Result<Connection> constant_part(const ExportStep& step, std::size_t i, std::int64_t index, std::int64_t count) {
  INLAY_TRY_ASSIGN(Constant part, step.real_constant(i));
  part.type.shape[0] /= count;
  const TensorInfo info{part.data.type(), part.type.shape};
  INLAY_TRY_ASSIGN(part.data, Tensor::copy(info, part.data.bytes().subspan(
                                                     static_cast<std::size_t>(index) * info.bytes(), info.bytes())));
  return add_constant_layer(step.model, part, step.node.name);
}

/// Arm NN has no groups, so each is a convolution of its own.
inline Result<Connection> add_groups(const ExportStep& step, std::int64_t groups, std::vector<FieldValue> fields) {
  Shape in = step.shape(0);
  Shape out = step.result().shape;
  in.back() /= groups;
  out.back() /= groups;
  fields.emplace_back("biasEnabled", step.has(2));
  std::vector<Connection> parts;
  for (std::int64_t group = 0; group < groups; ++group) {
    std::vector inputs{add_slice(step, step.input(0), {0, 0, 0, group * in.back()}, in)};
    for (std::size_t i = 1; i <= 2 && step.has(i); ++i) {
      INLAY_TRY_ASSIGN(inputs.emplace_back(), constant_part(step, i, group, groups));
    }
    parts.push_back(step.add(Kind::Convolution2d, inputs, fields, step.like(inputs[0], out)));
  }
  return add_concat(step, parts, 3);
}

inline Status export_conv(const ExportStep& step, const Conv& conv) {
  const Shape& x = step.shape(0);
  const bool depthwise = conv.groups > 1 && conv.groups == x.back();
  const bool volume = x.rank() == 5 && conv.groups == 1;
  const Kind kind = volume ? Kind::Convolution3d : (depthwise ? Kind::DepthwiseConvolution2d : Kind::Convolution2d);
  const auto resolve = [&](std::size_t i) { return slide_window(conv.window, i, x[i + 1], step.shape(1)[i + 1]); };
  INLAY_TRY_ASSIGN(const std::vector<FieldValue> fields, window_fields(step, kind, resolve));
  if (conv.groups > 1 && !depthwise) {
    INLAY_TRY_ASSIGN(const Connection y, add_groups(step, conv.groups, fields));
    return yield_activated(step, y, conv.activation);
  }
  Exported weights = step.value(1);
  if (kind != Kind::Convolution2d) {
    INLAY_TRY_ASSIGN(weights, step.transpose(weights, volume ? Dims{1, 2, 3, 4, 0} : Dims{3, 1, 2, 0}));
  }
  return yield_activated(step, add_weighted(step, kind, step.input(0), weights, fields, step.result().shape),
                         conv.activation);
}

inline Status export_conv_transpose(const ExportStep& step, const ConvTranspose& conv) {
  if (conv.groups != 1) {
    return unsupported("in groups");
  }
  const auto resolve = [&](std::size_t i) {
    WindowAxis a = spread_window(conv, i, step.shape(0)[i + 1], step.shape(1)[i + 1]);
    a.pad_end = (a.input - 1) * a.stride + a.span() - a.pad_begin - a.output;
    return a;
  };
  INLAY_TRY_ASSIGN(std::vector<FieldValue> fields, window_fields(step, Kind::TransposeConvolution2d, resolve));
  fields.emplace_back("biasEnabled", step.has(2));
  const Connection y = step.add(Kind::TransposeConvolution2d, {step.input(0)}, fields);
  for (std::size_t i = 1; i <= 2 && step.has(i); ++i) {
    INLAY_TRY_ASSIGN(step.model.layers[y.layer].constants[i - 1], step.real_constant(i));
  }
  return yield_activated(step, y, conv.activation);
}

inline Status export_pool(const ExportStep& step, const Pool& pool) {
  const Kind kind = pool.kernel.size() == 3 ? Kind::Pooling3d : Kind::Pooling2d;
  bool starts_past_input = false;
  const auto resolve = [&](std::size_t i) {
    const WindowAxis a = slide_window(pool.window, i, step.shape(0)[i + 1], pool.kernel[i], pool.overhang);
    starts_past_input |= (a.output - 1) * a.stride >= a.input + a.pad_begin;
    return a;
  };
  INLAY_TRY_ASSIGN(std::vector<FieldValue> fields, window_fields(step, kind, resolve));
  if (pool.op == PoolOp::Sum || starts_past_input) {
    return unsupported("a sum, or a window that starts past the input");
  }
  const bool rounds_up = pool.overhang != Overhang::Drop && pool.window.padding == Padding::Explicit;
  fields.insert(fields.end(), {{"poolType", pool.op == PoolOp::Average},
                               {"outputShapeRounding", rounds_up},
                               {"paddingMethod", !pool.count_padding}});
  return step.yield(step.add(kind, {step.input(0)}, fields));
}

inline Status export_lrn(const ExportStep& step, const Lrn& lrn) {
  if (lrn.before != lrn.after || step.shape(0).rank() != 4) {
    return unsupported("an even window, or an input without four axes");
  }
  return step.yield(step.add(Kind::Normalization, {step.input(0)},
                             {{"normSize", 2 * lrn.before + 1},
                              {"alpha", lrn.alpha},
                              {"beta", lrn.beta},
                              {"k", lrn.bias},
                              {"dataLayout", 0}}));
}

inline Status export_resize(const ExportStep& step, const Resize& resize) {
  using enum Coordinates;
  INLAY_TRY(expect_float(step));
  const Shape& x = step.shape(0);
  const Shape& y = step.result().shape;
  const std::size_t height = x[3] == y[3] ? 1 : 2;
  bool fits = x.rank() == 4 && x[0] == y[0] && (height == 1 || x[1] == y[1]) && !resize.antialias;
  INLAY_TRY_ASSIGN(const Dims axes, resized_axes(resize.axes, x.rank()));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<std::size_t>(axes[i]);
    // Arm NN's scale is always the ratio of the extents.
    fits &= std::fabs(resize_scale(resize.aspect_ratio, step.inputs(), axes, i) * static_cast<double>(x[axis]) -
                      static_cast<double>(y[axis])) < 1e-4;
  }
  const bool linear = resize.interpolation == Interpolation::Linear;
  const auto samples = [&](Coordinates coordinates, NearestRounding nearest) {
    return resize.coordinates == coordinates &&
           (linear || (resize.interpolation == Interpolation::Nearest && resize.rounding == nearest));
  };
  const bool corners = samples(AlignCorners, NearestRounding::HalfUp);
  const bool half = samples(HalfPixel, NearestRounding::HalfUp) ||
                    (samples(PytorchHalfPixel, NearestRounding::HalfUp) && std::min(y[height], y[height + 1]) > 1) ||
                    (!linear && samples(HalfPixelUnshifted, NearestRounding::Floor));
  if (!fits || !(corners || half || samples(Asymmetric, NearestRounding::Floor))) {
    return unsupported("these axes, or this way of sampling");
  }
  return step.yield(step.add(Kind::Resize, {step.input(0)},
                             {{"targetHeight", y[height]},
                              {"targetWidth", y[height + 1]},
                              {"method", linear},
                              {"dataLayout", height - 1},
                              {"alignCorners", corners},
                              {"halfPixelCenters", half}}));
}

inline Status export_detection(const ExportStep& step, const DetectionPostProcess& d) {
  if (step.shape(0)[2] != 4 || step.shape(1)[2] != d.classes + 1) {
    return unsupported("boxes with key points, or scores without a background");
  }
  INLAY_TRY_ASSIGN(const Constant anchors, step.real_constant(2));
  const Connection y = step.add(Kind::DetectionPostProcess, {step.input(0), step.input(1)},
                                {{"maxDetections", d.max_detections},
                                 {"maxClassesPerDetection", d.classes_per_detection},
                                 {"detectionsPerClass", d.detections_per_class},
                                 {"nmsScoreThreshold", d.score_threshold},
                                 {"nmsIouThreshold", d.overlap_threshold},
                                 {"numClasses", d.classes},
                                 {"useRegularNms", d.per_class},
                                 {"scaleX", d.x_scale},
                                 {"scaleY", d.y_scale},
                                 {"scaleW", d.width_scale},
                                 {"scaleH", d.height_scale}});
  Layer& layer = step.model.layers[y.layer];
  layer.constants = {anchors};
  layer.outputs.clear();
  for (std::uint32_t slot = 0; slot < 4; ++slot) {
    layer.outputs.push_back(*type_for(step.result(slot)));
    INLAY_TRY(step.yield(Connection{y.layer, slot}, slot));
  }
  return {};
}

inline constexpr std::array spatial_exports{
    export_rule<Conv, export_conv>,     export_rule<ConvTranspose, export_conv_transpose>,
    export_rule<Pool, export_pool>,     export_rule<Lrn, export_lrn>,
    export_rule<Resize, export_resize>, export_rule<DetectionPostProcess, export_detection>,
};

}  // namespace inlay::detail::armnn
