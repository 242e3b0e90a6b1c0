// Turns a Conv, Dense, MatMul, Add, Sub or Mul between Dequantize and Quantize into an integer layer.
#pragma once

#include "inlay/layers/integer.hpp"
#include "inlay/passes/polynomial.hpp"
#include "inlay/passes/quantized.hpp"

namespace inlay::detail {

/// The zero point of quantized constants, if they all share one and their scales run along the first axis.
[[gnu::cold]] inline std::optional<std::int64_t> shared_zero_point(const Rewriter& r, ValueId id) {
  if (!is_quantized_constant(r, id) || r.type(r.source(id, 1)) != DType::Float32) {
    return std::nullopt;
  }
  const Dequantize& layer = *r.made_by<Dequantize>(id);
  const Tensor zeros = r.data(r.source(id, 2));
  bool fits = layer.block == 0 && (r.scalar(r.source(id, 1)) || wrap_axis(layer.axis, r.shape(id).rank()) == 0);
  for (std::size_t i = 1; zeros && i < zeros.size(); ++i) {
    fits = fits && zeros.integer(i) == zeros.integer(0);
  }
  return fits ? std::optional(zeros && zeros.size() != 0 ? zeros.integer(0) : 0) : std::nullopt;
}

/// The bias in the units of the sums. Null if it cannot be put so without a visible change.
[[gnu::cold]] inline Tensor integer_bias(const Rewriter& r, ValueId bias, const IntegerProduct& product,
                                         const Tensor& weight_scales, DType type) {
  const bool stored = shared_zero_point(r, bias) == 0;
  const Tensor values = r.data(stored ? r.source(bias) : bias);
  const Tensor scales = stored ? r.data(r.source(bias, 1)) : Tensor();
  Result<Tensor> result = values ? Tensor::allocate({type, values.shape()}) : Result<Tensor>(Tensor());
  for (std::size_t o = 0; result && values && o < values.size(); ++o) {
    const double unit = product.input.scale * weight_scales.real(o % weight_scales.size());
    const double scale = stored ? scales.real(o % scales.size()) : 1;
    const bool same_unit = stored && std::abs(scale - unit) <= 1e-5 * unit;
    const double steps = same_unit || values.real(o) == 0 ? values.real(o) : values.real(o) * scale / unit;
    const double most = same_unit ? (type == DType::Int32 ? 0x1p31 : 0x1p53) : 0x1p30;
    if (!(std::abs(steps) <= most) ||
        std::abs(steps - std::nearbyint(steps)) * unit > product.output.quantization.scale / 16) {
      return {};
    }
    store_element(type, result->mutable_data(), o, std::nearbyint(steps));
  }
  return result ? *result : Tensor();
}

struct StoredProduct {
  IntegerProduct product;
  /// As IntegerProduct lists them.
  std::vector<ValueId> inputs;
};

/// For a layer whose inputs are x, weights and a bias.
[[gnu::cold]] inline std::optional<StoredProduct> stored_product(Rewriter& r, const Node& quantize, const Node& layer,
                                                                 const Unary& activation) {
  const auto output = stored_output(r, quantize, activation);
  const auto x = stored_input(r, layer.inputs[0]);
  const ValueId weights = layer.inputs[1];
  const std::optional<std::int64_t> zero_point = shared_zero_point(r, weights);
  if (!output || !x || !zero_point || size_of(r.type(r.source(weights))) != 1 || layer.input(3) != no_value) {
    return std::nullopt;
  }
  const IntegerProduct product{x->quantization, *zero_point, *output};
  std::vector<ValueId> inputs{x->value, r.source(weights), no_value, r.source(weights, 1)};
  const Tensor scales = r.data(inputs[3]);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    if (!(scales.real(i) >= 0 && scales.real(i) * product.input.scale / output->quantization.scale < 0x1p8)) {
      return std::nullopt;
    }
  }
  if (layer.input(2) != no_value) {
    const Tensor bias =
        integer_bias(r, layer.inputs[2], product, scales, x->type == DType::Int16 ? DType::Int64 : DType::Int32);
    if (!bias) {
      return std::nullopt;
    }
    inputs[2] = r.constant(bias);
  }
  return StoredProduct{product, inputs};
}

[[gnu::cold]] inline bool lower_integer_product(Rewriter& r, const Node& quantize, const Node& layer) {
  const auto* conv = layer.op.get_if<Conv>();
  const auto stored =
      stored_product(r, quantize, layer, conv != nullptr ? conv->activation : layer.op.get_if<Dense>()->activation);
  if (!stored) {
    return false;
  }
  const Op op = conv != nullptr ? Op(IntegerConv{conv->window, conv->groups, stored->product})
                                : Op(IntegerDense{stored->product});
  return r.emit_as(quantize.outputs, op, stored->inputs);
}

[[gnu::cold]] inline bool lower_integer_binary(Rewriter& r, const Node& quantize, const Node& layer) {
  const Binary& binary = *layer.op.get_if<Binary>();
  const auto output = stored_output(r, quantize, binary.activation);
  const auto a = stored_input(r, layer.inputs[0]);
  const auto b = stored_input(r, layer.inputs[1]);
  if (binary.op > BinaryOp::Mul || !output || !a || !b || a->type != output->type || b->type != output->type) {
    return false;
  }
  // The rules see it again, since it may be a function of one tensor.
  r.visit({layer.name,
           IntegerBinary{binary.op, a->quantization, b->quantization, *output},
           {a->value, b->value},
           quantize.outputs,
           {}});
  return true;
}

[[gnu::cold]] inline bool lower_integer_matmul(Rewriter& r, const Node& quantize, const Node& layer) {
  const MatMul product = *layer.op.get_if<MatMul>();
  const auto output = stored_output(r, quantize);
  const auto a = stored_input(r, layer.inputs[0]);
  const auto b = stored_input(r, layer.inputs[1]);
  // A longer sum might wrap, where the float one does not.
  const Shape left = r.shape(layer.inputs[0]);
  if (!left.ranked() || left.back() == dynamic || left.back() > longest_byte_sum) {
    return false;
  }
  if (!r.evaluator().has(IntegerMatMul::traits) || product.transpose_a || !output || !a || !b ||
      size_of(a->type) != 1 || size_of(b->type) != 1 ||
      !(a->quantization.scale * b->quantization.scale / output->quantization.scale < 0x1p8F)) {
    return false;
  }
  return r.emit_as(quantize.outputs, IntegerMatMul{product.transpose_b, a->quantization, b->quantization, *output},
                   {a->value, b->value});
}

[[gnu::cold]] inline bool lower_integer_products(Rewriter& r, const Node& node) {
  const Node* producer = node.op.is<Quantize>() ? r.producer(node.inputs[0]) : nullptr;
  if (producer == nullptr || !(producer->op.is<Conv>() || producer->op.is<Dense>() || producer->op.is<MatMul>() ||
                               producer->op.is<Binary>())) {
    return false;
  }
  const Node layer = *producer;
  r.label(layer.name);
  if (layer.op.is<MatMul>()) {
    return lower_integer_matmul(r, node, layer);
  }
  return layer.op.is<Binary>() ? lower_integer_binary(r, node, layer) : lower_integer_product(r, node, layer);
}

}  // namespace inlay::detail
