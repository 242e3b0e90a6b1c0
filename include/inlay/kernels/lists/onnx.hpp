// Part of AllLayers.
#pragma once

#include "inlay/kernels/numerical.hpp"
#include "inlay/kernels/require.hpp"
#include "inlay/kernels/sample.hpp"

namespace inlay::detail {

using OnnxLayers = LayerList<Require, GridSample, RegionPool, Determinant, Fourier>;

}  // namespace inlay::detail
