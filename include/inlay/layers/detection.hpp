// DetectionPostProcess: the last step of an SSD detector, as TFLite and Arm NN define it.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

/// Inputs, in float32: box encodings [1, B, 4 or more] as (y, x, height, width), scores [1, B, C], anchors [B, 4] as
/// (y centre, x centre, height, width). The last `classes` of the C scores count; one before them is the background.
/// Outputs, with D = max_detections * classes_per_detection and zeros past the last detection: boxes [1, D, 4] as (top,
/// left, bottom, right), classes [1, D], scores [1, D], and the number of detections [1].
struct DetectionPostProcess {
  static constexpr LayerTraits traits{.id = 69, .name = "DetectionPostProcess", .inputs = {3}, .outputs = {4}};

  std::int64_t classes = 1;
  std::int64_t max_detections = 10;
  /// Suppresses within each class ("regular NMS"), instead of once by each box's best score.
  bool per_class = false;
  std::int64_t detections_per_class = 100;
  /// Unless per_class, a detection takes this many rows, for its best classes.
  std::int64_t classes_per_detection = 1;
  /// The least score that counts.
  float score_threshold = 0;
  float overlap_threshold = 0.5F;
  /// The encodings are divided by these.
  float y_scale = 1;
  float x_scale = 1;
  float height_scale = 1;
  float width_scale = 1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "classes", classes);
    field(2, "max_detections", max_detections);
    field(3, "per_class", per_class);
    field(4, "detections_per_class", detections_per_class);
    field(5, "classes_per_detection", classes_per_detection);
    field(6, "score_threshold", score_threshold);
    field(7, "overlap_threshold", overlap_threshold);
    field(8, "y_scale", y_scale);
    field(9, "x_scale", x_scale);
    field(10, "height_scale", height_scale);
    field(11, "width_scale", width_scale);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    for (const std::int64_t count :
         {classes, max_detections, classes_per_detection, per_class ? detections_per_class : 1}) {
      if (count < 1 || count > max_extent) {
        return detail::malformed("a number of classes or detections is {}, expected 1 to {}", count, max_extent);
      }
    }
    INLAY_TRY(in.expect_float(0, "the box tensor"));
    return in.expect_same_types();
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const std::int64_t boxes = in.shape(0).at_or(1, dynamic);
    const std::int64_t encoded = in.shape(0).at_or(2, dynamic);
    INLAY_TRY(in.expect_shape(0, "the box tensor", {1, boxes, encoded >= 4 ? encoded : 4}));
    INLAY_TRY(
        in.expect_shape(1, "the score tensor", {1, boxes, classes + (in.shape(1).at_or(2, 0) > classes ? 1 : 0)}));
    INLAY_TRY(in.expect_shape(2, "the anchor tensor", {boxes, 4}));
    const std::int64_t rows = max_detections * classes_per_detection;
    in.output(1).shape = in.output(2).shape = {1, rows};
    in.output(3).shape = {1};
    return in.yield({1, rows, 4});
  }
};

}  // namespace inlay
