// Winograd's inner product of 1968, which trades half of the multiplications for additions. For four steps:
//
//     x0 w0 + x1 w1 + x2 w2 + x3 w3  =  (x0 + w2)(x2 + w0) + (x1 + w3)(x3 + w1)  -  (x0 x2 + x1 x3)  -  (w0 w2 + w1 w3)
//
// The Dot adds up the first term. The second is the same for every column, and the third goes into the bias. Operands
// that came from bytes cannot overflow int16 when they are added, so it is exact.
#pragma once

#include "inlay/micro/gemm/integer_gemm.hpp"

namespace inlay::detail {

/// The depth of a segment must be a multiple of this.
inline constexpr std::size_t paired_steps = 4;

/// Writes the second term of each row.
template <class Dot>
void sum_pairs(const IntegerRows& a, std::int32_t* terms) {
  for (std::size_t row = 0; row < a.rows; ++row) {
    typename Dot::Sum sums(0);
    for (std::size_t segment = 0; segment < a.segments; ++segment) {
      Dot::add_pairs(sums, a.start<std::int16_t>(a.inputs[segment * a.segment_stride + row]), a.padded_depth);
    }
    terms[row] = Dot::total(sums);
  }
}

}  // namespace inlay::detail
