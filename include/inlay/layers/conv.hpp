// Convolution and its transpose, over one to three spatial axes.
#pragma once

#include "inlay/layers/unary.hpp"
#include "inlay/layers/weight_types.hpp"
#include "inlay/layers/window.hpp"

namespace inlay {
namespace detail {

/// The spatial extents of weights laid out as [O, kernel..., C / groups].
constexpr Dims kernel_extents(const Shape& weights) {
  Dims kernel;
  kernel.append(weights, 1, weights.rank() - 1);
  return kernel;
}

/// Checks inputs 0 to 2 of a convolution against each other, and returns input 0's shape with the weights' rank.
[[gnu::cold]] inline Result<Shape> check_convolution(const Inference& in, std::int64_t groups) {
  const Shape& weights = in.shape(1);
  const Shape x = in.shape(0).ranked() ? in.shape(0) : Shape::of_rank(weights.rank());
  INLAY_TRY(in.expect_rank(1, "the weight tensor", 3, max_spatial_rank + 2));
  INLAY_TRY(in.expect_shape(0, "the input", Shape::of_rank(weights.rank())));
  if (groups < 1 || groups > max_extent ||
      (weights[0] != dynamic && (weights[0] % groups != 0 || (weights[0] == 0 && groups > 1)))) {
    return malformed("{} output channels do not divide into {} group(s)", weights[0], groups);
  }
  if (const std::int64_t expected = extent_product(weights.back(), groups); !extents_agree(x.back(), expected)) {
    return malformed("the input has {} channels, but the weights expect {}", x.back(), expected);
  }
  INLAY_TRY(in.expect_shape(2, "the bias", {weights[0]}));
  return x;
}

[[gnu::cold]] inline Status infer_convolution(Inference& in, const Window& window, std::int64_t groups) {
  if (const Shape& weights = in.shape(1); weights.ranked()) {
    INLAY_TRY_ASSIGN(const Shape x, check_convolution(in, groups));
    INLAY_TRY_ASSIGN(in.output().shape, windowed_shape(window, x, kernel_extents(weights), weights[0]));
  }
  return {};
}

}  // namespace detail

/// Inputs: x [N, spatial..., C], weights [O, kernel..., C / groups], bias [O]?, residual (the output's shape)?.
/// Computes activation(convolution + bias + residual).
struct Conv {
  static constexpr LayerTraits traits{.id = 5, .name = "Conv", .inputs = {2, 4}, .takes_unranked = true};

  Window window{};
  std::int64_t groups = 1;
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    window.fields(field);
    field(1, "groups", groups);
    activation.activation_fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::expect_weight_types(in));
    return detail::check_unary(activation.op, in.type(0));
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::infer_convolution(in, window, groups));
    return in.expect_shape(3, "the residual", in.output().shape);
  }
};

/// Inputs: x [N, spatial..., C], weights [O, kernel..., C / groups], bias [O]?.
/// Input cell i and tap k add to output cell i * stride + k * dilation - pad_begin.
struct ConvTranspose {
  static constexpr LayerTraits traits{.id = 6, .name = "ConvTranspose", .inputs = {2, 3}, .takes_unranked = true};

  /// With Same padding, the output is output_size if that is given, and else input * stride.
  Window window{};
  std::int64_t groups = 1;
  /// Extra cells at the end of each spatial axis.
  Dims output_padding{};
  /// The spatial extents of the output, if they are stated.
  Dims output_size{};
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    window.fields(field);
    field(1, "groups", groups);
    field(2, "output_padding", output_padding);
    field(3, "output_size", output_size);
    activation.activation_fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::expect_weight_types(in));
    return detail::check_unary(activation.op, in.type(0));
  }

  Status infer_shapes(Inference& in) const;
};

namespace detail {

constexpr WindowAxis spread_window(const ConvTranspose& layer, std::size_t axis, std::int64_t input,
                                   std::int64_t kernel) {
  WindowAxis a = stated_axis(layer.window, axis, input, kernel);
  a.output = layer.output_size.at_or(axis, dynamic);
  if (input == dynamic || kernel == dynamic) {
    return a;
  }
  const std::int64_t full = (input - 1) * a.stride + a.span() + layer.output_padding.at_or(axis, 0);
  if (layer.window.padding == Padding::Explicit) {
    a.output = layer.output_size.at_or(axis, std::max<std::int64_t>(full - a.pad_begin - a.pad_end, 0));
  } else {
    a.output = layer.output_size.at_or(axis, input * a.stride);
    a.split_padding(full - a.output, layer.window.padding);
  }
  return a;
}

}  // namespace detail

[[gnu::cold]] inline Status ConvTranspose::infer_shapes(Inference& in) const {
  if (!in.shape(1).ranked()) {
    return {};
  }
  INLAY_TRY_ASSIGN(const Shape x, detail::check_convolution(in, groups));
  const Dims kernel = detail::kernel_extents(in.shape(1));
  INLAY_TRY(detail::check_window(window, kernel.size()));
  INLAY_TRY(detail::check_spatial_list("output_padding", output_padding, kernel.size(), 0));
  INLAY_TRY(detail::check_spatial_list("output_size", output_size, kernel.size(), 1));
  Shape shape{x[0]};
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    shape.push_back(detail::spread_window(*this, axis, x[axis + 1], kernel[axis]).output);
    if (kernel[axis] == 0 || shape.back() == 0) {
      return detail::malformed("a window of {} on the channels-last input {} leaves no output", kernel, x);
    }
  }
  shape.push_back(in.shape(1)[0]);
  return in.yield(shape);
}

}  // namespace inlay
