// CortexM: the backend for microcontrollers. Its 8-bit kernels use Helium or the DSP instructions where the compiler's
// flags allow them, and plain C++ anywhere else, with the same results. Include it before anything instantiates a
// kernel for it.
#pragma once

#include "inlay/backends/cortex_m/byte_pool.hpp"
#include "inlay/backends/cortex_m/column_conv.hpp"
#include "inlay/backends/cortex_m/quad_binary.hpp"

namespace inlay {

struct CortexM {
  static constexpr const char* name = "cortex-m";
  static constexpr bool tuned = true;
  using Vectors = detail::ScalarVectors;
  using Levels = detail::LevelList<detail::PortableIsa>;
};

namespace detail {

/// Names the shared kernels that CortexM's own fall back on.
struct CortexMShared : CortexM {};

}  // namespace detail

template <>
struct Kernel<IntegerConv, CortexM> : detail::ColumnKernel<detail::NativeQuads> {
  static Status pack(const IntegerConv& layer, Packing& packing) {
    return ColumnKernel::pack(layer.product, layer.groups, packing);
  }

  static Status configure(const IntegerConv& layer, Setup& setup, Params& params) {
    return ColumnKernel::configure(
        detail::IntegerProblem::of(layer.product, layer.groups, setup),
        detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1))), setup, params);
  }
};

template <>
struct Kernel<IntegerDense, CortexM> : detail::ColumnKernel<detail::NativeQuads> {
  static Status pack(const IntegerDense& layer, Packing& packing) {
    return ColumnKernel::pack(layer.product, 1, packing);
  }

  static Status configure(const IntegerDense& layer, Setup& setup, Params& params) {
    const std::size_t last = setup.shape(0).rank() - 1;
    return ColumnKernel::configure(detail::IntegerProblem::of(layer.product, 1, setup),
                                   {setup.shape(0).count(0, last), setup.shape(0).count(last)}, setup, params);
  }
};

template <>
struct Kernel<IntegerBinary, CortexM>
    : detail::QuadBinaryKernel<detail::NativeQuads, Kernel<IntegerBinary, detail::CortexMShared>> {};

template <>
struct Kernel<IntegerPool, CortexM> : detail::BytePoolKernel<Kernel<IntegerPool, detail::CortexMShared>> {};

}  // namespace inlay
