// The kernels behind Arm NN's backend names. Only a source file that calls Optimize compiles them.
#pragma once

#ifdef INLAY_COMPAT_EXTERNAL_KERNELS
#include "inlay/runtime/optimize.hpp"
#else
#include "inlay/inlay.hpp"
#endif

#ifdef INLAY_COMPAT_CPU_REF
#include "inlay/backends/cpu_ref.hpp"
#endif

namespace armnn::detail {

#if defined(INLAY_COMPAT_EXTERNAL_KERNELS)
/// For a program that has compiled the backends already.
const inlay::detail::KernelSet& ExternalKernels(bool reference);

struct DefaultKernels {
  static const inlay::detail::KernelSet& For(bool reference) { return ExternalKernels(reference); }
};
#else
template <class Reference, class Tuned>
struct Kernels {
  static const inlay::detail::KernelSet& For(bool reference) {
    return reference ? inlay::detail::network_kernels<Reference, inlay::AllLayers>()
                     : inlay::detail::network_kernels<Tuned, inlay::AllLayers>();
  }
};

#ifdef INLAY_COMPAT_CPU_REF
using DefaultKernels = Kernels<inlay::CpuRef, inlay::CpuNative>;
#else
using DefaultKernels = Kernels<inlay::CpuNative, inlay::CpuNative>;
#endif
#endif

}  // namespace armnn::detail
