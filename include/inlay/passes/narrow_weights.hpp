// Keeps quantized weights as integers where they feed a float product or a lookup. Folding would make them floats, of
// four or eight times the size.
#pragma once

#include "inlay/layers/block_weights.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/quantized_dense.hpp"
#include "inlay/layers/views.hpp"
#include "inlay/passes/fuse.hpp"

namespace inlay::detail {

/// A constant matrix of bytes behind a Dequantize, with a scale for each row or for each block of a row.
struct QuantizedRows {
  /// Smaller ones stay in cache as floats, where widening them would cost time and save nothing.
  static constexpr std::size_t least_elements = 4096;

  Tensor weights;
  std::int64_t block;
  /// Each has one element, or one for each block. There may be no zero points.
  Tensor scales;
  Tensor zero_points;

  [[gnu::cold]] static std::optional<QuantizedRows> of(const Rewriter& r, ValueId id) {
    if (!is_quantized_constant(r, id) || r.type(id) != DType::Float32) {
      return std::nullopt;
    }
    const Dequantize& layer = *r.made_by<Dequantize>(id);
    const Tensor weights = r.data(r.source(id));
    const Tensor scales = r.data(r.source(id, 1));
    if (weights.shape().rank() != 2 || size_of(weights.type()) != 1 || weights.size() < least_elements ||
        (scales.size() != 1 && wrap_axis(layer.axis, 2) != (layer.block != 0 ? 1U : 0U))) {
      return std::nullopt;
    }
    const std::int64_t depth = weights.shape()[1];
    const bool has_blocks = layer.block != 0 && scales.size() != 1;
    return QuantizedRows{weights, has_blocks ? std::min(layer.block, depth) : depth, scales, r.data(r.source(id, 2))};
  }

  [[nodiscard]] Shape blocks() const { return {weights.shape()[0], divide_up(weights.shape()[1], block)}; }

  /// One for each block, plus `offset`. No tensor stands for zeros.
  [[nodiscard]] Result<Tensor> by_block(const Tensor& given, DType type, int offset = 0) const {
    INLAY_TRY_ASSIGN(Tensor result, Tensor::allocate({type, blocks()}));
    for (std::size_t i = 0, count = result.size(), period = given ? given.size() : 1; i < count; ++i) {
      store_element(type, result.mutable_data(), i, (given ? given.real(i % period) : 0) + offset);
    }
    return result;
  }

  /// The fewest that BlockDense can hold them in.
  [[nodiscard]] std::int64_t bits() const {
    return block % 2 == 0 && is_within(weights, 4, 0, 15) && (!zero_points || is_within(zero_points, 4, 0, 15)) ? 4 : 8;
  }

  /// What makes the integers of so many bits unsigned.
  [[nodiscard]] int offset(std::int64_t bits) const { return weights.type() == DType::Int8 ? 1 << (bits - 1) : 0; }

  /// Whether each byte of a tensor, plus the offset, lies in [low, high].
  [[nodiscard]] bool is_within(const Tensor& tensor, std::int64_t bits, int low, int high) const {
    return std::all_of(tensor.data<std::uint8_t>(), tensor.data<std::uint8_t>() + tensor.size(),
                       [&](std::uint8_t byte) {
                         const auto stored = static_cast<std::uint8_t>(byte + offset(bits));
                         return stored >= low && stored <= high;
                       });
  }
};

[[gnu::cold]] inline bool dense_on_blocks(Rewriter& r, const Node& node) {
  const std::optional<QuantizedRows> rows = QuantizedRows::of(r, node.inputs[1]);
  if (!rows || (node.input(2) != no_value && !is_weight(r, node.inputs[2])) || node.input(3) != no_value) {
    return false;
  }
  const Tensor& zero_points = rows->zero_points;
  const std::int64_t bits = rows->bits();
  const int middle = 1 << (bits - 1);
  const int offset = rows->offset(bits);
  const bool is_symmetric = zero_points ? rows->is_within(zero_points, bits, middle, middle) : offset == middle;
  const BlockDense layer{rows->weights.shape()[1], bits, false, node.op.get_if<Dense>()->activation};
  return r.emit_as(
      node.outputs, layer,
      {node.inputs[0], r.constant(pack_blocks(rows->weights, rows->block, bits, offset)),
       r.constant(rows->by_block(rows->scales, DType::Float32)),
       is_symmetric ? no_value : r.constant(rows->by_block(zero_points, DType::UInt8, offset)), node.input(2)});
}

/// Each byte of `packed` as its two halves, on a new last axis.
[[gnu::cold]] inline ValueId split_nibbles(Rewriter& r, ValueId packed) {
  std::array<std::uint8_t, 512> halves{};
  for (std::size_t byte = 0; byte < 256; ++byte) {
    halves[2 * byte] = byte & 15;
    halves[2 * byte + 1] = byte >> 4 & 15;
  }
  return r.emit(Gather{},
                {r.constant(Tensor::copy({DType::UInt8, {256, 2}}, std::as_bytes(std::span(halves)))), packed});
}

/// Looks up the integers and their scales, and dequantizes only those. The table takes the form of BlockDense's weights
/// where it can. Then it is as narrow as it came, and equals the weights of a last layer that is tied to it.
[[gnu::cold]] inline bool gather_before_dequantizing(Rewriter& r, const Node& node) {
  const Gather& lookup = *node.op.get_if<Gather>();
  const std::optional<QuantizedRows> rows = QuantizedRows::of(r, node.inputs[0]);
  if (!rows || wrap_axis(lookup.axis, 2) != 0 || lookup.batch_dims != 0) {
    return false;
  }
  const auto gathered = [&](Result<Tensor> table) {
    return r.emit(lookup, {r.constant(std::move(table)), node.inputs[1]});
  };
  const auto dequantize = [&](ValueId integers, int offset) {
    return r.emit_as(node.outputs, Dequantize{-1, rows->block},
                     {integers, gathered(rows->by_block(rows->scales, DType::Float32)),
                      gathered(rows->by_block(rows->zero_points, r.type(integers), offset))});
  };
  const std::int64_t width = rows->weights.shape()[1];
  const Shape indices = r.shape(node.inputs[1]);
  if (width % rows->block != 0 || !indices.ranked() || indices.rank() + 3 > max_rank ||
      !r.evaluator().has(Reshape::traits)) {
    return dequantize(gathered(rows->weights), 0);
  }
  const std::int64_t bits = rows->bits();
  const ValueId blocks = gathered(pack_blocks(rows->weights, rows->block, bits, rows->offset(bits)));
  Ints joined;
  for (std::size_t axis = 0; axis <= indices.rank(); ++axis) {
    joined.push_back(axis < indices.rank() ? 0 : width);
  }
  return dequantize(
      r.emit(Reshape{.zero_copies = true}, {bits == 4 ? split_nibbles(r, blocks) : blocks, r.ints(joined)}),
      rows->offset(bits));
}

[[gnu::cold]] inline bool keep_weights_narrow(Rewriter& r, const Node& node) {
  // Without that layer in the list, the weights are folded into floats.
  if (!r.evaluator().has(BlockDense::traits)) {
    return false;
  }
  return node.op.is<Dense>() ? dense_on_blocks(r, node) : node.op.is<Gather>() && gather_before_dequantizing(r, node);
}

/// Null unless it is a BlockDense or a DynamicDense.
inline Unary* quantized_dense_activation(Op& op) {
  auto* blocks = op.get_if<BlockDense>();
  auto* dynamic_dense = op.get_if<DynamicDense>();
  return blocks != nullptr ? &blocks->activation : dynamic_dense != nullptr ? &dynamic_dense->activation : nullptr;
}

/// Merges a bias or an activation into one of those.
[[gnu::cold]] inline bool fuse_into_quantized_dense(Rewriter& r, const Node& node) {
  const Binary* binary = node.op.get_if<Binary>();
  if (!node.op.is<Unary>() && (binary == nullptr || binary->op != BinaryOp::Add)) {
    return false;
  }
  for (std::size_t side = 0; side < node.inputs.size(); ++side) {
    const Node* producer = r.producer(node.inputs[side]);
    if (producer == nullptr || !producer->subgraphs.empty() || !r.has_one_use(node.inputs[side])) {
      continue;
    }
    Node fused = *producer;
    Unary* activation = quantized_dense_activation(fused.op);
    if (activation == nullptr || activation->op != UnaryOp::Identity) {
      continue;
    }
    *activation = binary != nullptr ? binary->activation : *node.op.get_if<Unary>();
    if (binary != nullptr) {
      const ValueId bias = node.inputs[1 - side];
      if (fused.input(4) != no_value || !r.is_constant(bias) || r.shape(bias) != Shape{r.shape(fused.inputs[1])[0]}) {
        continue;
      }
      fused.inputs.resize(5, no_value);
      fused.inputs[4] = bias;
    }
    return emit_fused(r, node, fused);
  }
  return false;
}

}  // namespace inlay::detail
