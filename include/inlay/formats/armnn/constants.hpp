// Rearranges constants for the writer, keeping their quantization.
#pragma once

#include "inlay/formats/armnn/model.hpp"

namespace inlay::detail::armnn {

/// `order` must be a permutation of the constant's axes.
[[gnu::cold]] inline Result<Constant> transposed(const Constant& original, const Dims& order) {
  const Tensor& source = original.data;
  Constant constant{original.type};
  const Shape shape = permute(source.shape(), order);
  const Dims strides = permute(strides_of(source.shape()), order);
  INLAY_TRY_ASSIGN(constant.data, Tensor::allocate({source.type(), shape}));
  const std::size_t width = size_of(source.type());
  for (std::size_t i = 0, count = source.size(); i < count; ++i) {
    std::size_t from = 0;
    for (std::size_t axis = shape.rank(), rest = i; axis-- > 0; rest /= static_cast<std::size_t>(shape[axis])) {
      from += rest % static_cast<std::size_t>(shape[axis]) * static_cast<std::size_t>(strides[axis]);
    }
    copy_bytes(constant.data.mutable_data<std::byte>() + i * width, source.data<std::byte>() + from * width, width);
  }
  constant.type.shape = shape;
  constant.type.axis = static_cast<std::uint32_t>(inverse_permutation(order).at_or(constant.type.axis, 0));
  return constant;
}

inline Result<Constant> reshaped(Constant constant, const Shape& shape) {
  INLAY_TRY_ASSIGN(constant.data, constant.data.reshaped(shape));
  constant.type.shape = shape;
  return constant;
}

/// The float32 numbers that a constant's integers stand for.
[[gnu::cold]] inline Result<Constant> dequantized(const Constant& constant) {
  const TensorType& type = constant.type;
  INLAY_TRY_ASSIGN(Tensor reals, Tensor::allocate({DType::Float32, type.shape}));
  const std::size_t run = type.shape.count(type.axis + 1);
  for (std::size_t i = 0, count = reals.size(); i < count; ++i) {
    const float scale = type.scales[i / run % type.scales.size()];
    reals.mutable_data<float>()[i] = static_cast<float>(constant.data.integer(i) - type.offset) * scale;
  }
  return Constant{{ElementType::Float32, type.shape}, reals};
}

/// Depthwise weights for `channels` input channels, from one of the two layouts into the other.
inline Result<Constant> other_depthwise_layout(const Constant& weights, std::int64_t channels, bool multiplier_first) {
  const Shape s = weights.type.shape;
  if (s.rank() != 4 || channels < 1 || (multiplier_first ? s[1] != channels : s[0] != 1 || s[3] % channels != 0)) {
    return malformed("the weights {} do not suit {} input channels", s, channels);
  }
  Constant result = weights;
  if (multiplier_first) {
    INLAY_TRY_ASSIGN(result, transposed(result, {2, 3, 1, 0}));
    INLAY_TRY_ASSIGN(result, reshaped(result, {1, s[2], s[3], s[0] * s[1]}));
  } else {
    INLAY_TRY_ASSIGN(result, reshaped(result, {s[1], s[2], channels, s[3] / channels}));
    INLAY_TRY_ASSIGN(result, transposed(result, {3, 2, 0, 1}));
  }
  // In both layouts the scales go by output channel.
  result.type.axis = multiplier_first ? 3 : 0;
  return result;
}

}  // namespace inlay::detail::armnn
