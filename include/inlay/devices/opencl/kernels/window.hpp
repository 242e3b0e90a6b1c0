// A sliding window's numbers, as macros for the kernels of convolution and pooling.
#pragma once

#include "inlay/devices/opencl/kernels/source.hpp"
#include "inlay/kernels/common/geometry.hpp"

namespace inlay::detail::opencl {

/// Kernels work out coordinates in 32 bits.
inline std::string refuse_window(const Window& window, const Dims& kernel) {
  constexpr std::int64_t most = 1 << 14;
  for (const Dims& list : {kernel, window.strides, window.dilations, window.pads_begin, window.pads_end}) {
    if (std::any_of(list.begin(), list.end(), [](std::int64_t number) { return number > most; })) {
      return format("its window has a size, step or padding over {}", most);
    }
  }
  return "";
}

/// IN_X, OUT_X, TAPS_X, STRIDE_X, DILATION_X, BEFORE_X and AFTER_X, and the same for Y and Z.
inline void define_window(KernelSource& kernel, const Geometry& g) {
  for (const auto& [name, a] : {std::pair("X", g.width), std::pair("Y", g.height), std::pair("Z", g.depth)}) {
    kernel.define(format("IN_{}", name), a.input);
    kernel.define(format("OUT_{}", name), a.output);
    kernel.define(format("TAPS_{}", name), a.kernel);
    kernel.define(format("STRIDE_{}", name), a.stride);
    kernel.define(format("DILATION_{}", name), a.dilation);
    kernel.define(format("BEFORE_{}", name), a.pad_begin);
    kernel.define(format("AFTER_{}", name), a.pad_end);
  }
  kernel.define("IN_CHANNELS", static_cast<std::int64_t>(g.channels));
}

}  // namespace inlay::detail::opencl
