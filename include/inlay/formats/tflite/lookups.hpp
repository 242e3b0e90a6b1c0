// Operators that look rows up in a table.
#pragma once

#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/scatter.hpp"

namespace inlay::detail::tflite {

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
  op.yield(is_float(builder.type(rows)) ? op.cast(rows, op.declared_output().info.type) : rows);
}

/// Inputs: ids, the place of each in a sparse tensor, that tensor's shape, a weight for each, and the table. The rows
/// along that tensor's last axis are added up, and divided by nothing, by the sum of their weights, or by their norm.
inline void lower_sparse_embedding_lookup(Operation& op) {
  enum Divisor : std::uint8_t { None, Sum, Norm };
  const auto divisor = op.options.scalar<std::uint8_t>(0);
  op.require(divisor <= Norm, "there is no combiner {}", divisor);
  const Term table = op.term(4);
  const Term weights = op.term(3);
  const Term bags = slice(cast(op.term(2), DType::Int64), 0, 0, -1);
  // A first coordinate of 0 serves the case of a single bag, which has none.
  const Term places = add(Pad{}, {slice(op.term(1), 1, 0, -1), table.ints({0, 1, 0, 0})});
  const auto add_up = [&](Term rows) {
    const Term zeros = expand(rows.scalar(0), {1, bags, extent(rows, 1)});
    return add(ScatterNd{ScatterOp::Add}, {zeros, places, rows});
  };
  const Term column = unsqueeze(weights, {1});
  Term sums = add_up(add(Flatten{1}, {gather(table, op.term(0))}) * column);
  if (divisor != None) {
    const Term total = divisor == Sum ? add_up(column) : unary(UnaryOp::Sqrt, add_up(column * column));
    const Term count = add_up(expand(column.scalar(1), {shape_of(column)}));
    sums = sums / where(count > 0, total, 1);
  }
  op.yield(reshape(sums, {bags, shape_of(table, 1)}).id);
}

/// Inputs: the keys to find, the table's keys in ascending order, and its rows. A key that is missing gives zeros.
inline void lower_hashtable_lookup(Operation& op) {
  const Term wanted = op.term(0);
  const Term keys = op.term(1);
  const Term smaller = reduce(ReduceOp::Sum, cast(unsqueeze(wanted, {1}) > keys, DType::Int64), keys.ints({1}), false);
  const Term row = minimum(smaller, extent(keys, 0) - 1);
  const Term found = equal(gather(keys, row), wanted);
  const Term rows = gather(op.term(2), row);
  op.yield(where(along_axis(found, rows, 0), rows, 0).id);
  op.yield(cast(found, DType::UInt8).id, 1);
}

inline constexpr auto lookup_rules = std::to_array<Rule>({
    {"EMBEDDING_LOOKUP", 0, lower_embedding_lookup},
    {"EMBEDDING_LOOKUP_SPARSE", 20, lower_sparse_embedding_lookup},
    {"HASHTABLE_LOOKUP", 0, lower_hashtable_lookup},
});

}  // namespace inlay::detail::tflite
