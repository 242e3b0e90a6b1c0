// Finds ONNX's dynamic quantization, as the parser writes it: DynamicQuantizeLinear, MatMulInteger, a cast, and the
// product of the two scales.
#pragma once

#include "inlay/layers/integer.hpp"
#include "inlay/layers/quantized_dense.hpp"
#include "inlay/passes/fold.hpp"
#include "inlay/passes/patterns.hpp"

namespace inlay::detail {

class DynamicDenseFinder {
 public:
  [[gnu::cold]] static bool rule(Rewriter& r, const Node& node) {
    const Binary* scaling = plain_binary(&node);
    if (scaling == nullptr || scaling->op != BinaryOp::Mul || r.type(node.outputs[0]) != DType::Float32 ||
        !r.evaluator().has(DynamicDense::traits)) {
      return false;
    }
    DynamicDenseFinder finder(r);
    return finder.replace(node, node.inputs[0], node.inputs[1]) || finder.replace(node, node.inputs[1], node.inputs[0]);
  }

 private:
  /// Integers less a zero point, which may be absent.
  struct Centred {
    ValueId stored = no_value;
    ValueId zero_point = no_value;
  };

  explicit DynamicDenseFinder(Rewriter& r) : r_(r) {}

  /// Input i of the value's producer, if that is such a layer.
  template <Layer L>
  [[nodiscard]] ValueId input_of(ValueId id, std::size_t i = 0) const {
    return r_.made_by<L>(id) != nullptr ? r_.source(id, i) : no_value;
  }

  [[nodiscard]] ValueId input_of(BinaryOp op, ValueId id, std::size_t i = 0) const {
    return is_binary(r_, id, op) ? r_.source(id, i) : no_value;
  }

  /// The left operand, if the right one is that number.
  [[nodiscard]] ValueId left_of(BinaryOp op, ValueId id, double number) const {
    return r_.scalar(input_of(op, id, 1)) == number ? r_.source(id) : no_value;
  }

  [[nodiscard]] ValueId reduced_by(ReduceOp op, ValueId id) const {
    const Reduce* reduce = r_.made_by<Reduce>(id);
    const bool of_all = reduce != nullptr && reduce->op == op && !reduce->keep_dims && r_.source(id, 1) == no_value;
    return of_all && r_.shape(id).ranked() && r_.shape(id).rank() == 0 ? r_.source(id) : no_value;
  }

  [[nodiscard]] bool is_quantized_by(ValueId id, ValueId scale) const {
    const Quantize* layer = r_.made_by<Quantize>(id);
    return layer != nullptr && layer->to == DType::UInt8 && layer->rounding == Rounding::NearestEven &&
           r_.source(id, 1) == scale;
  }

  /// The float tensor, if these are the three results of its DynamicQuantizeLinear.
  [[nodiscard, gnu::cold]] ValueId dynamically_quantized(const Centred& input, ValueId scale) const {
    if (!is_quantized_by(input.stored, scale) || !is_quantized_by(input.zero_point, scale) ||
        r_.source(input.stored, 2) != input.zero_point || r_.source(input.zero_point, 2) != no_value ||
        !is_unary(r_, r_.source(input.zero_point), UnaryOp::Neg)) {
      return no_value;
    }
    const ValueId x = r_.source(input.stored);
    const ValueId low = r_.source(r_.source(input.zero_point));
    const ValueId width = left_of(BinaryOp::Div, input_of<Select>(scale, 1), 255);
    const ValueId high = input_of(BinaryOp::Sub, width);
    const bool spans_x = input_of(BinaryOp::Sub, width, 1) == low &&
                         reduced_by(ReduceOp::Min, left_of(BinaryOp::Min, low, 0)) == x &&
                         reduced_by(ReduceOp::Max, left_of(BinaryOp::Max, high, 0)) == x;
    const bool is_one_for_zeros =
        left_of(BinaryOp::Greater, input_of<Select>(scale), 0) == width && r_.scalar(input_of<Select>(scale, 2)) == 1;
    return spans_x && is_one_for_zeros && r_.type(x) == DType::Float32 ? x : no_value;
  }

  /// Looks through a cast to a wider integer.
  [[nodiscard]] ValueId uncast(ValueId id) const {
    const Cast* cast = r_.made_by<Cast>(id);
    return cast != nullptr && !cast->bitwise && cast->to == DType::Int32 ? r_.source(id) : id;
  }

  [[nodiscard]] Centred centred(ValueId id) const {
    if (!is_binary(r_, id, BinaryOp::Sub)) {
      return {uncast(id)};
    }
    // A list of zero points must still run along the last axis.
    const ValueId zero_point = r_.source(id, 1);
    const bool is_reshaped = r_.made_by<Reshape>(zero_point) != nullptr && r_.shape(zero_point).rank() <= 1;
    return {uncast(r_.source(id)), uncast(is_reshaped ? r_.source(zero_point) : zero_point)};
  }

  [[nodiscard]] bool is_one_or_by_column(ValueId id, std::int64_t columns) const {
    return r_.is_constant(id) && r_.shape(id).rank() <= 1 &&
           (r_.shape(id).product() == 1 || r_.shape(id).product() == columns);
  }

  /// Empty if a value would change.
  static Tensor by_column(const Tensor& given, DType type, std::int64_t columns) {
    Result<Tensor> list = Tensor::allocate({type, {columns}});
    for (std::size_t i = 0; list && i < list->size(); ++i) {
      store_element(type, list->mutable_data(), i, given.real(i % given.size()));
      if (list->real(i) != given.real(i % given.size())) {
        return {};
      }
    }
    return list ? *list : Tensor();
  }

  [[gnu::cold]] bool replace(const Node& node, ValueId real_sums, ValueId scales) {
    const ValueId sums = input_of<Cast>(real_sums);
    const auto* dense = r_.made_by<IntegerDense>(sums);
    const auto* product = r_.made_by<MatMul>(sums);
    if (!is_binary(r_, scales, BinaryOp::Mul) || (dense == nullptr && product == nullptr) ||
        r_.type(sums) != DType::Int32 || r_.made_by<Cast>(real_sums)->bitwise) {
      return false;
    }
    Centred input = centred(r_.source(sums));
    Centred weights = centred(r_.source(sums, 1));
    if (dense != nullptr) {
      const ValueId shifted = input_of<Cast>(r_.source(sums));
      if (r_.scalar(input_of<Dequantize>(shifted, 1)) != 1 || r_.type(r_.source(sums)) != DType::Int16 ||
          dense->product.input.zero_point != 0 || r_.source(sums, 2) != no_value) {
        return false;
      }
      input = {r_.source(shifted), r_.source(shifted, 2)};
      weights.zero_point = r_.ints(Dims{dense->product.weight_zero_point});
    } else if (product->transpose_a || product->transpose_b) {
      return false;
    }

    const std::size_t constant_side = r_.is_constant(r_.source(scales)) ? 0 : 1;
    const ValueId weight_scale = r_.source(scales, constant_side);
    const ValueId x = dynamically_quantized(input, r_.source(scales, 1 - constant_side));
    const Tensor stored = r_.data(weights.stored);
    if (x == no_value || !stored || stored.shape().rank() != 2 || stored.size() == 0 ||
        (stored.type() != DType::Int8 && stored.type() != DType::UInt8) || r_.shape(x).rank() == 0) {
      return false;
    }
    const std::int64_t columns = stored.shape()[r_.made_by<MatMul>(sums) != nullptr ? 1 : 0];
    const ValueId zero_point = weights.zero_point != no_value ? weights.zero_point : r_.ints(Dims{0});
    if (!is_one_or_by_column(weight_scale, columns) || !is_one_or_by_column(zero_point, columns)) {
      return false;
    }
    const Tensor scale_list = by_column(r_.data(weight_scale), DType::Float32, columns);
    const Tensor zero_points = by_column(r_.data(zero_point), stored.type(), columns);
    if (!scale_list || !zero_points) {
      return false;
    }
    r_.label(r_.producer(sums)->name);
    const ValueId rows = dense != nullptr ? weights.stored : r_.emit(Transpose{}, {weights.stored});
    return r_.emit_as(node.outputs, DynamicDense{}, {x, rows, r_.constant(scale_list), r_.constant(zero_points)});
  }

  Rewriter& r_;
};

}  // namespace inlay::detail
