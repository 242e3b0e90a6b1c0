// Part of AllLayers.
#pragma once

#include "inlay/kernels/kernel.hpp"

namespace inlay::detail {

using ShellLayers = LayerList<>;

}  // namespace inlay::detail
