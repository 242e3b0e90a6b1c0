// Attention and rotary position embedding.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/normalize.hpp"

namespace inlay::detail::onnx::rules {

/// [batch, length, heads * size] as [batch, heads, length, size], and back.
inline Term split_heads(Term x, std::int64_t heads) {
  return transpose(reshape_keeping(x, {0, 0, heads, -1}), {0, 2, 1, 3});
}
inline Term merge_heads(Term x) { return reshape_keeping(transpose(x, {0, 2, 1, 3}), {0, 0, -1}); }

inline Term after_past(Term past, Term x) { return past ? concat({past, x}, 2) : x; }

/// Repeats each head of x for the query heads that share it.
inline Term shared_heads(Term x, Term queries) {
  const Term repeats = extent(queries, 1) / extent(x, 1);
  if (repeats.number() == 1) {
    return x;
  }
  return reshape(expand(unsqueeze(x, {2}), {repeats, 1, 1}), {extent(x, 0), extent(queries, 1), shape_of(x, 2)});
}

/// What the masks add to scores [batch, heads, queries, keys]. Absent if there is none.
struct AttentionBias {
  Term terms;
  /// False where every query is sure to see a key.
  bool may_hide_all_keys = false;

  AttentionBias(Call& c, Term scores, Term past_keys) : terms(c.none()) {
    const Term never = scores.scalar(-infinity);
    const auto as_bias = [&](Term allowed) { return where(allowed, scores.scalar(0), never); };
    const auto include = [&](Term bias) { terms = terms ? terms + bias : bias; };
    if (Term mask = c.optional(3)) {
      mask = mask.type() == DType::Bool ? as_bias(mask) : cast(mask, scores.type());
      const Term missing = extent(scores, -1) - extent(mask, -1);
      include(c.opset < 24 || missing.number() == 0 ? mask : pad_end(mask, -1, maximum(missing, 0), never));
    }
    // The queries follow the keys of the past, or else are the last of those that are not padding.
    const Term key = positions(scores, -1);
    const Term lengths = c.optional(6) ? along_axis(c.input(6), scores, -4) : c.none();
    const Term earlier_keys =
        past_keys ? extent(past_keys, 2) : (lengths ? lengths - extent(scores, -2) : key.ints({0}));
    const Term query = positions(scores, -2) + earlier_keys;
    const std::int64_t left = c.opset >= 25 ? c.bounded("left_window_size", -1, -1) : -1;
    const std::int64_t right = c.opset >= 25 ? c.bounded("right_window_size", -1, -1) : -1;
    if (const bool causal = c.flag("is_causal"); causal || right >= 0) {
      include(as_bias(key <= (causal ? query : query + right)));
    }
    if (left >= 0) {
      include(as_bias(key >= query - left));
    }
    if (lengths) {
      include(as_bias(key < lengths));
    }
    may_hide_all_keys = c.optional(3) || lengths || left >= 0;
  }

  /// Softmax gives NaN for a query that sees no key, and the operator gives zeros. Rows do not mix in the product
  /// with the values, so this can follow it, and leave the three layers together for the plan to fuse.
  [[nodiscard]] Term without_blind_rows(Term rows) const {
    if (!may_hide_all_keys) {
      return rows;
    }
    return where(equal(reduce(ReduceOp::Max, terms, terms.ints({-1})), -infinity), rows.scalar(0), rows);
  }
};

/// softmax_precision is met by computing in at least float32.
inline Term attention(Call& c) {
  c.widen();
  c.ignore("softmax_precision q_num_heads kv_num_heads");
  const bool packed = c.rank(c.input(0), 3, 4) == 3;
  const auto heads = [&](std::size_t i, const char* count) {
    return packed ? split_heads(c.with_rank(c.input(i), 3), c.count(count)) : c.with_rank(c.input(i), 4);
  };
  const Term past_keys = c.optional(4);
  const Term queries = heads(0, "q_num_heads");
  const Term keys = after_past(past_keys, heads(1, "kv_num_heads"));
  const Term values = after_past(c.optional(5), heads(2, "kv_num_heads"));
  const Term scale = c.has("scale") ? queries.scalar(c.real("scale", 1))
                                    : as_scalar(unary(UnaryOp::Rsqrt, cast(extent(queries, 3), queries.type())));

  const Term scores = matmul(queries * scale, shared_heads(keys, queries), true);
  const double cap = c.real("softcap", 0);
  const Term capped = cap > 0 ? unary(UnaryOp::Tanh, scores / cap) * cap : scores;
  const AttentionBias bias(c, scores, past_keys);
  const Term masked = bias.terms ? capped + bias.terms : capped;
  const Term weights = add(Softmax{}, {masked});
  const std::array stages{scores, capped, masked, bias.without_blind_rows(weights)};
  const std::size_t stage = c.resolve(c.bounded("qk_matmul_output_mode", 0, 0), stages.size());
  const Term result = bias.without_blind_rows(matmul(cast(weights, values.type()), shared_heads(values, queries)));
  return c.give({packed ? merge_heads(result) : result, keys, values, stages[stage]});
}

/// Turns pairs of the first `stated` elements on the last of four axes, or of all if that is 0.
inline Term rotated(Term x, Term cosine, Term sine, std::int64_t stated, bool interleaved) {
  const Term turned = stated == 0 ? extent(x, 3) : x.ints({stated});
  const Term a = interleaved ? slice(x, 3, 0, turned, 2) : slice(x, 3, 0, turned / 2);
  const Term b = interleaved ? slice(x, 3, 1, turned, 2) : slice(x, 3, turned / 2, turned);
  const Term real = a * cosine - b * sine;
  const Term imaginary = a * sine + b * cosine;
  Terms parts{real, imaginary};
  if (interleaved) {
    parts = {reshape_keeping(concat({unsqueeze(real, {4}), unsqueeze(imaginary, {4})}, 4), {0, 0, 0, -1})};
  }
  if (stated != 0 && stated != x.shape().at_or(3, dynamic)) {
    parts.push_back(slice(x, 3, stated));
  }
  return concat(parts, 3);
}

inline Term rotary_embedding(Call& c) {
  c.widen();
  c.ignore("num_heads");
  const bool packed = c.rank(c.input(0), 3, 4) == 3;
  const Term x = packed ? split_heads(c.input(0), c.count("num_heads")) : c.input(0);
  const auto table = [&](std::size_t i) {
    return unsqueeze(c.optional(3) ? gather(c.input(i), c.input(3)) : c.input(i), {-3});
  };
  const Term result = rotated(x, table(1), table(2), c.bounded("rotary_embedding_dim", 0, 0), c.flag("interleaved"));
  return packed ? merge_heads(result) : result;
}

inline constexpr auto transformer = std::to_array<Operator>({
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
});

}  // namespace inlay::detail::onnx::rules
