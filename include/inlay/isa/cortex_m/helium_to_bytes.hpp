// Helium's loops that go all the way from inputs to stored bytes. They name their registers, since with eight vectors
// and fourteen words GCC spills a third of a short product's time away. Their one operand points to their arguments:
// compilers cannot find registers for more at -O0, or beside a frame pointer.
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

  /// One int8 column by whole quads.
  template <bool InFloat>
  INLAY_FORCE_INLINE void dot(const std::int8_t* column, std::size_t depth, const std::byte* packed, std::size_t quads,
                              std::byte* to) const {
    const struct {
      /// How far the last whole vector reaches past a channel's weights.
      std::size_t excess;
      std::int32_t offset;
      const std::byte* end;
      const std::int8_t* column;
      const std::byte* packed;
      std::byte* to;
      std::size_t depth;
    } arguments{(0 - depth) % 16, offset_, to + quad_lanes * quads, column, packed, to, depth};
    // The quad is at r0, and the output at r1. The channels' weights are then at r0 and r2 to r4, and the column at r5.
    // r9 has the depth.
    asm volatile(
        "add r0, %[arguments], #16\n\tldm r0, {r0, r1, r9}\n"
        "1:\tldm r0!, {r6, r8, r10, r12}\n\tvldrw.32 q4, [r0], #16\n\tvldrb.s32 q5, [r0], #8\n\t"
        "add r2, r0, r9\n\tadd r3, r2, r9\n\tadd r4, r3, r9\n\tldr r5, [%[arguments], #12]\n\t"
        "dlstp.8 lr, r9\n"
        "2:\tvldrb.8 q2, [r5], #16\n\t"
        "vldrb.8 q3, [r0], #16\n\tvmladava.s8 r6, q2, q3\n\tvldrb.8 q3, [r2], #16\n\tvmladava.s8 r8, q2, q3\n\t"
        "vldrb.8 q3, [r3], #16\n\tvmladava.s8 r10, q2, q3\n\tvldrb.8 q3, [r4], #16\n\tvmladava.s8 r12, q2, q3\n\t"
        "letp lr, 2b\n\t"
        "vmov q0[2], q0[0], r6, r10\n\tvmov q0[3], q0[1], r8, r12\n\t"
        INLAY_SCALE("q0", "q2")
        "ldm %[arguments], {r2, r3, r5}\n\tsub r0, r4, r2\n\tvadd.i32 q0, q0, r3\n\tvstrb.32 q0, [r1], #4\n\t"
        "cmp r1, r5\n\tbne 1b"
        :
        : [arguments] "r"(&arguments), [low] "w"(vdupq_n_s32(low_)), [high] "w"(vdupq_n_s32(high_)),
          [finish] "i"(InFloat ? 2 : 1)
        : "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r8", "r9", "r10", "r12", "lr", "q0", "q2", "q3", "q4", "q5", "cc",
          "memory");
  }

  /// Two int8 columns by whole quads. The second pixel's outputs begin `pitch` after the first's.
  template <bool InFloat>
  INLAY_FORCE_INLINE void dot_pair(const std::int8_t* first, const std::int8_t* second, std::size_t depth,
                                   const std::byte* packed, std::size_t quads, std::byte* to, std::size_t pitch) const {
    const struct {
      const std::byte* packed;
      std::byte* to;
      std::size_t depth;
      std::array<const std::int8_t*, 2> columns;
      std::int32_t offset;
      std::size_t pitch;
      const std::byte* end;
    } arguments{packed, to, depth, {first, second}, offset_, pitch, to + quad_lanes * quads};
    // The channels `low` and `high` of both pixels, into the same lanes of q0 and q1. The quad is at r0, and the output at
    // r1. The columns are at r2 and r3, the weights at r4 and r5, and r9 has the depth.
#define INLAY_SQUARE(low, high)                                                                                  \
  "ldrd r2, r3, [%[arguments], #12]\n\tldr r6, [r0, #4 * " #low "]\n\tldr r8, [r0, #4 * " #high "]\n\t"          \
  "mov r10, r6\n\tmov r12, r8\n\tadd r4, r0, #40\n\t"                                                            \
  ".if " #low "\n\tadd r4, r9\n\t.endif\n\tadd r5, r4, r9, lsl #1\n\t"                                           \
  "dlstp.8 lr, r9\n"                                                                                             \
  "2:\tvldrb.8 q2, [r2], #16\n\tvldrb.8 q4, [r4], #16\n\tvmladava.s8 r6, q2, q4\n\t"                             \
  "vldrb.8 q3, [r3], #16\n\tvmladava.s8 r10, q3, q4\n\t"                                                         \
  "vldrb.8 q4, [r5], #16\n\tvmladava.s8 r8, q2, q4\n\tvmladava.s8 r12, q3, q4\n\t"                               \
  "letp lr, 2b\n\t"                                                                                              \
  "vmov q0[" #high "], q0[" #low "], r6, r8\n\tvmov q1[" #high "], q1[" #low "], r10, r12\n\t"
    asm volatile(
        "ldm %[arguments], {r0, r1, r9}\n"
        "1:\t" INLAY_SQUARE(0, 2) INLAY_SQUARE(1, 3)
        "vldrw.32 q4, [r0, #16]\n\tvldrb.s32 q5, [r0, #32]\n\t"
        INLAY_SCALE("q0", "q2") INLAY_SCALE("q1", "q3")
        "ldrd r8, r6, [%[arguments], #20]\n\tvadd.i32 q0, q0, r8\n\tvadd.i32 q1, q1, r8\n\t"
        "add r6, r1\n\tvstrb.32 q1, [r6]\n\tvstrb.32 q0, [r1], #4\n\t"
        "add r0, r0, r9, lsl #2\n\tadds r0, #40\n\t"
        "ldr r6, [%[arguments], #28]\n\tcmp r1, r6\n\tbne 1b"
        :
        : [arguments] "r"(&arguments), [low] "w"(vdupq_n_s32(low_)), [high] "w"(vdupq_n_s32(high_)),
          [finish] "i"(InFloat ? 2 : 1)
        : "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r8", "r9", "r10", "r12", "lr", "q0", "q1", "q2", "q3", "q4", "q5",
          "cc", "memory");
#undef INLAY_SQUARE
  }

  template <class Element, std::size_t Quads, bool InFloat>
  INLAY_FORCE_INLINE void depthwise(WindowTaps taps, std::byte* to) const {
    constexpr QuadFinish finish = InFloat ? QuadFinish::Float : QuadFinish::Fixed;
    depthwise<Element, Quads, finish>(taps, to, vdupq_n_s32(low_), vdupq_n_s32(high_), offset_);
  }

  /// It may also stop at the sums, and store those.
  template <class Element, std::size_t Quads, QuadFinish Finish>
  INLAY_FORCE_INLINE static void depthwise(WindowTaps taps, void* to, int32x4_t low, int32x4_t high,
                                           std::int32_t offset) {
    const struct {
      const std::int8_t* weights;
      std::size_t pitch;
      void* to;
      const std::uintptr_t* offsets;
      std::uintptr_t corner;
      std::size_t count;
      std::int32_t offset;
    } arguments{taps.weights, taps.quad_bytes, to, taps.offsets, taps.corner, taps.count, offset};
    // Loads that widen take only r0 to r7. Each quad's weights are at r0 to r3, the tap is at r4, and the output at r5.
#define INLAY_IF_QUAD(i, text) ".if " #i " < %c[quads]\n\t" text ".endif\n\t"
#define INLAY_START(i, before)                                                                                   \
  INLAY_IF_QUAD(i, "add r" #i ", r" #before ", r4\n\tvldrw.32 q" #i ", [r" #i ", #-40]\n\t")
#define INLAY_ADD_TAP(i)                                                                                         \
  INLAY_IF_QUAD(i, ".if %c[bytes] == 2\n\tvldrh.s32 q4, [r4, #8 * " #i "]\n\t"                                   \
                   ".elseif %c[is_signed]\n\tvldrb.s32 q4, [r4, #4 * " #i "]\n\t"                                \
                   ".else\n\tvldrb.u32 q4, [r4, #4 * " #i "]\n\t.endif\n\t"                                      \
                   "vldrb.s32 q5, [r" #i "], #4\n\tvmul.i32 q4, q4, q5\n\tvadd.i32 q" #i ", q" #i ", q4\n\t")
#define INLAY_FINISH(i)                                                                                          \
  INLAY_IF_QUAD(i, ".if %c[finish] == 0\n\tvstrw.32 q" #i ", [r5, #16 * " #i "]\n\t.else\n\t"                    \
                   "sub r4, r" #i ", r10, lsl #2\n\t"                                                            \
                   "vldrw.32 q4, [r4, #-24]\n\tvldrb.s32 q5, [r4, #-8]\n\t"                                      \
                   INLAY_SCALE("q" #i, "q4") "vadd.i32 q" #i ", q" #i ", r12\n\t"                                \
                   "vstrb.32 q" #i ", [r5, #4 * " #i "]\n\t.endif\n\t")
    asm volatile(
        "ldm %[arguments], {r0, r4, r5, r6, r8, r10, r12}\n\tvldrw.32 q0, [r0, #-40]\n\t"
        INLAY_START(1, 0) INLAY_START(2, 1) INLAY_START(3, 2)
        "dls lr, r10\n"
        "1:\tldr r4, [r6], #4\n\tadd r4, r8\n\t"
        INLAY_ADD_TAP(0) INLAY_ADD_TAP(1) INLAY_ADD_TAP(2) INLAY_ADD_TAP(3)
        "le lr, 1b\n\t"
        INLAY_FINISH(0) INLAY_FINISH(1) INLAY_FINISH(2) INLAY_FINISH(3)
        :
        : [arguments] "r"(&arguments), [low] "w"(low), [high] "w"(high), [bytes] "i"(sizeof(Element)),
          [is_signed] "i"(int{std::is_signed_v<Element>}), [quads] "i"(Quads), [finish] "i"(static_cast<int>(Finish))
        : "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r8", "r10", "r12", "lr", "q0", "q1", "q2", "q3", "q4", "q5", "memory");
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
