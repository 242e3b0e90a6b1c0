// The attributes of operators that slide a window, and the cells that such a window visits.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/window.hpp"

namespace inlay::detail::onnx {

/// After a failure, the default window.
inline Window read_window(Call& c, std::size_t axes) {
  Window window{c.dims("strides"), c.dims("dilations")};
  const Ints pads(c.integers("pads"));
  window.pads_begin.append(pads, 0, axes);
  window.pads_end.append(pads, axes);
  const std::size_t automatic = c.choice("auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID");
  window.padding = static_cast<Padding>(automatic % 3);
  Status status = check_window(window, axes);
  if (!pads.empty() && pads.size() != 2 * axes) {
    status = malformed("pads is {}, expected {} numbers", pads, 2 * axes);
  } else if (automatic != 0 && pads != Ints::filled(pads.size(), 0)) {
    status = malformed("it has both auto_pad and the pads {}", pads);
  }
  return status ? window : (c.fail(status), Window());
}

/// The attribute kernel_shape. After a failure, one cell on one axis.
inline Dims read_kernel(Call& c) {
  c.require("kernel_shape");
  const Dims kernel = c.dims("kernel_shape");
  Status status = check_spatial_list("kernel_shape", kernel, kernel.size(), 1);
  if (kernel.empty() || kernel.size() > max_spatial_rank) {
    status = unsupported("kernel_shape is {}, expected 1 to {} numbers", kernel, max_spatial_rank);
  }
  return status ? kernel : (c.fail(status), Dims{1});
}

/// The number of axes of a convolution's input and weights.
inline std::size_t convolution_rank(Call& c, Term x, Term weights) {
  const Dims kernel = c.has("kernel_shape") ? read_kernel(c) : Dims();
  if (kernel.empty()) {
    return c.rank(weights.shape().ranked() ? weights : x, 3, max_spatial_rank + 2);
  }
  Shape expected = Shape::of_rank(2);
  expected.append(kernel);
  if (!weights.shape().agrees_with(expected)) {
    c.fail(malformed("kernel_shape is {}, but the weights have shape {}", kernel, weights.shape()));
  }
  return expected.rank();
}

/// Where a window lies along one axis.
struct AxisTaps {
  /// [taps, windows]. Outside the input where the window covers padding.
  Term cells;
  Term windows;
};

/// Window::slide on terms. `size` and `kernel` are lists of one number.
inline AxisTaps axis_taps(const Window& window, std::size_t axis, Term size, Term kernel, Overhang overhang) {
  const WindowAxis a = stated_axis(window, axis, dynamic, dynamic);
  const Term span = (kernel - 1) * a.dilation + 1;
  Term before = size.ints({a.pad_begin});
  Term windows;
  if (window.padding != Padding::Explicit) {
    windows = (size + (a.stride - 1)) / a.stride;
    const Term total = maximum((windows - 1) * a.stride + span - size, 0);
    before = (total + (window.padding == Padding::SameUpper ? 0 : 1)) / 2;
  } else if (overhang == Overhang::Drop) {
    windows = (size + (a.pad_begin + a.pad_end + a.stride) - span) / a.stride;
  } else {
    windows = minimum((size + (a.pad_begin + a.pad_end + 2 * a.stride - 1) - span) / a.stride,
                      (size + (a.pad_begin + a.stride - 1)) / a.stride);
  }
  return {unsqueeze(counting(kernel) * a.dilation, {1}) + (counting(windows) * a.stride - before), windows};
}

struct Taps {
  /// [taps, windows], each flattened: an index into the flattened spatial axes, or one past their end for padding.
  Term cells;
  /// The number of windows along each axis.
  Term windows;
  /// For each axis, the unflattened index along it, which broadcasts to [kernel..., windows...].
  Terms coordinates;
};

/// `sizes` and `kernel` list the extents of `axes` spatial axes.
inline Taps window_taps(const Window& window, std::size_t axes, Term sizes, Term kernel,
                        Overhang overhang = Overhang::Drop) {
  Term cells = sizes.scalar(0);
  Term inside = sizes.scalar(1, DType::Bool);
  Terms windows;
  Terms coordinates;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const Term index = sizes.ints({static_cast<std::int64_t>(axis)});
    const Term size = gather(sizes, index);
    const AxisTaps taps = axis_taps(window, axis, size, gather(kernel, index), overhang);
    Dims others = axis_range(0, axis);
    others.append(axis_range(axis + 1, axes + axis));
    others.append(axis_range(axes + axis + 1, 2 * axes));
    const Term along = unsqueeze(taps.cells, others);
    cells = cells * size + along;
    inside = inside & (along >= 0) & (along < size);
    coordinates.push_back(along);
    windows.push_back(taps.windows);
  }
  return {add(Flatten{static_cast<std::int64_t>(axes)}, {where(inside, cells, product_of(sizes))}), concat(windows, 0),
          coordinates};
}

/// x [N, C, spatial...] as [N, C, taps, windows], with `padding` or zeros outside it.
inline Term unfold(Term x, const Taps& taps, Term padding = {}) {
  const Term flat = reshape(x, {shape_of(x, 0, 2), product_of(shape_of(x, 2))});
  return gather(pad_end(flat, 2, 1, padding), taps.cells, 2);
}

/// Finishes a convolution whose input is unfolded: `columns` holds [batch, C, taps, windows] under any shape.
inline Term convolve_columns(Call& c, Term columns, Term batch, Term weights, const Taps& taps) {
  const std::int64_t groups = c.bounded("group", 1, 1);
  const Term depth = product_of(shape_of(weights, 1));
  const Term sums =
      matmul(reshape(weights, {groups, -1, depth}), reshape(columns, {batch, groups, depth, product_of(taps.windows)}));
  return reshape(sums, {batch, extent(weights, 0), taps.windows});
}

}  // namespace inlay::detail::onnx
