// AVX2 with the 256-bit VNNI instructions.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(INLAY_HAS_AVX2) && defined(__AVXVNNI__)
constinit const CompiledLevel avx_vnni_level = level_of<AvxVnniIsa>(avx2_micro_kernels);
#else
constinit const CompiledLevel avx_vnni_level{};
#endif

}  // namespace inlay::detail
