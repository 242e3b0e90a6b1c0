// Part of AllLayers.
#pragma once

#include "inlay/kernels/kernel.hpp"

namespace inlay::detail {

using ArmnnLayers = LayerList<>;

}  // namespace inlay::detail
