// The experimental operators that ONNX has since removed. Models from Core ML and Caffe2 still hold them.
#pragma once

#include "inlay/formats/onnx/rules/movement.hpp"

namespace inlay::detail::onnx::rules {

inline Term affine(Call& c) { return unary(UnaryOp::Affine, c.input(0), c.real("alpha", 1), c.real("beta", 0)); }

inline Term image_scaler(Call& c) {
  c.widen();
  const Term x = c.with_rank(c.input(0), 4);
  const Term y = scaled(x, c.real("scale", 1));
  return c.has("bias") ? y + along_axis(float_list(c, c.reals("bias")), x, 1) : y;
}

/// The border is left, top, right and bottom. `scale` is a height and a width, which replace the last two.
inline Term crop(Call& c) {
  const Term x = c.with_rank(c.input(0), 4);
  const Dims border = c.dims("border");
  const Dims size = c.dims("scale");
  const auto is_extent = [](std::int64_t number) { return number >= 0 && number <= max_extent; };
  if (border.size() != 4 || (!size.empty() && size.size() != 2) ||
      !std::all_of(border.begin(), border.end(), is_extent) || !std::all_of(size.begin(), size.end(), is_extent)) {
    return c.fail(malformed("border is {} and scale is {}, expected four extents and two", border, size));
  }
  const Term starts = x.ints({border[1], border[0]});
  const Term sizes = size.empty() ? shape_of(x, 2) - starts - x.ints({border[3], border[2]}) : x.ints(size);
  // Slice would clamp a crop that does not fit.
  return reshape(add(Slice{}, {x, starts, starts + sizes, x.ints({2, 3})}), {shape_of(x, 0, 2), sizes});
}

inline constexpr auto retired = std::to_array<Operator>({
    {"Affine", affine},
    {"Crop", crop},
    {"ImageScaler", image_scaler},
});

}  // namespace inlay::detail::onnx::rules
