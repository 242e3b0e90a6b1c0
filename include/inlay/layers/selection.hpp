// Layers that pick elements by their values, so that only a run tells the shapes of their outputs.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

/// Inputs: x. Output: int64 [rank, count], the coordinates of the elements that are not zero, in row-major order.
struct NonZero {
  static constexpr LayerTraits traits{.id = 65, .name = "NonZero", .takes_unranked = true, .data_dependent = true};

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Int64;
    return {};
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    return in.yield({in.shape(0).ranked() ? static_cast<std::int64_t>(in.shape(0).rank()) : dynamic, dynamic});
  }
};

/// Inputs: boxes [N, B, 4], scores [N, C, B], then one element each: most boxes per class? (0 if left out), overlap
/// threshold? (0), score threshold? (none). Going down each class's scores, it keeps a box that scores above the
/// threshold unless its intersection over union with a kept one is above the overlap threshold.
/// Output: int64 [count, 3], as (batch, class, box).
struct NonMaxSuppression {
  static constexpr LayerTraits traits{
      .id = 66, .name = "NonMaxSuppression", .inputs = {2, 5}, .takes_unranked = true, .data_dependent = true};

  /// A box is (x centre, y centre, width, height) instead of two opposite corners (y1, x1, y2, x2).
  bool center_point_box = false;

  void fields(Fields& field) { field(1, "center_point_box", center_point_box); }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Int64;
    INLAY_TRY(in.expect_float(0, "the box tensor"));
    INLAY_TRY(in.expect_type(1, "the score tensor", in.type(0)));
    INLAY_TRY(in.expect_integer(2, "the most boxes per class"));
    INLAY_TRY(in.expect_float(3, "the overlap threshold"));
    return in.expect_float(4, "the score threshold");
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    const Shape& boxes = in.shape(0);
    INLAY_TRY(in.expect_shape(0, "the box tensor", {dynamic, dynamic, 4}));
    INLAY_TRY(in.expect_shape(1, "the score tensor", {boxes.at_or(0, dynamic), dynamic, boxes.at_or(1, dynamic)}));
    for (std::size_t i = 2; i < 5; ++i) {
      INLAY_TRY(in.expect_count(i, "a limit or threshold", 1));
    }
    return in.yield({dynamic, 3});
  }
};

/// Inputs: x. Outputs: its distinct elements, or slices along `axis`; then as int64 lists: where each first occurs,
/// which of them each element or slice of x is, and how often each occurs. The later outputs may be left off.
struct Unique {
  static constexpr LayerTraits traits{.id = 67, .name = "Unique", .outputs = {1, 4}, .data_dependent = true};

  /// Without it, x is flattened and `axis` is not used.
  bool along_axis = false;
  std::int64_t axis = 0;
  /// Ascending, instead of in order of first occurrence.
  bool sorted = true;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "along_axis", along_axis);
    field(2, "axis", axis);
    field(3, "sorted", sorted);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    for (std::size_t i = 1; i < in.output_count(); ++i) {
      in.output(i).type = DType::Int64;
    }
    return {};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    Shape shape = along_axis ? in.shape(0) : Shape{in.shape(0).product()};
    INLAY_TRY_ASSIGN(const std::size_t compared, resolve_axis(along_axis ? axis : 0, shape.rank()));
    for (std::size_t i = 1; i < in.output_count(); ++i) {
      in.output(i).shape = {i == 2 ? shape[compared] : dynamic};
    }
    shape[compared] = dynamic;
    return in.yield(shape);
  }
};

}  // namespace inlay
