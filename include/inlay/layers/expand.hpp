// Layers that repeat a tensor.
#pragma once

#include "inlay/layers/views.hpp"

namespace inlay {
namespace detail {

/// A list of extents or repeats as a shape, dynamic where an element is not known.
[[gnu::cold]] inline Result<Shape> extents_in(const Inputs& in, std::size_t i) {
  Shape shape;
  for (const std::int64_t extent : in.ints(i)) {
    if (extent < 0 && (in.known(i) || extent != unknown_element)) {
      return malformed("input {} holds the negative extent {}", i, extent);
    }
    shape.push_back(extent < 0 ? dynamic : extent);
  }
  return shape;
}

}  // namespace detail

/// Inputs: x, shape. Broadcasts the two against each other. With a scalar x, this fills a tensor.
struct Expand {
  static constexpr LayerTraits traits{.id = 28, .name = "Expand", .inputs = {2}, .shape_inputs = 0b10};

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(const auto listed, detail::list_of_known_length(in, 1, "the target shape"));
    if (listed) {
      INLAY_TRY_ASSIGN(const Shape target, detail::extents_in(in, 1));
      INLAY_TRY_ASSIGN(in.output().shape, detail::broadcast(in.shape(0), target));
    }
    return {};
  }
};

/// Inputs: x, repeats (one per axis).
struct Tile {
  static constexpr LayerTraits traits{.id = 29, .name = "Tile", .inputs = {2}, .shape_inputs = 0b10};

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    Shape shape = in.shape(0);
    INLAY_TRY(in.expect_integer(1, "the list of repeats"));
    INLAY_TRY(in.expect_count(1, "the list of repeats", static_cast<std::int64_t>(shape.rank())));
    INLAY_TRY_ASSIGN(const Shape repeats, detail::extents_in(in, 1));
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      shape[axis] = detail::extent_product(shape[axis], repeats[axis]);
    }
    return in.yield(shape);
  }
};

}  // namespace inlay
