// Lays out rows of integer weights as BlockDense takes them.
#pragma once

#include "inlay/core/tensor.hpp"

namespace inlay::detail {

/// From [rows, depth] bytes to [rows, blocks, bytes of a block]. Each weight gets `offset`, and must then fit `bits`.
[[gnu::cold]] inline Result<Tensor> pack_blocks(const Tensor& weights, std::int64_t block, std::int64_t bits,
                                                int offset) {
  const std::size_t depth = weights.shape().count(1);
  const Shape shape{weights.shape()[0], divide_up(static_cast<std::int64_t>(depth), block), block * bits / 8};
  INLAY_TRY_ASSIGN(Tensor packed, Tensor::allocate({DType::UInt8, shape}));
  std::fill_n(packed.mutable_data<std::uint8_t>(), packed.size(), 0);
  for (std::size_t row = 0; row < shape.count(0, 1); ++row) {
    const std::uint8_t* from = weights.data<std::uint8_t>() + row * depth;
    std::uint8_t* to = packed.mutable_data<std::uint8_t>() + row * shape.count(1);
    for (std::size_t k = 0; k < depth; ++k) {
      const auto weight = static_cast<std::uint8_t>(from[k] + offset);
      to[bits == 8 ? k : k / 2] |= static_cast<std::uint8_t>(bits == 8 ? weight : weight << (k % 2 * 4));
    }
  }
  return packed;
}

}  // namespace inlay::detail
