// Layers that scale each element by statistics of its neighbours.
#pragma once

#include "inlay/core/layer.hpp"
#include "inlay/layers/weight_types.hpp"

namespace inlay {

/// Inputs: x. Computes softmax(scale * x) along one axis, or its logarithm.
struct Softmax {
  static constexpr LayerTraits traits{.id = 10, .name = "Softmax"};

  std::int64_t axis = -1;
  bool log = false;
  float scale = 1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "log", log);
    field(3, "scale", scale);
  }

  static Status infer_types(Inference& in) { return in.expect_float(0, "the input"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(resolve_axis(axis, in.shape(0).rank()));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x, scale?, bias?. Normalises over all axes from `axis` on; scale and bias have one element for each
/// element of those axes.
struct LayerNorm {
  static constexpr LayerTraits traits{.id = 11, .name = "LayerNorm", .inputs = {1, 3}};

  std::int64_t axis = -1;
  float epsilon = 1e-5F;
  /// Without it, this is RMS normalisation.
  bool subtract_mean = true;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "epsilon", epsilon);
    field(3, "subtract_mean", subtract_mean);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the input"));
    return detail::expect_weight_types(in, false);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const std::size_t first, resolve_axis(axis, in.shape(0).rank()));
    INLAY_TRY(in.expect_count(1, "the scale", in.shape(0).product(first)));
    INLAY_TRY(in.expect_count(2, "the bias", in.shape(0).product(first)));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x [..., C]. Local response normalisation: x / (bias + alpha * sum of squares) ^ beta, where the sum runs
/// over channels c - before to c + after. Alpha is not divided by the window's size.
struct Lrn {
  static constexpr LayerTraits traits{.id = 12, .name = "Lrn"};

  std::int64_t before = 0;
  std::int64_t after = 0;
  float alpha = 1;
  float beta = 0.75F;
  float bias = 1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "before", before);
    field(2, "after", after);
    field(3, "alpha", alpha);
    field(4, "beta", beta);
    field(5, "bias", bias);
  }

  static Status infer_types(Inference& in) { return in.expect_float(0, "the input"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the input", 1));
    if (std::min(before, after) < 0 || std::max(before, after) > max_extent) {
      return detail::malformed("a window of {} channels before and {} after is out of range", before, after);
    }
    return in.yield(in.shape(0));
  }
};

}  // namespace inlay
