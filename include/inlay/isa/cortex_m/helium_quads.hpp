// The interface of plain_quads.hpp on Helium (Cortex-M55, M85).
#pragma once

#include "inlay/isa/cortex_m/plain_quads.hpp"

#if defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN)
#define INLAY_HAS_HELIUM
#include <arm_mve.h>
#endif

namespace inlay::detail {

#ifdef INLAY_HAS_HELIUM
struct HeliumQuads {
  using Lanes = PlainQuads::Lanes;
  using Quad = int32x4_t;

  INLAY_FORCE_INLINE static Quad load(const std::int8_t* from) { return vldrbq_s32(from); }
  INLAY_FORCE_INLINE static Quad load(const std::uint8_t* from) { return vreinterpretq_s32_u32(vldrbq_u32(from)); }
  INLAY_FORCE_INLINE static Quad load(const std::int16_t* from) { return vldrhq_s32(from); }
  INLAY_FORCE_INLINE static Quad load(const std::int32_t* from) { return vldrwq_s32(from); }
  INLAY_FORCE_INLINE static void store(std::int8_t* to, Quad quad) { vstrbq_s32(to, quad); }
  INLAY_FORCE_INLINE static void store(std::uint8_t* to, Quad quad) { store(reinterpret_cast<std::int8_t*>(to), quad); }
  INLAY_FORCE_INLINE static void store(std::int16_t* to, Quad quad) { vstrhq_s32(to, quad); }
  INLAY_FORCE_INLINE static void store(std::int32_t* to, Quad quad) { vstrwq_s32(to, quad); }

  INLAY_FORCE_INLINE static Quad splat(std::int32_t value) { return vdupq_n_s32(value); }
  INLAY_FORCE_INLINE static Lanes lanes(Quad quad) { return std::bit_cast<Lanes>(quad); }
  INLAY_FORCE_INLINE static Quad add(Quad a, Quad b) { return vaddq_s32(a, b); }
  INLAY_FORCE_INLINE static Quad multiply(Quad a, Quad b) { return vmulq_s32(a, b); }
  INLAY_FORCE_INLINE static Quad add_product(Quad sum, Quad a, std::int32_t b) { return vmlaq_n_s32(sum, a, b); }
  INLAY_FORCE_INLINE static Quad max(Quad a, Quad b) { return vmaxq_s32(a, b); }
  INLAY_FORCE_INLINE static Quad min(Quad a, Quad b) { return vminq_s32(a, b); }

  INLAY_FORCE_INLINE static Quad scale_fixed(Quad sums, const QuadFactors& f) {
    const Quad high = vqrdmulhq_s32(sums, load(f.factor.data()));
    return vrshlq_s32(toward_lower_ties(high), load(f.shift.data()));
  }

  INLAY_FORCE_INLINE static Quad scale(Quad sums, FixedFactor factor) {
    const Quad high = vqrdmulhq_n_s32(vshlq_r_s32(sums, std::max<std::int32_t>(factor.shift, 0)), factor.mantissa);
    return factor.shift >= 0 ? high : vrshlq_n_s32(toward_lower_ties(high), factor.shift);
  }

  INLAY_FORCE_INLINE static Quad scale_once(Quad sums, const QuadFactors& f) {
    return vrshlq_s32(vqdmulhq_s32(sums, load(f.factor.data())), load(f.shift.data()));
  }

#if __ARM_FEATURE_MVE & 2
  INLAY_FORCE_INLINE static Quad scale_float(Quad sums, const QuadFactors& f) {
    return vcvtnq_s32_f32(vmulq_f32(vcvtq_f32_s32(sums), vreinterpretq_f32_s32(load(f.factor.data()))));
  }
#else
  INLAY_FORCE_INLINE static Quad scale_float(Quad sums, const QuadFactors& f) {
    return load(PlainQuads::scale_float(lanes(sums), f).data());
  }
#endif

  class Narrower {
   public:
    INLAY_FORCE_INLINE explicit Narrower(const Narrowing& n)
        : low_(splat(n.low - n.zero_point)),
          high_(splat(n.high - n.zero_point)),
          offset_(splat(n.zero_point + n.flip)) {}

    INLAY_FORCE_INLINE void store(std::uint8_t* to, Quad steps) const {
      HeliumQuads::store(to, add(min(max(steps, low_), high_), offset_));
    }

    INLAY_FORCE_INLINE void store_scaled(std::uint8_t* to, Quad sums, const QuadFactors& f) const {
      store(to, scale_fixed(sums, f));
    }

   private:
    Quad low_;
    Quad high_;
    Quad offset_;
  };

  // The loops are assembly, since GCC 12 makes neither low-overhead nor tail-predicated ones from intrinsics.
  INLAY_FORCE_INLINE static void copy(std::byte* to, const std::byte* from, std::size_t count, std::uint8_t flip) {
    uint8x16_t bytes;
    asm volatile(
        "wlstp.8 lr, %[count], 2f\n"
        "1:\tvldrb.8 %q[bytes], [%[from]], #16\n\tveor %q[bytes], %q[bytes], %q[flips]\n\t"
        "vstrb.8 %q[bytes], [%[to]], #16\n\tletp lr, 1b\n"
        "2:"
        : [to] "+&r"(to), [from] "+&r"(from), [bytes] "=&w"(bytes)
        : [count] "r"(count), [flips] "w"(vdupq_n_u8(flip))
        : "lr", "memory");
  }

  INLAY_FORCE_INLINE static void fill(std::byte* to, std::uint32_t pattern, std::size_t count) {
    asm volatile("wlstp.8 lr, %[count], 2f\n1:\tvstrb.8 %q[values], [%[to]], #16\n\tletp lr, 1b\n2:"
                 : [to] "+&r"(to)
                 : [count] "r"(count), [values] "w"(vdupq_n_u32(pattern))
                 : "lr", "memory");
  }

  static void widen_nibbles(const std::byte* nibbles, std::size_t count, std::int8_t* weights) {
    const int8x16_t sign_bits = vdupq_n_s8(static_cast<std::int8_t>(0x88));
    for (const std::int8_t* end = weights + count; weights != end; weights += 32, nibbles += 16) {
      const int8x16_t both = veorq_s8(vldrbq_s8(reinterpret_cast<const std::int8_t*>(nibbles)), sign_bits);
      vstrbq_s8(weights, vshrq_n_s8(vshlq_n_s8(both, 4), 4));
      vstrbq_s8(weights + 16, vshrq_n_s8(both, 4));
    }
  }

 private:
  /// vrshl rounds ties up, so negative numbers first lose 1.
  INLAY_FORCE_INLINE static Quad toward_lower_ties(Quad x) { return add(x, vshrq_n_s32(x, 31)); }
};
#endif

}  // namespace inlay::detail
