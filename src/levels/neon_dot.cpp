// AArch64 with the dot product and float16 extensions.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(__ARM_NEON) && defined(__aarch64__)
constinit const HalfKernels neon_half_kernels = HalfKernels::of<NeonDotIsa>(neon_micro_kernels);
constinit const CompiledLevel neon_dot_level = level_of<NeonDotIsa>(neon_micro_kernels, &neon_half_kernels);
#else
constinit const CompiledLevel neon_dot_level{};
#endif

}  // namespace inlay::detail
