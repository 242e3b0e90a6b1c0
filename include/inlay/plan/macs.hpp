// Counts a node's arithmetic, for profiles, reports and plans.
#pragma once

#include "inlay/graph/graph.hpp"
#include "inlay/layers/attention.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/integer_lstm.hpp"
#include "inlay/layers/integer_svdf.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/quantized_dense.hpp"
#include "inlay/layers/recurrent.hpp"

namespace inlay::detail {

/// The multiply-accumulates of a convolution, a matrix product or a recurrent layer, done directly. Others count as
/// none. `input(i)` gives the shape of the node's input i.
template <class InputShape>
std::int64_t count_macs(const Node& node, const InputShape& input, const Shape& output) {
  if (node.input(1) == no_value || !input(0).is_static() || !input(1).is_static() || !output.is_static()) {
    return 0;
  }
  const Op& op = node.op;
  const Shape x = input(0);
  const Shape weights = input(1);
  if (op.is<Conv>() || op.is<Dense>() || op.is<IntegerConv>() || op.is<IntegerDense>()) {
    return extent_product(output.product(), weights.product(1));
  }
  if (op.is<ConvTranspose>()) {
    return extent_product(x.product(0, x.rank() - 1), weights.product());
  }
  if (op.is<Recurrent>() || op.is<IntegerLstm>()) {
    const std::size_t projection =
        op.is<Recurrent>() ? std::size_t{Recurrent::Projection} : std::size_t{IntegerLstm::Projection};
    const std::int64_t projected = node.input(projection) != no_value ? input(projection).product() : 0;
    return input(2).is_static() && projected >= 0
               ? extent_product(x.product(0, 2), weights.product() + input(2).product() + projected)
               : 0;
  }
  if (op.is<IntegerSvdf>()) {
    return x.product();
  }
  if (const Attention* attention = op.get_if<Attention>(); attention != nullptr && input(2).is_static()) {
    const auto rank = static_cast<std::int64_t>(output.rank());
    const std::int64_t columns =
        input(2)[wrap_axis(attention->value_order.at_or(output.rank() - 2, rank - 2), output.rank())];
    return extent_product(extent_product(output.product(0, output.rank() - 1), columns), x.back() + output.back());
  }
  if (op.is<IntegerMatMul>() || op.is<BlockDense>() || op.is<DynamicDense>()) {
    return extent_product(output.product(), x.back());
  }
  if (const MatMul* product = op.get_if<MatMul>()) {
    return extent_product(output.product(), matmul_side(x, !product->transpose_a).inner);
  }
  return 0;
}

}  // namespace inlay::detail
