// AVX-512 with the F, BW, DQ and VL parts.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(INLAY_HAS_AVX512)
constinit const MicroKernels avx512_micro_kernels = MicroKernels::of<Avx512Isa>();
constinit const CompiledLevel avx512_level = level_of<Avx512Isa>(avx512_micro_kernels);
#else
constinit const CompiledLevel avx512_level{};
#endif

}  // namespace inlay::detail
