// AArch64 with the i8mm extension.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(__ARM_NEON) && defined(__aarch64__)
constinit const CompiledLevel neon_i8mm_level = level_of<NeonI8mmIsa>(neon_micro_kernels, &neon_half_kernels);
#else
constinit const CompiledLevel neon_i8mm_level{};
#endif

}  // namespace inlay::detail
