// AllLayers: every layer of the library, with its kernels.
#pragma once

#include "inlay/kernels/binary.hpp"
#include "inlay/kernels/conv.hpp"
#include "inlay/kernels/conv_transpose.hpp"
#include "inlay/kernels/dense.hpp"
#include "inlay/kernels/integer_binary.hpp"
#include "inlay/kernels/integer_conv.hpp"
#include "inlay/kernels/layer_norm.hpp"
#include "inlay/kernels/lists/armnn.hpp"
#include "inlay/kernels/lists/kernels.hpp"
#include "inlay/kernels/lists/onnx.hpp"
#include "inlay/kernels/lists/shell.hpp"
#include "inlay/kernels/matmul.hpp"
#include "inlay/kernels/pool.hpp"
#include "inlay/kernels/quantize.hpp"
#include "inlay/kernels/softmax.hpp"
#include "inlay/kernels/unary.hpp"
#include "inlay/kernels/views.hpp"
#include "inlay/layers/control_flow.hpp"

namespace inlay {

using AllLayers = JoinLayers<
    LayerList<Unary, Binary, Conv, ConvTranspose, Pool, Dense, MatMul, Softmax, LayerNorm, Reshape, Squeeze, Unsqueeze,
              Flatten, ShapeOf, Quantize, Dequantize, If, Loop, IntegerConv, IntegerDense, IntegerBinary>,
    detail::KernelsLayers, detail::OnnxLayers, detail::ArmnnLayers, detail::ShellLayers>;

}  // namespace inlay
