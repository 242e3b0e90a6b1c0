// The micro-kernels of float16, under the names of their twins in table.hpp, so that one driver serves both types.
// What has no twin is widened, and goes through the member `wide`.
#pragma once

#include "inlay/isa/concepts.hpp"
#include "inlay/isa/portable/halves.hpp"
#include "inlay/micro/rows/half_rows.hpp"
#include "inlay/micro/table.hpp"

namespace inlay::detail {

#define INLAY_HALF_KERNELS(ENTRY)                            \
  ENTRY(gemm, Gemm<V>::multiply)                             \
  ENTRY(depthwise, Depthwise<V>::run)                        \
  ENTRY(depthwise_3x3, Depthwise3x3<V>::run)                 \
  ENTRY(winograd2_input, Winograd<V, 2>::transform_input)    \
  ENTRY(winograd2_output, Winograd<V, 2>::transform_output)  \
  ENTRY(max_pool, pool_pixels<V, true>)                      \
  ENTRY(sum_pool, pool_pixels<V, false>)                     \
  ENTRY(unary, unary_floats<V>)                              \
  ENTRY(binary, binary_plane_widened<V>)                     \
  ENTRY(add_rows, detail::add_rows<V>)                       \
  ENTRY(add_product_of_rows, detail::add_product_of_rows<V>) \
  ENTRY(blend, blend_floats<V>)                              \
  ENTRY(widen, widen_halves<V>)                              \
  ENTRY(narrow, narrow_floats<V>)

/// `Wide` is the level whose float32 kernels the rest of the network calls.
template <HasHalves Isa, class Wide>
struct DirectHalfCalls {
  using Scalar = Half;
  using V = typename Isa::Halves;
  static constexpr Target target = Isa::target.in_half();
  static constexpr DirectCalls<Wide> wide{};

#define INLAY_ENTRY(member, ...) static constexpr decltype(&__VA_ARGS__) member = &__VA_ARGS__;
  INLAY_HALF_KERNELS(INLAY_ENTRY)
#undef INLAY_ENTRY
};

struct HalfKernels {
  using Scalar = Half;
  const Target& target;
  const MicroKernels& wide;

  /// Only for the types of the members.
  using V = EmulatedHalves<aarch64_half_tile>;

#define INLAY_ENTRY(member, ...) decltype(&__VA_ARGS__) member;
  INLAY_HALF_KERNELS(INLAY_ENTRY)
#undef INLAY_ENTRY

  template <HasHalves Isa>
  static constexpr HalfKernels of(const MicroKernels& floats) {
    using Calls = DirectHalfCalls<Isa, Isa>;
#define INLAY_ENTRY(member, ...) Calls::member,
    return {Calls::target, floats, INLAY_HALF_KERNELS(INLAY_ENTRY)};
#undef INLAY_ENTRY
  }
};

#undef INLAY_HALF_KERNELS

}  // namespace inlay::detail
