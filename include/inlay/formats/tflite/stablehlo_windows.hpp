// StableHLO's padding and sliding windows, which JAX's exports keep, and TFLite's own DILATE and REDUCE_WINDOW. All
// work on the stored elements.
#pragma once

#include "inlay/formats/tflite/stablehlo_options.hpp"

namespace inlay::detail::tflite {

/// Puts `gap` cells of `value` between each two along an axis.
inline Term dilated(Term x, std::int64_t axis, Term gap, Term value) {
  if (gap.number() == 0) {
    return x;
  }
  const Term spaced = pad_end(unsqueeze(x, {axis + 1}), axis + 1, gap, value);
  const Term length = extent(x, axis) * (gap + 1);
  return slice(reshape(spaced, {shape_of(x, 0, axis), length, shape_of(x, axis + 1)}), axis, 0, length - gap);
}

/// Negative amounts crop, and may take what the other side adds.
inline Term padded(Term x, std::int64_t axis, std::int64_t low, std::int64_t high, Term value) {
  const auto pad = [&](std::int64_t before, std::int64_t after) {
    x = before == 0 && after == 0 ? x : add(Pad{}, {x, x.ints({before, after}), value, x.ints({axis})});
  };
  pad(std::max<std::int64_t>(low, 0), std::max<std::int64_t>(high, 0));
  pad(std::min<std::int64_t>(low, 0), std::min<std::int64_t>(high, 0));
  return x;
}

/// Inputs: x, a dilation for each axis, and the value between the elements.
inline void lower_dilate(Operation& op) {
  Term x = op.term(0);
  for (std::int64_t axis = 0; axis < op.rank(0); ++axis) {
    x = dilated(x, axis, gather(cast(op.term(1), DType::Int64), x.ints({axis})) - 1, op.term(2));
  }
  op.yield(x.id);
}

inline void lower_stablehlo_pad(Operation& op) {
  const auto rank = static_cast<std::size_t>(op.rank(0));
  const Ints low = option_list(op, 0, rank);
  const Ints high = option_list(op, 1, rank);
  const Ints interior = option_list(op, 2, rank);
  Term x = op.term(0);
  for (std::size_t i = 0; i < rank && op.require(interior[i] >= 0, "its interior padding is negative"); ++i) {
    const auto axis = static_cast<std::int64_t>(i);
    x = padded(dilated(x, axis, x.ints({interior[i]}), op.term(1)), axis, low[i], high[i], op.term(1));
  }
  op.yield(x.id);
}

/// Each has an entry for every axis.
struct SlidingWindow {
  Ints sizes;
  Ints strides;
  Ints dilations;
};

/// The combiners are associative, so one axis is reduced after another.
inline void yield_reduced_windows(Operation& op, Term x, const SlidingWindow& window, const Combiner& combiner) {
  for (std::size_t i = 0; i < window.sizes.size(); ++i) {
    const auto axis = static_cast<std::int64_t>(i);
    const auto [size, stride, dilation] = std::array{window.sizes[i], window.strides[i], window.dilations[i]};
    if (op.require(std::min({size, stride, dilation}) > 0 && std::max({size, stride, dilation}) < 1 << 30,
                   "the window's sizes, strides and dilations must be positive") &&
        (size > 1 || stride > 1)) {
      const Term first_misfit = extent(x, axis) - static_cast<double>((size - 1) * dilation);
      const Term starts = add(Range{}, {x.ints({0}), first_misfit, x.ints({stride})});
      const Term taps = add(Range{}, {x.ints({0}), x.ints({size * dilation}), x.ints({dilation})});
      x = reduce(combiner.reduce, gather(x, unsqueeze(starts, {1}) + taps, axis), x.ints({axis + 1}), false);
    }
  }
  const bool is_logic = x.type() == DType::Bool;
  const BinaryOp logic = combiner.reduce == ReduceOp::Min ? BinaryOp::And : BinaryOp::Or;
  op.yield(binary(is_logic ? logic : combiner.binary, x, as_scalar(op.term(1))).id);
}

/// Inputs: x, the initial value, and the window's sizes, strides and dilations.
inline void lower_reduce_window(Operation& op) {
  constexpr std::array combiners{adds, multiplies, takes_least, takes_greatest, takes_least, takes_greatest};
  const std::uint32_t function = newer_options(op).scalar<std::uint32_t>(0) - 1;
  const SlidingWindow window{Ints(op.constant(2, "the window")), Ints(op.constant(3, "the strides")),
                             Ints(op.constant(4, "the dilations"))};
  const auto rank = static_cast<std::size_t>(op.rank(0));
  op.require(window.sizes.size() == rank && window.strides.size() == rank && window.dilations.size() == rank,
             "the window needs a size, a stride and a dilation for each of {} axes", rank);
  if (op.require(function < combiners.size(), "it has no function to reduce with")) {
    yield_reduced_windows(op, op.term(0), window, combiners[function]);
  }
}

/// Inputs: x, and the initial value, which also fills the padding and the gaps.
inline void lower_stablehlo_reduce_window(Operation& op) {
  const auto rank = static_cast<std::size_t>(op.rank(0));
  const Ints spacing = option_list(op, 2, rank, 1);
  const Ints padding = option_list(op, 4, 2 * rank);
  const Combiner* combiner = combiner_of(op, 5);
  op.require(combiner != nullptr && op.input_count() == 2, "it must combine the elements of one tensor");
  Term x = op.term(0);
  for (std::size_t i = 0; i < rank && op.require(spacing[i] > 0, "its dilations must be positive"); ++i) {
    const auto axis = static_cast<std::int64_t>(i);
    x = dilated(x, axis, x.ints({spacing[i] - 1}), op.term(1));
    x = padded(x, axis, padding[2 * i], padding[2 * i + 1], op.term(1));
  }
  if (op.builder.status()) {
    const SlidingWindow window{option_list(op, 0, rank, 1), option_list(op, 1, rank, 1), option_list(op, 3, rank, 1)};
    yield_reduced_windows(op, x, window, *combiner);
  }
}

inline constexpr auto window_rules = std::to_array<Rule>({
    {"DILATE", 0, lower_dilate},
    {"REDUCE_WINDOW", 0, lower_reduce_window},
    {"STABLEHLO_PAD", 0, lower_stablehlo_pad},
    {"STABLEHLO_REDUCE_WINDOW", 0, lower_stablehlo_reduce_window},
});

}  // namespace inlay::detail::tflite
