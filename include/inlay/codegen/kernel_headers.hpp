// Which header holds a layer's kernel, so that a generated model includes little.
#pragma once

#include <string_view>
#include <utility>

namespace inlay::detail {

/// A layer that is not listed costs only compile time.
constexpr std::string_view kernel_header(std::string_view layer) {
  constexpr std::pair<std::string_view, std::string_view> headers[]{
      {"AudioStage", "audio/stages"},
      {"Binary", "elementwise/binary"},
      {"BlockDense", "matmul/block_dense"},
      {"Cast", "elementwise/cast"},
      {"Concat", "movement/concat"},
      {"Conv", "conv/conv"},
      {"Custom", "kernel"},
      {"Dense", "matmul/dense"},
      {"Dequantize", "integer/quantize"},
      {"Gather", "movement/gather"},
      {"IntegerBinary", "integer/binary"},
      {"IntegerConv", "integer/product/kernel"},
      {"IntegerDense", "integer/product/kernel"},
      {"IntegerLstm", "integer/lstm"},
      {"IntegerMatMul", "integer/product/matmul"},
      {"IntegerPool", "integer/pool"},
      {"IntegerReduce", "integer/pool"},
      {"IntegerSoftmax", "integer/softmax"},
      {"IntegerSvdf", "integer/svdf"},
      {"Lookup", "integer/lookup"},
      {"Pad", "movement/pad"},
      {"Pool", "reduce/pool"},
      {"Quantize", "integer/quantize"},
      {"RealFourier", "audio/real_fourier"},
      {"Recurrent", "recurrent/recurrent"},
      {"Reduce", "reduce/reduce"},
      {"Select", "elementwise/select"},
      {"Slice", "movement/rearrange"},
      {"Softmax", "reduce/softmax"},
      {"Split", "movement/concat"},
      {"Transpose", "movement/rearrange"},
      {"Unary", "elementwise/unary"},
  };
  for (const auto& [name, header] : headers) {
    if (name == layer) {
      return header;
    }
  }
  return "all_layers";
}

}  // namespace inlay::detail
