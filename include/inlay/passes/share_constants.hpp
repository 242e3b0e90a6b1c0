// Makes equal constants one. The two branches of a merged decoder each transpose the same weights, and tied weights
// often come as two copies. Once they share their bytes, they are saved once and packed once.
#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "inlay/graph/graph.hpp"

namespace inlay::detail {

class ConstantSharer {
 public:
  [[gnu::cold]] Status apply(Graph& graph) {
    for (Value& value : graph.values) {
      if (Tensor& constant = value.constant; constant) {
        const std::string_view bytes(constant.data<char>(), constant.bytes().size());
        const Tensor& first = seen_.try_emplace({constant.type(), bytes.size(), bytes}, constant).first->second;
        INLAY_TRY_ASSIGN(constant, first.reshaped(constant.shape()));
      }
    }
    for (Node& node : graph.nodes) {
      for (Graph& subgraph : node.subgraphs) {
        INLAY_TRY(apply(subgraph));
      }
    }
    return {};
  }

 private:
  /// Ordered and not hashed, since a comparison stops at the first byte that differs.
  std::map<std::tuple<DType, std::size_t, std::string_view>, Tensor> seen_;
};

}  // namespace inlay::detail
