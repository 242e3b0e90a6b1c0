// Attention: the layer that a plan puts in place of MatMul, Softmax and MatMul. It is never in a file.
#pragma once

#include <array>

#include "inlay/layers/matmul.hpp"

namespace inlay::detail {

/// Inputs: queries, keys and values of one rank, and a mask?. Each of the three is first transposed by its order, to
/// [..., rows, depth], [..., depth, columns] and [..., columns, width]. The last order transposes the result, which is
/// softmax(scale * queries * keys + mask_scale * mask) * values. The first and the last keep their last axis.
struct Attention {
  static constexpr LayerTraits traits{.id = first_user_layer_id - 2, .name = "Attention", .inputs = {3, 4}};

  std::array<Dims, 4> orders{};
  float scale = 1;
  float mask_scale = 1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "scale", scale);
    field(2, "mask_scale", mask_scale);
  }

  /// The result's shape before its transposition.
  [[nodiscard]] Result<Shape> product_shape(const Inputs& in) const {
    const auto operand = [&](std::size_t i) { return permute(in.shape(i), orders[i]); };
    INLAY_TRY_ASSIGN(const Shape scores, matmul_shape(operand(0), operand(1)));
    INLAY_TRY_ASSIGN(const Shape masked, broadcast(scores, in.has(3) ? in.shape(3) : scores));
    return matmul_shape(masked, operand(2));
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const Shape shape, product_shape(in));
    return in.yield(permute(shape, orders[3]));
  }
};

}  // namespace inlay::detail
