// Counts a node's arithmetic, for profiles and reports.
#pragma once

#include <string_view>

#include "inlay/graph/graph.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/recurrent.hpp"

namespace inlay::detail {

/// The multiply-accumulates of a convolution, a matrix product or a recurrent layer, done directly. Others count as
/// none. `input(i)` gives the shape of the node's input i.
template <class InputShape>
std::int64_t count_macs(const Node& node, const InputShape& input, const Shape& output) {
  if (node.input(1) == no_value || !input(0).is_static() || !input(1).is_static() || !output.is_static()) {
    return 0;
  }
  const std::string_view layer = node.op.traits().name;
  const Shape x = input(0);
  const Shape weights = input(1);
  if (layer.ends_with("Conv") || layer.ends_with("Dense")) {
    return extent_product(output.product(), weights.product(1));
  }
  if (layer.ends_with("ConvTranspose")) {
    return extent_product(x.product(0, x.rank() - 1), weights.product());
  }
  if (node.op.is<Recurrent>()) {
    const Shape recurrent = input(2);
    return recurrent.is_static() ? extent_product(x.product(0, 2), weights.product() + recurrent.product()) : 0;
  }
  if (const MatMul* product = node.op.get_if<MatMul>()) {
    return extent_product(output.product(), product->left(x).inner);
  }
  return 0;
}

}  // namespace inlay::detail
