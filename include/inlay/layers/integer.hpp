// Convolution, dense and elementwise layers on quantized tensors. The passes make them from Dequantize and Quantize
// patterns. Every backend gives the same bits.
#pragma once

#include "inlay/layers/binary.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/requantize.hpp"

namespace inlay {

/// Inputs: x, 8-bit weights, bias (in units of input scale times weight scale)?, weight scales (one, or one per output
/// channel). All but x are constants. Sums wrap at 32 bits, or at 64 for int16. An Int32 output is the sums themselves.
struct IntegerProduct {
  IntegerScale input{};
  std::int64_t weight_zero_point = 0;
  IntegerOutput output{};

  [[gnu::cold]] void fields(Fields& field) {
    field(50, "input_scale", input.scale);
    field(51, "input_zero_point", input.zero_point);
    field(52, "weight_zero_point", weight_zero_point);
    output.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::check_quantization(input, "the input", in.type(0)));
    INLAY_TRY(detail::check_quantization(IntegerScale{1, weight_zero_point}, "the weights", in.type(1)));
    INLAY_TRY(in.expect_integer(2, "the bias"));
    if (size_of(in.type(1)) != 1 || !in.has(3) || in.type(3) != DType::Float32 ||
        (in.shape(3).product() != 1 && in.shape(3).product() != in.shape(1).at_or(0, 1))) {
      return detail::malformed("it needs 8-bit weights, with one float32 scale or one per output channel");
    }
    in.output().type = output.type;
    return output.type == DType::Int32 ? Status() : detail::infer_integer_output(output, in);
  }
};

/// Conv, with the inputs of IntegerProduct.
struct IntegerConv {
  static constexpr LayerTraits traits{.id = 42, .name = "IntegerConv", .inputs = {2, 4}, .takes_unranked = true};

  Window window{};
  std::int64_t groups = 1;
  IntegerProduct product{};

  [[gnu::cold]] void fields(Fields& field) {
    window.fields(field);
    field(1, "groups", groups);
    product.fields(field);
  }

  Status infer_types(Inference& in) const { return product.infer_types(in); }
  Status infer_shapes(Inference& in) const { return detail::infer_convolution(in, window, groups); }
};

/// Dense, with the inputs of IntegerProduct.
struct IntegerDense {
  static constexpr LayerTraits traits{.id = 43, .name = "IntegerDense", .inputs = {2, 4}, .takes_unranked = true};

  IntegerProduct product{};

  void fields(Fields& field) { product.fields(field); }

  Status infer_types(Inference& in) const { return product.infer_types(in); }
  static Status infer_shapes(Inference& in) { return detail::infer_dense(in); }
};

namespace detail {

/// No sum of so many products of bytes, less their zero points, wraps at 32 bits.
inline constexpr std::int64_t longest_byte_sum = max_extent / (std::int64_t{255} * 255);

}  // namespace detail

/// Inputs: a, b, of 8-bit types. A MatMul of two activations, with the arithmetic of IntegerProduct.
struct IntegerMatMul {
  static constexpr LayerTraits traits{.id = 45, .name = "IntegerMatMul", .inputs = {2}};

  /// As in MatMul.
  bool transpose_b = false;
  IntegerScale a{};
  IntegerScale b{};
  IntegerOutput output{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "transpose_b", transpose_b);
    field(2, "a_scale", a.scale);
    field(3, "a_zero_point", a.zero_point);
    field(4, "b_scale", b.scale);
    field(5, "b_zero_point", b.zero_point);
    output.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    if (size_of(in.type(0)) != 1 || size_of(in.type(1)) != 1 ||
        !(a.scale * b.scale / output.quantization.scale < 0x1p8F)) {
      return detail::malformed("it needs 8-bit inputs, whose scales multiply to less than 256 times the output's");
    }
    INLAY_TRY(detail::check_quantization(a, "the first factor", in.type(0)));
    INLAY_TRY(detail::check_quantization(b, "the second factor", in.type(1)));
    return detail::infer_integer_output(output, in);
  }

  Status infer_shapes(Inference& in) const { return MatMul{false, transpose_b}.infer_shapes(in); }
};

/// Inputs: a, b, of the output's type. Add, Sub or Mul, with broadcasting.
struct IntegerBinary {
  static constexpr LayerTraits traits{.id = 44, .name = "IntegerBinary", .inputs = {2}};

  BinaryOp op = BinaryOp::Add;
  IntegerScale a{};
  IntegerScale b{};
  IntegerOutput output{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "a_scale", a.scale);
    field(3, "a_zero_point", a.zero_point);
    field(4, "b_scale", b.scale);
    field(5, "b_zero_point", b.zero_point);
    output.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    if (op > BinaryOp::Mul) {
      return detail::unsupported("{} has no integer form", op);
    }
    INLAY_TRY(in.expect_type(0, "the first input", output.type));
    INLAY_TRY(in.expect_same_types());
    INLAY_TRY(detail::check_quantization(a, "the first input", output.type));
    INLAY_TRY(detail::check_quantization(b, "the second input", output.type));
    return detail::infer_integer_output(output, in);
  }

  static Status infer_shapes(Inference& in) { return Binary::infer_shapes(in); }
};

}  // namespace inlay
