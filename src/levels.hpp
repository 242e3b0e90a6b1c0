// Each feature level has a source file, which is compiled with that level's flags and defines only constant tables. A
// level that the compiler cannot build is left empty.
#pragma once

#include "inlay/isa/level_list.hpp"

namespace inlay::detail {

extern const CompiledLevel portable_level;
extern const CompiledLevel emulated_half_level;
extern const CompiledLevel sse_level;
extern const CompiledLevel avx2_level;
extern const CompiledLevel avx2_paired_level;
extern const CompiledLevel avx_vnni_level;
extern const CompiledLevel avx512_level;
extern const CompiledLevel avx512_vnni_level;
extern const CompiledLevel neon_level;
extern const CompiledLevel neon_dot_level;
extern const CompiledLevel neon_i8mm_level;
extern const CompiledLevel sve_level;
extern const CompiledLevel sve_i8mm_level;

/// A level that only adds a dot product shares these with the one below it.
extern const MicroKernels avx2_micro_kernels;
extern const MicroKernels avx512_micro_kernels;
extern const MicroKernels neon_micro_kernels;
extern const HalfKernels neon_half_kernels;

}  // namespace inlay::detail
