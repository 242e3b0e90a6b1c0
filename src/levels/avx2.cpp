// AVX2 with FMA.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(INLAY_HAS_AVX2)
constinit const MicroKernels avx2_micro_kernels = MicroKernels::of<Avx2Isa>();
constinit const CompiledLevel avx2_level = level_of<Avx2Isa>(avx2_micro_kernels);
constinit const CompiledLevel avx2_paired_level = level_of<Avx2PairedIsa>(avx2_micro_kernels);
#else
constinit const CompiledLevel avx2_level{};
constinit const CompiledLevel avx2_paired_level{};
#endif

}  // namespace inlay::detail
