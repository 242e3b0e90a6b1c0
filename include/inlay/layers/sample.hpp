// Layers that read a channels-last tensor at places that other tensors give.
#pragma once

#include "inlay/layers/resize.hpp"
#include "inlay/layers/window.hpp"

namespace inlay {

/// What a cell outside the input holds.
enum class Outside : std::uint8_t { Zeros, Border, Reflection };

constexpr const char* enum_names(Outside /*tag*/) { return "Zeros Border Reflection"; }

enum class GridUnits : std::uint8_t {
  Edges,    ///< -1 and 1 are the outer edges of the first and the last cell.
  Centers,  ///< -1 and 1 are their centres.
  Cells,    ///< Coordinates are indices.
};

constexpr const char* enum_names(GridUnits /*tag*/) { return "Edges Centers Cells"; }

/// Inputs: x [N, spatial..., C], grid [N, points..., coordinates], with the last spatial axis first.
/// Output: [N, points..., C].
struct GridSample {
  static constexpr LayerTraits traits{.id = 81, .name = "GridSample", .inputs = {2}};

  Interpolation interpolation = Interpolation::Linear;
  Outside outside = Outside::Zeros;
  GridUnits units = GridUnits::Edges;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "interpolation", interpolation);
    field(2, "outside", outside);
    field(3, "units", units);
  }

  static Status infer_types(Inference& in) { return in.expect_same_types(); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 3, detail::max_spatial_rank + 2));
    INLAY_TRY(in.expect_rank(1, "the grid", 2));
    const Shape& x = in.shape(0);
    Shape shape = in.shape(1);
    shape[0] = x[0];
    shape.back() = static_cast<std::int64_t>(x.rank() - 2);
    INLAY_TRY(in.expect_shape(1, "the grid", shape));
    shape.back() = x.back();
    if (x.product() == 0 && shape.product() > 0) {
      return detail::malformed("cannot sample the empty {}", x);
    }
    return in.yield(shape);
  }
};

enum class RegionOp : std::uint8_t {
  AlignMean,  ///< The mean of bilinear samples.
  AlignMax,   ///< The largest of the samples' weighted corners, as ONNX has it.
  Max,        ///< The largest whole cell, in a region that is rounded to cells.
};

constexpr const char* enum_names(RegionOp /*tag*/) { return "AlignMean AlignMax Max"; }

/// Inputs: x [N, H, W, C], regions [R, 4] as (x1, y1, x2, y2), the batch index of each [R].
/// Output: [R, height, width, C].
struct RegionPool {
  static constexpr LayerTraits traits{.id = 82, .name = "RegionPool", .inputs = {3}};

  RegionOp op = RegionOp::AlignMean;
  std::int64_t height = 1;
  std::int64_t width = 1;
  /// From the regions' units to cells.
  float scale = 1;
  /// Along each axis of an output cell. With 0, one for each input cell that it covers.
  std::int64_t samples = 0;
  /// Shift regions by half a cell. Otherwise a region is at least one cell wide.
  bool half_pixel = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "height", height);
    field(3, "width", width);
    field(4, "scale", scale);
    field(5, "samples", samples);
    field(6, "half_pixel", half_pixel);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_type(1, "the region tensor", in.type(0)));
    return in.expect_type(2, "the list of batch indices", DType::Int64);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the input", 4, 4));
    INLAY_TRY(in.expect_shape(1, "the region tensor", {dynamic, 4}));
    INLAY_TRY(in.expect_shape(2, "the list of batch indices", {in.shape(1)[0]}));
    if (height < 1 || width < 1 || samples < 0 || in.shape(0).product(1, 3) == 0) {
      return detail::malformed("cannot pool {} to {} by {} cells of {} samples", in.shape(0), height, width, samples);
    }
    return in.yield({in.shape(1)[0], height, width, in.shape(0)[3]});
  }
};

}  // namespace inlay
