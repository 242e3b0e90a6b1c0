// Operators that work on each element, with broadcasting.
#pragma once

#include "inlay/formats/onnx/call.hpp"

namespace inlay::detail::onnx::rules {

template <UnaryOp Operation>
Term function(Call& c) {
  return unary(Operation, c.input(0));
}

/// Before opset 7, the second operand could be aligned with any axis of the first.
inline Term second_operand(Call& c) {
  const Term b = c.input(1);
  if (c.opset >= 7) {
    return b;
  }
  const bool aligned = c.flag("broadcast") && c.has("axis");
  const std::int64_t axis = c.axis(0);
  if (!aligned || b.shape().product() == 1) {
    return b;
  }
  const std::size_t rank = c.rank(c.input(0));
  return unsqueeze(b, axis_range(c.rank(b), rank - c.resolve(axis, rank)));
}

template <BinaryOp Operation>
Term arithmetic(Call& c) {
  return binary(Operation, c.input(0), second_operand(c));
}

inline Term fold_inputs(Call& c, BinaryOp op) {
  Term result = c.input(0);
  for (const Term& next : c.inputs_from(1)) {
    result = binary(op, result, next);
  }
  return result;
}

template <BinaryOp Operation>
Term variadic(Call& c) {
  return fold_inputs(c, Operation);
}

inline Term mean(Call& c) { return fold_inputs(c, BinaryOp::Add) / static_cast<double>(c.input_count()); }

inline Term pow(Call& c) {
  c.widen();
  const Term base = c.input(0);
  const Term exponent = second_operand(c);
  const DType common = !is_float(base.type()) && is_float(exponent.type()) ? DType::Float64 : base.type();
  return cast(power(cast(base, common), cast(exponent, common)), base.type());
}

inline Term mod(Call& c) {
  return binary(c.flag("fmod") ? BinaryOp::Remainder : BinaryOp::Mod, c.input(0), c.input(1));
}

inline Term bit_shift(Call& c) {
  c.require("direction");
  return binary(c.choice<bool>("direction", "LEFT RIGHT") ? BinaryOp::ShiftRight : BinaryOp::ShiftLeft, c.input(0),
                c.input(1));
}

inline Term prelu(Call& c) {
  const Term x = c.input(0);
  const Term slope = c.input(1);
  const bool per_channel = c.opset < 7 && slope.shape().rank() == 1 && x.shape().rank() != 1;
  return binary(BinaryOp::Prelu, x, per_channel ? along_axis(slope, x, 1) : slope);
}

inline Term clip(Call& c) {
  constexpr float largest = std::numeric_limits<float>::max();
  Term x = c.input(0);
  if (c.opset < 11) {
    return unary(UnaryOp::Clamp, x, c.real("min", -largest), c.real("max", largest));
  }
  const Term low = c.optional(1);
  const Term high = c.optional(2);
  const std::optional<double> least = low ? low.number() : -infinity;
  const std::optional<double> most = high ? high.number() : infinity;
  if (least && most && (x.type() == DType::Float32 || is_short_float(x.type()))) {
    return unary(UnaryOp::Clamp, x, static_cast<float>(*least), static_cast<float>(*most));
  }
  x = low ? maximum(x, as_scalar(low)) : x;
  return high ? minimum(x, as_scalar(high)) : x;
}

inline Term relu(Call& c) { return add(Unary::relu(), {c.input(0)}); }
inline Term leaky_relu(Call& c) { return unary(UnaryOp::LeakyRelu, c.input(0), c.real("alpha", 0.01F)); }
inline Term elu(Call& c) { return unary(UnaryOp::Elu, c.input(0), c.real("alpha", 1), 1); }

inline Term selu(Call& c) {
  const bool first = c.opset < 6;
  return unary(UnaryOp::Elu, c.input(0), c.real("alpha", first ? 1.6732F : 1.67326319F),
               c.real("gamma", first ? 1.0507F : 1.05070102F));
}

inline Term celu(Call& c) {
  c.widen();
  const Term x = c.input(0);
  const double alpha = c.real("alpha", 1);
  return where(x > 0, x, (unary(UnaryOp::Exp, x / alpha) - 1) * alpha);
}

inline Term hard_sigmoid(Call& c) {
  return unary(UnaryOp::HardSigmoid, c.input(0), c.real("alpha", 0.2F), c.real("beta", 0.5F));
}

inline Term gelu(Call& c) {
  return unary(c.choice<bool>("approximate", "none tanh") ? UnaryOp::GeluTanh : UnaryOp::Gelu, c.input(0));
}

inline Term swish(Call& c) {
  c.widen();
  const Term x = c.input(0);
  const double alpha = c.real("alpha", 1);
  return alpha == 1 ? unary(UnaryOp::Silu, x) : x * unary(UnaryOp::Sigmoid, x * alpha);
}

/// The activation of input 0, times input 1.
template <Term (*Activation)(Call&)>
Term gated(Call& c) {
  c.widen();
  if (!c.input(0).shape().agrees_with(c.input(1).shape())) {
    return c.fail(malformed("the gate has shape {}, but the values have {}", c.input(0).shape(), c.input(1).shape()));
  }
  return Activation(c) * c.input(1);
}

/// The quotient makes up for the rounding of 1 + x. x is float64, which no pass rearranges.
inline Term log_of_one_plus(Term x) {
  const Term sum = x + 1;
  const Term is_itself = binary(BinaryOp::Or, equal(sum, 1), equal(sum, infinity));
  return where(is_itself, x, unary(UnaryOp::Log, sum) * (x / (sum - 1)));
}

inline Term log1p(Call& c) { return cast(log_of_one_plus(cast(c.input(0), DType::Float64)), c.input(0).type()); }

/// Near 0, the quotient makes up for the rounding of the exponential.
inline Term expm1(Call& c) {
  const Term x = cast(c.input(0), DType::Float64);
  const Term power = unary(UnaryOp::Exp, x);
  const Term small = where(equal(power, 1), x, (power - 1) * (x / unary(UnaryOp::Log, power)));
  return cast(where(unary(UnaryOp::Abs, x) < 1, small, power - 1), c.input(0).type());
}

inline Term thresholded_relu(Call& c) {
  c.widen();
  return where(c.input(0) > c.real("alpha", 1), c.input(0), 0);
}

inline Term shrink(Call& c) {
  const DType type = c.input(0).type();
  const Term x = cast(c.input(0), type == DType::Float32 ? type : DType::Float64);
  const double bias = c.real("bias", 0);
  const double threshold = c.real("lambd", 0.5F);
  return cast(where(x < -threshold, x + bias, where(x > threshold, x - bias, 0)), type);
}

inline Term is_nan(Call& c) { return binary(BinaryOp::NotEqual, c.input(0), c.input(0)); }

inline Term is_inf(Call& c) {
  const Term x = c.input(0);
  const bool negative = c.flag("detect_negative", true);
  const bool positive = c.flag("detect_positive", true);
  if (negative != positive) {
    return equal(x, positive ? infinity : -infinity);
  }
  const Term magnitude = unary(UnaryOp::Abs, x);
  return positive ? equal(magnitude, infinity) : magnitude < 0;
}

inline Term select(Call& c) { return where(c.input(0), c.input(1), c.input(2)); }

inline constexpr auto elementwise = std::to_array<Operator>({
    {"Abs", function<UnaryOp::Abs>},
    {"Acos", function<UnaryOp::Acos>},
    {"Acosh", function<UnaryOp::Acosh>},
    {"Add", arithmetic<BinaryOp::Add>},
    {"And", arithmetic<BinaryOp::And>},
    {"Asin", function<UnaryOp::Asin>},
    {"Asinh", function<UnaryOp::Asinh>},
    {"Atan", function<UnaryOp::Atan>},
    {"Atanh", function<UnaryOp::Atanh>},
    {"BitShift", bit_shift},
    {"BitwiseAnd", arithmetic<BinaryOp::And>},
    {"BitwiseNot", function<UnaryOp::Not>},
    {"BitwiseOr", arithmetic<BinaryOp::Or>},
    {"BitwiseXor", arithmetic<BinaryOp::Xor>},
    {"Ceil", function<UnaryOp::Ceil>},
    {"Celu", celu},
    {"Clip", clip},
    {"Cos", function<UnaryOp::Cos>},
    {"Cosh", function<UnaryOp::Cosh>},
    {"Div", arithmetic<BinaryOp::Div>},
    {"Elu", elu},
    {"Equal", arithmetic<BinaryOp::Equal>},
    {"Erf", function<UnaryOp::Erf>},
    {"Exp", function<UnaryOp::Exp>},
    {"Expm1", expm1},
    {"Floor", function<UnaryOp::Floor>},
    {"GeGLU", gated<gelu>},
    {"Gelu", gelu},
    {"Greater", arithmetic<BinaryOp::Greater>},
    {"GreaterOrEqual", arithmetic<BinaryOp::GreaterEqual>},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", function<UnaryOp::HardSwish>},
    {"IsInf", is_inf},
    {"IsNaN", is_nan},
    {"LeakyRelu", leaky_relu},
    {"Less", arithmetic<BinaryOp::Less>},
    {"LessOrEqual", arithmetic<BinaryOp::LessEqual>},
    {"Log", function<UnaryOp::Log>},
    {"Log1p", log1p},
    {"Max", variadic<BinaryOp::Max>},
    {"Mean", mean},
    {"Min", variadic<BinaryOp::Min>},
    {"Mish", function<UnaryOp::Mish>},
    {"Mod", mod},
    {"Mul", arithmetic<BinaryOp::Mul>},
    {"Neg", function<UnaryOp::Neg>},
    {"Not", function<UnaryOp::Not>},
    {"Or", arithmetic<BinaryOp::Or>},
    {"PRelu", prelu},
    {"Pow", pow},
    {"Reciprocal", function<UnaryOp::Reciprocal>},
    {"Relu", relu},
    {"Round", function<UnaryOp::Round>},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", function<UnaryOp::Sigmoid>},
    {"Sign", function<UnaryOp::Sign>},
    {"Sin", function<UnaryOp::Sin>},
    {"Sinh", function<UnaryOp::Sinh>},
    {"Softplus", function<UnaryOp::Softplus>},
    {"Softsign", function<UnaryOp::Softsign>},
    {"Sqrt", function<UnaryOp::Sqrt>},
    {"Sub", arithmetic<BinaryOp::Sub>},
    {"Sum", variadic<BinaryOp::Add>},
    {"SwiGLU", gated<swish>},
    {"Swish", swish},
    {"Tan", function<UnaryOp::Tan>},
    {"Tanh", function<UnaryOp::Tanh>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", select},
    {"Xor", arithmetic<BinaryOp::Xor>},
});

}  // namespace inlay::detail::onnx::rules
