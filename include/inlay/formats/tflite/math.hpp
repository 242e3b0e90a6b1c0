// Elementwise operators, reductions and normalisations.
#pragma once

#include "inlay/formats/tflite/tables.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/reduce.hpp"

namespace inlay::detail::tflite {

inline void apply(Operation& op, const Op& layer) {
  if (!layer.is<Unary>() || !yield_fixed_point_table(op, *layer.get_if<Unary>())) {
    op.yield_real(op.builder.add(layer, {op.real(0)}));
  }
}

template <UnaryOp Function>
void lower_unary(Operation& op) {
  apply(op, Unary{Function});
}

/// Those with options have the fused activation first.
template <BinaryOp Function>
void lower_binary(Operation& op) {
  const ValueId a = op.real(0);
  op.yield_activated(op.binary(Function, a, op.real(1)), 0);
}

/// TFLite compares the stored integers, whatever their scales are.
template <BinaryOp Function>
void lower_extreme(Operation& op) {
  op.yield(op.binary(Function, op.stored(0), op.stored(1)));
}

inline void lower_add_n(Operation& op) {
  ValueId sum = op.real(0);
  for (std::size_t i = 1; i < op.input_count(); ++i) {
    sum = op.binary(BinaryOp::Add, sum, op.real(i));
  }
  op.yield_real(sum);
}

inline void lower_select_v2(Operation& op) {
  op.yield(op.builder.add(Select{}, {op.stored(0), op.stored(1), op.stored(2)}));
}

/// A condition of one axis chooses along the first axis.
inline void lower_select(Operation& op) {
  ValueId condition = op.stored(0);
  for (std::int64_t axis = 1; op.rank(0) == 1 && axis < op.rank(1); ++axis) {
    condition = op.unsqueeze(condition, axis);
  }
  op.yield(op.builder.add(Select{}, {condition, op.stored(1), op.stored(2)}));
}

/// FixedFactor::times, written out on int64, since a float holds only 24 of an int32's bits.
inline ValueId requantized_to_int32(Operation& op, const Quantization& from, const Quantization& to) {
  const auto with = [&](ValueId x, BinaryOp function, std::int64_t number) {
    return op.binary(function, x, op.builder.constant(Shape{}, std::vector{number}));
  };
  const auto within_int32 = [&](ValueId x) {
    return with(with(x, BinaryOp::Max, INT32_MIN), BinaryOp::Min, INT32_MAX);
  };
  const FixedFactor factor = FixedFactor::of(double{from.scale} / to.scale);
  ValueId x = within_int32(with(op.int64(0), BinaryOp::Sub, from.zero_point));
  x = within_int32(with(x, BinaryOp::ShiftLeft, std::max(factor.shift, 0)));
  x = with(with(with(x, BinaryOp::Mul, factor.mantissa), BinaryOp::Add, 1 << 30), BinaryOp::ShiftRight, 31);
  if (const int right = -factor.shift; right > 0) {
    // Adding the sign, which is -1 or 0, takes ties away from zero.
    x = op.binary(BinaryOp::Add, x, with(x, BinaryOp::ShiftRight, 63));
    x = with(with(x, BinaryOp::Add, std::int64_t{1} << (right - 1)), BinaryOp::ShiftRight, right);
  }
  return op.cast(within_int32(with(x, BinaryOp::Add, to.zero_point)), DType::Int32);
}

inline void lower_quantize(Operation& op) {
  if (yield_fixed_point_table(op, Unary{})) {
    return;
  }
  const Declaration& from = op.declared(0);
  const Declaration& to = op.declared_output();
  if (is_integer(from.info.type) && to.info.type == DType::Int32 && from.scales.size() == 1 && to.scales.size() == 1 &&
      op.require(from.scales[0] > 0 && to.scales[0] > 0 && std::isfinite(from.scales[0]), "a scale is not positive")) {
    op.yield(requantized_to_int32(op, {from.scales[0], static_cast<std::int32_t>(from.zero_points[0])},
                                  {to.scales[0], static_cast<std::int32_t>(to.zero_points[0])}));
    return;
  }
  const ValueId x = op.dequantized(op.stored(0), op.declared(0), is_integer(op.declared(0).info.type));
  op.yield(op.quantized(x, op.declared_output(), true));
}

/// It also widens float16.
inline void lower_dequantize(Operation& op) {
  const ValueId x = op.dequantized(op.stored(0), op.declared(0), is_integer(op.declared(0).info.type));
  op.yield(op.cast(x, op.declared_output().info.type));
}

inline void lower_fake_quant(Operation& op) {
  const std::int64_t bits = op.integer_option(2);
  const float low = op.options.scalar<float>(0);
  const float high = op.options.scalar<float>(1);
  if (!op.require(bits >= 2 && bits <= 16 && low < high && !op.flag(3),
                  "expected 2 to 16 bits, a range, and no narrow_range")) {
    return;
  }
  const auto steps = static_cast<float>((1 << bits) - 1);
  const float scale = (high - low) / steps;
  const float first = -std::clamp(std::round(-low / scale), 0.0F, steps);
  ValueId x = op.builder.add(Unary::clamp(first * scale, (first + steps) * scale), {op.real(0)});
  for (const Unary& step : {Unary{UnaryOp::Affine, 1 / scale, 0.5F - first}, Unary{UnaryOp::Floor},
                            Unary{UnaryOp::Affine, scale, first * scale}}) {
    x = op.builder.add(step, {x});
  }
  op.yield_real(x);
}

/// An axis may be listed twice, and an empty list reduces nothing.
template <ReduceOp Function>
void lower_reduce(Operation& op) {
  ValueId axes = op.flat(op.int64(1));
  if (op.builder.data(op.stored(1)) && op.shape(0).ranked()) {
    Dims distinct;
    for (const std::int64_t listed : op.constant(1, "the list of axes")) {
      const std::int64_t axis = listed < 0 && listed >= -op.rank(0) ? listed + op.rank(0) : listed;
      if (op.rank(0) > 0 && std::find(distinct.begin(), distinct.end(), axis) == distinct.end()) {
        distinct.push_back(axis);
      }
    }
    axes = op.builder.ints(distinct);
  }
  const bool picks = (Function == ReduceOp::Min || Function == ReduceOp::Max) && op.keeps_quantization(1);
  op.yield_real(op.builder.add(Reduce{Function, op.flag(0), false}, {picks ? op.stored(0) : op.real(0), axes}));
}

template <bool Largest>
void lower_arg(Operation& op) {
  const ValueId index = op.builder.add(ArgReduce{op.constant_scalar(1, "the axis"), false, Largest}, {op.stored(0)});
  op.yield(op.cast(index, op.declared_output().info.type));
}

inline void lower_top_k(Operation& op) {
  const std::vector<ValueId> results = op.builder.add_multi(TopK{}, {op.stored(0), op.stored(1)}, 2);
  op.yield(results[0]);
  op.yield(op.cast(results[1], op.declared_output(1).info.type), 1);
}

inline void lower_cumsum(Operation& op) {
  op.yield_real(op.builder.add(Accumulate{false, op.flag(0), op.flag(1)}, {op.real(0), op.stored(1)}));
}

inline void lower_l2_normalization(Operation& op) {
  GraphBuilder& builder = op.builder;
  const ValueId x = op.real(0);
  const ValueId squares = builder.add(Reduce{}, {builder.add(Unary{UnaryOp::Square}, {x}), builder.ints({-1})});
  const ValueId length =
      op.binary(BinaryOp::Max, builder.add(Unary{UnaryOp::Sqrt}, {squares}), builder.scalar(1e-6, builder.type(x)));
  op.yield_activated(op.binary(BinaryOp::Div, x, length), 0);
}

inline void lower_local_response(Operation& op) {
  const std::int64_t radius = op.integer_option(0);
  apply(op, Lrn{radius, radius, op.options.scalar<float>(2), op.options.scalar<float>(3), op.options.scalar<float>(1)});
}

/// Between sizes, the narrower type has a last axis more, whose first element has the lowest bits.
inline void lower_bitcast(Operation& op) {
  const auto unsigned_like = [](DType type) {
    constexpr std::array types{DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64};
    return types[static_cast<std::size_t>(std::countr_zero(size_of(type)))];
  };
  const DType to = op.declared_output().info.type;
  Term x = op.term(0);
  const auto from_bits = static_cast<std::int64_t>(8 * size_of(x.type()));
  const auto to_bits = static_cast<std::int64_t>(8 * size_of(to));
  if (from_bits != to_bits) {
    const std::int64_t parts = std::max(from_bits / to_bits, to_bits / from_bits);
    const Term shifts = cast(counting(x.ints({parts})) * std::min(from_bits, to_bits), DType::UInt64);
    const Term bits = cast(add(Cast{unsigned_like(x.type()), true}, {x}), DType::UInt64);
    x = from_bits > to_bits
            ? binary(BinaryOp::ShiftRight, unsqueeze(bits, {-1}), shifts)
            : reduce(ReduceOp::Sum, binary(BinaryOp::ShiftLeft, reshape(bits, {shape_of(x, 0, -1), parts}), shifts),
                     x.ints({-1}), false);
    x = cast(x, unsigned_like(to));
  }
  op.yield(add(Cast{to, true}, {x}).id);
}

inline constexpr auto math_rules = std::to_array<Rule>({
    {"ABS", 0, lower_unary<UnaryOp::Abs>},
    {"ADD", 11, lower_binary<BinaryOp::Add>},
    {"ADD_N", 0, lower_add_n},
    {"ARG_MAX", 0, lower_arg<true>},
    {"ARG_MIN", 0, lower_arg<false>},
    {"ATAN2", 0, lower_binary<BinaryOp::Atan2>},
    {"BITCAST", 0, lower_bitcast},
    {"BITWISE_XOR", 0, lower_binary<BinaryOp::Xor>},
    {"CAST", 0, [](Operation& op) { op.yield(op.cast(op.stored(0), op.declared_output().info.type)); }},
    {"CEIL", 0, lower_unary<UnaryOp::Ceil>},
    {"COS", 0, lower_unary<UnaryOp::Cos>},
    {"CUMSUM", 102, lower_cumsum},
    {"DEQUANTIZE", 0, lower_dequantize},
    {"DIV", 29, lower_binary<BinaryOp::Div>},
    {"ELU", 0, [](Operation& op) { apply(op, Unary{UnaryOp::Elu, 1, 1}); }},
    {"EQUAL", 0, lower_binary<BinaryOp::Equal>},
    {"EXP", 0, lower_unary<UnaryOp::Exp>},
    {"FAKE_QUANT", 58, lower_fake_quant},
    {"FLOOR", 0, lower_unary<UnaryOp::Floor>},
    {"FLOOR_DIV", 0, lower_binary<BinaryOp::FloorDiv>},
    {"FLOOR_MOD", 0, lower_binary<BinaryOp::Mod>},
    {"GELU", 116, [](Operation& op) { apply(op, Unary{op.flag(0) ? UnaryOp::GeluTanh : UnaryOp::Gelu}); }},
    {"GREATER", 0, lower_binary<BinaryOp::Greater>},
    {"GREATER_EQUAL", 0, lower_binary<BinaryOp::GreaterEqual>},
    {"HARD_SWISH", 0, lower_unary<UnaryOp::HardSwish>},
    {"L2_NORMALIZATION", 12, lower_l2_normalization},
    {"LEAKY_RELU", 75, [](Operation& op) { apply(op, Unary{UnaryOp::LeakyRelu, op.options.scalar<float>(0)}); }},
    {"LESS", 0, lower_binary<BinaryOp::Less>},
    {"LESS_EQUAL", 0, lower_binary<BinaryOp::LessEqual>},
    {"LOCAL_RESPONSE_NORMALIZATION", 13, lower_local_response},
    {"LOG", 0, lower_unary<UnaryOp::Log>},
    {"LOGICAL_AND", 0, lower_binary<BinaryOp::And>},
    {"LOGICAL_NOT", 0, lower_unary<UnaryOp::Not>},
    {"LOGICAL_OR", 0, lower_binary<BinaryOp::Or>},
    {"LOGISTIC", 0, lower_unary<UnaryOp::Sigmoid>},
    {"LOG_SOFTMAX", 0, [](Operation& op) { apply(op, Softmax{.log = true}); }},
    {"MAXIMUM", 0, lower_extreme<BinaryOp::Max>},
    {"MEAN", 27, lower_reduce<ReduceOp::Mean>},
    {"MINIMUM", 0, lower_extreme<BinaryOp::Min>},
    {"MUL", 21, lower_binary<BinaryOp::Mul>},
    {"NEG", 0, lower_unary<UnaryOp::Neg>},
    {"NOT_EQUAL", 0, lower_binary<BinaryOp::NotEqual>},
    {"POW", 0, lower_binary<BinaryOp::Pow>},
    {"PRELU", 0, lower_binary<BinaryOp::Prelu>},
    {"QUANTIZE", 0, lower_quantize},
    {"REDUCE_ALL", 27, lower_reduce<ReduceOp::Min>},
    {"REDUCE_ANY", 27, lower_reduce<ReduceOp::Max>},
    {"REDUCE_MAX", 27, lower_reduce<ReduceOp::Max>},
    {"REDUCE_MIN", 27, lower_reduce<ReduceOp::Min>},
    {"REDUCE_PROD", 27, lower_reduce<ReduceOp::Product>},
    {"RELU", 0, [](Operation& op) { apply(op, Unary::relu()); }},
    {"RELU6", 0, [](Operation& op) { apply(op, Unary::clamp(0, 6)); }},
    {"RELU_0_TO_1", 0, [](Operation& op) { apply(op, Unary::clamp(0, 1)); }},
    {"RELU_N1_TO_1", 0, [](Operation& op) { apply(op, Unary::clamp(-1, 1)); }},
    {"RIGHT_SHIFT", 0, lower_binary<BinaryOp::ShiftRight>},
    {"ROUND", 0, lower_unary<UnaryOp::Round>},
    {"RSQRT", 0, lower_unary<UnaryOp::Rsqrt>},
    {"SELECT", 0, lower_select},
    {"SELECT_V2", 0, lower_select_v2},
    {"SIGN", 0, lower_unary<UnaryOp::Sign>},
    {"SIN", 0, lower_unary<UnaryOp::Sin>},
    {"SOFTMAX", 9, [](Operation& op) { apply(op, Softmax{.scale = op.options.scalar<float>(0)}); }},
    {"SQRT", 0, lower_unary<UnaryOp::Sqrt>},
    {"SQUARE", 0, lower_unary<UnaryOp::Square>},
    {"SQUARED_DIFFERENCE", 0, lower_binary<BinaryOp::SquaredDifference>},
    {"STABLEHLO_ADD", 0, lower_binary<BinaryOp::Add>},
    {"STABLEHLO_AND", 0, lower_binary<BinaryOp::And>},
    {"STABLEHLO_MAXIMUM", 0, lower_binary<BinaryOp::Max>},
    {"STABLEHLO_MINIMUM", 0, lower_binary<BinaryOp::Min>},
    {"STABLEHLO_MULTIPLY", 0, lower_binary<BinaryOp::Mul>},
    {"STABLEHLO_SHIFT_LEFT", 0, lower_binary<BinaryOp::ShiftLeft>},
    {"SUB", 28, lower_binary<BinaryOp::Sub>},
    {"SUM", 27, lower_reduce<ReduceOp::Sum>},
    {"TANH", 0, lower_unary<UnaryOp::Tanh>},
    {"TOPK_V2", 0, lower_top_k},
});

}  // namespace inlay::detail::tflite
