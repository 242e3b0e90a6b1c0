// The vector interface with one lane, for targets without SIMD. It also documents that interface.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "inlay/core/half.hpp"
#include "inlay/core/macros.hpp"
#include "inlay/target/build_flags.hpp"
#include "inlay/target/tiles.hpp"

namespace inlay::detail::INLAY_FLAGS {

#if defined(__arm__) && defined(__ARM_FP) && (__ARM_FP & 2) != 0
INLAY_FORCE_INLINE float widened(Half value) {
  auto wide = std::bit_cast<float>(std::uint32_t{value.bits});
  asm("vcvtb.f32.f16 %0, %0" : "+t"(wide));
  return wide;
}
#else
INLAY_FORCE_INLINE float widened(Half value) { return static_cast<float>(value); }
#endif

/// Float also has +, - and *. No pointer needs alignment.
struct ScalarVectors {
  /// What memory holds.
  using Scalar = float;
  using Float = float;
  static constexpr GemmTile tile = scalar_tile;
  static constexpr std::size_t lanes = 1;
  /// Whether there is fma_lane<Lane>(b, a, c), for b * a[Lane] + c in one instruction.
  static constexpr bool fma_by_lane = false;

  static Float splat(float value) { return value; }
  static Float load(const float* from) { return *from; }
  static void store(float* to, Float value) { *to = value; }

  /// Each widens `lanes` weights.
  static Float load_short(const Half* from) { return widened(*from); }
  static Float load_short(const BFloat16* from) { return static_cast<float>(*from); }

  /// The first `count` lanes, from 1 to `lanes`. The other lanes load as 0, and their memory is not touched.
  static Float load_part(const float* from, std::size_t /*count*/) { return *from; }
  static void store_part(float* to, Float value, std::size_t /*count*/) { *to = value; }

  /// a * b + c
  static Float fma(Float a, Float b, Float c) { return a * b + c; }
  /// fma() for register tiles: a and b are in registers, and the result takes c's. An instruction set may add
  /// accumulate_scalar(), whose b is one float.
  static Float accumulate(Float a, Float b, Float c) { return a * b + c; }
  /// x, kept in a register and not loaded again for each use.
  static Float held(Float x) { return x; }

  static Float div(Float a, Float b) { return a / b; }
  static Float sqrt(Float x) { return std::sqrt(x); }
  static Float abs(Float x) { return std::fabs(x); }

  /// A NaN in `x` gives NaN; one in `bound` gives either.
  static Float max(Float x, Float bound) { return x < bound ? bound : x; }
  static Float min(Float x, Float bound) { return x > bound ? bound : x; }

  /// a < b ? yes : no
  static Float if_less(Float a, Float b, Float yes, Float no) { return a < b ? yes : no; }

  static Float if_nan(Float x, Float yes, Float no) { return std::isnan(x) ? yes : no; }

  /// The float whose exponent field is the lowest eight bits of x's representation.
  static Float low_bits_as_exponent(Float x) { return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) << 23); }

  /// x, hidden from the optimiser, so that a user's -ffast-math cannot cancel a deliberate rounding.
  static Float opaque(Float x) {
    asm("" : "+g"(x));
    return x;
  }

  /// Across the lanes.
  static float sum(Float x) { return x; }
  static float largest(Float x) { return x; }

  /// Transposes a square block.
  static void transpose(std::array<Float, lanes>& /*rows*/) {}
};

}  // namespace inlay::detail::INLAY_FLAGS
