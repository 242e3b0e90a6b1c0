// Layers that make index tensors: a tensor's shape, and a range of numbers.
#pragma once

#include <cmath>

#include "inlay/core/layer.hpp"

namespace inlay {

/// Inputs: x, whose elements are never read. Its extents [start, end) as int64; the bounds are as in Python.
struct ShapeOf {
  static constexpr LayerTraits traits{.id = 35, .name = "ShapeOf", .takes_unranked = true, .reads_shapes_only = true};

  std::int64_t start = 0;
  std::int64_t end = max_extent;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "start", start);
    field(2, "end", end);
  }

  [[nodiscard]] Ints infer_elements(const Inputs& in) const {
    const auto rank = static_cast<std::int64_t>(in.shape(0).rank());
    const auto bound = [&](std::int64_t axis) {
      return static_cast<std::size_t>(std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
    };
    Ints extents;
    extents.append(in.shape(0), bound(start), bound(end));
    std::replace(extents.begin(), extents.end(), dynamic, unknown_element);
    return extents;
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Int64;
    return {};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    return in.yield({in.shape(0).ranked() ? static_cast<std::int64_t>(infer_elements(in).size()) : dynamic});
  }
};

/// Inputs: start, limit, step, one element each. Element i is start + i * step.
struct Range {
  static constexpr LayerTraits traits{
      .id = 36, .name = "Range", .inputs = {3}, .shape_inputs = 0b111, .takes_unranked = true};

  static Status infer_types(Inference& in) { return in.expect_same_types(); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    for (std::size_t i = 0; i < 3; ++i) {
      INLAY_TRY(in.expect_count(i, "a bound or step", 1));
    }
    if (!in.known(0) || !in.known(1) || !in.known(2)) {
      return in.yield({dynamic});
    }
    // Subtracting first keeps large 64-bit bounds exact.
    std::int64_t distance = 0;
    const bool exact = !is_float(in.type(0)) && !__builtin_sub_overflow(in.integer(1), in.integer(0), &distance);
    const double count = std::ceil((exact ? static_cast<double>(distance) : in.real(1) - in.real(0)) / in.real(2));
    if (in.real(2) == 0 || std::isnan(count)) {
      return detail::malformed("there is no range from {} to {} in steps of {}", in.real(0), in.real(1), in.real(2));
    }
    return in.yield({detail::convert_element<std::int64_t>(std::max(count, 0.0))});
  }

  [[gnu::cold]] static Ints infer_elements(const Inputs& in) {
    Ints elements;
    const auto small = [&](std::size_t i) { return std::abs(in.real(i)) <= max_extent; };
    if (small(0) && small(1) && small(2)) {
      const std::int64_t step = in.integer(2);
      for (std::int64_t i = in.integer(0); step > 0 ? i < in.integer(1) : i > in.integer(1); i += step) {
        elements.push_back(i);
      }
    }
    return elements;
  }
};

}  // namespace inlay
