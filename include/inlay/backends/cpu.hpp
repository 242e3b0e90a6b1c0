// The tuned CPU backends. A backend is a policy type: it names its feature levels, and kernels may be specialised for
// it.
#pragma once

#include <type_traits>

#include "inlay/isa/levels.hpp"

namespace inlay {

/// AArch64, where it uses the dot product and i8mm instructions if the processor has them. Or ARMv7 with
/// -mfpu=neon-vfpv4.
struct CpuNeon {
  static constexpr const char* name = "neon";
  static constexpr bool tuned = true;
  using Vectors = detail::NeonVectors;
  using Levels = detail::NeonLevels;
};

/// For processors whose SVE vectors have exactly this length: 128, 256 or 512.
template <std::size_t Bits>
struct CpuSve {
  static constexpr const char* name = "sve";
  static constexpr bool tuned = true;
  using Vectors = detail::SveVectors<Bits>;
  using Levels = detail::SveLevels<Bits>;
};

struct CpuAvx512 {
  static constexpr const char* name = "avx512";
  static constexpr bool tuned = true;
  using Vectors = detail::Avx512Vectors;
  using Levels = detail::Avx512Levels;
};

struct CpuAvx2 {
  static constexpr const char* name = "avx2";
  static constexpr bool tuned = true;
  using Vectors = detail::Avx2Vectors;
  using Levels = detail::Avx2Levels;
};

/// Any x86-64.
struct CpuSse {
  static constexpr const char* name = "sse";
  static constexpr bool tuned = true;
  using Vectors = detail::SseVectors;
  using Levels = detail::LevelList<detail::SseIsa>;
};

/// The tuned kernels in plain C++, for any other processor.
struct CpuPortable {
  static constexpr const char* name = "portable";
  static constexpr bool tuned = true;
  using Vectors = detail::ScalarVectors;
  using Levels = detail::LevelList<detail::PortableIsa>;
};

namespace detail {

/// The backend of a generated model, whose weights are packed for one level.
template <class Isa>
struct OneLevel {
  static constexpr const char* name = "generated";
  static constexpr bool tuned = true;
  using Levels = LevelList<Isa>;
};

namespace INLAY_FLAGS {

constexpr auto best_backend() {
  // At 128 bits, SVE has NEON's width and lacks its cheap loads.
  if constexpr (sve_built_bits > 128) {
    return CpuSve<sve_built_bits>{};
  } else if constexpr (neon_is_built) {
    return CpuNeon{};
  } else if constexpr (avx512_is_built) {
    return CpuAvx512{};
  } else if constexpr (avx2_is_built) {
    return CpuAvx2{};
  } else if constexpr (sse_is_built) {
    return CpuSse{};
  } else {
    return CpuPortable{};
  }
}

template <class Backend>
inline constexpr bool is_unbuilt_sve = false;

template <std::size_t Bits>
inline constexpr bool is_unbuilt_sve<CpuSve<Bits>> = Bits != sve_built_bits;

template <class Backend>
constexpr bool check_backend_is_built() {
  static_assert(!std::is_same_v<Backend, CpuNeon> || neon_is_built,
                "CpuNeon needs an AArch64 compiler, or an ARMv7 one with -mfpu=neon-vfpv4. CpuNative works anywhere.");
  static_assert(!is_unbuilt_sve<Backend>,
                "CpuSve<Bits> needs xsimd 14, and an AArch64 compiler with -march=armv8.2-a+sve and "
                "-msve-vector-bits=Bits, for 128, 256 or 512. CpuNative works anywhere.");
  static_assert(!std::is_same_v<Backend, CpuAvx512> || avx512_is_built,
                "CpuAvx512 needs an x86 compiler with -march=x86-64-v4. CpuNative works anywhere.");
  static_assert(!std::is_same_v<Backend, CpuAvx2> || avx2_is_built,
                "CpuAvx2 needs an x86 compiler with -mavx2 -mfma. CpuNative works anywhere.");
  static_assert(!std::is_same_v<Backend, CpuSse> || sse_is_built,
                "CpuSse needs an x86 compiler with SSE2. CpuNative works anywhere.");
  return true;
}

}  // namespace INLAY_FLAGS

}  // namespace detail

/// The best backend that the compiler's flags allow.
using CpuNative = decltype(detail::best_backend());

}  // namespace inlay
