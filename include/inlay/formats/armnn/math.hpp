// Elementwise layers, reductions and matrix products.
#pragma once

#include "inlay/formats/armnn/operation.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/reduce.hpp"

namespace inlay::detail::armnn {

inline void lower_activation(Operation& op) {
  using enum UnaryOp;
  const float a = op.real_field("a");
  const float b = op.real_field("b");
  const Unary function = op.choose<Unary>("activationFunction", {{Sigmoid},
                                                                 {Tanh},
                                                                 {Affine, a, b},
                                                                 Unary::relu(),
                                                                 Unary::clamp(b, a),
                                                                 {Softplus},
                                                                 {LeakyRelu, a},
                                                                 {Abs},
                                                                 {Sqrt},
                                                                 {Square},
                                                                 {Elu, a, 1},
                                                                 {HardSwish},
                                                                 {Gelu}});
  const auto scaled = [&](ValueId x, float factor) {
    return function.op != Tanh || factor == 1 ? x : op.unary(x, Affine, factor);
  };
  op.yield(scaled(op.builder.add(function, {scaled(op.real(0), b)}), a));
}

inline void yield_unary(Operation& op, UnaryOp function) { op.yield(op.unary(op.real(0), function)); }

inline void lower_unary(Operation& op) {
  using enum UnaryOp;
  yield_unary(op, op.choose("operation", {Abs, Rsqrt, Sqrt, Exp, Neg, Not, Log, Sin, Ceil}));
}

inline void yield_binary(Operation& op, BinaryOp function) {
  const ValueId a = op.real(0);
  op.yield(op.binary(function, a, op.real(1)));
}

inline void lower_binary(Operation& op) {
  using enum BinaryOp;
  yield_binary(op, op.choose("operation", {Add, Div, Max, Min, Mul, Sub, SquaredDifference, Pow, FloorDiv}));
}

inline void lower_comparison(Operation& op) {
  using enum BinaryOp;
  yield_binary(op, op.choose("operation", {Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual}));
}

inline void lower_softmax(Operation& op) {
  const Softmax softmax{op.integer("axis"), op.layer.kind == Kind::LogSoftmax, op.real_field("beta")};
  op.yield(op.builder.add(softmax, {op.real(0)}));
}

inline void yield_reduction(Operation& op, ReduceOp function) {
  const ValueId axes = op.builder.ints(op.integers("axis"));
  const ValueId x = op.real(0);
  op.yield(op.builder.add(Reduce{function, op.layer.flag("keepDims")}, {x, axes}));
  op.yield_stored(op.at_least_one_axis(op.outputs[0].value));
}

inline void lower_reduce(Operation& op) {
  using enum ReduceOp;
  yield_reduction(op, op.choose("reduceOperation", {Sum, Max, Mean, Min, Product}));
}

inline void lower_arg_min_max(Operation& op) {
  const ArgReduce search{op.integer("axis"), false, op.choose("argMinMaxFunction", {false, true})};
  op.yield(op.at_least_one_axis(op.builder.add(search, {op.real(0)})));
}

inline ValueId bias_like(Operation& op, ValueId x) {
  if (!op.layer.flag("biasEnabled")) {
    return no_value;
  }
  Stored bias = op.parameter(1);
  bias.value = op.builder.shape(bias.value).rank() == 1 ? bias.value : op.reshape(bias.value, {-1});
  bias.type.axis = 0;
  return op.real_like(bias, x);
}

inline void lower_fully_connected(Operation& op) {
  const Stored stated = op.parameter(0);
  const Stored weights = op.layer.flag("transposeWeightsMatrix") ? stated : op.transposed(stated, {1, 0});
  const Shape matrix = op.builder.shape(weights.value);
  if (!op.require(matrix.rank() == 2, "the weights have the shape {}, expected a matrix", matrix)) {
    return;
  }
  Stored rows = op.inputs[0];
  if (op.shape(0).rank() != 2 || op.shape(0)[1] != matrix[1]) {
    rows.value = op.reshape(rows.value, {-1, matrix[1]});
  }
  const ValueId x = op.real(rows);
  op.yield(op.builder.add(Dense{}, {x, op.real_like(weights, x), bias_like(op, x)}));
}

inline void lower_batch_matmul(Operation& op) {
  if (op.layer.flag("adjointX") || op.layer.flag("adjointY")) {
    op.fail(unsupported("adjoint, which Arm NN takes to mean the adjugate matrix, is not supported"));
  }
  // With the channels last, the matrices are on the two axes before them.
  const bool last = !op.channels_first("dataLayoutX");
  const std::size_t rank = op.shape(0).rank();
  if (last == op.channels_first("dataLayoutY") || (last && (rank < 4 || op.shape(1).rank() != rank))) {
    op.fail(unsupported("channels-last operands must both be so, with four or five axes each"));
  } else if (last) {
    Dims order = axis_range(0, rank);
    std::rotate(order.end() - 3, order.end() - 1, order.end());
    op.inputs = {op.transposed(op.inputs[0], order), op.transposed(op.inputs[1], order)};
    op.output_order = inverse_permutation(order);
  }
  op.yield(op.builder.add(MatMul{op.layer.flag("transposeX"), op.layer.flag("transposeY")}, {op.real(0), op.real(1)}));
}

inline constexpr auto math_rules = std::to_array<Rule>({
    {Kind::Activation, lower_activation},
    {Kind::ElementwiseUnary, lower_unary},
    {Kind::Abs, [](Operation& op) { yield_unary(op, UnaryOp::Abs); }},
    {Kind::Floor, [](Operation& op) { yield_unary(op, UnaryOp::Floor); }},
    {Kind::Rsqrt, [](Operation& op) { yield_unary(op, UnaryOp::Rsqrt); }},
    {Kind::ElementwiseBinary, lower_binary},
    {Kind::Addition, [](Operation& op) { yield_binary(op, BinaryOp::Add); }},
    {Kind::Subtraction, [](Operation& op) { yield_binary(op, BinaryOp::Sub); }},
    {Kind::Multiplication, [](Operation& op) { yield_binary(op, BinaryOp::Mul); }},
    {Kind::Division, [](Operation& op) { yield_binary(op, BinaryOp::Div); }},
    {Kind::Minimum, [](Operation& op) { yield_binary(op, BinaryOp::Min); }},
    {Kind::Maximum, [](Operation& op) { yield_binary(op, BinaryOp::Max); }},
    {Kind::Prelu, [](Operation& op) { yield_binary(op, BinaryOp::Prelu); }},
    {Kind::Comparison, lower_comparison},
    {Kind::Equal, [](Operation& op) { yield_binary(op, BinaryOp::Equal); }},
    {Kind::Greater, [](Operation& op) { yield_binary(op, BinaryOp::Greater); }},
    {Kind::LogicalBinary,
     [](Operation& op) { yield_binary(op, op.choose("operation", {BinaryOp::And, BinaryOp::Or})); }},
    {Kind::Softmax, lower_softmax},
    {Kind::LogSoftmax, lower_softmax},
    {Kind::Mean, [](Operation& op) { yield_reduction(op, ReduceOp::Mean); }},
    {Kind::Reduce, lower_reduce},
    {Kind::ArgMinMax, lower_arg_min_max},
    {Kind::FullyConnected, lower_fully_connected},
    {Kind::BatchMatMul, lower_batch_matmul},
    {Kind::Quantize, [](Operation& op) { op.yield(op.real(0)); }},
    {Kind::Dequantize, [](Operation& op) { op.yield(op.real(0)); }},
    {Kind::Cast, [](Operation& op) { op.yield_stored(op.cast(op.inputs[0].value, op.outputs[0].type.storage())); }},
});

}  // namespace inlay::detail::armnn
