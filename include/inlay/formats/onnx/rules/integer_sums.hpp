// MatMulInteger and ConvInteger, whose results are exact int32 sums. Constant weights get the tuned integer layers.
#pragma once

#include "inlay/formats/onnx/windows.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/quantize.hpp"

namespace inlay::detail::onnx::rules {

/// x - zero point, in int32. A list of zero points runs along `axis`.
inline Term centred(Term x, Term zero_point, std::int64_t axis) {
  x = cast(x, DType::Int32);
  if (!zero_point) {
    return x;
  }
  zero_point = cast(zero_point, DType::Int32);
  if (zero_point.shape().product() == 1) {
    return x - as_scalar(zero_point);
  }
  return x - (zero_point.shape().rank() == 1 ? along_axis(zero_point, x, axis) : zero_point);
}

/// The one value that all of a constant's elements have. An absent term holds zeros.
inline std::optional<std::int64_t> uniform_value(Term term) {
  const Tensor data = term.data();
  if (!data || data.size() == 0) {
    return term ? std::nullopt : std::optional<std::int64_t>(0);
  }
  for (std::size_t i = 1; i < data.size(); ++i) {
    if (data.integer(i) != data.integer(0)) {
      return std::nullopt;
    }
  }
  return data.integer(0);
}

/// Moves an axis of 8-bit weights to the end. The layers need constants even where the passes do not run.
inline Result<Tensor> with_axis_last(const Tensor& weights, std::size_t axis) {
  Shape shape = weights.shape();
  const std::size_t rows = shape.count(axis, axis + 1);
  const std::size_t columns = shape.count(axis + 1);
  std::rotate(shape.begin() + axis, shape.begin() + axis + 1, shape.end());
  INLAY_TRY_ASSIGN(Tensor result, Tensor::allocate({weights.type(), shape}));
  auto* target = result.mutable_data<std::byte>();
  for (std::size_t first = 0, count = weights.size(); first < count; first += rows * columns) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = 0; row < rows; ++row) {
        *target++ = weights.data<std::byte>()[first + row * columns + column];
      }
    }
  }
  return result;
}

struct StoredProduct {
  IntegerProduct product;
  Term x;
  Term weights;
  Term scale;
};

/// Null unless the weights are constants with one zero point, and the input has one too.
inline std::optional<StoredProduct> stored_product(Call& c, std::size_t summed_axis) {
  Term x = c.input(0);
  const Tensor weights = c.input(1).data();
  const Term zero_point = c.optional(2);
  const std::optional<std::int64_t> weight_zero_point = uniform_value(c.optional(3));
  if (!weights || weights.shape().rank() <= summed_axis || size_of(weights.type()) != 1 || size_of(x.type()) != 1 ||
      !weight_zero_point || (zero_point && zero_point.shape().product() != 1)) {
    return std::nullopt;
  }
  const Term scale = x.scalar(1, DType::Float32);
  const std::optional<std::int64_t> fixed = uniform_value(zero_point);
  if (!fixed) {
    // Dequantize subtracts with vectors, and its small whole numbers are exact.
    x = cast(add(Dequantize{}, {x, scale, zero_point}), DType::Int16);
  }
  return StoredProduct{{{1, fixed.value_or(0)}, *weight_zero_point, {.type = DType::Int32}},
                       x,
                       x.constant(with_axis_last(weights, summed_axis)),
                       scale};
}

inline Term mat_mul_integer(Call& c) {
  if (const auto stored = c.input(1).shape().rank() == 2 ? stored_product(c, 0) : std::nullopt) {
    return add(IntegerDense{stored->product}, {stored->x, stored->weights, c.none(), stored->scale});
  }
  return matmul(centred(c.input(0), c.optional(2), -2), centred(c.input(1), c.optional(3), -1));
}

/// Never a float convolution, which cannot hold long sums exactly.
inline Term conv_integer(Call& c) {
  const std::size_t rank = convolution_rank(c, c.input(0), c.input(1));
  const Window window = read_window(c, rank - 2);
  if (const auto stored = stored_product(c, 1)) {
    const IntegerConv layer{window, c.bounded("group", 1, 1), stored->product};
    return channels_first(add(layer, {channels_last(stored->x, rank), stored->weights, c.none(), stored->scale}), rank);
  }
  const Term x = centred(c.with_rank(c.input(0), rank), c.optional(2), 1);
  const Term weights = centred(c.input(1), c.optional(3), 0);
  const Taps taps = window_taps(window, rank - 2, shape_of(x, 2), shape_of(weights, 2));
  return convolve_columns(c, unfold(x, taps), extent(x, 0), weights, taps);
}

}  // namespace inlay::detail::onnx::rules
