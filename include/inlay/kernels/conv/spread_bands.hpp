// Cuts a transposed convolution's output along its first spatial axis, so that no two threads add to one pixel. Input
// pixels that reach two bands are multiplied for both.
#pragma once

#include "inlay/kernels/common/geometry.hpp"

namespace inlay::detail {

/// In pixels of the whole batch.
struct SpreadBand {
  std::size_t first_input;
  std::size_t end_input;
  std::size_t first_output;
  std::size_t end_output;
};

/// A slice is the pixels that share a place on that axis.
struct SpreadBands {
  WindowAxis axis;
  std::size_t input_slice;
  std::size_t output_slice;
  /// The output slices of one band, and the bands of one image.
  std::int64_t slices;
  std::size_t count;

  [[gnu::cold]] static SpreadBands of(const Geometry& g, const Shape& input, const Shape& output) {
    const std::size_t last = input.rank() - 1;
    const WindowAxis& axis = last == 4 ? g.depth : last == 3 ? g.height : g.width;
    const std::size_t input_slice = input.count(2, last);
    // A band has pixels enough to repay reading the weights, and repeats at most an eighth of its work.
    const auto enough = static_cast<std::int64_t>(divide_up<std::size_t>(96, std::max<std::size_t>(input_slice, 1)));
    const std::int64_t repeated = (axis.span() - 1 + axis.pad_begin % axis.stride) / axis.stride;
    const std::int64_t slices = std::min(std::max(enough, 8 * repeated), axis.output / axis.stride + 1) * axis.stride;
    return {axis, input_slice, output.count(2, last), slices, static_cast<std::size_t>(divide_up(axis.output, slices))};
  }

  [[nodiscard]] std::size_t most_inputs() const {
    return static_cast<std::size_t>(std::min(divide_up(slices + axis.span() - 1, axis.stride), axis.input)) *
           input_slice;
  }

  [[nodiscard, gnu::noinline]] SpreadBand band(std::size_t index) const {
    const auto image = static_cast<std::int64_t>(index / count);
    const std::int64_t first = static_cast<std::int64_t>(index % count) * slices;
    const std::int64_t end = std::min(first + slices, axis.output);
    // The first input slice whose first tap lands at `place` or beyond.
    const auto input_from = [&](std::int64_t place) {
      const std::int64_t slice = divide_up(std::max<std::int64_t>(place + axis.pad_begin, 0), axis.stride);
      return static_cast<std::size_t>(image * axis.input + std::min(slice, axis.input)) * input_slice;
    };
    const auto output_at = [&](std::int64_t slice) {
      return static_cast<std::size_t>(image * axis.output + slice) * output_slice;
    };
    return {input_from(first - axis.span() + 1), input_from(end), output_at(first), output_at(end)};
  }
};

}  // namespace inlay::detail
