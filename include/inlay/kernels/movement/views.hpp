// Kernels of the layers that only concern shapes.
#pragma once

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/views.hpp"

namespace inlay {

/// The planner points a view at its input, so there is nothing to do.
template <Layer View, class Backend>
  requires(View::traits.view)
struct Kernel<View, Backend> {
  struct Params {};

  static Status configure(const View& /*layer*/, Setup& /*setup*/, Params& /*params*/) { return {}; }
  static void run(const Params& /*params*/, const Operands& /*io*/) {}
};

template <class Backend>
struct Kernel<ShapeOf, Backend> {
  using Params = Ints;

  [[gnu::cold]] static Status configure(const ShapeOf& layer, Setup& setup, Params& extents) {
    extents = layer.infer_elements(setup);
    return {};
  }

  static void run(const Params& extents, const Operands& io) {
    std::copy(extents.begin(), extents.end(), io.output<std::int64_t>());
  }
};

}  // namespace inlay
