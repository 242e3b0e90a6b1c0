// Operators that read or write by index, and those that make tensors out of shapes.
#pragma once

#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/scatter.hpp"
#include "inlay/layers/selection.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay::detail::tflite {

inline ValueId spread_over(Operation& op, ValueId element, ValueId shape) {
  return op.builder.add(Expand{}, {element, shape});
}

inline ValueId zeros(Operation& op, ValueId shape) {
  return spread_over(op, op.builder.scalar(0, op.declared_output().info.type), shape);
}

inline void lower_gather(Operation& op) {
  const std::int64_t batch_axes = op.integer_option(1);
  const Gather layer{op.integer_option(0), batch_axes < 0 ? batch_axes + op.rank(1) : batch_axes};
  op.yield(op.builder.add(layer, {op.stored(0), op.stored(1)}));
}

inline void lower_scatter_nd(Operation& op) {
  op.yield(op.builder.add(ScatterNd{ScatterOp::Add}, {zeros(op, op.int64(2)), op.stored(0), op.stored(1)}));
}

/// Inputs: indices, shape, values, the value elsewhere.
inline void lower_sparse_to_dense(Operation& op) {
  const ValueId tuples = op.rank(0) == 2 ? op.stored(0) : op.reshape(op.stored(0), op.builder.ints({-1, 1}));
  const ValueId values = spread_over(op, op.stored(2), op.extent(tuples, 0));
  op.yield(op.builder.add(ScatterNd{}, {spread_over(op, op.stored(3), op.int64(1)), tuples, values}));
}

inline void lower_segment_sum(Operation& op) {
  const ValueId ids = op.int64(1);
  const ValueId count = op.binary(BinaryOp::Add, op.builder.add(Reduce{ReduceOp::Max}, {ids}), op.builder.ints({1}));
  const ValueId sums = zeros(op, op.joined({count, op.extents(op.stored(0), 1)}));
  op.yield(op.builder.add(ScatterNd{ScatterOp::Add}, {sums, op.unsqueeze(ids, 1), op.stored(0)}));
}

/// Inputs: x, a segment for each of its leading elements, the number of segments. A negative segment is a spare one.
template <ScatterOp Function>
void lower_unsorted_segments(Operation& op) {
  GraphBuilder& builder = op.builder;
  constexpr double most = std::numeric_limits<float>::max();
  constexpr std::array identities{0.0, 0.0, 1.0, most, -most};
  const ValueId count = op.flat(op.int64(2));
  const ValueId rows =
      op.joined({op.binary(BinaryOp::Add, count, builder.ints({1})), op.extents(op.stored(0), op.rank(1))});
  const ValueId start =
      spread_over(op, builder.scalar(identities[static_cast<std::size_t>(Function)], op.declared(0).info.type), rows);
  const ValueId ids = op.binary(BinaryOp::Add, op.unsqueeze(op.int64(1), -1), builder.ints({1}));
  const ValueId all = builder.add(ScatterNd{Function}, {start, builder.add(Unary::relu(), {ids}), op.stored(0)});
  op.yield(builder.add(Slice{}, {all, builder.ints({1}), builder.ints({far_end})}));
}

/// 0, 1, ..., count - 1 along `axis` of a tensor of `rank` axes.
inline ValueId positions(Operation& op, ValueId count, std::int64_t axis, std::int64_t rank) {
  ValueId numbers = op.builder.add(Range{}, {op.builder.ints({0}), count, op.builder.ints({1})});
  for (std::int64_t later = std::max<std::int64_t>(axis, 0) + 1; later < rank; ++later) {
    numbers = op.unsqueeze(numbers, 1);
  }
  return numbers;
}

/// Inputs: x, the length to reverse for each index of the batch axis.
inline void lower_reverse_sequence(Operation& op) {
  GraphBuilder& builder = op.builder;
  const ValueId x = op.stored(0);
  const auto along = [&](std::int64_t axis) { return positions(op, op.extent(x, axis), axis, op.rank(0)); };
  const ValueId steps = along(op.integer_option(0));
  const ValueId lengths = builder.add(Gather{}, {op.int64(1), along(op.integer_option(1))});
  const ValueId mirrored = op.binary(BinaryOp::Sub, op.binary(BinaryOp::Sub, lengths, builder.ints({1})), steps);
  const ValueId sources = builder.add(Select{}, {op.binary(BinaryOp::Less, steps, lengths), mirrored, steps});
  op.yield(builder.add(GatherElements{op.integer_option(0)}, {x, spread_over(op, sources, op.extents(x))}));
}

/// Whether each element of a matrix is on its diagonal.
inline ValueId diagonal(Operation& op, ValueId rows, ValueId columns) {
  return op.binary(BinaryOp::Equal, positions(op, rows, 0, 2), positions(op, columns, 1, 2));
}

inline void lower_matrix_diag(Operation& op) {
  const ValueId size = op.extents(op.stored(0), -1);
  op.yield(op.builder.add(Select{},
                          {diagonal(op, size, size), op.unsqueeze(op.stored(0), -1), zeros(op, op.builder.ints({}))}));
}

inline void lower_matrix_set_diag(Operation& op) {
  const Term x = op.term(0);
  const Term entries = pad_end(op.term(1), -1, extent(x, -2) - minimum(extent(x, -2), extent(x, -1)));
  op.yield(where(equal(positions(x, -2), positions(x, -1)), unsqueeze(entries, {-1}), x).id);
}

inline void lower_bucketize(Operation& op) {
  const std::vector<float> bounds = op.options.vector<float>(0).to_vector();
  const ValueId list = op.builder.constant({static_cast<std::int64_t>(bounds.size())}, bounds);
  const ValueId x = op.unsqueeze(op.cast(op.stored(0), DType::Float64), -1);
  const ValueId passed = op.cast(op.binary(BinaryOp::GreaterEqual, x, op.cast(list, DType::Float64)), DType::Int32);
  op.yield(op.builder.add(Reduce{.keep_dims = false}, {passed, op.builder.ints({-1})}));
}

inline void lower_broadcast_args(Operation& op) {
  const ValueId both = spread_over(op, spread_over(op, op.builder.scalar(0, DType::Bool), op.int64(0)), op.int64(1));
  op.yield(op.cast(op.extents(both), op.declared_output().info.type));
}

/// Inputs: x, update, where it starts. That place moves so that the update fits.
inline void lower_dynamic_update_slice(Operation& op) {
  GraphBuilder& builder = op.builder;
  const ValueId shape = op.extents(op.stored(0));
  const ValueId room = op.binary(BinaryOp::Sub, shape, op.extents(op.stored(1)));
  const ValueId before = op.binary(BinaryOp::Min, builder.add(Unary::relu(), {op.int64(2)}), room);
  const ValueId pads = op.joined({before, op.binary(BinaryOp::Sub, room, before)});
  const auto placed = [&](ValueId part) { return op.reshape(builder.add(Pad{}, {part, pads}), shape); };
  const ValueId inside = placed(spread_over(op, builder.scalar(1, DType::Bool), op.extents(op.stored(1))));
  op.yield(builder.add(Select{}, {inside, placed(op.stored(1)), op.stored(0)}));
}

/// Inputs: indices, depth, the value on, the value off.
inline void lower_one_hot(Operation& op) {
  GraphBuilder& builder = op.builder;
  const std::int64_t axis = op.integer_option(0) == -1 ? op.rank(0) : op.integer_option(0);
  const ValueId classes = positions(op, op.int64(1), axis, op.rank(0) + 1);
  const ValueId hot = op.binary(BinaryOp::Equal, op.unsqueeze(op.int64(0), axis), classes);
  op.yield(builder.add(Select{}, {hot, op.stored(2), op.stored(3)}));
}

inline void lower_unique(Operation& op) {
  const std::vector<ValueId> results = op.builder.add_multi(Unique{.sorted = false}, {op.stored(0)}, 3);
  op.yield(results[0]);
  op.yield(op.cast(results[2], op.declared_output(1).info.type), 1);
}

/// TFLite counts the elements in the tensors' own precision, where 0.3 / 0.1 is 3, and Range counts in double.
inline void lower_range(Operation& op) {
  GraphBuilder& builder = op.builder;
  const ValueId start = op.stored(0);
  const ValueId step = op.stored(2);
  const DType type = builder.type(start);
  if (!is_float(type)) {
    op.yield(builder.add(Range{}, {start, op.stored(1), step}));
    return;
  }
  const ValueId count = op.binary(BinaryOp::Div, op.binary(BinaryOp::Sub, op.stored(1), start), step);
  const ValueId numbers = builder.add(Range{}, {builder.scalar(0, type), count, builder.scalar(1, type)});
  op.yield(op.binary(BinaryOp::Add, op.binary(BinaryOp::Mul, numbers, step), start));
}

inline void lower_zeros_like(Operation& op) { op.yield(zeros(op, op.extents(op.stored(0)))); }

inline constexpr auto indexing_rules = std::to_array<Rule>({
    {"BROADCAST_ARGS", 0, lower_broadcast_args},
    {"BUCKETIZE", 115, lower_bucketize},
    {"DYNAMIC_UPDATE_SLICE", 0, lower_dynamic_update_slice},
    {"FILL", 0, [](Operation& op) { op.yield(spread_over(op, op.stored(1), op.int64(0))); }},
    {"GATHER", 23, lower_gather},
    {"GATHER_ND", 0, [](Operation& op) { op.yield(op.builder.add(GatherNd{}, {op.stored(0), op.stored(1)})); }},
    {"MATRIX_DIAG", 0, lower_matrix_diag},
    {"MATRIX_SET_DIAG", 0, lower_matrix_set_diag},
    {"ONE_HOT", 61, lower_one_hot},
    {"RANGE", 0, lower_range},
    {"RANK", 0, [](Operation& op) { op.yield(op.builder.scalar(static_cast<double>(op.rank(0)), DType::Int32)); }},
    {"REVERSE_SEQUENCE", 87, lower_reverse_sequence},
    {"SCATTER_ND", 0, lower_scatter_nd},
    {"SEGMENT_SUM", 0, lower_segment_sum},
    {"SHAPE", 0, [](Operation& op) { op.yield(op.cast(op.extents(op.stored(0)), op.declared_output().info.type)); }},
    {"SPARSE_TO_DENSE", 0, lower_sparse_to_dense},
    {"UNIQUE", 0, lower_unique},
    {"UNSORTED_SEGMENT_MAX", 0, lower_unsorted_segments<ScatterOp::Max>},
    {"UNSORTED_SEGMENT_MIN", 0, lower_unsorted_segments<ScatterOp::Min>},
    {"UNSORTED_SEGMENT_PROD", 0, lower_unsorted_segments<ScatterOp::Mul>},
    {"UNSORTED_SEGMENT_SUM", 0, lower_unsorted_segments<ScatterOp::Add>},
    {"WHERE", 0,
     [](Operation& op) { op.yield(op.builder.add(Transpose{}, {op.builder.add(NonZero{}, {op.stored(0)})})); }},
    {"ZEROS_LIKE", 0, lower_zeros_like},
});

}  // namespace inlay::detail::tflite
