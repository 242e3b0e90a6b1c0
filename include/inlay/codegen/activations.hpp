// Which unary functions a node's kernel applies to floats, so that a header can leave out the others.
#pragma once

#include <optional>
#include <set>

#include "inlay/graph/op.hpp"
#include "inlay/layers/all.hpp"

namespace inlay::detail {

template <class... Layers>
const Unary* activation_among(const Op& op) {
  const Unary* found = nullptr;
  ((found = op.is<Layers>() ? &op.get_if<Layers>()->activation : found), ...);
  return found;
}

/// Nothing for a layer that is not known here, which then keeps them all.
[[gnu::cold]] inline std::optional<std::set<UnaryOp>> activations_of(const Op& op) {
  if (const auto* function = op.get_if<Unary>()) {
    return std::set{function->op};
  }
  if (const Unary* fused = activation_among<Binary, BlockDense, Conv, ConvTranspose, Dense, DynamicDense>(op)) {
    // A depthwise convolution clamps after its residual.
    return fused->op == UnaryOp::Identity ? std::set{UnaryOp::Clamp} : std::set{UnaryOp::Clamp, fused->op};
  }
  const auto is_usual = [](const GateFunction& f) {
    return f.op == GateOp::Default || f.op == GateOp::Sigmoid || f.op == GateOp::Tanh || f.op == GateOp::Relu ||
           f.op == GateOp::Clamp || f.op == GateOp::Affine;
  };
  if (const auto* cell = op.get_if<Recurrent>();
      cell != nullptr && std::all_of(cell->functions.begin(), cell->functions.end(), is_usual)) {
    return std::set{UnaryOp::Clamp, UnaryOp::Affine, UnaryOp::Sigmoid, UnaryOp::Tanh};
  }
  return std::nullopt;
}

}  // namespace inlay::detail
