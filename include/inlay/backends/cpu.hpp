// The tuned CPU backends. A backend is a policy type: kernels read its vectors, and may be specialised for it.
#pragma once

#include <type_traits>

#include "inlay/isa/neon.hpp"
#include "inlay/isa/scalar.hpp"
#include "inlay/isa/x86.hpp"

namespace inlay {

/// AArch64, or ARMv7 with -mfpu=neon-vfpv4.
struct CpuNeon {
  static constexpr const char* name = "neon";
  static constexpr bool tuned = true;
  using Vectors = detail::NeonVectors;
};

struct CpuAvx2 {
  static constexpr const char* name = "avx2";
  static constexpr bool tuned = true;
  using Vectors = detail::Avx2Vectors;
};

/// Any x86-64.
struct CpuSse {
  static constexpr const char* name = "sse";
  static constexpr bool tuned = true;
  using Vectors = detail::SseVectors;
};

/// The tuned kernels in plain C++, for any other processor.
struct CpuPortable {
  static constexpr const char* name = "portable";
  static constexpr bool tuned = true;
  using Vectors = detail::ScalarVectors;
};

/// The best backend that the compiler's flags allow.
using CpuNative = std::conditional_t<
    detail::neon_is_built, CpuNeon,
    std::conditional_t<detail::avx2_is_built, CpuAvx2, std::conditional_t<detail::sse_is_built, CpuSse, CpuPortable>>>;

namespace detail {

template <class Backend>
constexpr bool check_backend_is_built() {
  static_assert(!std::is_same_v<Backend, CpuNeon> || neon_is_built,
                "CpuNeon needs an AArch64 compiler, or an ARMv7 one with -mfpu=neon-vfpv4. CpuNative works anywhere.");
  static_assert(!std::is_same_v<Backend, CpuAvx2> || avx2_is_built,
                "CpuAvx2 needs an x86 compiler with -mavx2 -mfma. CpuNative works anywhere.");
  static_assert(!std::is_same_v<Backend, CpuSse> || sse_is_built,
                "CpuSse needs an x86 compiler with SSE2. CpuNative works anywhere.");
  return true;
}

}  // namespace detail
}  // namespace inlay
