// The feature levels of Arm's application processors. One that the compiler cannot build is only declared.
#pragma once

#include "inlay/isa/arm/neon_halves.hpp"
#include "inlay/isa/arm/nibble_dots.hpp"
#include "inlay/isa/arm/sve_integers.hpp"
#include "inlay/isa/level_list.hpp"
#include "inlay/target/targets.hpp"

namespace inlay::detail::INLAY_FLAGS {

struct Armv7Isa;
struct NeonIsa;
struct NeonDotIsa;
struct NeonI8mmIsa;

#if defined(__ARM_NEON) && defined(__aarch64__)
struct NeonIsa {
  static constexpr const Target& target = neon_target;
  using Vectors = NeonVectors;
  using Integers = NeonIntegers;
  using WordDot = NeonWordDot;
  using ByteDot = NeonByteDot;
};

struct NeonDotIsa : NeonIsa {
  static constexpr const Target& target = neon_dot_target;
  using ByteDot = NeonSdot;
  using NibbleDot = SdotNibbleDot;
  using Halves = NeonHalves;
};

struct NeonI8mmIsa : NeonDotIsa {
  static constexpr const Target& target = neon_i8mm_target;
  using ByteDot = NeonSmmla;
  using NibbleDot = SmmlaNibbleDot;
};

using BaseNeonIsa = NeonIsa;
using NeonLevels = LevelList<NeonIsa, NeonDotIsa, NeonI8mmIsa>;
#else
using BaseNeonIsa = Armv7Isa;
using NeonLevels = LevelList<Armv7Isa>;
#endif

#if defined(__ARM_NEON) && !defined(__aarch64__)
struct Armv7Isa {
  static constexpr const Target& target = armv7_target;
  using Vectors = NeonVectors;
  using Integers = NeonIntegers;
  using WordDot = NeonWordDot;
};
#endif

template <std::size_t Bits>
struct SveIsa;
template <std::size_t Bits>
struct SveI8mmIsa;

#ifdef INLAY_HAS_SVE
template <>
struct SveIsa<sve_built_bits> : NeonDotIsa {
  static constexpr const Target& target = sve_target<sve_built_bits>;
  using Vectors = SveVectors<sve_built_bits>;
  using ByteDot = SveDot;
};

template <>
struct SveI8mmIsa<sve_built_bits> : SveIsa<sve_built_bits> {
  static constexpr const Target& target = sve_i8mm_target<sve_built_bits>;
  using ByteDot = std::conditional_t<target.bytes == i8mm_byte_tile, NeonSmmla, SveDot>;
  using NibbleDot = SmmlaNibbleDot;
};
#endif

template <std::size_t Bits>
using SveLevels = LevelList<SveIsa<Bits>, SveI8mmIsa<Bits>>;

}  // namespace inlay::detail::INLAY_FLAGS
