// Window: how a kernel slides over one to three spatial axes. Spatial layers are channels-last: [N, spatial..., C].
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

enum class Padding : std::uint8_t {
  Explicit,
  SameUpper,  ///< ceil(size / stride) outputs; an odd cell of padding goes at the end.
  SameLower,  ///< The same, with the odd cell at the beginning.
};

constexpr const char* enum_names(Padding /*tag*/) { return "Explicit SameUpper SameLower"; }

/// What happens to a last window that does not fit.
enum class Overhang : std::uint8_t {
  Drop,
  KeepInside,  ///< Keep it if it starts before the end padding: ONNX's ceil_mode.
  Keep,
};

constexpr const char* enum_names(Overhang /*tag*/) { return "Drop KeepInside Keep"; }

namespace detail {

inline constexpr std::size_t max_spatial_rank = 3;

/// One spatial axis with its padding resolved. The defaults describe an axis that is not there.
struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_begin = 0;
  std::int64_t pad_end = 0;

  [[nodiscard]] constexpr std::int64_t span() const { return (kernel - 1) * dilation + 1; }

  [[nodiscard]] constexpr bool is_pointwise() const {
    return kernel == 1 && stride == 1 && pad_begin == 0 && input == output;
  }

  constexpr void split_padding(std::int64_t total, Padding padding) {
    total = std::max<std::int64_t>(total, 0);
    pad_begin = padding == Padding::SameUpper ? total / 2 : total - total / 2;
    pad_end = total - pad_begin;
  }
};

/// A list that is empty, or has one entry of at least `least` per spatial axis.
[[gnu::cold]] inline Status check_spatial_list(const char* name, const Dims& list, std::size_t axes,
                                               std::int64_t least) {
  const auto fits = [&](std::int64_t item) { return item >= least && item <= max_extent; };
  if ((!list.empty() && list.size() != axes) || !std::all_of(list.begin(), list.end(), fits)) {
    return malformed("{} is {}, expected {} number(s) from {} to {}", name, list, axes, least, max_extent);
  }
  return {};
}

}  // namespace detail

/// Each list has one entry per spatial axis, or none for the default.
struct Window {
  Dims strides{};
  Dims dilations{};
  Dims pads_begin{};
  Dims pads_end{};
  Padding padding = Padding::Explicit;

  [[gnu::cold]] void fields(Fields& field) {
    field(20, "strides", strides);
    field(21, "dilations", dilations);
    field(22, "pads_begin", pads_begin);
    field(23, "pads_end", pads_end);
    field(24, "padding", padding);
  }
};

namespace detail {

[[gnu::cold]] inline Status check_window(const Window& window, std::size_t axes) {
  INLAY_TRY(check_spatial_list("strides", window.strides, axes, 1));
  INLAY_TRY(check_spatial_list("dilations", window.dilations, axes, 1));
  INLAY_TRY(check_spatial_list("pads_begin", window.pads_begin, axes, 0));
  return check_spatial_list("pads_end", window.pads_end, axes, 0);
}

/// The stated numbers for one axis; `output` is left dynamic.
constexpr WindowAxis stated_axis(const Window& window, std::size_t axis, std::int64_t input, std::int64_t kernel) {
  return {input,
          dynamic,
          kernel,
          window.strides.at_or(axis, 1),
          window.dilations.at_or(axis, 1),
          window.pads_begin.at_or(axis, 0),
          window.pads_end.at_or(axis, 0)};
}

/// `output` is 0 if not even one window fits.
[[gnu::noinline]] constexpr WindowAxis slide_window(const Window& window, std::size_t axis, std::int64_t input,
                                                    std::int64_t kernel, Overhang overhang = Overhang::Drop) {
  WindowAxis a = stated_axis(window, axis, input, kernel);
  if (input == dynamic || kernel == dynamic) {
    return a;
  }
  if (window.padding != Padding::Explicit) {
    a.output = divide_up(input, a.stride);
    a.split_padding((a.output - 1) * a.stride + a.span() - input, window.padding);
    return a;
  }
  const std::int64_t room = input + a.pad_begin + a.pad_end - a.span();
  const std::int64_t reach = room + (overhang == Overhang::Drop ? 0 : a.stride - 1);
  a.output = reach < 0 ? 0 : reach / a.stride + 1;
  if (overhang == Overhang::KeepInside && a.output > 0 && (a.output - 1) * a.stride >= input + a.pad_begin) {
    --a.output;
  }
  return a;
}

/// [N, outputs..., channels] for an input of [N, spatial..., C].
[[gnu::cold]] inline Result<Shape> windowed_shape(const Window& window, const Shape& input, const Dims& kernel,
                                                  std::int64_t channels, Overhang overhang = Overhang::Drop) {
  INLAY_TRY(check_window(window, kernel.size()));
  Shape shape{input[0]};
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    shape.push_back(slide_window(window, axis, input[axis + 1], kernel[axis], overhang).output);
    if (kernel[axis] == 0 || (shape.back() == 0 && input[axis + 1] != 0)) {
      return malformed("a window of {} does not fit the channels-last input {}", kernel, input);
    }
  }
  shape.push_back(channels);
  return shape;
}

}  // namespace detail
}  // namespace inlay
