// AArch64 with the dot product extension.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(__ARM_NEON) && defined(__aarch64__)
constinit const CompiledLevel neon_dot_level = level_of<NeonDotIsa>(neon_micro_kernels);
#else
constinit const CompiledLevel neon_dot_level{};
#endif

}  // namespace inlay::detail
