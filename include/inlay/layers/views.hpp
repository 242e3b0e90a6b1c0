// Layers that give the same bytes another shape. The planner makes them free.
#pragma once

#include <optional>

#include "inlay/core/layer.hpp"

namespace inlay {
namespace detail {

/// The integer list in input i, for a rule that needs only its length to find a rank. Empty if that length is dynamic.
inline Result<std::optional<Ints>> list_of_known_length(const Inference& in, std::size_t i, const char* role) {
  INLAY_TRY(in.expect_integer(i, role));
  INLAY_TRY(in.expect_rank(i, role, 0, 1));
  if (!in.shape(i).is_static()) {
    return std::optional<Ints>();
  }
  if (in.shape(i).count() > max_rank) {
    return unsupported("{} has {} entries, but a tensor has at most {} axes", role, in.shape(i).count(), max_rank);
  }
  return std::optional(in.ints(i));
}

}  // namespace detail

/// Inputs: x, shape. One extent may be -1, and is then inferred.
struct Reshape {
  static constexpr LayerTraits traits{
      .id = 17, .name = "Reshape", .inputs = {2}, .shape_inputs = 0b10, .takes_unranked = true, .view = true};

  /// Whether an extent of 0 copies the input's extent on that axis, as in ONNX and Caffe.
  bool zero_copies = false;

  void fields(Fields& field) { field(1, "zero_copies", zero_copies); }

  static Ints infer_elements(const Inputs& in) { return in.ints(0); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const std::optional<Ints> target, detail::list_of_known_length(in, 1, "the target shape"));
    if (!target) {
      return {};
    }
    const Shape& x = in.shape(0);
    // Copied axes cancel out, which lets a dynamic batch leave the inferred extent static.
    Shape remaining = x;
    Shape stated;
    Shape shape;
    std::size_t inferred = max_rank;
    for (const std::int64_t extent : *target) {
      const std::size_t axis = shape.rank();
      if (extent == 0 && zero_copies && (!x.ranked() || axis < x.rank())) {
        shape.push_back(x.at_or(axis, dynamic));
        remaining[axis] = 1;
      } else if (extent == -1 && inferred == max_rank) {
        inferred = axis;
        shape.push_back(dynamic);
      } else if (extent == unknown_element && !in.known(1)) {
        shape.push_back(dynamic);
        stated.push_back(dynamic);
      } else if (extent < 0 || (extent == 0 && zero_copies)) {
        return detail::malformed("cannot reshape {} to {}", x, *target);
      } else {
        shape.push_back(extent);
        stated.push_back(extent);
      }
    }
    if (inferred != max_rank && remaining.is_static() && stated.is_static()) {
      if (stated.product() == 0) {
        return detail::malformed("cannot reshape {} to {}: the -1 could be anything", x, *target);
      }
      shape[inferred] = remaining.product() / stated.product();
    }
    if (x.is_static() && shape.is_static() && x.product() != shape.product()) {
      return detail::malformed("cannot reshape {} to {}: the element counts differ", x, *target);
    }
    return in.yield(shape);
  }
};

/// Inputs: x, axes? (every extent of 1 if left out).
struct Squeeze {
  static constexpr LayerTraits traits{
      .id = 18, .name = "Squeeze", .inputs = {1, 2}, .shape_inputs = 0b10, .view = true};

  static Ints infer_elements(const Inputs& in) { return in.ints(0); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    const Shape& x = in.shape(0);
    INLAY_TRY(in.expect_integer(1, "the list of axes"));
    if (in.has(1) ? !in.known(1) : !x.is_static()) {
      if (in.has(1) && in.shape(1).count() <= x.rank()) {
        in.output().shape = Shape::of_rank(x.rank() - in.shape(1).count());
      }
      return {};
    }
    INLAY_TRY_ASSIGN(const Dims axes, detail::resolve_axes(in.ints(1), x.rank()));
    Shape shape;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      if (in.has(1) ? !detail::has_axis(axes, axis) : x[axis] != 1) {
        shape.push_back(x[axis]);
      } else if (!detail::extents_agree(x[axis], 1)) {
        return detail::malformed("cannot squeeze axis {} of {}: its extent is not 1", axis, x);
      }
    }
    return in.yield(shape);
  }
};

/// Inputs: x, axes (of the output).
struct Unsqueeze {
  static constexpr LayerTraits traits{.id = 19, .name = "Unsqueeze", .inputs = {2}, .shape_inputs = 0b10, .view = true};

  static Ints infer_elements(const Inputs& in) { return in.ints(0); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(const std::optional<Ints> listed, detail::list_of_known_length(in, 1, "the list of axes"));
    if (!listed) {
      return {};
    }
    const std::size_t rank = in.shape(0).rank() + listed->size();
    if (!in.known(1) || rank > max_rank) {
      return in.yield(Shape::of_rank(rank));
    }
    INLAY_TRY_ASSIGN(const Dims axes, detail::resolve_axes(*listed, rank));
    Shape shape;
    for (std::size_t axis = 0, source = 0; axis < rank; ++axis) {
      shape.push_back(detail::has_axis(axes, axis) ? 1 : in.shape(0)[source++]);
    }
    return in.yield(shape);
  }
};

/// Inputs: x. A matrix: the axes before `axis` make the rows, and the rest the columns.
struct Flatten {
  static constexpr LayerTraits traits{.id = 20, .name = "Flatten", .takes_unranked = true, .view = true};

  std::int64_t axis = 1;

  void fields(Fields& field) { field(1, "axis", axis); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const Shape& x = in.shape(0);
    if (!x.ranked()) {
      return in.yield(Shape::of_rank(2));
    }
    INLAY_TRY_ASSIGN(const std::size_t split, resolve_axis(axis, x.rank() + (axis < 0 ? 0 : 1)));
    return in.yield({x.product(0, split), x.product(split)});
  }
};

}  // namespace inlay
