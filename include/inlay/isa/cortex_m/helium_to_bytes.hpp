// Helium's loops that go all the way from inputs to stored bytes. They name their registers, since with eight vectors
// and fourteen words GCC spills a third of a short product's time away.
#pragma once

#include "inlay/isa/cortex_m/helium_quads.hpp"
#include "inlay/isa/cortex_m/plain_products.hpp"

namespace inlay::detail {

#ifdef INLAY_HAS_HELIUM
enum class QuadFinish : std::uint8_t { Sums, Fixed, Float };

// clang-format off
// Scales the sums in a register by the factors in q4 and the shifts in q5, and clamps them.
#define INLAY_SCALE(q, spare)                                                                                    \
  ".if %c[finish] == 1\n\tvqrdmulh.s32 " q ", " q ", q4\n\tvshr.s32 " spare ", " q ", #31\n\t"                   \
  "vadd.i32 " q ", " q ", " spare "\n\tvrshl.s32 " q ", " q ", q5\n\t"                                           \
  ".else\n\tvcvt.f32.s32 " q ", " q "\n\tvmul.f32 " q ", " q ", q4\n\tvcvtn.s32.f32 " q ", " q "\n\t.endif\n\t"  \
  "vmax.s32 " q ", " q ", %q[low]\n\tvmin.s32 " q ", " q ", %q[high]\n\t"

class HeliumToBytes {
 public:
  static constexpr bool has_floats = (__ARM_FEATURE_MVE & 2) != 0;

  INLAY_FORCE_INLINE explicit HeliumToBytes(const Narrowing& n)
      : low_(n.low - n.zero_point), high_(n.high - n.zero_point), offset_(n.zero_point + n.flip) {}

  /// Two int8 columns by whole quads. The second pixel's outputs begin `pitch` after the first's.
  template <bool InFloat>
  INLAY_FORCE_INLINE void dot_pair(const std::int8_t* first, const std::int8_t* second, std::size_t depth,
                                   const std::byte* packed, std::size_t quads, std::byte* to, std::size_t pitch) const {
    const std::array<const void*, 2> columns{first, second};
    const std::array<std::uintptr_t, 2> finishing{static_cast<std::uintptr_t>(offset_), pitch};
    const std::byte* const end = to + quad_lanes * quads;
    const void* xs;
    const void* ys;
    const void* upper;
    const void* lower;
    // The channels `low` and `high` of both pixels, into the same lanes of q0 and q1.
#define INLAY_SQUARE(low, high)                                                                                  \
  "ldrd %[xs], %[ys], %[columns]\n\tldr r6, [%[packed], #4 * " #low "]\n\tldr r8, [%[packed], #4 * " #high "]\n\t" \
  "mov r10, r6\n\tmov r12, r8\n\tadd %[upper], %[packed], #40\n\t"                                               \
  ".if " #low "\n\tadd %[upper], %[depth]\n\t.endif\n\tadd %[lower], %[upper], %[depth], lsl #1\n\t"             \
  "dlstp.8 lr, %[depth]\n"                                                                                       \
  "2:\tvldrb.8 q2, [%[xs]], #16\n\tvldrb.8 q4, [%[upper]], #16\n\tvmladava.s8 r6, q2, q4\n\t"                    \
  "vldrb.8 q3, [%[ys]], #16\n\tvmladava.s8 r10, q3, q4\n\t"                                                      \
  "vldrb.8 q4, [%[lower]], #16\n\tvmladava.s8 r8, q2, q4\n\tvmladava.s8 r12, q3, q4\n\t"                         \
  "letp lr, 2b\n\t"                                                                                              \
  "vmov q0[" #high "], q0[" #low "], r6, r8\n\tvmov q1[" #high "], q1[" #low "], r10, r12\n\t"
    asm volatile(
        "1:\t" INLAY_SQUARE(0, 2) INLAY_SQUARE(1, 3)
        "vldrw.32 q4, [%[packed], #16]\n\tvldrb.s32 q5, [%[packed], #32]\n\t"
        INLAY_SCALE("q0", "q2") INLAY_SCALE("q1", "q3")
        "ldrd r8, r6, %[finishing]\n\tvadd.i32 q0, q0, r8\n\tvadd.i32 q1, q1, r8\n\t"
        "add r6, %[to]\n\tvstrb.32 q1, [r6]\n\tvstrb.32 q0, [%[to]], #4\n\t"
        "add %[packed], %[packed], %[depth], lsl #2\n\tadds %[packed], #40\n\t"
        "ldr r6, %[end]\n\tcmp %[to], r6\n\tbne 1b"
        : [packed] "+&l"(packed), [to] "+&l"(to), [xs] "=&r"(xs), [ys] "=&r"(ys), [upper] "=&r"(upper),
          [lower] "=&r"(lower)
        : [depth] "r"(depth), [columns] "m"(columns), [finishing] "m"(finishing), [end] "m"(end),
          [low] "w"(vdupq_n_s32(low_)), [high] "w"(vdupq_n_s32(high_)), [finish] "i"(InFloat ? 2 : 1)
        : "r6", "r8", "r10", "r12", "lr", "q0", "q1", "q2", "q3", "q4", "q5", "cc", "memory");
#undef INLAY_SQUARE
  }

  template <class Element, std::size_t Quads, bool InFloat>
  INLAY_FORCE_INLINE void depthwise(QuadTaps taps, std::byte* to) const {
    constexpr QuadFinish finish = InFloat ? QuadFinish::Float : QuadFinish::Fixed;
    depthwise<Element, Quads, finish>(taps, to, vdupq_n_s32(low_), vdupq_n_s32(high_), offset_);
  }

  /// It may also stop at the sums, and store those.
  template <class Element, std::size_t Quads, QuadFinish Finish>
  INLAY_FORCE_INLINE static void depthwise(QuadTaps taps, void* to, int32x4_t low, int32x4_t high,
                                           std::int32_t offset) {
    const std::uintptr_t* offsets = taps.offsets;
    const std::size_t pitch = taps.quad_bytes;
    const void* address;
    const std::int8_t* weights0 = taps.weights;
    const std::int8_t* weights1;
    const std::int8_t* weights2;
    const std::int8_t* weights3;
#define INLAY_IF_QUAD(i, text) ".if " #i " < %c[quads]\n\t" text ".endif\n\t"
#define INLAY_START(i, before)                                                                                   \
  INLAY_IF_QUAD(i, "add %[w" #i "], %[w" #before "], lr\n\tvldrw.32 q" #i ", [%[w" #i "], #-40]\n\t")
#define INLAY_ADD_TAP(i)                                                                                         \
  INLAY_IF_QUAD(i, ".if %c[bytes] == 2\n\tvldrh.s32 q4, [%[address], #8 * " #i "]\n\t"                           \
                   ".elseif %c[is_signed]\n\tvldrb.s32 q4, [%[address], #4 * " #i "]\n\t"                        \
                   ".else\n\tvldrb.u32 q4, [%[address], #4 * " #i "]\n\t.endif\n\t"                              \
                   "vldrb.s32 q5, [%[w" #i "]], #4\n\tvmul.i32 q4, q4, q5\n\tvadd.i32 q" #i ", q" #i ", q4\n\t")
#define INLAY_FINISH(i)                                                                                          \
  INLAY_IF_QUAD(i, ".if %c[finish] == 0\n\tvstrw.32 q" #i ", [%[to], #16 * " #i "]\n\t.else\n\t"                 \
                   "sub %[address], %[w" #i "], %[count], lsl #2\n\t"                                            \
                   "vldrw.32 q4, [%[address], #-24]\n\tvldrb.s32 q5, [%[address], #-8]\n\t"                      \
                   INLAY_SCALE("q" #i, "q4") "vadd.i32 q" #i ", q" #i ", lr\n\t"                          \
                   "vstrb.32 q" #i ", [%[to], #4 * " #i "]\n\t.endif\n\t")
    asm volatile(
        "ldr lr, %[pitch]\n\tvldrw.32 q0, [%[w0], #-40]\n\t"
        INLAY_START(1, 0) INLAY_START(2, 1) INLAY_START(3, 2)
        "dls lr, %[count]\n"
        "1:\tldr %[address], [%[offsets]], #4\n\tadd %[address], %[corner]\n\t"
        INLAY_ADD_TAP(0) INLAY_ADD_TAP(1) INLAY_ADD_TAP(2) INLAY_ADD_TAP(3)
        "le lr, 1b\n\tldr lr, %[offset]\n\t"
        INLAY_FINISH(0) INLAY_FINISH(1) INLAY_FINISH(2) INLAY_FINISH(3)
        : [offsets] "+&r"(offsets), [address] "=&l"(address), [w0] "+&l"(weights0), [w1] "=&l"(weights1),
          [w2] "=&l"(weights2), [w3] "=&l"(weights3)
        : [count] "r"(taps.count), [corner] "r"(taps.corner), [pitch] "m"(pitch), [to] "l"(to),
          [low] "w"(low), [high] "w"(high), [offset] "m"(offset), [bytes] "i"(sizeof(Element)),
          [is_signed] "i"(int{std::is_signed_v<Element>}), [quads] "i"(Quads), [finish] "i"(static_cast<int>(Finish))
        : "lr", "q0", "q1", "q2", "q3", "q4", "q5", "memory");
#undef INLAY_IF_QUAD
#undef INLAY_START
#undef INLAY_ADD_TAP
#undef INLAY_FINISH
  }

 private:
  static_assert(sizeof(QuadChannels) == 40 && offsetof(QuadChannels, factors) == 16 &&
                offsetof(QuadFactors, shift) == 16);

  std::int32_t low_;
  std::int32_t high_;
  std::int32_t offset_;
};

#undef INLAY_SCALE
// clang-format on
#endif

}  // namespace inlay::detail
