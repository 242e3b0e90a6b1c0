// The integer interface of portable/integers.hpp on SVE: matrix products of int8 with its dot product, and the rest on
// NEON, since SVE before its second version lacks the narrowing and rounding instructions.
#pragma once

#include <cstring>

#include "inlay/isa/arm/neon_integers.hpp"
#include "inlay/isa/arm/sve_floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef INLAY_HAS_SVE
struct SveDot {
  using Element = std::int8_t;
  using Sum = xsimd::batch<std::int32_t, xsimd::sve>;
  using Taps = NeonByteTaps;
  static constexpr std::size_t lanes = Sum::size;
  static constexpr DotTile tile = sve_byte_tile(sve_built_bits);

  INLAY_FORCE_INLINE static Sum load_sum(const std::int32_t* from) { return Sum::load_unaligned(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { sum.store_unaligned(to); }

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    for (std::size_t k = 0; k < depth; k += 4, weights += Vectors * Bytes::size) {
      std::array<Bytes, Vectors> loaded;
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        loaded[v].data = svld1_s8(svptrue_b8(), weights + v * Bytes::size);
      }
      // Not the form that takes a lane: only eight registers can hold its operand, and g++ adds a move for each use.
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        std::int32_t steps = 0;
        std::memcpy(&steps, rows[row] + k, sizeof(steps));
        const svint8_t inputs = svreinterpret_s8_s32(svdup_n_s32(steps));
        INLAY_UNROLL
        for (std::size_t v = 0; v < Vectors; ++v) {
          Sum& sum = sums[row * Vectors + v];
          sum.data = svdot_s32(sum.data, loaded[v].data, inputs);
        }
      }
    }
  }

 private:
  using Bytes = xsimd::batch<std::int8_t, xsimd::sve>;
};

#endif

}  // namespace inlay::detail::INLAY_FLAGS
