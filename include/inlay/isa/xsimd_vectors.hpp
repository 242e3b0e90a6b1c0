// The vector interface of portable/floats.hpp on xsimd 8.1 to 14. Each instruction set fills its gaps.
#pragma once

#include <array>
#include <cstring>
#include <xsimd/xsimd.hpp>

#include "inlay/isa/portable/floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

/// Up to `Lanes` elements, with no loop and no call.
template <std::size_t Lanes, class T>
INLAY_FORCE_INLINE void copy_lanes(T* to, const T* from, std::size_t count) {
  INLAY_UNROLL
  for (int bit = std::countr_zero(Lanes); bit >= 0; --bit) {
    if (const std::size_t piece = std::size_t{1} << bit; (count & piece) != 0) {
      std::memcpy(to, from, piece * sizeof(T));
      to += piece;
      from += piece;
    }
  }
}

template <class Arch>
struct XsimdVectors {
  using Scalar = float;
  using Float = xsimd::batch<float, Arch>;
  static constexpr std::size_t lanes = Float::size;
  static constexpr bool fma_by_lane = false;

  INLAY_FORCE_INLINE static Float splat(float value) { return Float(value); }
  INLAY_FORCE_INLINE static Float load(const float* from) { return Float::load_unaligned(from); }
  INLAY_FORCE_INLINE static void store(float* to, Float value) { value.store_unaligned(to); }

  /// Compilers vectorise the loop, which has no branch.
  template <class Short>
  INLAY_FORCE_INLINE static Float load_short(const Short* from) {
    std::array<float, lanes> wide;
    for (std::size_t i = 0; i < lanes; ++i) {
      wide[i] = static_cast<float>(from[i]);
    }
    return load(wide.data());
  }

  [[gnu::noinline]] static Float load_part(const float* from, std::size_t count) {
    std::array<float, lanes> part{};
    copy_lanes<lanes>(part.data(), from, count);
    return load(part.data());
  }

  [[gnu::noinline]] static void store_part(float* to, Float value, std::size_t count) {
    copy_lanes<lanes>(to, spilled(value).data(), count);
  }

  INLAY_FORCE_INLINE static Float fma(Float a, Float b, Float c) { return xsimd::fma(a, b, c); }
  INLAY_FORCE_INLINE static Float accumulate(Float a, Float b, Float c) { return xsimd::fma(a, b, c); }
  INLAY_FORCE_INLINE static Float held(Float x) { return x; }
  INLAY_FORCE_INLINE static Float div(Float a, Float b) { return a / b; }
  INLAY_FORCE_INLINE static Float sqrt(Float x) { return xsimd::sqrt(x); }
  INLAY_FORCE_INLINE static Float abs(Float x) { return xsimd::abs(x); }

  INLAY_FORCE_INLINE static Float if_less(Float a, Float b, Float yes, Float no) {
    return xsimd::select(a < b, yes, no);
  }

  INLAY_FORCE_INLINE static Float if_nan(Float x, Float yes, Float no) {
    return xsimd::select(xsimd::isnan(x), yes, no);
  }

  INLAY_FORCE_INLINE static float sum(Float x) {
    return fold_lanes(x, [](float a, float b) { return a + b; });
  }
  INLAY_FORCE_INLINE static float largest(Float x) {
    return fold_lanes(x, [](float a, float b) { return a < b ? b : a; });
  }

  /// Interleaving the two halves, log2(lanes) times over, transposes. Right for 128-bit vectors in every xsimd.
  INLAY_FORCE_INLINE static void transpose(std::array<Float, lanes>& rows) {
    for (std::size_t round = 1; round < lanes; round *= 2) {
      const std::array<Float, lanes> before = rows;
      INLAY_UNROLL
      for (std::size_t i = 0; i < lanes / 2; ++i) {
        rows[2 * i] = xsimd::zip_lo(before[i], before[i + lanes / 2]);
        rows[2 * i + 1] = xsimd::zip_hi(before[i], before[i + lanes / 2]);
      }
    }
  }

 protected:
  INLAY_FORCE_INLINE static std::array<float, lanes> spilled(Float x) {
    std::array<float, lanes> values;
    store(values.data(), x);
    return values;
  }

 private:
  template <class Combine>
  INLAY_FORCE_INLINE static float fold_lanes(Float x, Combine combine) {
    std::array<float, lanes> values = spilled(x);
    INLAY_UNROLL
    for (std::size_t i = lanes - 1; i > 0; --i) {
      values[i / 2] = combine(values[i / 2], values[i]);
    }
    return values[0];
  }
};

}  // namespace inlay::detail::INLAY_FLAGS
