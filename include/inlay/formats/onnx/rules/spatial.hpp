// Convolution, pooling and resizing. ONNX is channels-first, so each layer gets a Transpose on either side.
#pragma once

#include "inlay/formats/onnx/rules/movement.hpp"
#include "inlay/formats/onnx/windows.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/resize.hpp"
#include "inlay/layers/scatter.hpp"

namespace inlay::detail::onnx::rules {

inline Term convolve(Call& c, Term x, Term weights, Term bias) {
  const std::size_t rank = convolution_rank(c, x, weights);
  const Conv layer{read_window(c, rank - 2), c.bounded("group", 1, 1)};
  return channels_first(add(layer, {channels_last(c.with_rank(x, rank), rank), channels_last(weights, rank), bias}),
                        rank);
}

inline Term conv(Call& c) { return convolve(c, c.input(0), c.input(1), c.optional(2)); }

inline Term conv_transpose(Call& c) {
  Term weights = c.input(1);
  const std::size_t rank = convolution_rank(c, c.input(0), weights);
  ConvTranspose layer{read_window(c, rank - 2), c.bounded("group", 1, 1), c.dims("output_padding")};
  if (const Dims size = c.dims("output_shape"); !size.empty()) {
    // Some exporters list the batch and the channels too.
    layer.output_size.append(size, size.size() == rank ? 2 : 0);
    layer.window.padding = layer.window.padding == Padding::SameUpper ? Padding::SameUpper : Padding::SameLower;
  }
  // From [C, O / groups, kernel...] to [O, kernel..., C / groups].
  if (layer.groups == 1) {
    weights = move_axis(weights, rank, 0, rank - 1);
  } else {
    const Term grouped = move_axis(reshape(weights, {layer.groups, -1, shape_of(weights, 1)}), rank + 1, 1, rank);
    weights = reshape(grouped, {-1, shape_of(grouped, 2)});
  }
  return channels_first(add(layer, {channels_last(c.input(0), rank), weights, c.optional(2)}), rank);
}

inline Pool read_pool(Call& c, PoolOp op) {
  const Dims kernel = read_kernel(c);
  return {op, kernel, read_window(c, kernel.size()), c.flag("ceil_mode") ? Overhang::KeepInside : Overhang::Drop,
          op == PoolOp::Average && c.flag("count_include_pad")};
}

inline Term pool(const Pool& layer, Term x) {
  const std::size_t rank = layer.kernel.size() + 2;
  return channels_first(add(layer, {channels_last(x, rank)}), rank);
}

/// Where in the whole flattened x each maximum first occurs.
inline Term indices_of_maxima(const Pool& layer, Term x, Term maxima, bool column_major) {
  const std::size_t axes = layer.kernel.size();
  const Term sizes = shape_of(x, 2);
  const Term area = product_of(sizes);
  const Taps taps = window_taps(layer.window, axes, sizes, x.ints(layer.kernel), layer.overhang);
  const Term planes = shape_of(x, 0, 2);
  const Term found =
      equal(unfold(x, taps), reshape(maxima, {planes, 1, product_of(taps.windows)})) & (taps.cells < area);
  const Term tap = add(ArgReduce{2}, {cast(found, DType::UInt8)});
  Term cell = add(GatherElements{2}, {expand(taps.cells, {planes, 1, 1}), tap});
  if (column_major) {
    const Term numbered = add(Transpose{}, {reshape(counting(area), {reversed(sizes, 0)})});
    cell = gather(reshape(numbered, {-1}), cell);
  }
  return reshape(cell + reshape(counting(product_of(planes)) * area, {planes, 1, 1}), {shape_of(maxima)});
}

inline Term max_pool(Call& c) {
  const Pool layer = read_pool(c, PoolOp::Max);
  const DType type = c.input(0).type();
  const Term x = cast(c.input(0), size_of(type) == 1 ? DType::Float32 : type);
  const Term maxima = pool(layer, x);
  if (const bool column_major = c.flag("storage_order"); c.wants(1)) {
    c.set_output(1, indices_of_maxima(layer, x, maxima, column_major));
  }
  return cast(maxima, type);
}

inline Term average_pool(Call& c) { return pool(read_pool(c, PoolOp::Average), c.input(0)); }

/// The p-norm of whatever `sum` adds up.
template <class Sum>
Term lp_norm(Call& c, const Sum& sum) {
  c.widen();
  const double p = c.opset < 2 ? c.real("p", 2) : static_cast<double>(c.bounded("p", 2, 1));
  if (p == 2) {
    return unary(UnaryOp::Sqrt, sum(unary(UnaryOp::Square, c.input(0))));
  }
  return power(sum(power(unary(UnaryOp::Abs, c.input(0)), p)), 1 / p);
}

inline Term lp_pool(Call& c) {
  return lp_norm(c, [&](Term x) { return pool(read_pool(c, PoolOp::Sum), x); });
}

template <ReduceOp Operation>
Term over_space(Term x) {
  return reduce(Operation, x, axes_from(x, 2));
}

inline Term global_average_pool(Call& c) { return over_space<ReduceOp::Mean>(c.input(0)); }
inline Term global_max_pool(Call& c) { return over_space<ReduceOp::Max>(c.input(0)); }
inline Term global_lp_pool(Call& c) { return lp_norm(c, over_space<ReduceOp::Sum>); }

/// The indices refer to the shape that the pooling implies. A larger stated shape adds zeros at the ends.
inline Term max_unpool(Call& c) {
  const Term x = c.input(0);
  const Dims kernel = read_kernel(c);
  const Window window = read_window(c, kernel.size());
  Terms extents{shape_of(c.with_rank(x, kernel.size() + 2), 0, 2)};
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const WindowAxis a = stated_axis(window, axis, dynamic, kernel[axis]);
    extents.push_back((extent(x, static_cast<std::int64_t>(axis) + 2) - 1) * a.stride +
                      (a.span() - a.pad_begin - a.pad_end));
  }
  // The indices count in the stated shape, as they do in the input of the MaxPool that gave them.
  const Term shape = c.optional(2) ? c.input(2) : concat(extents, 0);
  const Term zeros = expand(x.scalar(0), {product_of(shape)});
  return reshape(add(ScatterElements{}, {zeros, as_list(c.input(1)), as_list(x)}), {shape});
}

inline Term col2im(Call& c) {
  const Term columns = c.with_rank(c.input(0), 3);
  const Term image = c.input(1);
  const std::int64_t axes = image.shape().product();
  if (axes < 1 || axes > static_cast<std::int64_t>(max_rank / 2)) {
    return c.fail(unsupported("the image shape must have a fixed length of 1 to {}", max_rank / 2));
  }
  const auto count = static_cast<std::size_t>(axes);
  const Term cells = window_taps(read_window(c, count), count, image, reshape(c.input(2), {axes})).cells;
  const Term batch = extent(columns, 0);
  const Term channels = extent(columns, 1) / extent(cells, 0);
  const Term updates = reshape(columns, {batch, channels, product_of(shape_of(cells))});
  // One spare cell takes all that falls on the padding.
  const Term zeros = expand(columns.scalar(0), {batch, channels, product_of(image) + 1});
  const Term sums =
      add(ScatterElements{2, ScatterOp::Add}, {zeros, expand(as_list(cells), {shape_of(updates)}), updates});
  return reshape(slice(sums, 2, 0, -1), {batch, channels, image});
}

/// Upsample, and Resize at opset 10, whose nearest cell is the next one up on an axis that shrinks.
inline Term resize_by_scales(Call& c, Term scales) {
  const bool nearest = c.choice("mode", "nearest linear bilinear") == 0;
  Resize layer{nearest ? Interpolation::Nearest : Interpolation::Linear, Coordinates::Asymmetric,
               NearestRounding::Ceil};
  const Tensor known = scales.data();
  bool may_shrink = !known;
  for (std::size_t i = 0; known && i < known.size(); ++i) {
    may_shrink = may_shrink || known.real(i) < 1;
  }
  Term x = c.input(0);
  if (nearest && may_shrink && c.opset == 10) {
    x = add(layer, {x, minimum(scales, 1)});
    scales = maximum(scales, 1);
  }
  layer.rounding = NearestRounding::Floor;
  return add(layer, {x, scales});
}

inline Term upsample(Call& c) {
  if (c.opset < 7 && !c.has("scales")) {
    const std::array<float, 4> scales{1, 1, c.real("height_scale", 0), c.real("width_scale", 0)};
    return resize_by_scales(c, float_list(c, scales));
  }
  return resize_by_scales(c, c.opset < 9 ? float_list(c, c.reals("scales")) : c.input(1));
}

inline Term resize(Call& c) {
  if (c.opset < 11) {
    return resize_by_scales(c, c.input(1));
  }
  const Resize layer{
      c.choice<Interpolation>("mode", "nearest linear cubic"),
      c.choice<Coordinates>("coordinate_transformation_mode",
                            "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
                            "tf_half_pixel_for_nn tf_crop_and_resize"),
      c.choice<NearestRounding>("nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"),
      c.choice<AspectRatio>("keep_aspect_ratio_policy", "stretch not_larger not_smaller"),
      c.dims("axes"),
      c.real("cubic_coeff_a", -0.75F),
      c.flag("exclude_outside"),
      c.flag("antialias"),
      c.real("extrapolation_value", 0)};
  const auto given = [&](std::size_t i) { return c.optional(i).shape().product() == 0 ? c.none() : c.optional(i); };
  const Term x = c.input(0);
  const Term region = given(1);
  const Term scales = given(2);
  const Term sizes = given(3);
  return add(layer, {x, scales, sizes, layer.coordinates == Coordinates::CropAndResize ? region : c.none()});
}

inline constexpr auto spatial = std::to_array<Operator>({
    {"AveragePool", average_pool},
    {"Col2Im", col2im},
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"GlobalAveragePool", global_average_pool},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global_max_pool},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
    {"MaxUnpool", max_unpool},
    {"Resize", resize},
    {"Upsample", upsample},
});

}  // namespace inlay::detail::onnx::rules
