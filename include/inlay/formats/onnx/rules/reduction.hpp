// Operators that combine or rank the elements along axes, and the losses.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/normalize.hpp"

namespace inlay::detail::onnx::rules {

/// after(op(before(x))). The axes are an input from opset `since`.
inline Term reduce_between(Call& c, ReduceOp op, UnaryOp before, UnaryOp after, std::int64_t since) {
  const auto apply = [](UnaryOp function, Term x) { return function == UnaryOp::Identity ? x : unary(function, x); };
  const Reduce layer{op, c.flag("keepdims", true), !c.flag("noop_with_empty_axes")};
  const Term axes = c.list_argument("axes", since, 1);
  c.widen();
  return apply(after, add(layer, {apply(before, c.input(0)), axes || layer.empty_means_all ? axes : axes.ints({})}));
}

template <ReduceOp Operation>
Term plain_reduction(Call& c) {
  return reduce_between(c, Operation, UnaryOp::Identity, UnaryOp::Identity, Operation == ReduceOp::Sum ? 13 : 18);
}

template <UnaryOp Before, UnaryOp After>
Term sum_between(Call& c) {
  return reduce_between(c, ReduceOp::Sum, Before, After, 18);
}

template <bool Largest>
Term arg_extreme(Call& c) {
  return add(ArgReduce{c.axis(0), c.flag("keepdims", true), Largest, c.flag("select_last_index")}, {c.input(0)});
}

template <bool Product>
Term cumulative(Call& c) {
  return add(Accumulate{Product, c.flag("exclusive"), c.flag("reverse")}, {c.input(0), c.input(1)});
}

/// Sorted results also serve a node that leaves the order open.
inline Term top_k(Call& c) {
  c.ignore("sorted");
  const std::array inputs{c.input(0), c.opset < 10 ? c.none().ints({c.integer("k")}) : c.input(1)};
  return c.give(add_node(TopK{c.axis(-1), c.flag("largest", true)}, inputs, 2));
}

inline Term likelihood_loss(Call& c, Term log_probabilities) {
  Term target = cast(c.input(1), DType::Int64);
  Term counted = c.none();
  if (c.has("ignore_index")) {
    counted = binary(BinaryOp::NotEqual, target, as_scalar(target.ints({c.integer("ignore_index")})));
    target = where(counted, target, 0);
  }
  const Term picked = squeeze(add(GatherElements{1}, {log_probabilities, unsqueeze(target, {1})}), {1});
  const Term class_weights = c.optional(2);
  Term weights = class_weights ? gather(class_weights, target) : expand(picked.scalar(1), {shape_of(target)});
  Term losses = unary(UnaryOp::Neg, picked) * weights;
  if (counted) {
    weights = where(counted, weights, 0);
    losses = where(counted, losses, 0);
  }
  switch (c.choice("reduction", "mean sum none")) {
    case 0: return reduce_all(ReduceOp::Sum, losses) / reduce_all(ReduceOp::Sum, weights);
    case 1: return reduce_all(ReduceOp::Sum, losses);
    default: return losses;
  }
}

inline Term negative_log_likelihood_loss(Call& c) {
  c.widen();
  return likelihood_loss(c, c.input(0));
}

inline Term softmax_cross_entropy_loss(Call& c) {
  c.widen();
  const Term log_probabilities = add(Softmax{1, true}, {c.input(0)});
  c.set_output(1, log_probabilities);
  return likelihood_loss(c, log_probabilities);
}

inline constexpr auto reduction = std::to_array<Operator>({
    {"ArgMax", arg_extreme<true>},
    {"ArgMin", arg_extreme<false>},
    {"CumProd", cumulative<true>},
    {"CumSum", cumulative<false>},
    {"NegativeLogLikelihoodLoss", negative_log_likelihood_loss},
    {"ReduceL1", sum_between<UnaryOp::Abs, UnaryOp::Identity>},
    {"ReduceL2", sum_between<UnaryOp::Square, UnaryOp::Sqrt>},
    {"ReduceLogSum", sum_between<UnaryOp::Identity, UnaryOp::Log>},
    {"ReduceLogSumExp", plain_reduction<ReduceOp::LogSumExp>},
    {"ReduceMax", plain_reduction<ReduceOp::Max>},
    {"ReduceMean", plain_reduction<ReduceOp::Mean>},
    {"ReduceMin", plain_reduction<ReduceOp::Min>},
    {"ReduceProd", plain_reduction<ReduceOp::Product>},
    {"ReduceSum", plain_reduction<ReduceOp::Sum>},
    {"ReduceSumSquare", sum_between<UnaryOp::Square, UnaryOp::Identity>},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss},
    {"TopK", top_k},
});

}  // namespace inlay::detail::onnx::rules
