// Part of AllLayers.
#pragma once

#include "inlay/kernels/detection_output.hpp"

namespace inlay::detail {

using ShellLayers = LayerList<DetectionOutput>;

}  // namespace inlay::detail
