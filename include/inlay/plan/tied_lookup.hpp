// A language model often looks its tokens up in the matrix that its last layer multiplies by. The lookup then reads
// that layer's packed panels, so that the matrix is held once.
#pragma once

#include <map>

#include "inlay/graph/graph.hpp"
#include "inlay/kernels/movement/tied_lookup.hpp"
#include "inlay/layers/gather.hpp"

namespace inlay::detail {

[[gnu::cold]] inline void tie_lookups(Graph& graph) {
  std::map<const void*, TensorInfo> matrices;
  for (const Node& node : graph.nodes) {
    if (node.op.is<Dense>() && node.input(2) == no_value) {
      const Tensor& weights = graph.values[node.inputs[1]].constant;
      if (weights && weights.size() != 0 && (weights.type() == DType::Float32 || is_short_float(weights.type()))) {
        matrices[weights.data()] = weights.info();
      }
    }
  }
  for (Node& node : graph.nodes) {
    const auto* gather = node.op.get_if<Gather>();
    if (gather == nullptr || gather->axis != 0 || gather->batch_dims != 0) {
      continue;
    }
    const Tensor& table = graph.values[node.inputs[0]].constant;
    const auto tied = matrices.find(table.data());
    if (tied != matrices.end() && tied->second == table.info()) {
      node.op = TiedLookup{};
      std::swap(node.inputs[0], node.inputs[1]);
    }
  }
}

}  // namespace inlay::detail
