// Which layers may run in float16, and with which of their inputs.
#pragma once

#include <cmath>

#include "inlay/graph/graph.hpp"
#include "inlay/layers/all.hpp"
#include "inlay/layers/attention.hpp"
#include "inlay/target/tiles.hpp"

namespace inlay::detail {

enum class HalfRole : std::uint8_t {
  Never,
  /// A product, which gains enough to repay a cast of its inputs.
  Leads,
  /// It runs in float16 if its inputs are in float16 already. So what float16 cannot hold, such as a mask of -1e9 or
  /// a variance, stays in float32 until it meets a product.
  Follows,
  /// It only moves elements. It follows, or else runs in float16 if all its readers do.
  Moves,
};

/// Whether the largest magnitude neither overflows nor loses bits. Beside it, what the smaller ones lose is rounding.
constexpr bool suits_half(float largest) {
  return largest == 0 || (largest >= smallest_normal_half && largest <= largest_half);
}

/// Of the finite elements, since float16 holds the others.
[[gnu::cold]] inline float largest_magnitude(const Tensor& tensor) {
  float largest = 0;
  std::array<double, wide_chunk> chunk;
  for (std::size_t done = 0, size = tensor.size(); done < size; done += wide_chunk) {
    const std::size_t count = std::min(wide_chunk, size - done);
    load_elements(tensor.type(), tensor.data(), static_cast<std::ptrdiff_t>(done), 1, count, chunk.data());
    for (const double x : std::span(chunk).first(count)) {
      largest = std::isfinite(x) ? std::max(largest, static_cast<float>(std::abs(x))) : largest;
    }
  }
  return largest;
}

/// The functions whose results are about as large as their arguments, or bounded.
[[gnu::cold]] inline bool suits_half(const Unary& f) {
  // A bound past float16's range becomes infinite, which is harmless if it lies on its own side.
  const bool clamps = f.op == UnaryOp::Clamp;
  return f.op <= UnaryOp::Sign && suits_half(std::abs(clamps ? std::max(f.alpha, -largest_half) : f.alpha)) &&
         suits_half(std::abs(clamps ? std::min(f.beta, largest_half) : f.beta));
}

/// Whether input i takes the layer's type. The others are weights, masks, indices or sizes.
inline bool is_data_input(const Op& op, std::size_t i) {
  if (op.is<Conv>() || op.is<ConvTranspose>() || op.is<Dense>()) {
    return i == 0 || i == 3;
  }
  if (op.is<Attention>()) {
    return i < 3;
  }
  return i == 0 || op.is<MatMul>() || op.is<Binary>() || op.is<Concat>() || (op.is<Pad>() && i == 2);
}

[[gnu::cold]] inline bool has_half_weights(const Graph& graph, const Node& node) {
  const Tensor& weights = graph.values[node.inputs[1]].constant;
  const Tensor* bias = node.input(2) != no_value ? &graph.values[node.inputs[2]].constant : nullptr;
  if (!weights || weights.size() == 0 || (bias != nullptr && (!*bias || largest_magnitude(*bias) > largest_half))) {
    return false;
  }
  // The GEMM bounds the error of its own sums. Nothing does where taps are added one by one.
  const Shape& shape = weights.shape();
  const bool adds_taps = node.op.is<ConvTranspose>() || (shape.rank() > 2 && shape.back() == 1);
  return (!adds_taps || shape.count(1, shape.rank() - 1) <= half_sum_terms) && suits_half(largest_magnitude(weights));
}

[[gnu::cold]] inline HalfRole role_of_layer(const Graph& graph, const Node& node) {
  const Op& op = node.op;
  const auto role_if = [](bool suits, HalfRole role) { return suits ? role : HalfRole::Never; };
  const auto weighted = [&](const Unary& activation) {
    return role_if(suits_half(activation) && has_half_weights(graph, node), HalfRole::Leads);
  };
  if (const auto* conv = op.get_if<Conv>()) {
    return weighted(conv->activation);
  }
  if (const auto* transposed = op.get_if<ConvTranspose>()) {
    return weighted(transposed->activation);
  }
  if (const auto* dense = op.get_if<Dense>()) {
    return weighted(dense->activation);
  }
  if (op.is<MatMul>() || op.is<Attention>()) {
    return HalfRole::Leads;
  }
  if (const auto* unary = op.get_if<Unary>()) {
    return role_if(suits_half(*unary), HalfRole::Follows);
  }
  if (const auto* binary = op.get_if<Binary>()) {
    const bool squares = binary->op == BinaryOp::Mul && node.inputs[0] == node.inputs[1];
    return role_if(binary->op <= BinaryOp::Prelu && !squares && suits_half(binary->activation), HalfRole::Follows);
  }
  if (const auto* pool = op.get_if<Pool>()) {
    return role_if(pool->op == PoolOp::Max || pool->op == PoolOp::Average, HalfRole::Follows);
  }
  if (const auto* reduce = op.get_if<Reduce>()) {
    return role_if(reduce->op == ReduceOp::Mean || reduce->op == ReduceOp::Min || reduce->op == ReduceOp::Max,
                   HalfRole::Follows);
  }
  if (const auto* resize = op.get_if<Resize>()) {
    return role_if(suits_half(std::abs(resize->extrapolation)), HalfRole::Follows);
  }
  if (op.is<Softmax>() || op.is<LayerNorm>()) {
    return HalfRole::Follows;
  }
  return role_if(op.traits().view || op.is<Transpose>() || op.is<Concat>() || op.is<Split>() || op.is<Slice>() ||
                     op.is<Pad>() || op.is<Gather>() || op.is<Expand>() || op.is<Tile>() || op.is<DepthToSpace>() ||
                     op.is<SpaceToDepth>(),
                 HalfRole::Moves);
}

[[gnu::cold]] inline HalfRole half_role(const Graph& graph, const Node& node) {
  if (node.op.traits().id >= first_user_layer_id || graph.values[node.outputs[0]].info.type != DType::Float32) {
    return HalfRole::Never;
  }
  const HalfRole role = role_of_layer(graph, node);
  for (std::size_t i = 0; role != HalfRole::Never && i < node.inputs.size(); ++i) {
    if (node.inputs[i] != no_value && is_data_input(node.op, i)) {
      if (const Tensor& constant = graph.values[node.inputs[i]].constant;
          constant && !suits_half(largest_magnitude(constant))) {
        return HalfRole::Never;
      }
    }
  }
  return role;
}

}  // namespace inlay::detail
