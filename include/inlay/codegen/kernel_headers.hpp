// Which header holds a layer's kernel, so that a generated model includes little.
#pragma once

#include <string_view>
#include <utility>

namespace inlay::detail {

/// A layer that is not listed costs only compile time.
constexpr std::string_view kernel_header(std::string_view layer) {
  constexpr std::pair<std::string_view, std::string_view> headers[]{
      {"Binary", "binary"},
      {"Concat", "concat"},
      {"Conv", "conv"},
      {"Dense", "dense"},
      {"Dequantize", "quantize"},
      {"IntegerBinary", "integer_binary"},
      {"IntegerConv", "integer_conv"},
      {"IntegerDense", "integer_conv"},
      {"IntegerPool", "integer_pool"},
      {"IntegerReduce", "integer_pool"},
      {"IntegerSoftmax", "integer_softmax"},
      {"Lookup", "lookup"},
      {"Pad", "pad"},
      {"Pool", "pool"},
      {"Quantize", "quantize"},
      {"Reduce", "reduce"},
      {"Slice", "rearrange"},
      {"Softmax", "softmax"},
      {"Transpose", "rearrange"},
      {"Unary", "unary"},
  };
  for (const auto& [name, header] : headers) {
    if (name == layer) {
      return header;
    }
  }
  return "all_layers";
}

}  // namespace inlay::detail
