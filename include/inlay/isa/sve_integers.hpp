// The integer interface of scalar_integers.hpp on SVE: matrix products of int8 with its dot product, and the rest on
// NEON, since SVE before its second version lacks the narrowing and rounding instructions.
#pragma once

#include <type_traits>

#include "inlay/isa/neon_integers.hpp"
#include "inlay/isa/sve.hpp"

namespace inlay::detail {

#if XSIMD_WITH_SVE && XSIMD_VERSION_MAJOR >= 14 && __ARM_FEATURE_SVE_BITS <= 512
struct SveDot {
  using Element = std::int8_t;
  using Sum = xsimd::batch<std::int32_t, xsimd::sve>;
  using Taps = NeonNarrowDot::Taps;
  static constexpr std::size_t lanes = Sum::size;
  /// The operand that is taken by lane must be in one of eight registers.
  static constexpr DotTiles tiles{.rows = lanes == 4 ? 5 : 8,
                                  .group = 4,
                                  .element_size = 1,
                                  .tap_group = sizeof(Taps::Element) == 1 ? Taps::group : 0,
                                  .halves = lanes < integer_block};

  INLAY_FORCE_INLINE static Sum zero() { return Sum(0); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Sum sum) { sum.store_unaligned(to); }

  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sum, Rows * Vectors>& sums,
                                            const std::array<const Element*, Rows>& rows, std::size_t depth,
                                            const Element*& weights) {
    std::array<Bytes, Rows> inputs;
    std::size_t k = 0;
    for (; k + 16 <= depth; k += 16) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        inputs[row].data = svld1rq_s8(svptrue_b8(), rows[row] + k);
      }
      step<0, Vectors>(sums, inputs, weights);
      step<1, Vectors>(sums, inputs, weights);
      step<2, Vectors>(sums, inputs, weights);
      step<3, Vectors>(sums, inputs, weights);
    }
    for (; k < depth; k += 4) {
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        inputs[row].data = svld1rq_s8(svptrue_pat_b8(SV_VL4), rows[row] + k);
      }
      step<0, Vectors>(sums, inputs, weights);
    }
  }

 private:
  using Bytes = xsimd::batch<std::int8_t, xsimd::sve>;

  template <int Lane, std::size_t Vectors, std::size_t Rows>
  INLAY_FORCE_INLINE static void step(std::array<Sum, Rows * Vectors>& sums, const std::array<Bytes, Rows>& inputs,
                                      const Element*& weights) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v, weights += Bytes::size) {
      const svint8_t w = svld1_s8(svptrue_b8(), weights);
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        Sum& sum = sums[row * Vectors + v];
        sum.data = svdot_lane_s32(sum.data, w, inputs[row].data, Lane);
      }
    }
  }
};

template <>
struct IntegerIsa<SveVectors<sve_built_bits>> {
  using Integers = NeonIntegers;
  using WideDot = NeonWideDot;
  /// NEON's i8mm instruction takes eight steps at once, and so does as much as a dot product on 256 bits.
  using NarrowDot = std::conditional_t<NeonNarrowDot::tiles.group == 8 && sve_built_bits <= 256, NeonNarrowDot, SveDot>;
};
#endif

}  // namespace inlay::detail
