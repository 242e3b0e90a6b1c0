// Part of AllLayers.
#pragma once

#include "inlay/kernels/kernel.hpp"

namespace inlay::detail {

using KernelsLayers = LayerList<>;

}  // namespace inlay::detail
