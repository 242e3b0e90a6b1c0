// What a feature level may need of a processor.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace inlay::detail {

/// A set of the bits in `feature`.
using Features = std::uint32_t;

namespace feature {

inline constexpr Features avx2 = 1U << 0;
inline constexpr Features avx_vnni = 1U << 1;
inline constexpr Features avx512 = 1U << 2;
inline constexpr Features avx512_vnni = 1U << 3;
inline constexpr Features armv7_neon = 1U << 4;
inline constexpr Features vfpv4 = 1U << 5;
inline constexpr Features dot_product = 1U << 6;
inline constexpr Features i8mm = 1U << 7;

/// Each length is a feature, since code for one gives wrong numbers at another, and does not trap.
constexpr Features sve(std::size_t bits) {
  return bits == 128 ? 1U << 8 : bits == 256 ? 1U << 9 : bits == 512 ? 1U << 10 : 0;
}

inline constexpr Features half_arithmetic = 1U << 11;

/// No processor has it, so a level that it suits is never chosen unasked.
inline constexpr Features emulation = 1U << 30;
/// No instruction, but a trait: the core has one integer multiplier to two or three adders.
inline constexpr Features one_multiplier = 1U << 31;

}  // namespace feature

/// The newest of some features, for a message. The set is not empty.
constexpr const char* feature_name(Features features) {
  constexpr std::array names{"AVX2 with FMA",
                             "AVX-VNNI",
                             "AVX-512 with BW, DQ and VL",
                             "AVX-512 VNNI",
                             "NEON",
                             "fused multiply-add (VFPv4)",
                             "the Arm dot product extension",
                             "the Arm i8mm extension",
                             "SVE with 128-bit vectors",
                             "SVE with 256-bit vectors",
                             "SVE with 512-bit vectors",
                             "float16 arithmetic"};
  return names[static_cast<std::size_t>(std::bit_width(features)) - 1];
}

}  // namespace inlay::detail
