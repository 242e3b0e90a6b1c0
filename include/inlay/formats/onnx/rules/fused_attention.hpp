// The attention operators of ONNX Runtime, which its optimizer and its model builder write.
#pragma once

#include "inlay/formats/onnx/rules/attention.hpp"
#include "inlay/layers/attention.hpp"

namespace inlay::detail::onnx::rules {

/// Between [batch, length, heads, size] and [batch, heads, length, size].
inline constexpr Dims swap_heads{0, 2, 1, 3};

/// [batch, length, heads * size] as [batch, length, heads, size].
inline Term by_head(Term x, std::int64_t heads) {
  const std::int64_t width = x.shape().at_or(2, dynamic);
  return reshape_keeping(x, {0, 0, heads, width > 0 && width % heads == 0 ? width / heads : -1});
}

inline Term joined_heads(Term x) {
  const std::int64_t width = x.shape().rank() == 4 ? x.shape().product(2) : dynamic;
  return reshape_keeping(x, {0, 0, width > 0 ? width : -1});
}

/// The queries are by_head(), and the keys and values have their heads first.
inline Term attend(Call& c, Attention layer, Term queries, Term keys, Term values, Term mask, Term starts) {
  layer.query_order = layer.output_order = swap_heads;
  layer.scale = c.real("scale", 0);
  if (const std::int64_t size = queries.shape().at_or(3, dynamic); layer.scale == 0) {
    layer.scale = 1 / std::sqrt(static_cast<float>(std::max<std::int64_t>(size, 1)));
    queries = size > 0 ? queries : queries * unary(UnaryOp::Rsqrt, cast(extent(queries, 3), queries.type()));
  }
  return joined_heads(add(layer, {queries, keys, values, mask, starts}));
}

/// What is added to the scores. `padding` is each sequence's length, or a mask of two or three axes.
inline Term padding_bias(Call& c, Term padding, Term bias, Term queries, Term keys) {
  const Term filter = queries.scalar(c.real("mask_filter_value", -10000));
  if (!padding) {
    return bias;
  }
  const std::size_t rank = c.rank(padding, 1, 3);
  const Term seen =
      rank == 1 ? counting(extent(keys, 2)) < reshape(cast(padding, DType::Int64), {extent(queries, 0), 1, 1, 1})
                : unsqueeze(padding, rank == 2 ? Dims{1, 2} : Dims{1}) > 0;
  const Term terms = where(seen, queries.scalar(0), filter);
  return plus_optional(terms, bias);
}

/// With `unidirectional`, the queries follow the past.
inline Term attend_after(Call& c, Term past_keys, Term queries, Term keys, Term values, Term mask) {
  const bool causal = c.flag("unidirectional");
  const Term starts =
      causal ? expand(past_keys ? extent(past_keys, 2) : queries.ints({0}), {extent(queries, 0)}) : c.none();
  return attend(c, {.causal = causal}, queries, keys, values, mask, starts);
}

inline Term multi_head_attention(Call& c) {
  c.widen();
  const std::int64_t heads = c.count("num_heads");
  const Term width = extent(c.with_rank(c.input(0), 3), 2);
  const auto biased = [&](std::size_t i) {
    const Term first = width * static_cast<std::int64_t>(i);
    const Term bias = c.optional(3) ? slice(c.input(3), 0, first, first + extent(c.input(i), 2)) : c.none();
    return by_head(plus_optional(c.input(i), bias), heads);
  };
  // With four axes they are those of an earlier run, and have their bias already.
  const auto heads_first = [&](std::size_t i) {
    return c.rank(c.input(i), 3, 4) == 4 ? c.input(i) : transpose(biased(i), swap_heads);
  };
  const Term queries = biased(0);
  const Term keys = after_past(c.optional(6), heads_first(1));
  const Term values = after_past(c.optional(7), heads_first(2));
  const Term mask = padding_bias(c, c.optional(4), c.optional(5), queries, keys);
  return c.give({attend_after(c, c.optional(6), queries, keys, values, mask), keys, values});
}

/// It has its three projections too.
inline Term projected_attention(Call& c) {
  c.widen();
  c.expect_integer("do_rotary", 0);
  c.expect_integer("past_present_share_buffer", 0);
  const std::int64_t heads = c.count("num_heads");
  const Term weights = c.with_rank(c.input(1), 2);
  const Dims widths = c.dims("qkv_hidden_sizes");
  if (!widths.empty() && (widths.size() != 3 || widths[0] != widths[1] || widths[0] < 1 || widths[0] > max_extent)) {
    return c.fail(malformed("qkv_hidden_sizes is {}, expected three sizes, of which the first two are equal", widths));
  }
  const Term width = widths.empty() ? extent(weights, 1) / 3 : weights.ints({widths[0]});
  const auto project = [&](std::int64_t i) {
    const auto part = [&](Term all) { return slice(all, -1, width * i, i < 2 ? width * (i + 1) : extent(all, -1)); };
    const Term product = matmul(c.with_rank(c.input(0), 3), part(weights));
    return by_head(c.optional(2) ? product + part(c.input(2)) : product, heads);
  };
  const auto past = [&](double i) {
    return c.optional(4) ? gather(c.input(4), weights.scalar(i, DType::Int64)) : c.none();
  };
  const Term queries = project(0);
  const Term keys = after_past(past(0), transpose(project(1), swap_heads));
  const Term values = after_past(past(1), transpose(project(2), swap_heads));
  if (c.wants(1)) {
    c.set_output(1, concat({unsqueeze(keys, {0}), unsqueeze(values, {0})}, 0));
  }
  return attend_after(c, past(0), queries, keys, values, padding_bias(c, c.optional(3), c.optional(5), queries, keys));
}

/// Rotates x, whose heads are on `head_axis`, by the rows `positions` of two tables. They are input i and the next.
inline Term rotated_by_tables(Call& c, Term x, std::size_t i, Term positions, std::int64_t head_axis,
                              bool interleaved) {
  const std::int64_t half = c.input(i).shape().at_or(1, dynamic);
  if (half < 1) {
    return c.fail(unsupported("the width of its table of cosines is not known when the model is loaded"));
  }
  const auto rows = [&](std::size_t table) { return unsqueeze(gather(c.input(table), positions), {head_axis}); };
  return rotated(x, rows(i), rows(i + 1), 2 * half, interleaved);
}

/// [batch, length], from each sequence's first.
inline Term positions_from(Term starts, Term length) { return reshape(starts, {-1, 1}) + counting(length); }

inline Term fused_rotary_embedding(Call& c) {
  c.widen();
  c.expect_integer("is_packed_batching", 0);
  const std::int64_t turned = 2 * c.input(2).shape().at_or(1, 0);
  if (const std::int64_t stated = c.integer("rotary_embedding_dim", 0); stated != 0 && stated != turned) {
    return c.fail(unsupported("rotary_embedding_dim is {}, but its tables turn {} elements", stated, turned));
  }
  if (c.real("scale", 1) != 1) {
    return c.fail(unsupported("a scale other than 1 is not supported"));
  }
  const bool packed = c.rank(c.input(0), 3, 4) == 3;
  const std::int64_t heads = c.bounded("num_heads", 0, 0);
  const Term x = !packed      ? c.input(0)
                 : heads != 0 ? by_head(c.input(0), heads)
                              : reshape_keeping(c.input(0), {0, 0, -1, turned});
  const Term given = c.input(1);
  const Term positions = c.rank(given, 0, 2) == 2 ? given : positions_from(as_scalar(given), extent(x, packed ? 1 : 2));
  const Term result = rotated_by_tables(c, x, 2, positions, packed ? 2 : 1, c.flag("interleaved"));
  return packed ? joined_heads(result) : result;
}

inline Term group_query_attention(Call& c) {
  c.widen();
  c.expect_integer("causal", 1);
  c.expect_integer("qk_output", 0);
  c.expect_integer("sliding_window_cache", 0);
  const std::int64_t heads = c.count("num_heads");
  const std::int64_t key_heads = c.count("kv_num_heads");
  if (heads % key_heads != 0) {
    return c.fail(malformed("num_heads is {}, which is no multiple of kv_num_heads, {}", heads, key_heads));
  }
  if (c.integer("smooth_softmax", 0) > 0 || c.integer("local_window_size", -1) == 0) {
    return c.fail(unsupported("smooth_softmax, and a local_window_size of 0, are not supported"));
  }
  const bool packed = !c.optional(1);
  const Term all = by_head(c.with_rank(c.input(0), 3), packed ? heads + 2 * key_heads : heads);
  Term queries = packed ? slice(all, 2, 0, heads) : all;
  Term keys = packed ? slice(all, 2, heads, heads + key_heads) : by_head(c.input(1), key_heads);
  const Term values = packed ? slice(all, 2, heads + key_heads) : by_head(c.input(2), key_heads);

  // Input 5 is each sequence's last position. The sequences of a first prompt all start at 0, and are padded after.
  const Term length = extent(all, 1);
  const Term total = as_list(cast(c.input(6), DType::Int64));
  const Term starts =
      where(equal(total, length), total.ints({0}), as_list(cast(c.input(5), DType::Int64)) - (length - 1));
  const bool interleaved = c.flag("rotary_interleaved");
  if (c.flag("do_rotary")) {
    const Term positions = c.optional(9) ? c.input(9) : positions_from(starts, length);
    queries = rotated_by_tables(c, queries, 7, positions, 2, interleaved);
    keys = rotated_by_tables(c, keys, 7, positions, 2, interleaved);
  }
  const auto updated = [&](Term cache, Term entries) {
    entries = transpose(entries, swap_heads);
    return add(CacheUpdate{}, {cache ? cache : slice(entries, 2, 0, 0), entries, starts, total});
  };
  const Term all_keys = updated(c.optional(3), keys);
  const Term all_values = updated(c.optional(4), values);
  const Term bias = c.optional(10);
  const Term mask = bias ? pad_end(bias, -1, extent(all_keys, 2) - extent(bias, -1)) : bias;
  const Attention layer{.softcap = c.real("softcap", 0),
                        .group = heads / key_heads,
                        .causal = true,
                        .window = std::max<std::int64_t>(c.integer("local_window_size", -1), 0)};
  return c.give({attend(c, layer, queries, all_keys, all_values, mask, starts), all_keys, all_values});
}

inline constexpr auto fused_attention = std::to_array<Operator>({
    {"com.microsoft.Attention", projected_attention},
    {"com.microsoft.GroupQueryAttention", group_query_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
    {"com.microsoft.RotaryEmbedding", fused_rotary_embedding},
});

}  // namespace inlay::detail::onnx::rules
