// Resize: interpolation along any axes, with ONNX's options, which cover the other formats' too.
#pragma once

#include <cmath>

#include "inlay/layers/expand.hpp"

namespace inlay {

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

constexpr const char* enum_names(Interpolation /*tag*/) { return "Nearest Linear Cubic"; }

/// Where output cell i lies in the input.
enum class Coordinates : std::uint8_t {
  HalfPixel,           ///< (i + 0.5) / scale - 0.5
  HalfPixelSymmetric,  ///< The same, centred when the output extent was rounded.
  PytorchHalfPixel,    ///< As HalfPixel, but 0 for an output of one cell.
  AlignCorners,        ///< i * (input - 1) / (output - 1)
  Asymmetric,          ///< i / scale
  HalfPixelUnshifted,  ///< (i + 0.5) / scale
  CropAndResize,       ///< As AlignCorners, within the region of interest.
};

constexpr const char* enum_names(Coordinates /*tag*/) {
  return "HalfPixel HalfPixelSymmetric PytorchHalfPixel AlignCorners Asymmetric HalfPixelUnshifted CropAndResize";
}

enum class NearestRounding : std::uint8_t { HalfDown, HalfUp, Floor, Ceil };

constexpr const char* enum_names(NearestRounding /*tag*/) { return "HalfDown HalfUp Floor Ceil"; }

/// How stated sizes apply: as they are, or as bounds for one scale that all listed axes share.
enum class AspectRatio : std::uint8_t { Stretch, NotLarger, NotSmaller };

constexpr const char* enum_names(AspectRatio /*tag*/) { return "Stretch NotLarger NotSmaller"; }

namespace detail {

[[gnu::cold]] inline Result<Dims> resized_axes(const Dims& axes, std::size_t rank) {
  return axes.empty() ? axis_range(0, rank) : resolve_axes(axes, rank);
}

/// The scale of entry i of the resolved axes. Needs a static input, and known scales or sizes.
[[gnu::cold]] inline double resize_scale(AspectRatio aspect_ratio, const Inputs& in, const Dims& resolved,
                                         std::size_t i) {
  if (in.has(1)) {
    return in.real(1, i);
  }
  const auto stated = [&](std::size_t entry) {
    return in.real(2, entry) / static_cast<double>(in.shape(0)[static_cast<std::size_t>(resolved[entry])]);
  };
  double shared = stated(i);
  for (std::size_t entry = 0; aspect_ratio != AspectRatio::Stretch && entry < resolved.size(); ++entry) {
    shared = aspect_ratio == AspectRatio::NotLarger ? std::min(shared, stated(entry)) : std::max(shared, stated(entry));
  }
  return shared;
}

}  // namespace detail

/// Inputs: x, scales?, sizes?, region? (all starts, then all ends, from 0 to 1). Give scales or sizes, with one entry
/// for each of `axes`.
struct Resize {
  static constexpr LayerTraits traits{.id = 37, .name = "Resize", .inputs = {1, 4}, .shape_inputs = 0b1110};

  Interpolation interpolation = Interpolation::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  NearestRounding rounding = NearestRounding::HalfDown;
  AspectRatio aspect_ratio = AspectRatio::Stretch;
  /// Empty means all.
  Dims axes{};
  float cubic_coefficient = -0.75F;
  /// Give no weight to cells outside the input, instead of repeating the edge.
  bool exclude_outside = false;
  bool antialias = false;
  /// What CropAndResize gives outside the input.
  float extrapolation = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "interpolation", interpolation);
    field(2, "coordinates", coordinates);
    field(3, "rounding", rounding);
    field(4, "aspect_ratio", aspect_ratio);
    field(5, "axes", axes);
    field(6, "cubic_coefficient", cubic_coefficient);
    field(7, "exclude_outside", exclude_outside);
    field(8, "antialias", antialias);
    field(9, "extrapolation", extrapolation);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    if (in.has(1) == in.has(2) || (coordinates == Coordinates::CropAndResize && !in.has(3))) {
      return detail::malformed("it needs either scales or sizes, and a region if it crops");
    }
    INLAY_TRY(in.expect_float(1, "the list of scales"));
    INLAY_TRY(in.expect_integer(2, "the list of sizes"));
    return in.expect_float(3, "the region");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    Shape shape = in.shape(0);
    INLAY_TRY_ASSIGN(const Dims resolved, detail::resized_axes(axes, shape.rank()));
    const auto count = static_cast<std::int64_t>(resolved.size());
    INLAY_TRY(in.expect_count(1, "the list of scales", count));
    INLAY_TRY(in.expect_count(2, "the list of sizes", count));
    INLAY_TRY(in.expect_count(3, "the region", 2 * count));
    for (std::size_t i = 0; i < resolved.size(); ++i) {
      INLAY_TRY_ASSIGN(shape[static_cast<std::size_t>(resolved[i])], output_extent(in, resolved, i));
    }
    if (in.shape(0).product() == 0 && shape.product() > 0) {
      return detail::malformed("cannot resize the empty {} to {}", in.shape(0), shape);
    }
    return in.yield(shape);
  }

 private:
  [[nodiscard, gnu::cold]] Result<std::int64_t> output_extent(const Inputs& in, const Dims& resolved,
                                                              std::size_t i) const {
    const std::int64_t extent = in.shape(0)[static_cast<std::size_t>(resolved[i])];
    if (in.has(2) && aspect_ratio == AspectRatio::Stretch) {
      INLAY_TRY_ASSIGN(const Shape sizes, detail::extents_in(in, 2));
      return sizes[i];
    }
    if (in.has(1) ? !in.known(1) || extent == dynamic : !in.known(2) || !in.shape(0).is_static()) {
      return dynamic;
    }
    const double factor = detail::resize_scale(aspect_ratio, in, resolved, i);
    if (!(factor > 0)) {
      return detail::malformed("the scale of axis {} is {}, expected a positive number", resolved[i], factor);
    }
    // The product is formed in float, as the exporters' own frameworks do: 10 * 0.7f is 7 there, and 6 in double.
    const double exact = in.has(1) ? static_cast<float>(factor) * static_cast<float>(extent)
                                   : factor * static_cast<double>(extent) + 0.5;
    return factor == 1 ? extent : detail::convert_element<std::int64_t>(exact);
  }
};

}  // namespace inlay
