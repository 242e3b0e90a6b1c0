// The layers of the SSD fork.
#pragma once

#include <array>
#include <cmath>

#include "inlay/formats/caffe/math_rules.hpp"
#include "inlay/layers/detection_output.hpp"

namespace inlay::detail::caffe {

inline Status lower_normalize(Lowering& in) {
  INLAY_TRY_ASSIGN(const ValueId scales, take_per_channel(in, "scales", in.settings.flag("channel_shared", true)));
  const Dims axes = axis_range(1, in.settings.flag("across_spatial", true) ? in.rank() : 2);
  const ValueId squares = in.reduce(ReduceOp::Sum, in.unary(UnaryOp::Square, in.x()), axes);
  const ValueId length = in.unary(UnaryOp::Sqrt, in.affine(squares, 1, in.settings.real("eps", 1e-10F)));
  return in.yield(in.binary(BinaryOp::Mul, in.binary(BinaryOp::Div, in.x(), length), scales));
}

/// The corners of each prior around its cell's centre, in pixels: (left, top, right, bottom).
inline Result<std::vector<float>> prior_corners(const Settings& settings) {
  constexpr std::size_t most_settings = 256;
  const std::vector<float> smallest = settings.reals("min_size");
  const std::vector<float> largest = settings.reals("max_size");
  const std::vector<float> stated = settings.reals("aspect_ratio");
  const auto positive = [](const std::vector<float>& list) {
    return list.size() <= most_settings && std::all_of(list.begin(), list.end(), [](float item) { return item > 0; });
  };
  if (smallest.empty() || (!largest.empty() && largest.size() != smallest.size()) || !positive(smallest) ||
      !positive(largest) || !positive(stated)) {
    return malformed("it needs a min_size, as many max_size or none, and positive sizes and aspect ratios");
  }
  std::vector<float> ratios{1};
  for (const float ratio : stated) {
    if (std::none_of(ratios.begin(), ratios.end(), [&](float known) { return std::abs(known - ratio) < 1e-6F; })) {
      ratios.push_back(ratio);
      ratios.insert(ratios.end(), settings.flag("flip", true) ? 1 : 0, 1 / ratio);
    }
  }
  std::vector<float> corners;
  const auto add = [&](float side, float ratio) {
    const float x = side * std::sqrt(ratio) / 2;
    const float y = side / std::sqrt(ratio) / 2;
    corners.insert(corners.end(), {-x, -y, x, y});
  };
  for (std::size_t i = 0; i < smallest.size(); ++i) {
    // SSD drops the fractions of sizes, and its models were trained so.
    const float side = std::trunc(smallest[i]);
    add(side, 1);
    if (!largest.empty()) {
      add(std::sqrt(side * std::trunc(largest[i])), 1);
    }
    std::for_each(ratios.begin() + 1, ratios.end(), [&](float ratio) { add(side, ratio); });
  }
  return corners;
}

/// One axis of the grid of priors. Both values are zero in the columns of the other axis.
struct PriorAxis {
  ValueId centers;
  ValueId image_size;
};

inline PriorAxis prior_axis(Lowering& in, bool horizontal) {
  const std::string suffix = horizontal ? "_w" : "_h";
  const std::size_t axis = horizontal ? 3 : 2;
  const std::int64_t stated_size = in.settings.integer("img" + suffix, in.settings.integer("img_size"));
  const float stated_step = in.settings.real("step" + suffix, in.settings.real("step"));
  const ValueId cells = in.extents(in.x(), axis, axis + 1);
  const ValueId size = in.cast(
      stated_size > 0 ? in.graph.ints({stated_size}) : in.extents(in.bottoms[1], axis, axis + 1), DType::Float32);
  const ValueId step =
      stated_step > 0 ? in.graph.scalar(stated_step) : in.binary(BinaryOp::Div, size, in.cast(cells, DType::Float32));
  const ValueId indices =
      in.cast(in.graph.add(Range{}, {in.graph.ints({0}), cells, in.graph.ints({1})}), DType::Float32);
  const ValueId centers = in.binary(BinaryOp::Mul, in.affine(indices, 1, in.settings.real("offset", 0.5F)), step);
  const ValueId columns =
      in.graph.constant({4}, horizontal ? std::vector<float>{1, 0, 1, 0} : std::vector<float>{0, 1, 0, 1});
  const ValueId placed = in.reshape(centers, horizontal ? Dims{1, -1, 1, 1} : Dims{-1, 1, 1, 1});
  return {in.binary(BinaryOp::Mul, placed, columns), in.binary(BinaryOp::Mul, size, columns)};
}

/// It depends on shapes alone, so it folds to a constant once they are fixed.
inline Status lower_prior_box(Lowering& in) {
  INLAY_TRY(in.need_rank(4, 4));
  INLAY_TRY(in.need_rank(4, 4, 1));
  INLAY_TRY_ASSIGN(const std::vector<float> corners, prior_corners(in.settings));
  std::vector<float> variances = in.settings.reals("variance");
  if (variances.size() <= 1) {
    variances.assign(4, in.settings.real("variance", 0.1F));
  }
  if (variances.size() != 4 || in.settings.has("step_h") != in.settings.has("step_w") ||
      in.settings.has("img_h") != in.settings.has("img_w")) {
    return malformed("it needs one or four variances, step_h with step_w, and img_h with img_w");
  }
  const PriorAxis x = prior_axis(in, true);
  const PriorAxis y = prior_axis(in, false);
  const ValueId around = in.graph.constant({static_cast<std::int64_t>(corners.size() / 4), 4}, corners);
  const ValueId pixels = in.binary(BinaryOp::Add, in.binary(BinaryOp::Add, x.centers, around), y.centers);
  ValueId boxes = in.binary(BinaryOp::Div, pixels, in.binary(BinaryOp::Add, x.image_size, y.image_size));
  boxes = in.settings.flag("clip") ? in.unary(UnaryOp::Clamp, boxes, 0, 1) : boxes;
  const ValueId repeated = in.binary(BinaryOp::Add, in.affine(boxes, 0, 0), in.graph.constant({4}, variances));
  return in.yield(in.concat(1, {in.reshape(boxes, {1, 1, -1}), in.reshape(repeated, {1, 1, -1})}));
}

inline Status lower_detection_output(Lowering& in) {
  const Settings& settings = in.settings;
  const Settings nms = settings.child("nms_param");
  if (nms.real("eta", 1) != 1) {
    return unsupported("eta is {}, but adaptive suppression is not supported", nms.real("eta"));
  }
  const std::string coding = settings.text("code_type", "CORNER");
  DetectionOutput layer;
  INLAY_TRY_ASSIGN(layer.classes, in.positive("num_classes"));
  layer.background = settings.integer("background_label_id");
  layer.coding = coding == "CORNER"        ? BoxCoding::Corner
                 : coding == "CENTER_SIZE" ? BoxCoding::CenterSize
                                           : BoxCoding::CornerSize;
  layer.shared_boxes = settings.flag("share_location", true);
  layer.use_variances = !settings.flag("variance_encoded_in_target");
  layer.clip = settings.flag("clip");
  layer.score_threshold = settings.real("confidence_threshold", layer.score_threshold);
  layer.overlap_threshold = nms.real("nms_threshold", 0.3F);
  layer.candidates = nms.integer("top_k", -1);
  layer.max_detections = settings.integer("keep_top_k", -1);
  // A fourth bottom is the picture, which SSD only draws on.
  return in.yield(in.graph.add(layer, std::span<const ValueId>(in.bottoms).first(3)));
}

}  // namespace inlay::detail::caffe
