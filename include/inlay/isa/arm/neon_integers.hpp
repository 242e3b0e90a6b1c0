// The integer interface of portable/integers.hpp on NEON.
#pragma once

#include "inlay/isa/arm/neon_dots.hpp"

namespace inlay::detail::INLAY_FLAGS {

#ifdef __ARM_NEON
struct NeonIntegers {
  using Vectors = NeonVectors;
  using Int = xsimd::batch<std::int32_t, Vectors::Float::arch_type>;
  static constexpr std::size_t lanes = 4;
  using Block = std::array<Int, 4>;

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) { return vdupq_n_s32(value); }
  INLAY_FORCE_INLINE static Int load(const std::int32_t* from) { return vld1q_s32(from); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Int value) { vst1q_s32(to, value); }
  INLAY_FORCE_INLINE static Int add(Int a, Int b) { return vaddq_s32(a, b); }
  INLAY_FORCE_INLINE static Int shift_up(Int x, int bits) { return x.data << bits; }
  INLAY_FORCE_INLINE static Int shift_down(Int x, int bits) { return x.data >> bits; }
  INLAY_FORCE_INLINE static Int shift_down_unsigned(Int x, int bits) {
    return vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(x), vdupq_n_s32(-bits)));
  }
  INLAY_FORCE_INLINE static Int multiply(Int a, Int b) { return vmulq_s32(a, b); }
  INLAY_FORCE_INLINE static Int shift_left(Int x, Int bits) { return vshlq_s32(x, bits); }

  INLAY_FORCE_INLINE static Int scale(Int x, Int mantissa, Int right) {
    const int32x4_t high = vqrdmulhq_s32(x, mantissa);
    const int32x4_t shift = vnegq_s32(right);
    // The shift rounds ties up. Taking 1 from a negative number that will be shifted turns that into away from zero.
    return vrshlq_s32(vsraq_n_s32(high, vandq_s32(high, shift), 31), shift);
  }

  template <bool Twice>
  INLAY_FORCE_INLINE static Int scale_ties_up(Int x, Int mantissa, Int right) {
    return vrshlq_s32(Twice ? vqrdmulhq_s32(x, mantissa) : vqdmulhq_s32(x, mantissa), vnegq_s32(right));
  }

  INLAY_FORCE_INLINE static Vectors::Float to_float(Int x) { return vcvtq_f32_s32(x); }

  INLAY_FORCE_INLINE static Int round(Vectors::Float x) {
#ifdef __aarch64__
    return vcvtnq_s32_f32(x);
#else
    return vsubq_s32(vreinterpretq_s32_f32(vaddq_f32(Vectors::opaque(x), vdupq_n_f32(12582912.0F))),
                     vdupq_n_s32(0x4b400000));
#endif
  }

#ifdef __aarch64__
  INLAY_FORCE_INLINE static Int round_saturating(Vectors::Float x) { return round(x); }

  static std::size_t look_up(const std::uint8_t* table, const std::uint8_t* x, std::uint8_t* y, std::size_t count) {
    const uint8x16x4_t first = vld1q_u8_x4(table);
    const uint8x16x4_t second = vld1q_u8_x4(table + 64);
    const uint8x16x4_t third = vld1q_u8_x4(table + 128);
    const uint8x16x4_t fourth = vld1q_u8_x4(table + 192);
    for (std::size_t i = 0; i + 16 <= count; i += 16) {
      // A place beyond a quarter of the table gives 0.
      const uint8x16_t places = vld1q_u8(x + i);
      vst1q_u8(y + i, vqtbl4q_u8(first, places) | vqtbl4q_u8(second, places ^ 64) | vqtbl4q_u8(third, places ^ 128) |
                          vqtbl4q_u8(fourth, places ^ 192));
    }
    return count / 16 * 16;
  }
#endif

  INLAY_FORCE_INLINE static Block load_bytes(const std::uint8_t* from, std::uint8_t flip) {
    const int8x16_t bytes = load_flipped(from, flip);
    const int16x8_t low = vmovl_s8(vget_low_s8(bytes));
    const int16x8_t high = vmovl_s8(vget_high_s8(bytes));
    return {Int(vmovl_s16(vget_low_s16(low))), Int(vmovl_s16(vget_high_s16(low))), Int(vmovl_s16(vget_low_s16(high))),
            Int(vmovl_s16(vget_high_s16(high)))};
  }

  INLAY_FORCE_INLINE static void store_bytes(std::uint8_t* to, const Block& block, const Narrowing& n) {
    const int8x16_t bytes =
        vcombine_s8(vqmovn_s16(words(block, 0, n.zero_point)), vqmovn_s16(words(block, 1, n.zero_point)));
    const int8x16_t clamped = vminq_s8(vmaxq_s8(bytes, vdupq_n_s8(n.low)), vdupq_n_s8(n.high));
    vst1q_u8(to, veorq_u8(vreinterpretq_u8_s8(clamped), vdupq_n_u8(n.flip)));
  }

  static constexpr std::size_t blocks_at_once = 2;

  /// Most results need no bounds but their type's own, and narrowing applies those.
  INLAY_FORCE_INLINE static void store_blocks(const std::array<std::uint8_t*, 2>& to,
                                              const std::array<Block, 2>& blocks, const Narrowing& n) {
    const auto as_stored = [&](int value) { return static_cast<std::int16_t>(value + n.flip); };
    std::array<int16x8_t, 4> halves;
    INLAY_UNROLL
    for (std::size_t i = 0; i < halves.size(); ++i) {
      halves[i] = words(blocks[i / 2], i % 2, as_stored(n.zero_point));
    }
    if (n.high - n.low != 255) [[unlikely]] {
      INLAY_UNROLL
      for (int16x8_t& half : halves) {
        half = vminq_s16(vmaxq_s16(half, vdupq_n_s16(as_stored(n.low))), vdupq_n_s16(as_stored(n.high)));
      }
    }
    if (n.flip != 0) {
      vst1q_u8(to[0], vcombine_u8(vqmovun_s16(halves[0]), vqmovun_s16(halves[1])));
      vst1q_u8(to[1], vcombine_u8(vqmovun_s16(halves[2]), vqmovun_s16(halves[3])));
    } else {
      vst1q_u8(to[0], vreinterpretq_u8_s8(vcombine_s8(vqmovn_s16(halves[0]), vqmovn_s16(halves[1]))));
      vst1q_u8(to[1], vreinterpretq_u8_s8(vcombine_s8(vqmovn_s16(halves[2]), vqmovn_s16(halves[3]))));
    }
  }

  INLAY_FORCE_INLINE static void widen(const std::uint8_t* from, std::uint8_t flip, std::int16_t zero_point,
                                       std::int16_t* to) {
    const int8x16_t bytes = load_flipped(from, flip);
    const int8x8_t zero = vdup_n_s8(static_cast<std::int8_t>(zero_point));
    vst1q_s16(to, vsubl_s8(vget_low_s8(bytes), zero));
    vst1q_s16(to + 8, vsubl_s8(vget_high_s8(bytes), zero));
  }

 private:
  INLAY_FORCE_INLINE static int16x8_t words(const Block& block, std::size_t half, std::int16_t zero_point) {
    return vqaddq_s16(vcombine_s16(vqmovn_s32(block[2 * half]), vqmovn_s32(block[2 * half + 1])),
                      vdupq_n_s16(zero_point));
  }
};
#endif

}  // namespace inlay::detail::INLAY_FLAGS
