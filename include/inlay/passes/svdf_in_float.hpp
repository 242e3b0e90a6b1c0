// Takes an IntegerSvdf apart into float layers, for a layer list that lacks it. A result may then be one step off.
#pragma once

#include "inlay/layers/binary.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/integer_svdf.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/slice.hpp"
#include "inlay/layers/views.hpp"
#include "inlay/passes/rewriter.hpp"

namespace inlay::detail {

[[gnu::cold]] inline bool svdf_in_float(Rewriter& r, const Node& node) {
  const auto* layer = node.op.get_if<IntegerSvdf>();
  if (layer == nullptr || r.evaluator().has(IntegerSvdf::traits) || !r.shape(node.inputs[2]).is_static()) {
    return false;
  }
  const auto scalar = [&](double value, DType type) {
    const Result<Tensor> number = Tensor::of(Shape{}, std::span(&std::as_const(value), 1));
    return r.constant(number ? number->converted(type) : number);
  };
  const auto real = [&](ValueId x, IntegerScale scale) {
    return r.emit(Dequantize{},
                  {x, scalar(scale.scale, DType::Float32), scalar(static_cast<double>(scale.zero_point), r.type(x))});
  };
  const ValueId kept = r.emit(Slice{}, {node.inputs[0], r.ints(Dims{1}), r.ints(Dims{max_extent}), r.ints(Dims{2})});
  r.emit_as({node.outputs[0]}, Concat{2}, {kept, r.emit(Unsqueeze{}, {node.inputs[1], r.ints(Dims{2})})});
  const auto& [input, output] = layer->ends;
  const ValueId products = r.emit(Binary{BinaryOp::Mul}, {real(node.outputs[0], input), real(node.inputs[2], {})});
  const Dims by_unit{0, -1, layer->rank * r.shape(node.inputs[2])[1]};
  ValueId sums =
      r.emit(Reduce{.keep_dims = false}, {r.emit(Reshape{true}, {products, r.ints(by_unit)}), r.ints(Dims{2})});
  if (node.input(3) != no_value) {
    sums = r.emit(Binary{BinaryOp::Add}, {sums, real(node.inputs[3], {input.scale, 0})});
  }
  return r.emit_as({node.outputs[1]}, Quantize{output.type, output.rounding},
                   {sums, scalar(output.quantization.scale, DType::Float32),
                    scalar(static_cast<double>(output.quantization.zero_point), output.type)});
}

}  // namespace inlay::detail
