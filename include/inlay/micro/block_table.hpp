// The micro-kernels of BlockDense, as a table, since levels that share all others differ in these.
#pragma once

#include "inlay/micro/gemm/block_gemm.hpp"
#include "inlay/micro/gemm/nibble_gemm.hpp"

namespace inlay::detail {

struct BlockProducts {
  /// The columns of one call of widen().
  std::size_t lanes;
  decltype(&BlockGemm<ScalarIntegers>::arrange_row) arrange_row;
  decltype(&BlockGemm<ScalarIntegers>::multiply_row) multiply_row;
  decltype(&BlockGemm<ScalarIntegers>::widen) widen;
  decltype(&detail::round_runs<ScalarIntegers>) round_runs;
  /// Null unless the target has_nibble_dot.
  void (*multiply_rounded)(const BlockLayout&, const RoundedRun*, const BlockTask&) = nullptr;

  template <class Isa>
  static constexpr BlockProducts of() {
    using I = typename Isa::Integers;
    BlockProducts products{I::lanes, BlockGemm<I>::arrange_row, BlockGemm<I>::multiply_row, BlockGemm<I>::widen,
                           detail::round_runs<I>};
    if constexpr (Isa::target.has_nibble_dot) {
      products.multiply_rounded = NibbleGemm<typename Isa::NibbleDot>::multiply;
    }
    return products;
  }
};

}  // namespace inlay::detail
