// For tools/emulate_avx512.sh: the levels that need more than AVX2, in place of the compiled library's. The script
// lowers their code, so they claim to need nothing.
#include "../../src/level_tables.hpp"

namespace inlay::detail {
namespace {

template <class Isa>
constexpr Target emulated_target = [] {
  Target target = Isa::target;
  target.needs = feature::avx2;
  return target;
}();

template <class Isa>
constexpr CompiledLevel emulated(const MicroKernels& micro) {
  CompiledLevel level = level_of<Isa>(micro);
  level.target = &emulated_target<Isa>;
  return level;
}

}  // namespace

#ifdef __AVX512VNNI__
constinit const CompiledLevel avx_vnni_level = emulated<AvxVnniIsa>(avx2_micro_kernels);
constinit const CompiledLevel avx512_vnni_level = emulated<Avx512VnniIsa>(avx512_micro_kernels);
#else
constinit const MicroKernels avx512_micro_kernels = MicroKernels::of<Avx512Isa>();
constinit const CompiledLevel avx512_level = emulated<Avx512Isa>(avx512_micro_kernels);
#endif

}  // namespace inlay::detail
