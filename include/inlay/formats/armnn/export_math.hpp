// Elementwise layers, reductions, matrix products and quantization, as Arm NN layers.
#pragma once

#include "inlay/formats/armnn/export_step.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/reduce.hpp"

namespace inlay::detail::armnn {

inline Status expect_float(const ExportStep& step) {
  const DType type = step.inputs().type(0);
  return is_float(type) ? Status() : unsupported("on {}", type);
}

inline Result<Connection> add_unary(const ExportStep& step, const Connection& x, const Unary& f) {
  using enum UnaryOp;
  const TensorType type = step.model.type_of(x);
  const auto activation = [&](const Connection& from, UnaryOp op, float a = 0, float b = 0) {
    // Identity stands in for ReLu.
    const int number = number_among(
        op, {Sigmoid, Tanh, Affine, Identity, Clamp, Softplus, LeakyRelu, Abs, Sqrt, Square, Elu, HardSwish, Gelu});
    return step.add(Kind::Activation, {from}, {{"activationFunction", number}, {"a", a}, {"b", b}}, type);
  };
  switch (f.op) {
    case Identity: return x;
    case Clamp: return f == Unary::relu() ? activation(x, Identity) : activation(x, Clamp, f.beta, f.alpha);
    case Tanh: return activation(x, Tanh, 1, 1);
    case Neg: return activation(x, Affine, -1);
    case HardSigmoid: return activation(activation(x, Affine, f.alpha, f.beta), Clamp, 1, 0);
    case Silu: return step.add(Kind::Multiplication, {x, activation(x, Sigmoid)});
    case Elu:
      return f.beta == 1 ? activation(x, Elu, f.alpha) : activation(activation(x, Elu, f.alpha), Affine, f.beta);
    case Floor: return step.add(Kind::Floor, {x});
    default: break;
  }
  if (number_among(f.op, {Sigmoid, Affine, Softplus, LeakyRelu, Abs, Sqrt, Square, HardSwish, Gelu}) >= 0) {
    return activation(x, f.op, f.alpha, f.beta);
  }
  if (const int number = number_among(f.op, {Abs, Rsqrt, Sqrt, Exp, Neg, Not, Log, Sin, Ceil}); number >= 0) {
    return step.add(Kind::ElementwiseUnary, {x}, {{"operation", number}});
  }
  return unsupported("the function {}", f.op);
}

/// Adds what Conv, Dense and Binary have fused.
inline Status yield_activated(const ExportStep& step, Connection y, const Unary& activation) {
  if (step.has(3)) {
    y = step.add(Kind::Addition, {y, step.input(3)});
  }
  INLAY_TRY(activation.op == UnaryOp::Identity ? Status() : expect_float(step));
  INLAY_TRY_ASSIGN(y, add_unary(step, y, activation));
  return step.yield(y);
}

inline Status export_unary(const ExportStep& step, const Unary& unary) {
  if (unary.op == UnaryOp::Identity) {
    return step.yield(step.value(0));
  }
  INLAY_TRY(step.result().type == DType::Bool ? Status() : expect_float(step));
  INLAY_TRY_ASSIGN(const Connection y, add_unary(step, step.input(0), unary));
  return step.yield(y);
}

inline Status export_binary(const ExportStep& step, const Binary& binary) {
  using enum BinaryOp;
  const int arithmetic = number_among(binary.op, {Add, Div, Max, Min, Mul, Sub, SquaredDifference, Pow});
  const int comparison = number_among(binary.op, {Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual});
  const int logical = step.inputs().type(0) == DType::Bool ? number_among(binary.op, {And, Or}) : -1;
  const int number = std::max({arithmetic, comparison, logical});
  if (number < 0 && binary.op != Prelu) {
    return unsupported("the operation {}", binary.op);
  }
  const bool exact_in_int32 = comparison >= 0 || number_among(binary.op, {Add, Sub, Mul, Min, Max}) >= 0;
  INLAY_TRY(logical >= 0 || (exact_in_int32 && step.inputs().type(0) == DType::Int32) ? Status() : expect_float(step));
  const std::vector operands{step.broadcast(0), step.broadcast(1)};
  const Kind kind = comparison >= 0 ? Kind::Comparison : (logical >= 0 ? Kind::LogicalBinary : Kind::ElementwiseBinary);
  const Connection y = number < 0 ? step.add(Kind::Prelu, operands) : step.add(kind, operands, {{"operation", number}});
  return yield_activated(step, y, binary.activation);
}

inline Status export_cast(const ExportStep& step, const Cast& cast) {
  const Exported& x = step.value(0);
  if (cast.bitwise) {
    return unsupported("bitwise");
  }
  if (x.constant.data) {
    INLAY_TRY_ASSIGN(const Constant source, step.real_constant(0));
    INLAY_TRY_ASSIGN(const Tensor data, source.data.converted(cast.to));
    return step.yield(Exported{{}, {*type_for(data.info()), data}});
  }
  if (step.inputs().type(0) == cast.to) {
    return step.yield(x);
  }
  if (Layer search = step.model.layers[x.connection->layer];
      search.kind == Kind::ArgMinMax && cast.to == DType::Int32) {
    search.outputs[0].element = ElementType::Signed32;
    return step.yield(add_layer(step.model, search));
  }
  // Arm NN casts through float32 and saturates, where inlay is exact and wraps.
  if (cast.to == DType::Bool ||
      (!is_float(cast.to) && size_of(cast.to) < size_of(step.inputs().type(0)) && is_integer(step.inputs().type(0)))) {
    return unsupported("from {} to {}", step.inputs().type(0), cast.to);
  }
  return step.yield(step.add(Kind::Cast, {*x.connection}));
}

/// A Convolution2d, a FullyConnected and their kin, with input 2 as the bias.
inline Connection add_weighted(const ExportStep& step, Kind kind, const Connection& x, Exported weights,
                               std::vector<FieldValue> fields, const Shape& shape) {
  std::vector inputs{x, step.connect(weights)};
  if (step.has(2)) {
    inputs.push_back(step.input(2));
  }
  fields.emplace_back("biasEnabled", step.has(2));
  return step.add(kind, inputs, fields, step.like(x, shape));
}

/// Input 0 times the matrix in input 1, which is [outputs, inputs] if `transposed`.
inline Connection add_fully_connected(const ExportStep& step, bool transposed) {
  const Shape& x = step.shape(0);
  const std::int64_t rows = x.product(0, x.rank() - 1);
  const bool constant = static_cast<bool>(step.value(1).constant.data);
  const Connection y = add_weighted(
      step, Kind::FullyConnected, step.reshape(step.input(0), {rows, x.back()}), step.value(1),
      {{"transposeWeightsMatrix", transposed}, {"constantWeights", constant}}, {rows, step.result().shape.back()});
  return step.reshape(y, step.result().shape);
}

inline Status export_dense(const ExportStep& step, const Dense& dense) {
  INLAY_TRY(expect_float(step));
  return yield_activated(step, add_fully_connected(step, true), dense.activation);
}

inline Status export_matmul(const ExportStep& step, const MatMul& product) {
  INLAY_TRY(expect_float(step));
  if (step.shape(1).rank() == 2 && step.value(1).constant.data && !product.transpose_a) {
    return step.yield(add_fully_connected(step, product.transpose_b));
  }
  if (std::min(step.shape(0).rank(), step.shape(1).rank()) < 2) {
    return unsupported("of a vector");
  }
  return step.yield(step.add(Kind::BatchMatMul, {step.broadcast(0), step.broadcast(1)},
                             {{"transposeX", product.transpose_a}, {"transposeY", product.transpose_b}}));
}

inline Status export_softmax(const ExportStep& step, const Softmax& softmax) {
  return step.yield(step.add(softmax.log ? Kind::LogSoftmax : Kind::Softmax, {step.input(0)},
                             {{"beta", softmax.scale}, {"axis", softmax.axis}}));
}

inline Status export_reduce(const ExportStep& step, const Reduce& reduce) {
  using enum ReduceOp;
  const int number = number_among(reduce.op, {Sum, Max, Mean, Min, Product});
  INLAY_TRY(number < 0 ? unsupported("the operation {}", reduce.op) : expect_float(step));
  INLAY_TRY_ASSIGN(const Dims axes, reduced_axes(step.inputs(), reduce.empty_means_all));
  const Connection x = step.input(0);
  if (axes.empty()) {
    return step.yield(x);
  }
  const Shape& shape = step.result().shape;
  const Connection y =
      step.add(Kind::Reduce, {x}, {{"keepDims", reduce.keep_dims}, {"axis", axes}, {"reduceOperation", number}},
               step.like(x, shape.empty() ? Shape{1} : shape));
  return step.yield(step.reshape(y, shape));
}

inline Status export_arg_reduce(const ExportStep& step, const ArgReduce& search) {
  if (search.last) {
    return unsupported("ties that go to the last index");
  }
  const std::size_t axis = wrap_axis(search.axis, step.shape(0).rank());
  Shape rest;
  rest.append(step.shape(0), 0, axis);
  rest.append(step.shape(0), axis + 1);
  const Connection y =
      step.add(Kind::ArgMinMax, {step.input(0)}, {{"argMinMaxFunction", search.largest}, {"axis", axis}},
               {ElementType::Signed64, rest.empty() ? Shape{1} : rest});
  return step.yield(step.reshape(y, step.result().shape));
}

/// `type` with the scales and the offset of a Quantize or a Dequantize node.
inline Result<TensorType> with_scales(const ExportStep& step, TensorType type, std::int64_t axis, std::int64_t block) {
  const Tensor& scales = step.value(1).constant.data;
  const Tensor zeros = step.has(2) ? step.value(2).constant.data : Tensor();
  if (block != 0 || !scales || scales.type() != DType::Float32 || scales.size() == 0 || (step.has(2) && !zeros)) {
    return unsupported("scales that are in blocks, or are no float32 constants");
  }
  type.scales.assign(scales.data<float>(), scales.data<float>() + scales.size());
  type.offset = zeros ? static_cast<std::int32_t>(zeros.integer(0)) : 0;
  for (std::size_t i = 0; zeros && i < zeros.size(); ++i) {
    if (zeros.integer(i) != type.offset) {
      return unsupported("a zero point for each channel");
    }
  }
  if (scales.size() > 1) {
    type.axis = static_cast<std::uint32_t>(wrap_axis(axis, type.shape.rank()));
    type.element = type.storage() == DType::Int8 ? ElementType::QSymmS8 : type.element;
  }
  return type;
}

inline Status check_activation_type(const TensorType& type) {
  const bool symmetric_or_byte = type.element != ElementType::QSymmS16 || type.offset == 0;
  return type.quantization() && symmetric_or_byte ? Status() : unsupported("this quantization, except on constants");
}

inline Status export_quantize(const ExportStep& step, const Quantize& quantize) {
  INLAY_TRY_ASSIGN(const TensorType type, with_scales(step, *type_for(step.result()), quantize.axis, quantize.block));
  INLAY_TRY(check_activation_type(type));
  return step.yield(step.add(Kind::Quantize, {step.input(0)}, {}, type));
}

/// Of input 0, which is no constant, and has the scale of `type`.
inline Result<Connection> add_dequantize(const ExportStep& step, const TensorType& type) {
  const Connection x = step.input(0);
  INLAY_TRY(check_activation_type(type));
  // In Arm NN the scale belongs to the tensor. Integers that had none get it here, back to where they came from.
  for (Connection at = x;;) {
    Layer& layer = step.model.layers[at.layer];
    TensorType& held = layer.outputs[at.slot];
    if (held.quantization() && held.quantization() != type.quantization()) {
      return unsupported("a tensor that is read with two different scales");
    }
    if (held.quantization() || !held.quantized()) {
      break;
    }
    held.scales = type.scales;
    held.offset = type.offset;
    if (layer.inputs.empty() || layer.kind == Kind::Cast) {
      break;
    }
    at = layer.inputs[0];
  }
  return step.add(Kind::Dequantize, {x}, {}, {ElementType::Float32, type.shape});
}

inline Status export_dequantize(const ExportStep& step, const Dequantize& dequantize) {
  const Exported& x = step.value(0);
  INLAY_TRY_ASSIGN(const TensorType type, with_scales(step, *type_for({step.inputs().type(0), step.shape(0)}),
                                                      dequantize.axis, dequantize.block));
  if (x.constant.data) {
    return step.yield(Exported{{}, {type, x.constant.data}, true});
  }
  INLAY_TRY_ASSIGN(const Connection y, add_dequantize(step, type));
  return step.yield(y);
}

inline Status export_lookup(const ExportStep& step, const Lookup& lookup) {
  const auto& [function, from, to] = lookup.origin;
  if (!from) {
    return unsupported("a table of an unknown function");
  }
  const TensorType type = *type_for({step.result().type, step.result().shape, to});
  INLAY_TRY(check_activation_type(type));
  INLAY_TRY_ASSIGN(const Connection x, add_dequantize(step, *type_for({step.inputs().type(0), step.shape(0), from})));
  INLAY_TRY_ASSIGN(const Connection y, add_unary(step, x, function));
  return step.yield(step.add(Kind::Quantize, {y}, {}, type));
}

inline constexpr std::array math_exports{
    export_rule<Unary, export_unary>,       export_rule<Binary, export_binary>,
    export_rule<Cast, export_cast>,         export_rule<Dense, export_dense>,
    export_rule<MatMul, export_matmul>,     export_rule<Softmax, export_softmax>,
    export_rule<Reduce, export_reduce>,     export_rule<ArgReduce, export_arg_reduce>,
    export_rule<Quantize, export_quantize>, export_rule<Dequantize, export_dequantize>,
    export_rule<Lookup, export_lookup>,
};

}  // namespace inlay::detail::armnn
