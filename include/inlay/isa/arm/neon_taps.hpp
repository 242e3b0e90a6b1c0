// The depthwise sums of portable/integers.hpp's ScalarTaps on NEON.
#pragma once

#include "inlay/isa/arm/extensions.hpp"
#include "inlay/isa/arm/neon_floats.hpp"
#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef __ARM_NEON
INLAY_FORCE_INLINE int8x16_t load_flipped(const std::uint8_t* from, std::uint8_t flip) {
  return vreinterpretq_s8_u8(veorq_u8(vld1q_u8(from), vdupq_n_u8(flip)));
}

struct NeonTapSums {
  using Sums = std::array<xsimd::batch<std::int32_t, NeonVectors::Float::arch_type>, 4>;
  static constexpr std::size_t pixels = NeonVectors::depthwise_pixels;

  INLAY_FORCE_INLINE static Sums load_sums(const std::int32_t* from) {
    return {vld1q_s32(from), vld1q_s32(from + 4), vld1q_s32(from + 8), vld1q_s32(from + 12)};
  }

  INLAY_FORCE_INLINE static void store(std::int32_t* to, const Sums& sums) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < 4; ++v) {
      vst1q_s32(to + 4 * v, sums[v]);
    }
  }
};

struct NeonWordTaps : NeonTapSums {
  using Element = std::int16_t;
  static constexpr std::size_t group = 1;

  INLAY_FORCE_INLINE static void spread(const std::array<const std::uint8_t*, group>& rows, std::size_t offset,
                                        std::uint8_t flip, Element* entry) {
    const int8x16_t bytes = load_flipped(rows[0] + offset, flip);
    vst1q_s16(entry, vmovl_s8(vget_low_s8(bytes)));
    vst1q_s16(entry + 8, vmovl_s8(vget_high_s8(bytes)));
  }

  template <std::size_t Pixels>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sums, Pixels>& sums,
                                            const std::array<const Element*, Pixels>& entries, std::size_t offset,
                                            const Element* weights) {
    INLAY_UNROLL
    for (std::size_t i = 0; i < 2 * Pixels; ++i) {
      const int16x8_t x = vld1q_s16(entries[i / 2] + offset + i % 2 * 8);
      const int16x8_t w = vld1q_s16(weights + i % 2 * 8);
      auto* sum = &sums[i / 2][i % 2 * 2];
      sum[0] = vmlal_s16(sum[0], vget_low_s16(x), vget_low_s16(w));
      sum[1] = vmlal_s16(sum[1], vget_high_s16(x), vget_high_s16(w));
    }
  }
};

#ifdef __aarch64__
struct NeonByteTaps : NeonTapSums {
  using Element = std::int8_t;
  using Column = std::array<int8x16_t, 4>;
  static constexpr std::size_t group = 4;

  /// Of three rows or four.
  template <std::size_t Rows>
  INLAY_FORCE_INLINE static Column gather(const std::array<const std::uint8_t*, Rows>& rows, std::size_t offset,
                                          std::uint8_t flip) {
    const auto load = [&](std::size_t t) { return load_flipped(rows[t] + offset, flip); };
    const int8x16x2_t even = vzipq_s8(load(0), load(2));
    const int8x16x2_t odd = vzipq_s8(load(1), load(Rows - 1));
    return {vzip1q_s8(even.val[0], odd.val[0]), vzip2q_s8(even.val[0], odd.val[0]), vzip1q_s8(even.val[1], odd.val[1]),
            vzip2q_s8(even.val[1], odd.val[1])};
  }

  INLAY_FORCE_INLINE static void spread(const std::array<const std::uint8_t*, group>& rows, std::size_t offset,
                                        std::uint8_t flip, Element* entry) {
    const Column column = gather(rows, offset, flip);
    INLAY_UNROLL
    for (std::size_t v = 0; v < column.size(); ++v) {
      vst1q_s8(entry + 16 * v, column[v]);
    }
  }

  INLAY_FORCE_INLINE static Column hold(const Element* entry) {
    return {vld1q_s8(entry), vld1q_s8(entry + 16), vld1q_s8(entry + 32), vld1q_s8(entry + 48)};
  }

  INLAY_FORCE_INLINE static void add_column(Sums& sums, const Column& column, const Column& weights) {
    sdot_four(sums, column, weights);
  }

  template <std::size_t Pixels>
  INLAY_FORCE_INLINE static void accumulate(std::array<Sums, Pixels>& sums,
                                            const std::array<const Element*, Pixels>& entries, std::size_t offset,
                                            const Element* weights) {
    const Column held = hold(weights);
    INLAY_UNROLL
    for (std::size_t p = 0; p < Pixels; ++p) {
      add_column(sums[p], hold(entries[p] + offset), held);
    }
  }
};
#endif
#endif

}  // namespace inlay::detail::INLAY_FLAGS
