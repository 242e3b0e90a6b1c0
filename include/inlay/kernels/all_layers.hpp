// AllLayers: every layer of the library, with its kernels.
#pragma once

#include "inlay/kernels/conv/conv.hpp"
#include "inlay/kernels/conv/transpose.hpp"
#include "inlay/kernels/detection/detection.hpp"
#include "inlay/kernels/detection/detection_output.hpp"
#include "inlay/kernels/detection/suppression.hpp"
#include "inlay/kernels/elementwise/binary.hpp"
#include "inlay/kernels/elementwise/cast.hpp"
#include "inlay/kernels/elementwise/range.hpp"
#include "inlay/kernels/elementwise/require.hpp"
#include "inlay/kernels/elementwise/select.hpp"
#include "inlay/kernels/elementwise/unary.hpp"
#include "inlay/kernels/integer/binary.hpp"
#include "inlay/kernels/integer/lookup.hpp"
#include "inlay/kernels/integer/lstm.hpp"
#include "inlay/kernels/integer/pool.hpp"
#include "inlay/kernels/integer/product/kernel.hpp"
#include "inlay/kernels/integer/quantize.hpp"
#include "inlay/kernels/integer/resize.hpp"
#include "inlay/kernels/integer/softmax.hpp"
#include "inlay/kernels/matmul/dense.hpp"
#include "inlay/kernels/matmul/determinant.hpp"
#include "inlay/kernels/matmul/fourier.hpp"
#include "inlay/kernels/matmul/matmul.hpp"
#include "inlay/kernels/movement/concat.hpp"
#include "inlay/kernels/movement/gather.hpp"
#include "inlay/kernels/movement/nonzero_unique.hpp"
#include "inlay/kernels/movement/pad.hpp"
#include "inlay/kernels/movement/rearrange.hpp"
#include "inlay/kernels/movement/scatter.hpp"
#include "inlay/kernels/movement/views.hpp"
#include "inlay/kernels/recurrent/recurrent.hpp"
#include "inlay/kernels/reduce/along_axis.hpp"
#include "inlay/kernels/reduce/layer_norm.hpp"
#include "inlay/kernels/reduce/lrn.hpp"
#include "inlay/kernels/reduce/pool.hpp"
#include "inlay/kernels/reduce/reduce.hpp"
#include "inlay/kernels/reduce/softmax.hpp"
#include "inlay/kernels/sampling/resize.hpp"
#include "inlay/kernels/sampling/sample.hpp"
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
