// The feature levels of x86. One that the compiler's flags leave out is only declared.
#pragma once

#include "inlay/isa/level_list.hpp"
#include "inlay/isa/x86/nibble_dots.hpp"
#include "inlay/target/targets.hpp"

namespace inlay::detail::INLAY_FLAGS {

struct SseIsa;
struct Avx2Isa;
struct Avx2PairedIsa;
struct Avx512Isa;

#ifdef __SSE2__
struct SseIsa {
  static constexpr const Target& target = sse_target;
  using Vectors = SseVectors;
  using Integers = SseIntegers;
  using WordDot = PairwiseDot<SseIntegers>;
};
#endif

#ifdef INLAY_HAS_AVX2
struct Avx2Isa {
  static constexpr const Target& target = avx2_target;
  using Vectors = Avx2Vectors;
  using Integers = Avx2Integers;
  using WordDot = PairwiseDot<Avx2Integers>;
  using ByteDot = Avx2ByteDot;
  using NibbleDot = Avx2NibbleDot;
};

struct Avx2PairedIsa : Avx2Isa {
  static constexpr const Target& target = avx2_paired_target;
  using PairedDot = Avx2PairedDot;
};
#endif

#if defined(INLAY_HAS_AVX2) && defined(__AVXVNNI__)
struct AvxVnniIsa : Avx2Isa {
  static constexpr const Target& target = avx_vnni_target;
  using ByteDot = AvxVnniByteDot;
  using NibbleDot = VnniNibbleDot<ByteDot, Integers, 4>;
};
using Avx2Levels = LevelList<AvxVnniIsa>;
#else
using Avx2Levels = LevelList<Avx2Isa, Avx2PairedIsa>;
#endif

#ifdef INLAY_HAS_AVX512
struct Avx512Isa {
  static constexpr const Target& target = avx512_target;
  using Vectors = Avx512Vectors;
  using Integers = Avx512Integers;
  using WordDot = PairwiseDot<Avx512Integers>;
  using NibbleDot = Avx2NibbleDot;
};
#endif

#if defined(INLAY_HAS_AVX512) && defined(__AVX512VNNI__)
struct Avx512VnniIsa : Avx512Isa {
  static constexpr const Target& target = avx512_vnni_target;
  using WordDot = PairwiseDot<Avx512VnniWords>;
  using ByteDot = Avx512VnniByteDot;
  using NibbleDot = VnniNibbleDot<ByteDot, Integers, 8>;
};
using Avx512Levels = LevelList<Avx512VnniIsa>;
#else
using Avx512Levels = LevelList<Avx512Isa>;
#endif

}  // namespace inlay::detail::INLAY_FLAGS
