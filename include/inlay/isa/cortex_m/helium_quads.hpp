// The interface of plain_quads.hpp on Helium (Cortex-M55, M85), and NativeQuads: the best that the flags allow.
#pragma once

#include "inlay/isa/cortex_m/dsp_quads.hpp"

#if defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN)
#include <arm_mve.h>
#endif

namespace inlay::detail {

#if defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN)
struct HeliumQuads {
  using Quad = int32x4_t;

  INLAY_FORCE_INLINE static Quad load(const std::int32_t* from) { return vldrwq_s32(from); }
  INLAY_FORCE_INLINE static Quad splat(std::int32_t value) { return vdupq_n_s32(value); }
  INLAY_FORCE_INLINE static PlainQuads::Quad lanes(Quad quad) { return std::bit_cast<PlainQuads::Quad>(quad); }
  INLAY_FORCE_INLINE static Quad add(Quad a, Quad b) { return vaddq_s32(a, b); }
  INLAY_FORCE_INLINE static Quad multiply(Quad a, Quad b) { return vmulq_s32(a, b); }

  INLAY_FORCE_INLINE static Quad widen(const std::uint8_t* from, std::uint8_t flip, std::int32_t zero_point) {
    return vsubq_n_s32(veorq_s32(vreinterpretq_s32_u32(vldrbq_u32(from)), splat(flip ^ 0x80)), zero_point + 0x80);
  }

  // The loops are assembly, since GCC 12 makes neither low-overhead nor tail-predicated ones from intrinsics.
  INLAY_FORCE_INLINE static void copy(std::int8_t* to, const std::int8_t* from, std::size_t count, std::uint8_t flip) {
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

  INLAY_FORCE_INLINE static void fill(std::int8_t* to, std::int8_t value, std::size_t count) {
    asm volatile("wlstp.8 lr, %[count], 2f\n1:\tvstrb.8 %q[values], [%[to]], #16\n\tletp lr, 1b\n2:"
                 : [to] "+&r"(to)
                 : [count] "r"(count), [values] "w"(vdupq_n_s8(value))
                 : "lr", "memory");
  }

  INLAY_FORCE_INLINE static Quad dot(const std::int32_t* bias, const std::int8_t* column, const std::int8_t* weights,
                                     std::size_t depth) {
    // vmladava takes even registers only.
    register std::int32_t a asm("r4") = bias[0];
    register std::int32_t b asm("r6") = bias[1];
    register std::int32_t c asm("r8") = bias[2];
    register std::int32_t d asm("r10") = bias[3];
    int8x16_t x;
    int8x16_t w;
    Quad products;
    asm("wls lr, %[chunks], 2f\n"
        "1:\tvldrb.8 %q[x], [%[column]], #16\n\t"
        "vldrb.8 %q[w], [%[weights]], #16\n\tvmladava.s8 %[a], %q[x], %q[w]\n\t"
        "vldrb.8 %q[w], [%[weights]], #16\n\tvmladava.s8 %[b], %q[x], %q[w]\n\t"
        "vldrb.8 %q[w], [%[weights]], #16\n\tvmladava.s8 %[c], %q[x], %q[w]\n\t"
        "vldrb.8 %q[w], [%[weights]], #16\n\tvmladava.s8 %[d], %q[x], %q[w]\n\t"
        "le lr, 1b\n"
        "2:\twlstp.8 lr, %[rest], 4f\n"
        "3:\tvldrb.8 %q[x], [%[column]]\n\t"
        "vldrb.8 %q[w], [%[weights]]\n\tvmladava.s8 %[a], %q[x], %q[w]\n\tadd %[weights], %[rest]\n\t"
        "vldrb.8 %q[w], [%[weights]]\n\tvmladava.s8 %[b], %q[x], %q[w]\n\tadd %[weights], %[rest]\n\t"
        "vldrb.8 %q[w], [%[weights]]\n\tvmladava.s8 %[c], %q[x], %q[w]\n\tadd %[weights], %[rest]\n\t"
        "vldrb.8 %q[w], [%[weights]]\n\tvmladava.s8 %[d], %q[x], %q[w]\n\t"
        "letp lr, 3b\n"
        "4:\tvmov %q[p][2], %q[p][0], %[a], %[c]\n\tvmov %q[p][3], %q[p][1], %[b], %[d]"
        : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [column] "+&r"(column), [weights] "+&r"(weights),
          [x] "=&w"(x), [w] "=&w"(w), [p] "=w"(products)
        : [chunks] "r"(depth / quad_chunk), [rest] "r"(depth % quad_chunk)
        : "lr", "memory");
    return products;
  }

  INLAY_FORCE_INLINE static Quad depthwise(Quad sums, const std::int8_t* column, std::size_t pitch,
                                           const std::int8_t* weights, std::size_t taps,
                                           std::int32_t weight_zero_point) {
    for (std::size_t tap = 0; weight_zero_point != 0 && tap < taps; ++tap) {
      sums = vmlaq_n_s32(sums, vldrbq_s32(column + tap * pitch), -weight_zero_point);
    }
    Quad x;
    Quad w;
    asm("dls lr, %[taps]\n"
        "1:\tvldrb.s32 %q[x], [%[column]]\n\tadd %[column], %[pitch]\n\tvldrb.s32 %q[w], [%[weights]], #4\n\t"
        "vmul.i32 %q[x], %q[x], %q[w]\n\tvadd.i32 %q[sums], %q[sums], %q[x]\n\tle lr, 1b"
        : [sums] "+&w"(sums), [column] "+&l"(column), [weights] "+&l"(weights), [x] "=&w"(x), [w] "=&w"(w)
        : [taps] "r"(taps), [pitch] "r"(pitch)
        : "lr", "memory");
    return sums;
  }

  INLAY_FORCE_INLINE static Quad scale_fixed(Quad sums, const QuadFactors& f) {
    Quad spare;
    // vrshl rounds ties up, so negative numbers first lose 1.
    asm("vldrw.32 %q[spare], [%[f]]\n\tvqrdmulh.s32 %q[x], %q[x], %q[spare]\n\t"
        "vshr.s32 %q[spare], %q[x], #31\n\tvadd.i32 %q[x], %q[x], %q[spare]\n\t"
        "vldrb.s32 %q[spare], [%[f], %[shift]]\n\tvrshl.s32 %q[x], %q[x], %q[spare]"
        : [x] "+&w"(sums), [spare] "=&w"(spare)
        : [f] "l"(&f), [shift] "i"(offsetof(QuadFactors, shift))
        : "memory");
    return sums;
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
    // Flipping the sign bit of a byte is adding 128 to it.
    INLAY_FORCE_INLINE explicit Narrower(const Narrowing& n)
        : low_(splat(n.low - n.zero_point)),
          high_(splat(n.high - n.zero_point)),
          offset_(splat(n.zero_point + n.flip)) {}

    INLAY_FORCE_INLINE void store(std::uint8_t* to, Quad steps) const {
      vstrbq_s32(reinterpret_cast<std::int8_t*>(to), add(vminq_s32(vmaxq_s32(steps, low_), high_), offset_));
    }

   private:
    Quad low_;
    Quad high_;
    Quad offset_;
  };
};

using NativeQuads = HeliumQuads;
#else
using NativeQuads = DspQuads;
#endif

}  // namespace inlay::detail
