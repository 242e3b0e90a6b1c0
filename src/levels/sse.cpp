// Any x86-64.
#include "../level_tables.hpp"

namespace inlay::detail {

#if defined(__SSE2__)
constinit const MicroKernels sse_micro_kernels = MicroKernels::of<SseIsa>();
constinit const CompiledLevel sse_level = level_of<SseIsa>(sse_micro_kernels);
constinit const CompiledLevel emulated_half_level = emulating_halves<SseIsa, sse_micro_kernels>();
#else
constinit const CompiledLevel sse_level{};
#endif

}  // namespace inlay::detail
