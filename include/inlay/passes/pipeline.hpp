// The passes, in order.
#pragma once

#include "inlay/passes/drop_channels.hpp"
#include "inlay/passes/dynamic_dense.hpp"
#include "inlay/passes/fuse.hpp"
#include "inlay/passes/integer_lowering.hpp"
#include "inlay/passes/narrow_weights.hpp"
#include "inlay/passes/patterns.hpp"
#include "inlay/passes/share_constants.hpp"
#include "inlay/passes/share_extents.hpp"
#include "inlay/passes/sink_transposes.hpp"
#include "inlay/passes/svdf_in_float.hpp"
#include "inlay/passes/widen_half.hpp"

namespace inlay::detail {

inline Status rewrite(Graph& graph, const Evaluator& evaluator);

/// Constant arguments move into the subgraphs, where they can be folded and packed.
[[gnu::cold]] inline void rewrite_subgraphs(const Graph& graph, Node& node, const Evaluator& evaluator) {
  const auto* loop = node.op.get_if<Loop>();
  const std::size_t first_argument = loop != nullptr ? 2 + static_cast<std::size_t>(loop->carried) : 1;
  const std::size_t skipped = loop != nullptr ? 0 : 1;
  for (Graph& subgraph : node.subgraphs) {
    Graph copy = subgraph;
    for (std::size_t i = first_argument; i < node.inputs.size() && i - skipped < copy.inputs.size(); ++i) {
      ValueId& port = copy.inputs[i - skipped].value;
      const TensorInfo declared = copy.values[port].info;
      if (const Tensor& constant = graph.values[node.inputs[i]].constant;
          constant && constant.type() == declared.type) {
        copy.values[port].constant = constant;
        copy.values[port].info = constant.info();
        port = add_value(copy, declared);
      }
    }
    // A branch that is wrong for these constants may be one that is never taken, so it stays as it was.
    if (rewrite(copy, evaluator)) {
      subgraph = std::move(copy);
    }
  }
}

[[gnu::cold]] inline Status rewrite(Graph& graph, const Evaluator& evaluator) {
  const auto apply = [&](std::initializer_list<Rewriter::Rule> rules) -> Status {
    for (const Rewriter::Rule rule : rules) {
      INLAY_TRY(Rewriter::apply(graph, evaluator, rule, rule == fold_all ? fold_all : fold_but_dequantize));
    }
    return {};
  };
  // Before folding, which would widen its weights.
  INLAY_TRY(apply({svdf_in_float, DynamicDenseFinder::rule, fold_but_dequantize}));
  INLAY_TRY(ExtentSharer::apply(graph, evaluator));
  INLAY_TRY(apply({fold_but_dequantize, find_patterns, sink_transposes, fuse, lower_to_integers, keep_weights_narrow,
                   fold_all, fuse, fuse_into_quantized_dense, transpose_to_view}));
  prune(graph);
  INLAY_TRY(channels::ChannelDropper::apply(graph, evaluator));
  prune(graph);
  for (Node& node : graph.nodes) {
    rewrite_subgraphs(graph, node, evaluator);
  }
  return {};
}

/// Takes a verified graph. Without `optimize`, does only what kernels depend on.
[[gnu::cold]] inline Status run_passes(Graph& graph, const Evaluator& evaluator, bool optimize) {
  widen_half(graph, !optimize);
  prune(graph);
  if (!optimize) {
    return {};
  }
  INLAY_TRY(rewrite(graph, evaluator));
  INLAY_TRY(ConstantSharer().apply(graph));
  return WeightShortener(evaluator.has(Cast::traits)).apply(graph);
}

}  // namespace inlay::detail
