// What this file's compiler flags assume of the processor.
//
// The linker keeps one copy of an inline function, whatever flags it was compiled with. So all that depends on the
// instruction set lives in a namespace that is named after the flags, INLAY_FLAGS, and so does each template that is
// instantiated on it.
#pragma once

#include "inlay/core/macros.hpp"
#include "inlay/target/features.hpp"

#if defined(__AVX2__) && defined(__FMA__)
#define INLAY_HAS_AVX2
#if defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define INLAY_HAS_AVX512
#endif
#endif

#if defined(INLAY_HAS_AVX512) && defined(__AVX512VNNI__)
#define INLAY_FLAGS with_avx512_vnni
#define INLAY_ASSUMED (feature::avx2 | feature::avx512 | feature::avx512_vnni)
#elif defined(INLAY_HAS_AVX512)
#define INLAY_FLAGS with_avx512
#define INLAY_ASSUMED (feature::avx2 | feature::avx512)
#elif defined(INLAY_HAS_AVX2) && defined(__AVXVNNI__)
#define INLAY_FLAGS with_avx_vnni
#define INLAY_ASSUMED (feature::avx2 | feature::avx_vnni)
#elif defined(INLAY_HAS_AVX2)
#define INLAY_FLAGS with_avx2
#define INLAY_ASSUMED feature::avx2
#elif defined(__AVX__)
#define INLAY_FLAGS with_avx
#elif defined(__SSE3__)
#define INLAY_FLAGS with_sse3
#elif defined(__ARM_FEATURE_SVE_BITS) && __ARM_FEATURE_SVE_BITS != 0
#define INLAY_PASTE(a, b) INLAY_TRY_PASTE(a, b)
#define INLAY_FLAGS INLAY_PASTE(with_sve, __ARM_FEATURE_SVE_BITS)
#define INLAY_ASSUMED (feature::dot_product | feature::sve(__ARM_FEATURE_SVE_BITS))
#elif defined(__ARM_FEATURE_MATMUL_INT8)
#define INLAY_FLAGS with_i8mm
#define INLAY_ASSUMED (feature::dot_product | feature::i8mm)
#elif defined(__ARM_FEATURE_DOTPROD)
#define INLAY_FLAGS with_dot_product
#define INLAY_ASSUMED feature::dot_product
#elif defined(__arm__) && defined(__ARM_NEON) && defined(__ARM_FEATURE_FMA)
#define INLAY_FLAGS with_neon_vfpv4
#define INLAY_ASSUMED (feature::armv7_neon | feature::vfpv4)
#elif defined(__arm__) && defined(__ARM_NEON)
#define INLAY_FLAGS with_neon
#define INLAY_ASSUMED feature::armv7_neon
#else
#define INLAY_FLAGS with_baseline
#endif

namespace inlay::detail::INLAY_FLAGS {

#ifdef INLAY_ASSUMED
inline constexpr Features assumed_features = INLAY_ASSUMED;
#undef INLAY_ASSUMED
#else
inline constexpr Features assumed_features = 0;
#endif

#if defined(__ELF__) && (defined(__x86_64__) || defined(__aarch64__))
#define INLAY_QUOTE(name) #name
#define INLAY_GROUP(flags) "inlay_built_" INLAY_QUOTE(flags)
#define INLAY_SYMBOL "inlay_kernels_need_the_same_march_in_every_file"
/// Kernels also call plain inline functions, the standard library's among them, which no namespace can keep apart. So
/// files that instantiate kernels under different flags must not link. Each defines one symbol, in a section group
/// named after its flags: the linker merges equal groups, and reports the symbol of unequal ones as defined twice.
INLAY_FORCE_INLINE void refuse_to_link_with_other_flags() {
  // clang-format off
  asm(".ifndef .L" INLAY_GROUP(INLAY_FLAGS) "\n"
      ".pushsection .rodata." INLAY_GROUP(INLAY_FLAGS) ", \"aG\", @progbits, " INLAY_GROUP(INLAY_FLAGS) ", comdat\n"
      ".L" INLAY_GROUP(INLAY_FLAGS) ":\n"
      ".globl " INLAY_SYMBOL "\n"
      ".hidden " INLAY_SYMBOL "\n"
      INLAY_SYMBOL ": .byte 0\n"
      ".popsection\n"
      ".endif");
  // clang-format on
}
#undef INLAY_QUOTE
#undef INLAY_GROUP
#undef INLAY_SYMBOL
#else
INLAY_FORCE_INLINE void refuse_to_link_with_other_flags() {}
#endif

}  // namespace inlay::detail::INLAY_FLAGS

namespace inlay::detail {

using namespace INLAY_FLAGS;

}  // namespace inlay::detail
