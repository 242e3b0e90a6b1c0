// Reading by index. A negative index counts from the end; one out of range makes the run fail.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {
namespace detail {

[[gnu::cold]] inline Status check_batch_axes(const Inference& in, std::int64_t batch_dims, std::size_t most) {
  const Shape& x = in.shape(0);
  const Shape& indices = in.shape(1);
  if (batch_dims < 0 || static_cast<std::size_t>(batch_dims) > std::min({most, x.rank(), indices.rank()}) ||
      !std::equal(x.begin(), x.begin() + batch_dims, indices.begin(), extents_agree)) {
    return malformed("the input {} and the indices {} do not share {} batch axes", x, indices, batch_dims);
  }
  return {};
}

/// For indices with an element per output element: off `axis`, they must stay inside the input.
[[gnu::cold]] inline Status check_element_indices(const Inference& in, std::int64_t axis) {
  const Shape& x = in.shape(0);
  INLAY_TRY_ASSIGN(const std::size_t indexed, resolve_axis(axis, x.rank()));
  INLAY_TRY(in.expect_shape(1, "the index tensor", Shape::of_rank(x.rank())));
  for (std::size_t other = 0; other < x.rank(); ++other) {
    if (other != indexed && x[other] != dynamic && in.shape(1)[other] > x[other]) {
      return malformed("the indices {} reach outside the input {} on axis {}", in.shape(1), x, other);
    }
  }
  return {};
}

/// The shape that index tuples in input 1 select from input 0; unranked while the tuples' length is dynamic.
[[gnu::cold]] inline Result<Shape> selected_by_tuples(const Inference& in, std::int64_t batch_dims) {
  const Shape& indices = in.shape(1);
  INLAY_TRY(in.expect_rank(1, "the index tensor", 1));
  INLAY_TRY(check_batch_axes(in, batch_dims, indices.rank() - 1));
  if (indices.back() == dynamic) {
    return Shape::unranked();
  }
  const auto consumed = static_cast<std::size_t>(batch_dims + indices.back());
  if (consumed > in.shape(0).rank()) {
    return malformed("tuples of {} indices do not fit the input {}", indices.back(), in.shape(0));
  }
  Shape shape = indices;
  shape.pop_back();
  shape.append(in.shape(0), consumed);
  return shape;
}

}  // namespace detail

/// Inputs: x, indices. Output: x's axes before `axis`, the indices' axes after the batch ones, then the rest of x's.
struct Gather {
  static constexpr LayerTraits traits{.id = 30, .name = "Gather", .inputs = {2}};

  std::int64_t axis = 0;
  std::int64_t batch_dims = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "batch_dims", batch_dims);
  }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the index tensor"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const std::size_t indexed, resolve_axis(axis, in.shape(0).rank()));
    INLAY_TRY(detail::check_batch_axes(in, batch_dims, indexed));
    Shape shape;
    shape.append(in.shape(0), 0, indexed);
    shape.append(in.shape(1), static_cast<std::size_t>(batch_dims));
    shape.append(in.shape(0), indexed + 1);
    return in.yield(shape);
  }

  [[gnu::cold]] static Ints infer_elements(const Inputs& in) {
    const Ints source = in.ints(0);
    Ints elements;
    if (in.shape(0).rank() == 1 && !source.overflowed()) {
      for (const std::int64_t index : in.ints(1)) {
        const std::int64_t wrapped = index < 0 ? index + in.shape(0)[0] : index;
        const bool inside = wrapped >= 0 && wrapped < in.shape(0)[0];
        elements.push_back(inside ? source[static_cast<std::size_t>(wrapped)] : unknown_element);
      }
    }
    return elements;
  }
};

/// Inputs: x, indices (of x's rank). Each output element takes its coordinate on `axis` from the indices.
struct GatherElements {
  static constexpr LayerTraits traits{.id = 31, .name = "GatherElements", .inputs = {2}};

  std::int64_t axis = 0;

  void fields(Fields& field) { field(1, "axis", axis); }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the index tensor"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_element_indices(in, axis));
    return in.yield(in.shape(1));
  }
};

/// Inputs: x, indices [..., tuple]. Each tuple picks a slice of x, after the batch axes.
struct GatherNd {
  static constexpr LayerTraits traits{.id = 32, .name = "GatherNd", .inputs = {2}};

  std::int64_t batch_dims = 0;

  void fields(Fields& field) { field(1, "batch_dims", batch_dims); }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the index tensor"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(in.output().shape, detail::selected_by_tuples(in, batch_dims));
    return {};
  }
};

}  // namespace inlay
