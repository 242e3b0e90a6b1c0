// Operators that read, write or select elements by index.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/scatter.hpp"
#include "inlay/layers/selection.hpp"

namespace inlay::detail::onnx::rules {

inline Term gather_slices(Call& c) { return gather(c.input(0), c.input(1), c.axis(0)); }
inline Term gather_elements(Call& c) { return add(GatherElements{c.axis(0)}, {c.input(0), c.input(1)}); }
inline Term gather_nd(Call& c) { return add(GatherNd{c.integer("batch_dims", 0)}, {c.input(0), c.input(1)}); }

/// A mean counts the old value too, and rounds integers down.
template <class Scatter>
Term scatter(Call& c, Scatter layer) {
  const Term x = c.input(0);
  const Term updates = c.input(2);
  if (c.opset < 29 || c.text("reduction") != "mean") {
    layer.op = c.choice<ScatterOp>("reduction", "none add mul min max");
    return add(layer, {x, c.input(1), updates});
  }
  layer.op = ScatterOp::Add;
  const DType wide = is_float(x.type()) ? DType::Float64 : is_signed_integer(x.type()) ? DType::Int64 : DType::UInt64;
  const auto ones = [&](Term like) { return expand(like.scalar(1, wide), {shape_of(like)}); };
  const Term sums = add(layer, {cast(x, wide), c.input(1), cast(updates, wide)});
  const Term counts = add(layer, {ones(x), c.input(1), ones(updates)});
  return cast(binary(is_float(wide) ? BinaryOp::Div : BinaryOp::FloorDiv, sums, counts), x.type());
}

inline Term scatter_elements(Call& c) { return scatter(c, ScatterElements{c.axis(0)}); }
inline Term scatter_nd(Call& c) { return scatter(c, ScatterNd{}); }

inline Term tensor_scatter(Call& c) {
  const Term cache = c.input(0);
  const Term update = c.input(1);
  const std::int64_t axis = c.axis(-2);
  Term cells = positions(update, axis);
  if (const Term starts = c.optional(2)) {
    cells = cells + along_axis(starts, update, 0);
  }
  if (c.choice<bool>("mode", "linear circular")) {
    cells = binary(BinaryOp::Mod, cells, extent(cache, axis));
  }
  return add(ScatterElements{axis}, {cache, expand(cells, {shape_of(update)}), update});
}

inline Term one_hot(Call& c) {
  const std::int64_t axis = c.axis(-1);
  const Term depth = as_list(cast(c.input(1), DType::Int64));
  Term indices = unsqueeze(cast(c.input(0), DType::Int64), {axis});
  indices = where(indices < 0, indices + depth, indices);
  const Term values = reshape(c.input(2), {2});
  return where(equal(indices, along_axis(counting(depth), indices, axis)), slice(values, 0, 1), slice(values, 0, 0, 1));
}

/// Column minus row, for the last two axes of x.
inline Term diagonal_numbers(Term x) { return positions(x, -1) - positions(x, -2); }

inline Term trilu(Call& c) {
  const Term x = c.input(0);
  const Term k = c.optional(1) ? as_scalar(c.input(1)) : x.scalar(0, DType::Int64);
  return where(c.flag("upper", true) ? diagonal_numbers(x) >= k : diagonal_numbers(x) <= k, x, 0);
}

inline Term eye_like(Call& c) {
  const Term x = c.with_rank(c.input(0), 2);
  return cast(equal(diagonal_numbers(x), c.integer("k", 0)), c.type("dtype", x.type()));
}

inline Term reverse_sequence(Call& c) {
  const Term x = c.input(0);
  const std::int64_t batch_axis = c.integer("batch_axis", 1);
  const std::int64_t time_axis = c.integer("time_axis", 0);
  if (std::min(batch_axis, time_axis) != 0 || std::max(batch_axis, time_axis) != 1) {
    return c.fail(malformed("batch_axis is {} and time_axis is {}, expected 0 and 1", batch_axis, time_axis));
  }
  const Term lengths = along_axis(c.input(1), x, batch_axis);
  const Term steps = positions(x, time_axis);
  return add(GatherElements{time_axis}, {x, expand(where(steps < lengths, lengths - 1 - steps, steps), {shape_of(x)})});
}

inline Term non_zero(Call& c) { return add(NonZero{}, {c.input(0)}); }

inline Term compress(Call& c) {
  const Term chosen = as_list(add(NonZero{}, {c.with_rank(c.input(1), 1)}));
  return gather(c.has("axis") ? c.input(0) : as_list(c.input(0)), chosen, c.axis(0));
}

inline Term unique(Call& c) {
  const std::array inputs{c.input(0)};
  const Unique layer{c.has("axis"), c.axis(0), c.flag("sorted", true)};
  return c.give(add_node(layer, inputs, std::min<std::size_t>(c.output_count(), 4)));
}

inline Term non_max_suppression(Call& c) {
  return add(NonMaxSuppression{c.flag("center_point_box")},
             {c.input(0), c.input(1), c.optional(2), c.optional(3), c.optional(4)});
}

inline constexpr auto indexing = std::to_array<Operator>({
    {"Compress", compress},
    {"EyeLike", eye_like},
    {"Gather", gather_slices},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"NonMaxSuppression", non_max_suppression},
    {"NonZero", non_zero},
    {"OneHot", one_hot},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"TensorScatter", tensor_scatter},
    {"Trilu", trilu},
    {"Unique", unique},
});

}  // namespace inlay::detail::onnx::rules
