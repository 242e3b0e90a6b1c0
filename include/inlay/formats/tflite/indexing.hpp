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

/// Only the rows that are looked up are dequantized, so that the table stays small.
inline void lower_embedding_lookup(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Declaration& table = op.declared(1);
  ValueId rows = builder.add(Gather{}, {op.stored(1), op.stored(0)});
  if (table.quantized() && is_float(op.declared_output().info.type)) {
    // The values are signed and symmetric, whatever the tensor says.
    rows = op.cast(builder.add(Cast{DType::Int8, true}, {rows}), DType::Float32);
    Shape column = Shape::filled(std::max<std::size_t>(table.info.shape.rank(), 1), 1);
    column[0] = static_cast<std::int64_t>(table.scales.size());
    op.require(column[0] == 1 || table.axis == 0, "the scales go along axis {}, expected 0", table.axis);
    const ValueId scales = builder.constant(column, table.scales);
    rows = op.binary(BinaryOp::Mul, rows, column[0] == 1 ? scales : builder.add(Gather{}, {scales, op.stored(0)}));
  }
  op.yield(rows);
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
  ValueId classes = builder.add(Range{}, {builder.ints({0}), op.int64(1), builder.ints({1})});
  for (std::int64_t later = std::max<std::int64_t>(axis, 0); later < op.rank(0); ++later) {
    classes = op.unsqueeze(classes, 1);
  }
  const ValueId hot = op.binary(BinaryOp::Equal, op.unsqueeze(op.int64(0), axis), classes);
  op.yield(builder.add(Select{}, {hot, op.stored(2), op.stored(3)}));
}

inline void lower_unique(Operation& op) {
  const std::vector<ValueId> results = op.builder.add_multi(Unique{.sorted = false}, {op.stored(0)}, 3);
  op.yield(results[0]);
  op.yield(op.cast(results[2], op.declared_output(1).info.type), 1);
}

inline void lower_zeros_like(Operation& op) { op.yield(zeros(op, op.extents(op.stored(0)))); }

inline constexpr auto indexing_rules = std::to_array<Rule>({
    {"DYNAMIC_UPDATE_SLICE", 0, lower_dynamic_update_slice},
    {"EMBEDDING_LOOKUP", 0, lower_embedding_lookup},
    {"FILL", 0, [](Operation& op) { op.yield(spread_over(op, op.stored(1), op.int64(0))); }},
    {"GATHER", 23, lower_gather},
    {"GATHER_ND", 0, [](Operation& op) { op.yield(op.builder.add(GatherNd{}, {op.stored(0), op.stored(1)})); }},
    {"ONE_HOT", 61, lower_one_hot},
    {"RANGE", 0, [](Operation& op) { op.yield(op.builder.add(Range{}, {op.stored(0), op.stored(1), op.stored(2)})); }},
    {"RANK", 0, [](Operation& op) { op.yield(op.builder.scalar(static_cast<double>(op.rank(0)), DType::Int32)); }},
    {"SCATTER_ND", 0, lower_scatter_nd},
    {"SEGMENT_SUM", 0, lower_segment_sum},
    {"SHAPE", 0, [](Operation& op) { op.yield(op.cast(op.extents(op.stored(0)), op.declared_output().info.type)); }},
    {"SPARSE_TO_DENSE", 0, lower_sparse_to_dense},
    {"UNIQUE", 0, lower_unique},
    {"WHERE", 0,
     [](Operation& op) { op.yield(op.builder.add(Transpose{}, {op.builder.add(NonZero{}, {op.stored(0)})})); }},
    {"ZEROS_LIKE", 0, lower_zeros_like},
});

}  // namespace inlay::detail::tflite
