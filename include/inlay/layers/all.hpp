// AllLayers: every layer of the library.
#pragma once

#include "inlay/layers/attention.hpp"
#include "inlay/layers/audio.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/control_flow.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/detection.hpp"
#include "inlay/layers/detection_output.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/integer_lstm.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/layers/integer_svdf.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/numerical.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/quantized_dense.hpp"
#include "inlay/layers/random.hpp"
#include "inlay/layers/recurrent.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/require.hpp"
#include "inlay/layers/resize.hpp"
#include "inlay/layers/sample.hpp"
#include "inlay/layers/scatter.hpp"
#include "inlay/layers/selection.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/slice.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/layers/unary.hpp"
#include "inlay/layers/views.hpp"

namespace inlay {

using AllLayers =
    LayerList<Accumulate, ArgReduce, Attention, AudioStage, Binary, BlockDense, CacheUpdate, Cast, Concat, Conv,
              ConvTranspose, Dense, DepthToSpace, Dequantize, DetectionOutput, DetectionPostProcess, Determinant,
              DynamicDense, Expand, Flatten, Fourier, Gather, GatherElements, GatherNd, GridSample, If, IntegerBinary,
              IntegerConv, IntegerDense, IntegerLstm, IntegerMatMul, IntegerPool, IntegerReduce, IntegerResize,
              IntegerSoftmax, IntegerSvdf, LayerNorm, Lookup, Loop, Lrn, MatMul, NonMaxSuppression, NonZero, Pad, Pool,
              Quantize, RandomNumbers, Range, RealFourier, Recurrent, Reduce, RegionPool, Require, Reshape, Resize,
              ScatterElements, ScatterNd, Select, ShapeOf, Slice, Softmax, SpaceToDepth, Split, Squeeze, Tile, TopK,
              Transpose, Unary, Unique, Unsqueeze>;

}  // namespace inlay
