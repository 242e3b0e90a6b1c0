// Casts, also to and from the narrow types.
#pragma once

#include "inlay/formats/onnx/call.hpp"

namespace inlay::detail::onnx::rules {

/// The nearest value of a narrow float type, with ties to even. x is float32.
inline Term rounded_to(Call& c, Term x, const NarrowType& type) {
  using enum NarrowType::Specials;
  if (type.mantissa_bits == 0) {
    return c.fail(unsupported("rounding to {} is not supported", type.name));
  }
  const Term bits = add(Cast{DType::Int32, true}, {x});
  const Term power = add(Cast{DType::Float32, true}, {bits & bits.scalar(0x7f800000)});
  const Term step =
      unary(UnaryOp::Clamp, power, std::ldexp(1.0F, 1 - type.bias), 0x1p20F) * std::ldexp(1.0, -type.mantissa_bits);
  const Term nearest = unary(UnaryOp::Round, x / step) * step;
  const bool saturates = c.flag("saturate", true) || type.specials == None;
  const double beyond = saturates ? type.largest : type.specials == InfinityAndNan ? infinity : NAN;
  const Term result = where(unary(UnaryOp::Abs, nearest) > type.largest, unary(UnaryOp::Sign, x) * beyond, nearest);
  return type.specials == NanForNegativeZero && c.opset < 24
             ? where(unary(UnaryOp::Abs, x) < infinity, result, double{NAN})
             : result;
}

/// Integers keep their low bits, as in any other cast.
inline Term cast_to_narrow(Call& c, Term x, const NarrowType& type) {
  c.give_narrow(&type);
  if (type.holder == DType::Float32) {
    return rounded_to(c, cast(x, DType::Float32), type);
  }
  const Term whole = cast(x, DType::Int32);
  const int half = type.holder == DType::Int8 ? 1 << (type.bits - 1) : 0;
  return cast(((whole + half) & whole.scalar((1 << type.bits) - 1)) - half, type.holder);
}

/// The attributes that are ignored concern the narrow floats alone.
inline Term cast_to(Call& c) {
  c.ignore("saturate round_mode");
  c.take_narrow();
  const NarrowType* narrow = find_narrow_type(c.integer("to"));
  return narrow != nullptr ? cast_to_narrow(c, c.input(0), *narrow) : cast(c.input(0), c.type("to", DType::Float32));
}

inline Term cast_like(Call& c) {
  c.ignore("saturate round_mode");
  c.take_narrow();
  const DType type = c.input(1).type();
  return c.narrow_type(1) != nullptr ? cast_to_narrow(c, c.input(0), *c.narrow_type(1)) : cast(c.input(0), type);
}

inline Term bit_cast(Call& c) {
  c.require("to");
  return add(Cast{c.type("to", DType::Float32), true}, {c.input(0)});
}

inline constexpr auto casts = std::to_array<Operator>({
    {"BitCast", bit_cast},
    {"Cast", cast_to},
    {"CastLike", cast_like},
});

}  // namespace inlay::detail::onnx::rules
