// CpuRef: the backend that judges the others. It has a kernel of its own, written as the layer's definition, for every
// layer that has a tuned path, and its plan shares no memory and fuses nothing. Opt-in, since it needs Eigen. Include
// it before anything instantiates a kernel for it.
#pragma once

#include "inlay/backends/reference/elementwise.hpp"
#include "inlay/backends/reference/integer.hpp"
#include "inlay/backends/reference/matrix.hpp"
#include "inlay/backends/reference/movement.hpp"
#include "inlay/backends/reference/recurrent.hpp"
#include "inlay/backends/reference/resize.hpp"
#include "inlay/backends/reference/rows.hpp"
#include "inlay/backends/reference/spatial.hpp"
#include "inlay/backends/reference/transformer.hpp"
