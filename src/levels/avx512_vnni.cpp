// AVX-512 with VNNI.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(INLAY_HAS_AVX512) && defined(__AVX512VNNI__)
constinit const CompiledLevel avx512_vnni_level = level_of<Avx512VnniIsa>(avx512_micro_kernels);
#else
constinit const CompiledLevel avx512_vnni_level{};
#endif

}  // namespace inlay::detail
