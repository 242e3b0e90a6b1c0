// DetectionOutput: the post-processing of Caffe's SSD detectors.
#pragma once

#include <limits>

#include "inlay/core/layer.hpp"

namespace inlay {

/// How four predicted numbers move a prior box.
enum class BoxCoding : std::uint8_t {
  Corner,      ///< They are added to its corners.
  CenterSize,  ///< Two move its centre by parts of its size, and two are the logarithms of scales.
  CornerSize,  ///< They move its corners by parts of its size.
};

constexpr const char* enum_names(BoxCoding /*tag*/) { return "Corner CenterSize CornerSize"; }

/// With P priors and C classes. Inputs: offsets [N, P * 4], or [N, P * C * 4] without shared_boxes; scores [N, P * C];
/// priors [1, 2, P * 4], as corners and then variances.
/// Output: [1, 1, count, 7], with rows (image, class, score, left, top, right, bottom) by image and falling
/// score. If nothing at all is found, each image has one row whose other entries are -1.
struct DetectionOutput {
  static constexpr LayerTraits traits{.id = 130, .name = "DetectionOutput", .inputs = {3}, .data_dependent = true};

  std::int64_t classes = 1;
  /// The class that is never reported; -1 for none.
  std::int64_t background = 0;
  BoxCoding coding = BoxCoding::Corner;
  bool shared_boxes = true;
  bool use_variances = true;
  /// Clamp the boxes to [0, 1] before comparing them.
  bool clip = false;
  float score_threshold = std::numeric_limits<float>::lowest();
  float overlap_threshold = 0.3F;
  /// How many boxes of each class enter the suppression, and how many of an image are reported; negative for all.
  std::int64_t candidates = -1;
  std::int64_t max_detections = -1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "classes", classes);
    field(2, "background", background);
    field(3, "coding", coding);
    field(4, "shared_boxes", shared_boxes);
    field(5, "use_variances", use_variances);
    field(6, "clip", clip);
    field(7, "score_threshold", score_threshold);
    field(8, "overlap_threshold", overlap_threshold);
    field(9, "candidates", candidates);
    field(10, "max_detections", max_detections);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the offset tensor"));
    return in.expect_same_types();
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the offset tensor", 2));
    INLAY_TRY(in.expect_rank(2, "the prior tensor", 3));
    const std::int64_t numbers = in.shape(2).product(2);
    if (classes < 1 || classes > max_extent || (numbers != dynamic && numbers % 4 != 0)) {
      return detail::malformed("it cannot have {} classes and priors of the shape {}", classes, in.shape(2));
    }
    INLAY_TRY(in.expect_count(2, "the prior tensor", detail::extent_product(numbers, 2)));
    const std::int64_t boxes = detail::extent_product(in.shape(0)[0], numbers == dynamic ? dynamic : numbers / 4);
    INLAY_TRY(in.expect_count(0, "the offset tensor", detail::extent_product(boxes, shared_boxes ? 4 : 4 * classes)));
    INLAY_TRY(in.expect_count(1, "the score tensor", detail::extent_product(boxes, classes)));
    return in.yield({1, 1, dynamic, 7});
  }
};

}  // namespace inlay
