// Layers that combine or rank the elements along axes.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

enum class ReduceOp : std::uint8_t { Sum, Mean, Product, Min, Max, LogSumExp };

constexpr const char* enum_names(ReduceOp /*tag*/) { return "Sum Mean Product Min Max LogSumExp"; }

namespace detail {

/// Needs absent_or_known(1).
[[gnu::cold]] inline Result<Dims> reduced_axes(const Inputs& in, bool empty_means_all) {
  const Ints listed = in.ints(1);
  if (listed.empty() && (empty_means_all || !in.has(1))) {
    return axis_range(0, in.shape(0).rank());
  }
  return resolve_axes(listed, in.shape(0).rank());
}

}  // namespace detail

/// Inputs: x, axes? (all of them if left out). On bool, Min is "all" and Max is "any". An empty set gives the
/// operation's identity, which is infinite where the type allows.
struct Reduce {
  static constexpr LayerTraits traits{.id = 13, .name = "Reduce", .inputs = {1, 2}, .shape_inputs = 0b10};

  ReduceOp op = ReduceOp::Sum;
  bool keep_dims = true;
  /// Whether an empty list of axes means all of them, or none.
  bool empty_means_all = true;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "keep_dims", keep_dims);
    field(3, "empty_means_all", empty_means_all);
  }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the list of axes"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const Shape& x = in.shape(0);
    if (!in.absent_or_known(1) && in.shape(1).product() != 0) {
      if (keep_dims || in.shape(1).count() <= x.rank()) {
        in.output().shape = Shape::of_rank(keep_dims ? x.rank() : x.rank() - in.shape(1).count());
      }
      return {};
    }
    INLAY_TRY_ASSIGN(const Dims reduced, detail::reduced_axes(in, empty_means_all));
    Shape shape;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      if (keep_dims || !detail::has_axis(reduced, axis)) {
        shape.push_back(detail::has_axis(reduced, axis) ? 1 : x[axis]);
      }
    }
    return in.yield(shape);
  }
};

/// Inputs: x. The int64 index of the largest or smallest element along one axis.
struct ArgReduce {
  static constexpr LayerTraits traits{.id = 14, .name = "ArgReduce"};

  std::int64_t axis = 0;
  bool keep_dims = true;
  bool largest = true;
  /// Ties go to the last index instead of the first.
  bool last = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "keep_dims", keep_dims);
    field(3, "largest", largest);
    field(4, "last", last);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Int64;
    return {};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const Shape& x = in.shape(0);
    INLAY_TRY_ASSIGN(const std::size_t reduced, resolve_axis(axis, x.rank()));
    Shape shape;
    shape.append(x, 0, reduced);
    if (keep_dims) {
      shape.push_back(1);
    }
    shape.append(x, reduced + 1);
    if (x[reduced] == 0 && shape.product() > 0) {
      return detail::malformed("axis {} of {} is empty, so it has no extreme", axis, x);
    }
    return in.yield(shape);
  }
};

/// Inputs: x, axis (one integer). A running sum or product.
struct Accumulate {
  static constexpr LayerTraits traits{.id = 15, .name = "Accumulate", .inputs = {2}, .shape_inputs = 0b10};

  bool product = false;
  bool exclusive = false;
  bool reverse = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "product", product);
    field(2, "exclusive", exclusive);
    field(3, "reverse", reverse);
  }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the axis"); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_count(1, "the axis", 1));
    if (in.known(1)) {
      INLAY_TRY(resolve_axis(in.integer(1), in.shape(0).rank()));
    }
    return in.yield(in.shape(0));
  }
};

/// Inputs: x, k (one integer). Outputs: the k extreme values in order, and their int64 indices. Ties keep index order.
struct TopK {
  static constexpr LayerTraits traits{.id = 16, .name = "TopK", .inputs = {2}, .outputs = {2}, .shape_inputs = 0b10};

  std::int64_t axis = -1;
  bool largest = true;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "largest", largest);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output(1).type = DType::Int64;
    return in.expect_integer(1, "k");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    Shape shape = in.shape(0);
    INLAY_TRY_ASSIGN(const std::size_t ranked, resolve_axis(axis, shape.rank()));
    INLAY_TRY(in.expect_count(1, "k", 1));
    if (in.known(1) && (in.integer(1) < 0 || (shape[ranked] != dynamic && in.integer(1) > shape[ranked]))) {
      return detail::malformed("k is {}, but axis {} of the input {} has fewer elements", in.integer(1), axis, shape);
    }
    shape[ranked] = in.known(1) ? in.integer(1) : dynamic;
    in.output(1).shape = shape;
    return in.yield(shape);
  }
};

}  // namespace inlay
