// For a processor that no other level serves.
#include "../level_tables.hpp"

namespace inlay::detail {

#if !defined(__SSE2__) && !defined(__ARM_NEON)
constinit const MicroKernels portable_micro_kernels = MicroKernels::of<PortableIsa>();
constinit const CompiledLevel portable_level = level_of<PortableIsa>(portable_micro_kernels);
constinit const CompiledLevel emulated_half_level = emulating_halves<PortableIsa, portable_micro_kernels>();
#else
constinit const CompiledLevel portable_level{};
#endif

}  // namespace inlay::detail
