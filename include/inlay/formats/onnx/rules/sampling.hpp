// Operators that read an image at computed places.
#pragma once

#include "inlay/formats/onnx/windows.hpp"
#include "inlay/layers/sample.hpp"

namespace inlay::detail::onnx::rules {

inline Term grid_sample(Call& c) {
  const Term x = c.input(0);
  const Term grid = c.input(1);
  const std::size_t rank = c.opset < 20 ? 4 : c.rank(x.shape().ranked() ? x : grid, 3, max_spatial_rank + 2);
  constexpr std::array modes{Interpolation::Linear, Interpolation::Nearest, Interpolation::Cubic};
  const GridSample layer{modes[c.choice("mode", "linear nearest cubic bilinear nearest bicubic") % 3],
                         c.choice<Outside>("padding_mode", "zeros border reflection"),
                         c.flag("align_corners") ? GridUnits::Centers : GridUnits::Edges};
  return channels_first(add(layer, {channels_last(x, rank), cast(c.with_rank(grid, rank), x.type())}), rank);
}

inline Term affine_grid(Call& c) {
  c.widen();
  const Term theta = c.with_rank(c.input(0), 3);
  const Term size = c.input(1);
  const std::int64_t axes = size.shape().is_static() ? size.shape().product() - 2 : theta.shape().at_or(1, dynamic);
  if (axes != 2 && axes != 3) {
    return c.fail(unsupported("the size must be known to have 4 or 5 entries"));
  }
  const bool align_corners = c.flag("align_corners");
  const Dims spatial = axis_range(1, static_cast<std::size_t>(axes) + 1);
  const Term columns = unsqueeze(reshape(theta, {gather(size, size.ints({0})), axes, axes + 1}), spatial);
  const auto column = [&](std::int64_t i) { return gather(columns, size.scalar(static_cast<double>(i)), -1); };
  Term grid = column(axes);
  for (std::int64_t i = 0; i < axes; ++i) {
    const Term count = gather(size, size.ints({-1 - i}));
    const Term cells = cast(count, theta.type());
    const Term twice = cast(counting(count), theta.type()) * 2;
    const Term coordinates = (align_corners ? twice / maximum(cells - 1, 1) : (twice + 1) / cells) - 1;
    grid = grid + along_axis(coordinates, grid, -2 - i) * column(i);
  }
  return grid;
}

inline Term pool_regions(const RegionPool& layer, Term x, Term regions, Term images) {
  return channels_first(add(layer, {channels_last(x, 4), regions, cast(images, DType::Int64)}), 4);
}

inline Term roi_align(Call& c) {
  const RegionPool layer{
      c.choice<RegionOp>("mode", "avg max"),
      c.bounded("output_height", 1, 1),
      c.bounded("output_width", 1, 1),
      c.real("spatial_scale", 1),
      c.bounded("sampling_ratio", 0, 0),
      c.opset >= 16 && !c.choice<bool>("coordinate_transformation_mode", "half_pixel output_half_pixel")};
  return pool_regions(layer, c.input(0), c.input(1), c.input(2));
}

inline Term max_roi_pool(Call& c) {
  const Dims size = c.dims("pooled_shape");
  if (size.size() != 2) {
    return c.fail(malformed("pooled_shape is {}, expected 2 numbers", size));
  }
  const Term regions = c.input(1);
  return pool_regions({RegionOp::Max, size[0], size[1], c.real("spatial_scale", 1)}, c.input(0), slice(regions, 1, 1),
                      as_list(slice(regions, 1, 0, 1)));
}

inline Term deform_conv(Call& c) {
  c.widen();
  const Term x = c.input(0);
  const Term weights = c.input(1);
  const std::size_t rank = convolution_rank(c, x, weights);
  const Term kernel = shape_of(weights, 2);
  const Taps taps = window_taps(read_window(c, rank - 2), rank - 2, shape_of(c.with_rank(x, rank), 2), kernel);
  const std::int64_t offset_groups = c.bounded("offset_group", 1, 1);
  const Term images = extent(x, 0) * offset_groups;
  const Term points = shape_of(taps.cells);

  Terms regular;
  for (const Term& coordinate : taps.coordinates) {
    regular.push_back(reshape(expand(coordinate, {kernel, taps.windows}), {points, 1}));
  }
  const Term offsets = reshape(c.input(2), {images, extent(taps.cells, 0), std::ssize(regular), extent(taps.cells, 1)});
  const Term grid = reversed(transpose(offsets, {0, 1, 3, 2}) + cast(concat(regular, 2), x.type()), 3);
  const Term grouped = reshape(x, {images, extent(x, 1) / offset_groups, shape_of(x, 2)});
  Term samples = add(GridSample{.units = GridUnits::Cells}, {channels_last(grouped, rank), grid});
  if (const Term mask = c.optional(4)) {
    samples = samples * reshape(mask, {images, points, 1});
  }
  const Term result = convolve_columns(c, channels_first(samples, 4), extent(x, 0), weights, taps);
  return c.optional(3) ? result + along_axis(c.input(3), result, 1) : result;
}

inline constexpr auto sampling = std::to_array<Operator>({
    {"AffineGrid", affine_grid},
    {"DeformConv", deform_conv},
    {"GridSample", grid_sample},
    {"MaxRoiPool", max_roi_pool},
    {"RoiAlign", roi_align},
});

}  // namespace inlay::detail::onnx::rules
