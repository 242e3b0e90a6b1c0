// Dense layers on float tensors, whose weights stay as the integers that they came as.
#pragma once

#include "inlay/layers/unary.hpp"

namespace inlay {
namespace detail {

/// For both layers. The scales and the zero points have the shape `scaled`.
[[gnu::cold]] inline Status infer_quantized_dense(Inference& in, std::int64_t depth, const Shape& scaled) {
  const std::int64_t columns = in.shape(1)[0];
  if (depth < 1 || columns < 1) {
    return unsupported("its weights are empty");
  }
  INLAY_TRY(in.expect_rank(0, "the input", 1));
  INLAY_TRY(in.expect_shape(2, "the scale", scaled));
  INLAY_TRY(in.expect_shape(3, "the zero point", scaled));
  INLAY_TRY(in.expect_shape(4, "the bias", {columns}));
  Shape shape = in.shape(0);
  if (shape.ranked() && !extents_agree(std::exchange(shape.back(), columns), depth)) {
    return malformed("the input has shape {}, but the weights take rows of {}", in.shape(0), depth);
  }
  return in.yield(shape);
}

inline Status require_constant_weights(const Inputs& in) {
  const bool known = in.known(1) && in.known(2) && in.absent_or_known(3) && in.absent_or_known(4);
  return known ? Status() : unsupported("its weights, scales, zero points and bias must be constants");
}

}  // namespace detail

/// Inputs: x [..., depth], weights [N, blocks, bytes of a block], scales [N, blocks], zero points [N, blocks]?,
/// bias [N]?. All but x are constants. A weight stands for (weight - zero point) * scale.
///
/// Weights and zero points are unsigned. With 4 bits, a byte holds two weights, the first in its low half, but only one
/// zero point. The default one is half the range. The last block of each row is padded.
struct BlockDense {
  static constexpr LayerTraits traits{.id = 90, .name = "BlockDense", .inputs = {3, 5}, .takes_unranked = true};

  std::int64_t depth = 0;
  /// 4 or 8.
  std::int64_t bits = 4;
  /// Whether each 32 elements of a row of x are first rounded, to whole multiples of their largest magnitude / 127.
  /// That is several times faster. It needs 4 bits, and blocks of a multiple of 32.
  bool rounds_input = false;
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "depth", depth);
    field(2, "bits", bits);
    field(3, "rounds_input", rounds_input);
    activation.activation_fields(field);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the input"));
    INLAY_TRY(in.expect_type(1, "the weight matrix", DType::UInt8));
    INLAY_TRY(in.expect_float(2, "the scale"));
    INLAY_TRY(in.expect_type(3, "the zero point", DType::UInt8));
    return in.expect_float(4, "the bias");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const Shape& weights = in.shape(1);
    if (bits != 4 && bits != 8) {
      return detail::unsupported("weights of {} bits are not supported", bits);
    }
    const std::int64_t block = weights.rank() == 3 && weights.is_static() ? weights[2] * 8 / bits : 0;
    if (block == 0 || depth < 0 || depth > max_extent / 2 || detail::divide_up(depth, block) != weights[1]) {
      return detail::malformed("weights of shape {} are not blocks for rows of {}", weights, depth);
    }
    if (rounds_input && (bits != 4 || block % 32 != 0)) {
      return detail::unsupported("rounding the input needs 4 bits, in blocks of a multiple of 32");
    }
    return detail::infer_quantized_dense(in, depth, {weights[0], weights[1]});
  }
};

/// Inputs: x [..., K], weights [N, K] of 8 bits, scales [N], zero points [N]? (of the weights' type), bias [N]?. All
/// but x are constants.
///
/// Each run rounds x to 256 steps that span its range and 0, as ONNX's DynamicQuantizeLinear does, and multiplies
/// integers. A range that is not finite gives NaN.
struct DynamicDense {
  static constexpr LayerTraits traits{.id = 91, .name = "DynamicDense", .inputs = {3, 5}, .takes_unranked = true};

  /// Whether each row has a range of its own, which is more exact.
  bool by_row = false;
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "by_row", by_row);
    activation.activation_fields(field);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the input"));
    INLAY_TRY(in.expect_type(1, "the weight matrix", in.type(1) == DType::UInt8 ? DType::UInt8 : DType::Int8));
    INLAY_TRY(in.expect_float(2, "the scale"));
    INLAY_TRY(in.expect_type(3, "the zero point", in.type(1)));
    return in.expect_float(4, "the bias");
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    const Shape& weights = in.shape(1);
    if (weights.rank() != 2 || !weights.is_static()) {
      return detail::malformed("the weights have shape {}, expected a matrix", weights);
    }
    return detail::infer_quantized_dense(in, weights[1], {weights[0]});
  }
};

}  // namespace inlay
