// Part of AllLayers.
#pragma once

#include "inlay/kernels/kernel.hpp"

namespace inlay::detail {

using OnnxLayers = LayerList<>;

}  // namespace inlay::detail
