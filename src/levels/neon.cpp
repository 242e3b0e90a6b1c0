// Armv8.0, or ARMv7 with NEON.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(__ARM_NEON)
constinit const MicroKernels neon_micro_kernels = MicroKernels::of<BaseNeonIsa>();
constinit const CompiledLevel neon_level = level_of<BaseNeonIsa>(neon_micro_kernels);
constinit const CompiledLevel emulated_half_level = emulating_halves<BaseNeonIsa, neon_micro_kernels>();
#else
constinit const CompiledLevel neon_level{};
#endif

}  // namespace inlay::detail
