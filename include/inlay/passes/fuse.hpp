// Merges pads, per-channel arithmetic such as batch normalisation, residuals and activations into the layer beside
// them.
#pragma once

#include "inlay/layers/conv.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/passes/extents.hpp"
#include "inlay/passes/fold.hpp"
#include "inlay/passes/polynomial.hpp"

namespace inlay::detail {

/// Null for a layer that cannot fuse one.
inline Unary* activation_of(Op& op) {
  if (auto* conv = op.get_if<Conv>()) {
    return &conv->activation;
  }
  if (auto* transposed = op.get_if<ConvTranspose>()) {
    return &transposed->activation;
  }
  if (auto* dense = op.get_if<Dense>()) {
    return &dense->activation;
  }
  return op.is<Binary>() ? &op.get_if<Binary>()->activation : nullptr;
}

/// A copy of the value's producer, if nothing else reads the value and no activation has closed the layer.
[[gnu::cold]] inline std::optional<Node> open_producer(Rewriter& r, ValueId id) {
  const Node* producer = r.producer(id);
  if (producer == nullptr || !r.has_one_use(id) || !producer->subgraphs.empty() || producer->inputs.size() > 4 ||
      producer->outputs.size() > 1) {
    return std::nullopt;
  }
  Node copy = *producer;
  const Unary* activation = activation_of(copy.op);
  const bool open = activation != nullptr ? activation->op == UnaryOp::Identity : copy.op.is<LayerNorm>();
  return open ? std::optional(std::move(copy)) : std::nullopt;
}

inline bool emit_fused(Rewriter& r, const Node& last, const Node& fused) {
  r.label(fused.name);
  return r.emit_as(last.outputs, fused.op, fused.inputs);
}

[[gnu::cold]] inline bool fuse_activation(Rewriter& r, const Node& node) {
  std::optional<Node> fused = open_producer(r, node.inputs[0]);
  if (!fused || fused->op.is<LayerNorm>()) {
    return false;
  }
  *activation_of(fused->op) = *node.op.get_if<Unary>();
  return emit_fused(r, node, *fused);
}

/// `y op operand`, where the operand has one number per channel of y, or one in all.
[[gnu::cold]] inline bool fuse_per_channel(Rewriter& r, const Node& node, Node fused, BinaryOp op, ValueId operand) {
  const Shape y = r.shape(fused.outputs[0]);
  const Shape given = r.shape(operand);
  const bool scales = op == BinaryOp::Mul || op == BinaryOp::Div;
  const auto* norm = fused.op.get_if<LayerNorm>();
  if (!y.ranked() || y.rank() == 0 || y.back() == dynamic || !is_weight(r, operand) || given.rank() > y.rank() ||
      (given.product() != 1 && (given.product() != y.back() || given.back() != y.back())) ||
      (norm != nullptr && wrap_axis(norm->axis, y.rank()) + 1 != y.rank())) {
    return false;
  }
  fused.inputs.resize(std::max<std::size_t>(fused.inputs.size(), 3), no_value);
  ValueId& weights = fused.inputs[1];
  ValueId& bias = fused.inputs[2];
  const auto foldable = [&](ValueId id) { return id == no_value || r.is_constant(id); };
  const bool becomes_bias = op == BinaryOp::Add && bias == no_value && given.product() == y.back();
  if (!becomes_bias &&
      (!r.is_constant(operand) || !foldable(bias) || (scales && (!foldable(weights) || fused.input(3) != no_value)))) {
    return false;
  }
  // An infinite factor would turn a weight of 0 into NaN.
  const Tensor numbers = r.data(operand);
  for (std::size_t i = 0; scales && i < numbers.size(); ++i) {
    if (!std::isfinite(op == BinaryOp::Div ? 1 / numbers.real(i) : numbers.real(i))) {
      return false;
    }
  }

  const auto along_first_axis = [&](std::size_t rank) {
    Dims shape = Dims::filled(rank, 1);
    shape[0] = given.product();
    return r.emit(Reshape{}, {operand, r.ints(shape)});
  };
  const auto vector_or = [&](ValueId id, float fill) {
    return id != no_value ? r.emit(Reshape{}, {id, r.ints(Dims{y.back()})})
                          : r.constant(Tensor::of({y.back()}, std::vector<float>(y.count(y.rank() - 1), fill)));
  };
  if (scales) {
    weights = norm != nullptr ? vector_or(weights, 1) : weights;
    weights = r.emit(Binary{op}, {weights, along_first_axis(r.shape(weights).rank())});
  }
  if (becomes_bias) {
    bias = along_first_axis(1);
  } else if (!scales || bias != no_value) {
    bias = r.emit(Binary{op}, {vector_or(bias, 0), along_first_axis(1)});
  }
  return emit_fused(r, node, fused);
}

[[gnu::cold]] inline bool fuse_residual(Rewriter& r, const Node& node, Node fused, ValueId residual) {
  const auto* conv = fused.op.get_if<Conv>();
  // A layer on quantized weights is to become an integer one, which has no residual.
  if ((conv != nullptr ? conv->groups != 1 : !fused.op.is<Dense>()) || fused.input(3) != no_value ||
      !have_one_shape(r, residual, fused.outputs[0]) || is_quantized_constant(r, fused.inputs[1])) {
    return false;
  }
  fused.inputs.resize(4, no_value);
  fused.inputs[3] = residual;
  return emit_fused(r, node, fused);
}

[[gnu::cold]] inline bool fuse_arithmetic(Rewriter& r, const Node& node, BinaryOp op) {
  const bool commutes = op == BinaryOp::Add || op == BinaryOp::Mul;
  for (std::size_t side = 0; side < (commutes ? 2 : 1) && op <= BinaryOp::Div; ++side) {
    const std::optional<Node> fused = open_producer(r, node.inputs[side]);
    const ValueId other = node.inputs[1 - side];
    if (fused && !fused->op.is<Binary>() &&
        (fuse_per_channel(r, node, *fused, op, other) ||
         (op == BinaryOp::Add && fuse_residual(r, node, *fused, other)))) {
      return true;
    }
  }
  return false;
}

/// A border of zeros on the spatial axes becomes part of the window.
[[gnu::cold]] inline bool fuse_pad(Rewriter& r, const Node& node) {
  const Pad* pad = r.made_by<Pad>(node.inputs[0]);
  Op op = node.op;
  Pool* pool = op.get_if<Pool>();
  Window& window = pool != nullptr ? pool->window : op.get_if<Conv>()->window;
  if (pad == nullptr || pad->mode != PadMode::Constant || window.padding != Padding::Explicit) {
    return false;
  }
  const std::vector<Operand> operands = operands_of(r.graph(), *r.producer(node.inputs[0]));
  const Inputs in(operands);
  if (!r.shape(node.inputs[0]).ranked() || !in.known(1) || !in.absent_or_known(3) ||
      (in.has(2) && (!in.known(2) || in.real(2) != 0))) {
    return false;
  }
  const Border border = *pad_border(in);
  for (const auto& [added, pads] :
       {std::pair(&border.begin, &window.pads_begin), std::pair(&border.end, &window.pads_end)}) {
    if (added->size() < 3 || (*added)[0] != 0 || added->back() != 0 ||
        *std::min_element(added->begin(), added->end()) < 0) {
      return false;
    }
    const Dims own = std::exchange(*pads, {});
    for (std::size_t axis = 0; axis + 2 < added->size(); ++axis) {
      pads->push_back(own.at_or(axis, 0) + (*added)[axis + 1]);
      if (pool != nullptr && (pool->op == PoolOp::Max || pool->overhang != Overhang::Drop ||
                              (own.at_or(axis, 0) != 0 && !pool->count_padding))) {
        return false;
      }
    }
  }
  if (pool != nullptr) {
    pool->count_padding = true;
  }
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = r.source(inputs[0]);
  return r.emit_as(node.outputs, op, inputs);
}

[[gnu::cold]] inline bool matmul_to_dense(Rewriter& r, const Node& node) {
  const auto* layer = node.op.get_if<MatMul>();
  const ValueId b = node.input(1);
  return layer != nullptr && is_weight(r, b) && r.shape(b).rank() == 2 && !layer->transpose_a &&
         r.emit_as(node.outputs, Dense{}, {node.inputs[0], layer->transpose_b ? b : r.emit(Transpose{}, {b})});
}

[[gnu::cold]] inline bool fuse(Rewriter& r, const Node& node) {
  if (r.type(node.outputs[0]) != DType::Float32) {
    return false;
  }

  if (const Binary* binary = plain_binary(&node)) {
    return fuse_arithmetic(r, node, binary->op);
  }
  if (node.op.is<Conv>() || node.op.is<Pool>()) {
    return fuse_pad(r, node);
  }
  return node.op.is<Unary>() ? fuse_activation(r, node) : matmul_to_dense(r, node);
}

}  // namespace inlay::detail
