// The quantized operators. Most become Dequantize, a float layer and Quantize, which the passes make integer again.
#pragma once

#include "inlay/formats/onnx/rules/casts.hpp"
#include "inlay/formats/onnx/rules/elementwise.hpp"
#include "inlay/formats/onnx/rules/integer_sums.hpp"
#include "inlay/formats/onnx/rules/linear.hpp"
#include "inlay/formats/onnx/rules/normalization.hpp"
#include "inlay/formats/onnx/rules/spatial.hpp"
#include "inlay/layers/quantize.hpp"

namespace inlay::detail::onnx::rules {

/// A scale for each index of an axis, or for each block of it, shaped to broadcast against x.
inline Term spread_scale(Term scale, Term x, const Quantize& layer) {
  if (layer.block > 0) {
    return gather(scale, counting(extent(x, layer.axis)) / layer.block, layer.axis);
  }
  return scale.shape().product() == 1 ? as_scalar(scale) : along_axis(scale, x, layer.axis);
}

/// From opset 23 the division has the scale's precision, unless another is stated.
inline Term quantize_to_integers(Call& c, const Quantize& layer, Term x, Term scale, Term zero_point) {
  const DType precision = c.type("precision", c.opset >= 23 && is_float(scale.type()) ? scale.type() : DType::Float32);
  if (precision == DType::Float32) {
    return add(layer, {cast(x, precision), cast(scale, precision), zero_point});
  }
  if (!is_float(precision)) {
    return c.fail(malformed("precision is {}, expected a floating-point type", precision));
  }
  // Layers compute float16 in float32, and round only at a cast from another type.
  const DType wide = is_short_float(precision) ? DType::Float32 : precision;
  const auto rounded = [&](Term term) { return cast(cast(cast(term, wide), precision), wide); };
  const Term steps = unary(UnaryOp::Round, rounded(rounded(x) / spread_scale(rounded(scale), x, layer)));
  const Term ones = expand(x.scalar(1, DType::Float32), {shape_of(scale)});
  return add(layer, {cast(steps, DType::Float32), ones, zero_point});
}

/// `saturate` concerns the narrow floats alone.
inline Term quantize_linear(Call& c) {
  c.ignore("saturate");
  const Term x = c.input(0);
  const Term scale = c.input(1);
  c.take_narrow();
  const Term zero_point = c.optional(2);
  const NarrowType* narrow = zero_point ? c.narrow_type(2) : find_narrow_type(c.integer("output_dtype", 0));
  const DType type = narrow != nullptr ? (c.ignore("output_dtype"), narrow->holder)
                                       : c.type("output_dtype", zero_point ? zero_point.type() : DType::UInt8);
  const Quantize layer{type, Rounding::NearestEven, c.axis(1), c.integer("block_size", 0)};
  c.give_narrow(narrow);
  if (narrow != nullptr && type == DType::Float32) {
    const Term steps = cast(x, type) / spread_scale(cast(scale, type), x, layer);
    return rounded_to(c, zero_point ? steps + spread_scale(zero_point, x, layer) : steps, *narrow);
  }
  const Term stored = quantize_to_integers(c, layer, x, scale, zero_point);
  return narrow != nullptr ? maximum(minimum(stored, narrow->largest), type == DType::Int8 ? -narrow->largest - 1 : 0)
                           : stored;
}

inline Term dequantize_linear(Call& c) {
  c.take_narrow();
  const Term x = c.input(0);
  const Term scale = cast(c.input(1), DType::Float32);
  const Term zero_point = c.optional(2);
  const Dequantize layer{c.axis(1), c.integer("block_size", 0)};
  const DType type = c.type("output_dtype", c.input(1).type());
  if (c.narrow_type(0) == nullptr || x.type() != DType::Float32) {
    return cast(add(layer, {x, scale, zero_point}), type);
  }
  const Quantize along{.axis = layer.axis, .block = layer.block};
  return cast((zero_point ? x - spread_scale(zero_point, x, along) : x) * spread_scale(scale, x, along), type);
}

/// The bytes, their scale and their zero point. passes/dynamic_dense.hpp recognises just this form.
inline Terms quantize_dynamically(Term x) {
  const Term low = minimum(reduce_all(ReduceOp::Min, x), 0);
  const Term width = maximum(reduce_all(ReduceOp::Max, x), 0) - low;
  const Term scale = where(width > 0, width / 255, 1);
  const Quantize layer{DType::UInt8};
  const Term zero_point = add(layer, {unary(UnaryOp::Neg, low), scale});
  return {add(layer, {x, scale, zero_point}), scale, zero_point};
}

inline Term dynamic_quantize_linear(Call& c) { return c.give(quantize_dynamically(c.input(0))); }

inline Term scaled_integer_product(Term a, Term a_zero_point, Term b, Term b_zero_point, Term scale, Term bias) {
  const Term real = cast(matmul(centred(a, a_zero_point, -2), centred(b, b_zero_point, -1)), scale.type()) * scale;
  return plus_optional(real, bias);
}

inline Term dynamic_quantize_mat_mul(Call& c) {
  const Terms a = quantize_dynamically(c.input(0));
  return scaled_integer_product(a[0], a[2], c.input(1), c.optional(3), a[1] * c.input(2), c.optional(4));
}

inline Term mat_mul_integer_to_float(Call& c) {
  return scaled_integer_product(c.input(0), c.optional(4), c.input(1), c.optional(5), c.input(2) * c.input(3),
                                c.optional(6));
}

inline Term scale_at(Call& c, std::size_t i) { return cast(c.input(i), DType::Float32); }

/// Input i, with its scale and zero point in the next two.
inline Term dequantized(Call& c, std::size_t i, std::int64_t axis = 0) {
  const Term scale = scale_at(c, i + 1);
  if (scale.shape().rank() > 1 && scale.shape().product() != 1) {
    return cast(centred(c.input(i), c.optional(i + 2), axis), DType::Float32) * scale;
  }
  return add(Dequantize{axis}, {c.input(i), scale, c.optional(i + 2)});
}

/// By the scale in input i and the zero point in the next. Without one, the type is that of input `like`.
inline Term quantized(Call& c, Term x, std::size_t i, std::size_t like = 0) {
  const Term zero_point = c.optional(i + 1);
  return add(Quantize{(zero_point ? zero_point : c.input(like)).type()}, {x, scale_at(c, i), zero_point});
}

/// The int32 bias of a product of inputs 0 and 3, or an absent term.
inline Term dequantized_bias(Call& c, std::size_t i, double factor = 1) {
  const Term bias = c.optional(i);
  return bias ? add(Dequantize{-1}, {bias, scaled(scale_at(c, 1) * scale_at(c, 4), factor)}) : bias;
}

inline Term qlinear_conv(Call& c) {
  return quantized(c, convolve(c, dequantized(c, 0), dequantized(c, 3), dequantized_bias(c, 8)), 6);
}

inline Term qlinear_mat_mul(Call& c) { return quantized(c, matmul(dequantized(c, 0, -2), dequantized(c, 3, -1)), 6); }

inline Term qgemm(Call& c) {
  Term sums = gemm_product(c, dequantized(c, 0), dequantized(c, 3, c.flag("transB") ? 0 : 1));
  if (const Term bias = dequantized_bias(c, 6, c.real("alpha", 1))) {
    sums = sums + bias;
  }
  return c.optional(7) ? quantized(c, sums, 7) : sums;
}

template <BinaryOp Operation>
Term qlinear_arithmetic(Call& c) {
  return quantized(c, binary(Operation, dequantized(c, 0), dequantized(c, 3)), 6);
}

inline Term qlinear_sigmoid(Call& c) { return quantized(c, unary(UnaryOp::Sigmoid, dequantized(c, 0)), 3); }

inline Term qlinear_leaky_relu(Call& c) {
  return quantized(c, unary(UnaryOp::LeakyRelu, dequantized(c, 0), c.real("alpha", 0.01F)), 3);
}

inline Term qlinear_softmax(Call& c) {
  return quantized(c, softmax_of(dequantized(c, 0), c.axis(-1), c.integer("opset"), false), 3);
}

inline Term qlinear_average_pool(Call& c) {
  const Pool layer = read_pool(c, PoolOp::Average);
  const Term x = dequantized(c, 0);
  return quantized(c, c.flag("channels_last") ? add(layer, {x}) : pool(layer, x), 3);
}

inline Term qlinear_global_average_pool(Call& c) {
  const Term x = dequantized(c, 0);
  return quantized(c, reduce(ReduceOp::Mean, x, axes_from(x, 2) - (c.flag("channels_last") ? 1 : 0)), 3);
}

inline Term qlinear_concat(Call& c) {
  Terms parts{dequantized(c, 2)};
  for (std::size_t i = 5; i < c.input_count(); i += 3) {
    parts.push_back(dequantized(c, i));
  }
  return quantized(c, concat(parts, c.integer("axis")), 0, 2);
}

inline Term qlinear_where(Call& c) {
  return quantized(c, where(c.input(0), dequantized(c, 1), dequantized(c, 4)), 7, 1);
}

inline constexpr auto quantization = std::to_array<Operator>({
    {"ConvInteger", conv_integer},
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"MatMulInteger", mat_mul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_mat_mul},
    {"QuantizeLinear", quantize_linear},
    {"com.microsoft.DequantizeLinear", dequantize_linear},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_mat_mul},
    {"com.microsoft.MatMulIntegerToFloat", mat_mul_integer_to_float},
    {"com.microsoft.QGemm", qgemm},
    {"com.microsoft.QLinearAdd", qlinear_arithmetic<BinaryOp::Add>},
    {"com.microsoft.QLinearAveragePool", qlinear_average_pool},
    {"com.microsoft.QLinearConcat", qlinear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", qlinear_global_average_pool},
    {"com.microsoft.QLinearLeakyRelu", qlinear_leaky_relu},
    {"com.microsoft.QLinearMul", qlinear_arithmetic<BinaryOp::Mul>},
    {"com.microsoft.QLinearSigmoid", qlinear_sigmoid},
    {"com.microsoft.QLinearSoftmax", qlinear_softmax},
    {"com.microsoft.QLinearWhere", qlinear_where},
    {"com.microsoft.QuantizeLinear", quantize_linear},
});

}  // namespace inlay::detail::onnx::rules
