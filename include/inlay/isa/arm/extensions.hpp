// The instructions of the dot product, i8mm and float16 extensions, whatever the compiler's flags. That is how CpuNeon
// holds every level, with no function that is compiled for another processor.
//
// They are written as opcodes. The assembler knows their names only after an .arch directive, which cannot be undone,
// and would take the user's own extensions from the rest of the file.
#pragma once

#include <array>

#include "inlay/isa/arm/neon_floats.hpp"

namespace inlay::detail::INLAY_FLAGS {

#if defined(__ARM_NEON) && defined(__aarch64__)
// clang-format off
// Gives the symbol .Linlay_v5 the value 5, and so on, since an operand is printed as v5.
#define INLAY_NUMBER_REGISTERS                                                                    \
  ".ifndef .Linlay_v0\n"                                                                          \
  ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" \
  ".set .Linlay_v\\r, \\r\n"                                                                      \
  ".endr\n"                                                                                       \
  ".endif\n"
#define INLAY_INSTRUCTION(opcode, d, n, m) \
  ".inst (" opcode ") | .Linlay_%" #d " | (.Linlay_%" #n " << 5) | (.Linlay_%" #m " << 16)\n"
// clang-format on

using NeonSum = xsimd::batch<std::int32_t, xsimd::neon64>;

/// sdot sum.4s, a.16b, b.4b[Lane]. It is volatile, since GCC otherwise hoists every load and then spills accumulators.
template <int Lane>
INLAY_FORCE_INLINE void sdot_lane(NeonSum& sum, int8x16_t a, int8x16_t b) {
  constexpr int opcode = 0x4f80e000 | (Lane & 1) << 21 | (Lane >> 1) << 11;
  asm volatile inline(INLAY_NUMBER_REGISTERS INLAY_INSTRUCTION("%c3", 0, 1, 2)
                      : "+w"(sum.data)
                      : "w"(a), "w"(b), "i"(opcode));
}

/// sdot sums[i].4s, a[i].16b, b[i].16b. It is one statement, so that no product waits for the load just before it.
INLAY_FORCE_INLINE void sdot_four(std::array<NeonSum, 4>& sums, const std::array<int8x16_t, 4>& a,
                                  const std::array<int8x16_t, 4>& b) {
  // clang-format off
  asm volatile inline(INLAY_NUMBER_REGISTERS
                      INLAY_INSTRUCTION("0x4e809400", 0, 4, 8)
                      INLAY_INSTRUCTION("0x4e809400", 1, 5, 9)
                      INLAY_INSTRUCTION("0x4e809400", 2, 6, 10)
                      INLAY_INSTRUCTION("0x4e809400", 3, 7, 11)
                      : "+&w"(sums[0].data), "+&w"(sums[1].data), "+&w"(sums[2].data), "+&w"(sums[3].data)
                      : "w"(a[0]), "w"(a[1]), "w"(a[2]), "w"(a[3]), "w"(b[0]), "w"(b[1]), "w"(b[2]), "w"(b[3]));
  // clang-format on
}

/// smmla square.4s, a.16b, b.16b
INLAY_FORCE_INLINE void smmla(NeonSum& square, int8x16_t a, int8x16_t b) {
  asm volatile inline(INLAY_NUMBER_REGISTERS INLAY_INSTRUCTION("0x4e80a400", 0, 1, 2)
                      : "+w"(square.data)
                      : "w"(a), "w"(b));
}

/// The opcodes of those that take two vectors of float16.
enum class HalfOpcode {
  Add = 0x4e401400,
  Subtract = 0x4ec01400,
  Multiply = 0x6e401c00,
  Divide = 0x6e403c00,
  Max = 0x4e403400,
  Min = 0x4ec03400,
  Equal = 0x4e402400,
  Greater = 0x6ec02400,
};

/// It is volatile so that it is never moved ahead of the check that the processor has it.
template <HalfOpcode Opcode>
INLAY_FORCE_INLINE uint16x8_t on_halves(uint16x8_t a, uint16x8_t b) {
  uint16x8_t result;
  asm volatile inline(INLAY_NUMBER_REGISTERS INLAY_INSTRUCTION("%c3", 0, 1, 2)
                      : "=w"(result)
                      : "w"(a), "w"(b), "i"(static_cast<int>(Opcode)));
  return result;
}

/// fmla sum.8h, a.8h, b.8h
INLAY_FORCE_INLINE void fmla_halves(uint16x8_t& sum, uint16x8_t a, uint16x8_t b) {
  asm volatile inline(INLAY_NUMBER_REGISTERS INLAY_INSTRUCTION("0x4e400c00", 0, 1, 2) : "+w"(sum) : "w"(a), "w"(b));
}

/// fmla sum.8h, a.8h, b.h[Lane]. The lane takes a bit from b's number, so b is one of the first sixteen registers.
template <int Lane>
INLAY_FORCE_INLINE void fmla_half_lane(uint16x8_t& sum, uint16x8_t a, uint16x8_t b) {
  constexpr int opcode = 0x4f001000 | (Lane & 3) << 20 | (Lane >> 2) << 11;
  asm volatile inline(INLAY_NUMBER_REGISTERS INLAY_INSTRUCTION("%c3", 0, 1, 2)
                      : "+w"(sum)
                      : "w"(a), "x"(b), "i"(opcode));
}

#undef INLAY_NUMBER_REGISTERS
#undef INLAY_INSTRUCTION
#endif

}  // namespace inlay::detail::INLAY_FLAGS
