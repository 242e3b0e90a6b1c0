// The passes, in order.
#pragma once

#include <functional>

#include "inlay/passes/prune.hpp"

namespace inlay::detail {

using Evaluator = std::function<Result<std::vector<Tensor>>(Graph)>;

inline Status run_passes(Graph& graph, const Evaluator& /*evaluator*/, bool /*optimize*/) {
  prune(graph);
  return {};
}

}  // namespace inlay::detail
