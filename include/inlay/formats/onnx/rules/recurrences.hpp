// Operators that carry a state along a sequence: those of linear-attention models, and LogCumSumExp.
#pragma once

#include "inlay/formats/onnx/rules/control_flow.hpp"
#include "inlay/formats/onnx/rules/elementwise.hpp"
#include "inlay/layers/conv.hpp"

namespace inlay::detail::onnx::rules {

inline Term causal_conv_with_state(Call& c) {
  c.widen();
  const Term x = c.with_rank(c.input(0), 3);
  const Term weights = c.with_rank(c.input(1), 3);
  const std::int64_t dilation = c.opset >= 29 ? c.bounded("dilation", 1, 1) : 1;
  const std::int64_t channels = weights.shape().at_or(0, dynamic);
  if (channels == dynamic) {
    return c.fail(unsupported("the weights have shape {}, but the number of channels must be fixed", weights.shape()));
  }
  const Term history = list(x, {shape_of(x, 0, 2), (extent(weights, 2) - 1) * dilation});
  const Term past = c.optional(3) ? reshape(c.input(3), {history}) : expand(x.scalar(0), {history});
  const Term joined = concat({past, x}, 2);
  c.set_output(1, slice(joined, 2, extent(x, 2)));
  // A convolution needs one whole window, so an input that may be empty gets a sample more.
  const bool may_be_empty = x.shape().at_or(2, dynamic) < 1;
  const Conv layer{{.dilations = {dilation}, .pads_begin = {0}, .pads_end = {may_be_empty ? 1 : 0}}, channels};
  Term y = add(layer, {channels_last(joined, 3), channels_last(weights, 3), c.optional(2)});
  y = c.choice("activation", "none silu swish") != 0 ? unary(UnaryOp::Silu, y) : y;
  return channels_first(may_be_empty ? slice(y, 1, 0, -1) : y, 3);
}

/// [batch, steps, heads * width] as [steps, batch, heads, width].
inline Term steps_of_heads(Term x, Part heads) {
  return move_axis(reshape(x, {shape_of(x, 0, 2), heads, extent(x, 2) / heads.beside(x)}), 4, 1, 0);
}

/// Each head of [steps, batch, heads, width] as often, side by side.
inline Term repeat_heads(Term x, std::int64_t times) {
  return times == 1 ? x : gather(x, counting(extent(x, 2) * times) / times, 2);
}

struct LinearAttentionRule {
  bool decays;
  bool corrects;
  bool keeps_states;

  /// One token. It takes the state [batch, heads, keys, values], then the queries, the key and the value as rows, then
  /// any decay and rate. It gives the state, the output, and the state again if all are kept.
  Result<Terms> operator()(const Terms& in, const Captures& /*captures*/) const {
    const Term key = in[2];
    const Term decayed = decays ? in[0] * in[4] : in[0];
    const Term update = corrects ? (in[3] - matmul(key, decayed)) * in.back() : in[3];
    const Term state = decayed + move_axis(key, 4, 3, 2) * update;
    return keeps_states ? Terms{state, matmul(in[1], state), state} : Terms{state, matmul(in[1], state)};
  }
};

inline Term linear_attention(Call& c) {
  c.ignore("chunk_size");
  const std::size_t form = c.choice("update_rule", "linear gated delta gated_delta", "gated_delta");
  const LinearAttentionRule rule{form % 2 == 1, form >= 2, c.opset >= 29 && c.wants(2)};
  const std::int64_t query_heads = c.count("q_num_heads");
  const std::int64_t key_heads = c.count("kv_num_heads");
  const std::int64_t value_heads = c.opset >= 29 ? c.bounded("v_num_heads", 0, 0) : 0;
  const std::int64_t heads = value_heads != 0 ? value_heads : key_heads;
  if (query_heads % key_heads != 0 || heads % key_heads != 0 || (value_heads != 0 && query_heads != key_heads)) {
    return c.fail(
        malformed("{} query heads and {} value heads do not suit {} key heads", query_heads, heads, key_heads));
  }
  const auto real = [&](std::size_t i) { return cast(c.with_rank(c.input(i), 3), DType::Float32); };
  const Term keys = repeat_heads(steps_of_heads(real(1), key_heads), heads / key_heads);
  const Term values = steps_of_heads(real(2), heads);
  const Term depth = extent(keys, 3);
  const double stated = c.real("scale", 0);
  const Term scale = stated != 0 ? keys.scalar(stated) : unary(UnaryOp::Rsqrt, cast(depth, DType::Float32));
  const Term queries = repeat_heads(steps_of_heads(real(0) * scale, query_heads), heads / key_heads);
  Terms sequences{reshape(queries, {shape_of(keys, 0, 3), query_heads / key_heads, depth}), unsqueeze(keys, {3}),
                  unsqueeze(values, {3})};
  if (rule.decays) {
    sequences.push_back(unsqueeze(unary(UnaryOp::Exp, steps_of_heads(real(4), heads)), {4}));
  }
  if (rule.corrects) {
    sequences.push_back(unsqueeze(move_axis(real(5), 3, 1, 0), {3, 4}));
  }
  const Term past = c.optional(3);
  const Term state_shape = list(keys, {shape_of(keys, 1), extent(values, 3)});
  const Term first = past ? reshape(cast(past, DType::Float32), {state_shape}) : expand(keys.scalar(0), {state_shape});
  const Result<Terms> results = add_scan({first}, sequences, {}, {}, {}, rule);
  if (!results) {
    return c.fail_inside(results.error());
  }
  // The shapes are stated, since a loop without trips may not know them.
  const auto by_batch = [&](Term stacked, Term each) {
    return move_axis(reshape(stacked, {shape_of(keys, 0, 2), product_of(each)}), 3, 0, 1);
  };
  const DType state_type = past ? past.type() : c.input(0).type();
  c.set_output(1, cast((*results)[0], state_type));
  if (rule.keeps_states) {
    const Term each = slice(state_shape, 0, 1);
    c.set_output(2, cast(reshape(by_batch((*results)[2], each), {shape_of(c.input(0), 0, 2), each}), state_type));
  }
  return cast(by_batch((*results)[1], list(keys, {extent(queries, 2), extent(values, 3)})), c.input(0).type());
}

inline Term log_cum_sum_exp(Call& c) {
  const std::size_t rank = c.rank(c.input(0), 1);
  const std::size_t axis = c.resolve(c.axis(0), rank);
  const Term x = cast(move_axis(c.input(0), rank, axis, 0), DType::Float64);
  const auto add_exponentials = [](const Terms& in, const Captures& /*captures*/) -> Result<Terms> {
    // Equal infinities have no difference.
    const Term gap = where(equal(in[0], in[1]), in[0].scalar(0), unary(UnaryOp::Abs, in[0] - in[1]));
    const Term total = maximum(in[0], in[1]) + log_of_one_plus(unary(UnaryOp::Exp, unary(UnaryOp::Neg, gap)));
    return Terms{total, total};
  };
  const Result<Terms> results =
      add_scan({expand(x.scalar(-infinity), {shape_of(x, 1)})}, {x}, {}, {}, {}, add_exponentials);
  return results ? move_axis(cast(reshape((*results)[1], {shape_of(x)}), c.input(0).type()), rank, 0, axis)
                 : c.fail_inside(results.error());
}

inline constexpr auto recurrences = std::to_array<Operator>({
    {"CausalConvWithState", causal_conv_with_state},
    {"LinearAttention", linear_attention},
    {"LogCumSumExp", log_cum_sum_exp},
});

}  // namespace inlay::detail::onnx::rules
