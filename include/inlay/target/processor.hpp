// Asks the processor which features it has.
#pragma once

#include "inlay/target/features.hpp"

#if defined(__linux__) && (defined(__aarch64__) || defined(__arm__))
#include <sys/auxv.h>
#include <sys/prctl.h>
#elif defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

namespace inlay::detail {

constexpr Features feature_if(bool present, Features features) { return present ? features : 0; }

// `assumed` is what the compiler's flags promise. It is the answer where the system gives none.
// Linux's bits are written as numbers, since each C library has other names for them.
#if defined(__x86_64__) || defined(__i386__)
inline Features processor_features(Features /*assumed*/) {
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 =
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  // Clang's builtin does not know AVX-VNNI. CPUID traps in a virtual machine, so it is asked once.
  static const bool avx_vnni = [] {
    unsigned eax = 0;
    unsigned unused = 0;
    return __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) != 0 && (eax & 1U << 4) != 0;
  }();
  const bool one_multiplier =
      __builtin_cpu_is("amdfam17h") || __builtin_cpu_is("haswell") || __builtin_cpu_is("broadwell");
  return feature_if(one_multiplier, feature::one_multiplier) | feature_if(avx2, feature::avx2) |
         feature_if(avx2 && avx_vnni, feature::avx_vnni) | feature_if(avx512, feature::avx512) |
         feature_if(__builtin_cpu_supports("avx512vnni"), feature::avx512_vnni);
}
#elif defined(__linux__) && defined(__aarch64__)
inline Features processor_features(Features /*assumed*/) {
  constexpr int get_sve_length = 51;
  const int sve = prctl(get_sve_length, 0, 0, 0, 0);
  return feature_if((getauxval(AT_HWCAP) & 1UL << 20) != 0, feature::dot_product) |
         feature_if((getauxval(AT_HWCAP) & 1UL << 10) != 0, feature::half_arithmetic) |
         feature_if((getauxval(AT_HWCAP2) & 1UL << 13) != 0, feature::i8mm) |
         feature_if(sve > 0, feature::sve(8 * static_cast<std::size_t>(sve & 0xffff)));
}
#elif defined(__linux__) && defined(__arm__)
inline Features processor_features(Features /*assumed*/) {
  const unsigned long bits = getauxval(AT_HWCAP);
  return feature_if((bits & 1UL << 12) != 0, feature::armv7_neon) | feature_if((bits & 1UL << 16) != 0, feature::vfpv4);
}
#elif defined(__ARM_FEATURE_SVE)
inline Features processor_features(Features assumed) {
  // Not svcntb(), which compilers replace with the length that they were promised.
  std::size_t bits = 0;
  asm volatile("rdvl %0, #8" : "=r"(bits));
  return (assumed & ~(feature::sve(128) | feature::sve(256) | feature::sve(512))) | feature::sve(bits) |
         feature::half_arithmetic;
}
#else
inline Features processor_features(Features assumed) {
  // Every core with Arm's dot product also computes in float16.
  return assumed | feature_if((assumed & feature::dot_product) != 0, feature::half_arithmetic);
}
#endif

}  // namespace inlay::detail
