// Slice: a strided box of a tensor. Negative steps also reverse it.
#pragma once

#include <array>

#include "inlay/core/layer.hpp"

namespace inlay {
namespace detail {

/// The axes in input i, or the first `count` ones if it is left out.
[[gnu::cold]] inline Result<Dims> listed_axes(const Inputs& in, std::size_t i, std::size_t count) {
  const std::size_t rank = in.shape(0).rank();
  if (count > rank) {
    return malformed("{} axes are listed for a tensor of rank {}", count, rank);
  }
  return in.has(i) ? resolve_axes(in.ints(i), rank) : axis_range(0, count);
}

/// For every axis of the input.
struct SliceBox {
  Dims starts;
  Dims steps;
  Shape shape;
};

/// Needs the axes to be absent_or_known, and their number to be static.
[[gnu::cold]] inline Result<SliceBox> slice_box(const Inputs& in) {
  const Shape& x = in.shape(0);
  SliceBox result{Dims::filled(x.rank(), 0), Dims::filled(x.rank(), 1), x};
  INLAY_TRY_ASSIGN(const Dims axes, listed_axes(in, 3, in.shape(in.has(3) ? 3 : 1).count()));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<std::size_t>(axes[i]);
    const std::int64_t extent = x[axis];
    if (extent == dynamic || !in.known(1) || !in.known(2) || !in.absent_or_known(4)) {
      result.shape[axis] = dynamic;
      continue;
    }
    const std::int64_t step = in.has(4) ? std::clamp(in.integer(4, i), -max_extent, max_extent) : 1;
    if (step == 0) {
      return malformed("the step on axis {} is 0", axis);
    }
    const auto wrapped = [&](std::size_t input) {
      return in.integer(input, i) + (in.integer(input, i) < 0 ? extent : 0);
    };
    const std::int64_t last = step > 0 ? extent : extent - 1;
    const std::int64_t start = std::min(std::max<std::int64_t>(wrapped(1), 0), last);
    const std::int64_t end = std::min(std::max<std::int64_t>(wrapped(2), step > 0 ? 0 : -1), last);
    const std::int64_t distance = std::max<std::int64_t>(step > 0 ? end - start : start - end, 0);
    result.starts[axis] = start;
    result.steps[axis] = step;
    result.shape[axis] = divide_up(distance, step > 0 ? step : -step);
  }
  return result;
}

}  // namespace detail

/// Inputs: x, starts, ends, axes?, steps?. Bounds are as in Python: negative from the end, and clamped.
struct Slice {
  static constexpr LayerTraits traits{.id = 26, .name = "Slice", .inputs = {3, 5}, .shape_inputs = 0b11110};

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    constexpr std::array roles{"", "the list of starts", "the list of ends", "the list of axes", "the list of steps"};
    const std::int64_t count = in.shape(in.has(3) ? 3 : 1).product();
    for (std::size_t i = 1; i < roles.size(); ++i) {
      INLAY_TRY(in.expect_integer(i, roles[i]));
      INLAY_TRY(in.expect_count(i, roles[i], count));
    }
    if (!in.absent_or_known(3) || count == dynamic) {
      return in.yield(Shape::of_rank(in.shape(0).rank()));
    }
    INLAY_TRY_ASSIGN(const detail::SliceBox cut, detail::slice_box(in));
    return in.yield(cut.shape);
  }

  [[gnu::cold]] static Ints infer_elements(const Inputs& in) {
    const Ints source = in.ints(0);
    Ints elements;
    if (in.shape(0).rank() == 1 && !source.overflowed() && in.absent_or_known(3)) {
      const Result<detail::SliceBox> cut = detail::slice_box(in);
      for (std::int64_t i = 0; cut && i < cut->shape[0]; ++i) {
        elements.push_back(source[static_cast<std::size_t>(cut->starts[0] + i * cut->steps[0])]);
      }
    }
    return elements;
  }
};

}  // namespace inlay
