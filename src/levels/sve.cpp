// SVE at the length that this file's flags name, without and with i8mm.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(INLAY_HAS_SVE)
constinit const MicroKernels sve_micro_kernels = MicroKernels::of<SveIsa<sve_built_bits>>();
constinit const CompiledLevel sve_level = level_of<SveIsa<sve_built_bits>>(sve_micro_kernels, &neon_half_kernels);
constinit const CompiledLevel sve_i8mm_level =
    level_of<SveI8mmIsa<sve_built_bits>>(sve_micro_kernels, &neon_half_kernels);
#else
constinit const CompiledLevel sve_level{};
constinit const CompiledLevel sve_i8mm_level{};
#endif

}  // namespace inlay::detail
