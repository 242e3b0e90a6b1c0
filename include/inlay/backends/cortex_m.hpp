// CortexM: the backend for microcontrollers. Its integer kernels use Helium or the DSP instructions where the
// compiler's flags allow them, and plain C++ anywhere else, with the same results. Include it before anything
// instantiates a kernel for it.
#pragma once

#include "inlay/backends/cortex_m/column_conv.hpp"
#include "inlay/backends/cortex_m/quad_binary.hpp"
#include "inlay/backends/cortex_m/quad_pool.hpp"
#include "inlay/backends/cortex_m/row_dense.hpp"
#include "inlay/backends/cortex_m/whole_numbers.hpp"
#include "inlay/micro/rows/quad_gates.hpp"

namespace inlay {
namespace detail {

struct CortexMIsa : PortableIsa {
  using Gates = QuadGates<NativeQuads>;
};

}  // namespace detail

struct CortexM {
  static constexpr const char* name = "cortex-m";
  static constexpr bool tuned = true;
  using Vectors = detail::ScalarVectors;
  using Levels = detail::LevelList<detail::CortexMIsa>;
};

namespace detail {

/// Names the shared kernels that CortexM's own fall back on.
template <class Backend>
struct SharedKernels {
  using Levels = typename Backend::Levels;
};

template <class Backend>
concept OnCortexM = std::derived_from<Backend, CortexM>;

}  // namespace detail

template <detail::OnCortexM Backend>
struct Kernel<IntegerConv, Backend> : detail::ColumnKernel<detail::NativeQuads> {
  static Status pack(const IntegerConv& layer, Packing& packing) {
    return ColumnKernel::pack(layer.product, layer.groups, packing);
  }

  static Status configure(const IntegerConv& layer, Setup& setup, Params& params) {
    return ColumnKernel::configure(
        detail::IntegerProblem::of(layer.product, layer.groups, setup),
        detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1))), setup, params);
  }
};

template <detail::OnCortexM Backend>
struct Kernel<IntegerDense, Backend> : detail::ColumnKernel<detail::NativeQuads> {
  static Status pack(const IntegerDense& layer, Packing& packing) {
    return ColumnKernel::pack(layer.product, 1, packing);
  }

  static Status configure(const IntegerDense& layer, Setup& setup, Params& params) {
    const std::size_t last = setup.shape(0).rank() - 1;
    return ColumnKernel::configure(detail::IntegerProblem::of(layer.product, 1, setup),
                                   {setup.shape(0).count(0, last), setup.shape(0).count(last)}, setup, params);
  }
};

template <detail::OnCortexM Backend>
struct Kernel<IntegerBinary, Backend>
    : detail::QuadBinaryKernel<detail::NativeQuads, Kernel<IntegerBinary, detail::SharedKernels<Backend>>> {};

template <detail::OnCortexM Backend>
struct Kernel<IntegerPool, Backend>
    : detail::QuadPoolKernel<detail::NativeQuads, Kernel<IntegerPool, detail::SharedKernels<Backend>>> {};

template <detail::OnCortexM Backend>
struct Kernel<IntegerReduce, Backend>
    : detail::QuadPoolKernel<detail::NativeQuads, Kernel<IntegerReduce, detail::SharedKernels<Backend>>> {};

template <detail::OnCortexM Backend>
struct Kernel<Dense, Backend> : detail::RowDenseKernel<detail::SharedKernels<Backend>> {};

template <detail::OnCortexM Backend>
struct Kernel<Binary, Backend> : detail::WholeBinaryKernel<detail::SharedKernels<Backend>> {};

template <detail::OnCortexM Backend>
struct Kernel<Cast, Backend> : detail::WholeCastKernel<detail::SharedKernels<Backend>> {};

}  // namespace inlay
