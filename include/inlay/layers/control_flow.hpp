// Layers that run subgraphs.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {
namespace detail {

/// What is certain of a tensor that has one of two shapes.
constexpr Shape either_shape(const Shape& a, const Shape& b) {
  if (!a.ranked() || !b.ranked() || a.rank() != b.rank()) {
    return Shape::unranked();
  }
  Shape shape = a;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] = a[axis] == b[axis] ? a[axis] : dynamic;
  }
  return shape;
}

}  // namespace detail

/// Inputs: condition (one bool), arguments... Subgraphs: then, else. Both take all the arguments.
struct If {
  static constexpr LayerTraits traits{.id = 40,
                                      .name = "If",
                                      .inputs = {1, any_number},
                                      .outputs = {1, any_number},
                                      .subgraphs = 2,
                                      .takes_unranked = true,
                                      .data_dependent = true};

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_type(0, "the condition", DType::Bool));
    INLAY_TRY(in.expect_count(0, "the condition", 1));
    const std::size_t count = in.output_count();
    if (in.subgraph_outputs().size() != 2 * count) {
      return detail::malformed("each branch must have {} output(s)", count);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const TensorInfo& a = in.subgraph_outputs()[i];
      const TensorInfo& b = in.subgraph_outputs()[count + i];
      if (a.type != b.type) {
        return detail::malformed("output {} is {} in one branch and {} in the other", i, a, b);
      }
      in.output(i) = {a.type, detail::either_shape(a.shape, b.shape)};
    }
    return {};
  }
};

/// Inputs: most trips (one int64), condition (one bool), carried..., arguments...
/// The body takes: trip index (int64), condition, carried..., arguments...; and gives: condition, carried..., slices...
/// Outputs: the last carried values, then each slice stacked along a new first axis.
struct Loop {
  static constexpr LayerTraits traits{.id = 41,
                                      .name = "Loop",
                                      .inputs = {2, any_number},
                                      .outputs = {1, any_number},
                                      .subgraphs = 1,
                                      .takes_unranked = true,
                                      .data_dependent = true};

  std::int64_t carried = 0;

  void fields(Fields& field) { field(1, "carried", carried); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_type(0, "the trip count", DType::Int64));
    INLAY_TRY(in.expect_count(0, "the trip count", 1));
    INLAY_TRY(in.expect_type(1, "the condition", DType::Bool));
    INLAY_TRY(in.expect_count(1, "the condition", 1));
    const auto body = in.subgraph_outputs();
    if (carried < 0 || carried > static_cast<std::int64_t>(std::min(in.input_count() - 2, in.output_count())) ||
        body.size() != in.output_count() + 1 || body[0].type != DType::Bool) {
      return detail::malformed("its body must give a condition and {} output(s), {} of them carried", in.output_count(),
                               carried);
    }
    for (std::size_t i = 0; i < in.output_count(); ++i) {
      const TensorInfo& result = body[i + 1];
      Shape shape = Shape::unranked();
      if (i < static_cast<std::size_t>(carried)) {
        INLAY_TRY(in.expect_type(i + 2, "a carried value", result.type));
        shape = detail::either_shape(in.shape(i + 2), result.shape);
      } else if (result.shape.ranked()) {
        shape = {dynamic};
        shape.append(result.shape);
      }
      in.output(i) = {result.type, shape};
    }
    return {};
  }
};

}  // namespace inlay
