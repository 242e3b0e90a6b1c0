// Part of AllLayers: data movement, reductions, selection and recurrence.
#pragma once

#include "inlay/kernels/cast.hpp"
#include "inlay/kernels/concat.hpp"
#include "inlay/kernels/detection.hpp"
#include "inlay/kernels/gather.hpp"
#include "inlay/kernels/integer_lstm.hpp"
#include "inlay/kernels/integer_pool.hpp"
#include "inlay/kernels/integer_resize.hpp"
#include "inlay/kernels/integer_softmax.hpp"
#include "inlay/kernels/lanes.hpp"
#include "inlay/kernels/lookup.hpp"
#include "inlay/kernels/lrn.hpp"
#include "inlay/kernels/pad.hpp"
#include "inlay/kernels/range.hpp"
#include "inlay/kernels/rearrange.hpp"
#include "inlay/kernels/recurrent.hpp"
#include "inlay/kernels/reduce.hpp"
#include "inlay/kernels/resize.hpp"
#include "inlay/kernels/scatter.hpp"
#include "inlay/kernels/select.hpp"
#include "inlay/kernels/selection.hpp"
#include "inlay/kernels/suppression.hpp"

namespace inlay::detail {

using KernelsLayers =
    LayerList<Cast, Select, Lrn, Reduce, ArgReduce, Accumulate, TopK, Transpose, DepthToSpace, SpaceToDepth, Concat,
              Split, Slice, Pad, Expand, Tile, Gather, GatherElements, GatherNd, ScatterElements, ScatterNd, Range,
              Resize, NonZero, NonMaxSuppression, Unique, Recurrent, IntegerLstm, DetectionPostProcess, Lookup,
              IntegerPool, IntegerReduce, IntegerSoftmax, IntegerResize>;

}  // namespace inlay::detail
