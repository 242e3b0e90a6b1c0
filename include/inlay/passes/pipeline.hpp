// The passes, in order.
#pragma once

#include "inlay/passes/fuse.hpp"
#include "inlay/passes/integer_lowering.hpp"
#include "inlay/passes/patterns.hpp"
#include "inlay/passes/sink_transposes.hpp"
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
  for (const Rewriter::Rule rule : {fold_but_dequantize, find_patterns, sink_transposes, fuse, lower_to_integers,
                                    fold_all, fuse, transpose_to_view}) {
    INLAY_TRY(Rewriter::apply(graph, evaluator, rule, rule == fold_all ? fold_all : fold_but_dequantize));
  }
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
  return WeightShortener(evaluator.has(Cast::traits)).apply(graph);
}

}  // namespace inlay::detail
