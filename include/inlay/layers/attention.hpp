// Attention, and the update of its cache of keys and values.
#pragma once

#include <limits>

#include "inlay/layers/matmul.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay {

/// Inputs: queries [..., heads, rows, depth], keys [..., heads / group, columns, depth],
/// values [..., heads / group, columns, width], mask?, starts?. The leading axes broadcast.
/// Computes softmax(scale * queries * transposed keys, masked) * values, in memory that is linear in the length.
///
/// The mask broadcasts against the scores [..., heads, rows, columns]. A float one is added to them, and a bool one is
/// true for those that count. `starts` is int64, with one element for each index of the first axis. It is the first
/// query's position among the keys. Without it, the last query is at the last key.
struct Attention {
  static constexpr LayerTraits traits{.id = 92, .name = "Attention", .inputs = {3, 5}};

  /// The inputs are transposed by these into the shapes above, and the result by the last, at no cost. Empty means no
  /// change. The queries and the result keep their last axis.
  Dims query_order{};
  Dims key_order{};
  Dims value_order{};
  Dims output_order{};
  float scale = 1;
  /// If above 0, a score s becomes softcap * tanh(s / softcap) before it is masked.
  float softcap = 0;
  /// A float mask is multiplied by this.
  float mask_scale = 1;
  /// What a bool mask puts in place of a score, and whether it is true for those instead.
  float masked_score = -std::numeric_limits<float>::infinity();
  bool mask_hides = false;
  /// How many consecutive heads of queries share one of keys and values.
  std::int64_t group = 1;
  /// Whether a query sees no key after its own position.
  bool causal = false;
  /// If above 0, a query sees no key that is so many positions before its own, or more.
  std::int64_t window = 0;
  /// Whether a query gives zeros where its softmax is NaN, as when it sees no key.
  bool zeros_for_nan = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "query_order", query_order);
    field(2, "key_order", key_order);
    field(3, "value_order", value_order);
    field(4, "output_order", output_order);
    field(5, "scale", scale);
    field(6, "softcap", softcap);
    field(7, "mask_scale", mask_scale);
    field(8, "masked_score", masked_score);
    field(9, "mask_hides", mask_hides);
    field(10, "group", group);
    field(11, "causal", causal);
    field(12, "window", window);
    field(13, "zeros_for_nan", zeros_for_nan);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the queries"));
    INLAY_TRY(in.expect_type(1, "the keys", in.type(0)));
    INLAY_TRY(in.expect_type(2, "the values", in.type(0)));
    INLAY_TRY(in.has(3) && in.type(3) == DType::Bool ? Status() : in.expect_float(3, "the mask"));
    return in.expect_type(4, "the start", DType::Int64);
  }

  Status infer_shapes(Inference& in) const;
};

namespace detail {

/// An Attention's shapes, once its operands are transposed.
struct AttentionShapes {
  /// Of the queries, the keys, the values and the result. None is empty.
  std::array<Dims, 4> orders;
  /// [..., heads, rows, width]
  Shape result;
  std::int64_t columns;

  [[gnu::cold]] static Result<AttentionShapes> of(const Attention& layer, const Inputs& in) {
    const std::size_t rank = in.shape(0).rank();
    AttentionShapes shapes{{layer.query_order, layer.key_order, layer.value_order, layer.output_order}, {}, 0};
    for (Dims& order : shapes.orders) {
      INLAY_TRY_ASSIGN(order, order.empty() ? axis_range(0, rank) : resolve_order(order, rank));
    }
    if (const auto last = static_cast<std::int64_t>(rank - 1);
        shapes.orders[0].back() != last || shapes.orders[3].back() != last) {
      return unsupported("the queries and the result must keep their last axis");
    }
    const auto operand = [&](std::size_t i) {
      Shape shape = permute(in.shape(i), shapes.orders[i]);
      if (i != 0 && layer.group != 1) {
        shape[rank - 3] = extent_product(shape[rank - 3], layer.group);
      }
      return shape;
    };
    INLAY_TRY_ASSIGN(const Shape scores, matmul_shape(operand(0), operand(1), false, true));
    INLAY_TRY_ASSIGN(const Shape masked, broadcast(scores, in.has(3) ? in.shape(3) : scores));
    INLAY_TRY_ASSIGN(shapes.result, matmul_shape(masked, operand(2)));
    shapes.columns = masked.back();
    return shapes;
  }
};

}  // namespace detail

[[gnu::cold]] inline Status Attention::infer_shapes(Inference& in) const {
  if (group < 1 || group > max_extent || window < 0 || window > max_extent) {
    return detail::malformed("the group {} or the window {} is out of range", group, window);
  }
  const std::size_t rank = in.shape(0).rank();
  INLAY_TRY(in.expect_rank(0, "the queries", 2 + (group != 1 ? 1 : 0) + (in.has(4) ? 1 : 0)));
  INLAY_TRY(in.expect_rank(1, "the keys", rank, rank));
  INLAY_TRY(in.expect_rank(2, "the values", rank, rank));
  INLAY_TRY(in.expect_rank(3, "the mask", 0, rank));
  INLAY_TRY_ASSIGN(const detail::AttentionShapes shapes, detail::AttentionShapes::of(*this, in));
  INLAY_TRY(in.expect_count(4, "the start", shapes.result[0]));
  return in.yield(detail::permute(shapes.result, shapes.orders[3]));
}

/// Inputs: cache, entries (of its shape, but for `axis`), starts (int64, one for each index of `batch_axis`), length
/// (one integer). Gives the cache, with zeros after it up to `length` along `axis`, and with the entries written from
/// their start on.
struct CacheUpdate {
  static constexpr LayerTraits traits{.id = 93, .name = "CacheUpdate", .inputs = {4}, .shape_inputs = 0b1000};

  std::int64_t axis = 2;
  std::int64_t batch_axis = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "batch_axis", batch_axis);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_type(1, "the entry", in.type(0)));
    INLAY_TRY(in.expect_type(2, "the start", DType::Int64));
    return in.expect_integer(3, "the length");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    Shape shape = in.shape(0);
    INLAY_TRY_ASSIGN(const Dims axes, detail::resolve_axes(Dims{axis, batch_axis}, shape.rank()));
    std::int64_t& length = shape[static_cast<std::size_t>(axes[0])];
    const std::int64_t before = std::exchange(length, dynamic);
    INLAY_TRY(in.expect_shape(1, "the entry", shape));
    INLAY_TRY(in.expect_count(2, "the start", shape[static_cast<std::size_t>(axes[1])]));
    INLAY_TRY(in.expect_count(3, "the length", 1));
    length = before != dynamic && in.known(3) ? std::max(before, in.integer(3)) : dynamic;
    return in.yield(shape);
  }
};

}  // namespace inlay
