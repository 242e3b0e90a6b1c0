// AllLayers: every layer of the library, with its kernels.
#pragma once

#include "inlay/kernels/binary.hpp"
#include "inlay/kernels/cast.hpp"
#include "inlay/kernels/concat.hpp"
#include "inlay/kernels/conv.hpp"
#include "inlay/kernels/conv_transpose.hpp"
#include "inlay/kernels/dense.hpp"
#include "inlay/kernels/detection.hpp"
#include "inlay/kernels/detection_output.hpp"
#include "inlay/kernels/fourier.hpp"
#include "inlay/kernels/gather.hpp"
#include "inlay/kernels/integer_binary.hpp"
#include "inlay/kernels/integer_conv.hpp"
#include "inlay/kernels/integer_lstm.hpp"
#include "inlay/kernels/integer_pool.hpp"
#include "inlay/kernels/integer_resize.hpp"
#include "inlay/kernels/integer_softmax.hpp"
#include "inlay/kernels/lanes.hpp"
#include "inlay/kernels/layer_norm.hpp"
#include "inlay/kernels/lookup.hpp"
#include "inlay/kernels/lrn.hpp"
#include "inlay/kernels/matmul.hpp"
#include "inlay/kernels/numerical.hpp"
#include "inlay/kernels/pad.hpp"
#include "inlay/kernels/pool.hpp"
#include "inlay/kernels/quantize.hpp"
#include "inlay/kernels/range.hpp"
#include "inlay/kernels/rearrange.hpp"
#include "inlay/kernels/recurrent.hpp"
#include "inlay/kernels/reduce.hpp"
#include "inlay/kernels/require.hpp"
#include "inlay/kernels/resize.hpp"
#include "inlay/kernels/sample.hpp"
#include "inlay/kernels/scatter.hpp"
#include "inlay/kernels/select.hpp"
#include "inlay/kernels/selection.hpp"
#include "inlay/kernels/softmax.hpp"
#include "inlay/kernels/suppression.hpp"
#include "inlay/kernels/unary.hpp"
#include "inlay/kernels/views.hpp"
#include "inlay/layers/control_flow.hpp"

namespace inlay {

using AllLayers =
    LayerList<Accumulate, ArgReduce, Binary, Cast, Concat, Conv, ConvTranspose, Dense, DepthToSpace, Dequantize,
              DetectionOutput, DetectionPostProcess, Determinant, Expand, Flatten, Fourier, Gather, GatherElements,
              GatherNd, GridSample, If, IntegerBinary, IntegerConv, IntegerDense, IntegerLstm, IntegerPool,
              IntegerReduce, IntegerResize, IntegerSoftmax, LayerNorm, Lookup, Loop, Lrn, MatMul, NonMaxSuppression,
              NonZero, Pad, Pool, Quantize, Range, Recurrent, Reduce, RegionPool, Require, Reshape, Resize,
              ScatterElements, ScatterNd, Select, ShapeOf, Slice, Softmax, SpaceToDepth, Split, Squeeze, Tile, TopK,
              Transpose, Unary, Unique, Unsqueeze>;

}  // namespace inlay
