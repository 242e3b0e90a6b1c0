// Joining tensors along an axis, and cutting one apart.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

/// Inputs: the parts.
struct Concat {
  static constexpr LayerTraits traits{.id = 24, .name = "Concat", .inputs = {1, any_number}, .takes_unranked = true};

  std::int64_t axis = 0;

  void fields(Fields& field) { field(1, "axis", axis); }

  static Status infer_types(Inference& in) { return in.expect_same_types(); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    std::size_t first = 0;
    while (first < in.input_count() && !in.shape(first).ranked()) {
      ++first;
    }
    if (first == in.input_count()) {
      return {};
    }
    Shape shape = in.shape(first);
    INLAY_TRY_ASSIGN(const std::size_t joined, resolve_axis(axis, shape.rank()));
    shape[joined] = dynamic;
    std::int64_t total = 0;
    for (std::size_t i = 0; i < in.input_count(); ++i) {
      const Shape& part = in.shape(i);
      if (!part.agrees_with(shape)) {
        return detail::malformed("input {} has shape {}, expected {}", i, part, shape);
      }
      for (std::size_t other = 0; other < part.rank(); ++other) {
        shape[other] = other == joined ? dynamic : std::max(shape[other], part[other]);
      }
      total = total == dynamic || part.at_or(joined, dynamic) == dynamic ? dynamic : total + part[joined];
    }
    shape[joined] = total;
    return in.yield(shape);
  }

  [[gnu::cold]] static Ints infer_elements(const Inputs& in) {
    Ints elements;
    for (std::size_t i = 0; i < in.input_count() && in.shape(i).rank() == 1; ++i) {
      elements.append(in.ints(i));
    }
    return elements;
  }
};

/// Inputs: x, sizes? (one per output). Without sizes the parts are equal, but for a shorter last one.
struct Split {
  static constexpr LayerTraits traits{
      .id = 25, .name = "Split", .inputs = {1, 2}, .outputs = {1, any_number}, .shape_inputs = 0b10};

  std::int64_t axis = 0;

  void fields(Fields& field) { field(1, "axis", axis); }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the list of sizes"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const std::size_t cut, resolve_axis(axis, in.shape(0).rank()));
    const auto parts = static_cast<std::int64_t>(in.output_count());
    INLAY_TRY(in.expect_count(1, "the list of sizes", parts));
    const std::int64_t extent = in.shape(0)[cut];
    const bool sized = in.has(1) ? in.known(1) : extent != dynamic;
    std::int64_t total = 0;
    for (std::size_t i = 0; i < in.output_count(); ++i) {
      std::int64_t size = dynamic;
      if (sized) {
        size = in.has(1) ? in.integer(1, i) : std::min(detail::divide_up(extent, parts), extent - total);
        if (size < 0 || size > max_extent) {
          return detail::malformed("part {} has the size {}", i, size);
        }
        total += size;
      }
      in.output(i).shape = in.shape(0);
      in.output(i).shape[cut] = size;
    }
    if (sized && !detail::extents_agree(total, extent)) {
      return detail::malformed("the sizes add up to {}, but axis {} of {} has {}", total, axis, in.shape(0), extent);
    }
    return {};
  }
};

}  // namespace inlay
