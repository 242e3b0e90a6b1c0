// Builds seeded models in float, or with the Quantize and Dequantize nodes that a parser would write around each layer.
#pragma once

#include "inlay/layers/all.hpp"
#include "inlay/runtime/context_class.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::sketch {

class Sketch {
 public:
  /// `type` is Float32, or how the tensors between layers are stored.
  Sketch(unsigned seed, DType type) : random(seed), type_(type) {}

  std::int64_t draw(std::int64_t low, std::int64_t high) { return random_int(random, low, high); }

  ValueId input(const std::string& name, const Shape& shape) { return stored(b.input(name, {DType::Float32, shape})); }

  ValueId stored(ValueId x) {
    if (type_ == DType::Float32) {
      return x;
    }
    const ValueId scale = b.scalar(step());
    const ValueId zero_point = b.scalar(type_ == DType::Int8 ? static_cast<double>(draw(-30, 30)) : 0, type_);
    return b.add(Dequantize{},
                 {b.add(Quantize{type_, Rounding::FixedDouble}, {x, scale, zero_point}), scale, zero_point});
  }

  /// A Conv or a Dense.
  ValueId product(const Op& op, ValueId x, const Shape& weights) {
    const double range = 1.5 / std::sqrt(static_cast<double>(weights.product(1)));
    if (type_ == DType::Float32) {
      return b.add(op, {x, b.constant(random_tensor(random, weights, type_, -range, range)),
                        b.constant(random_tensor(random, {weights[0]}, type_, -0.3, 0.3))});
    }
    const auto scale = static_cast<float>(range / 127);
    const ValueId w = b.constant(random_tensor(random, weights, DType::Int8, -127, 127));
    const ValueId bias = b.constant(random_tensor(random, {weights[0]}, DType::Int32, -500, 500));
    return stored(b.add(
        op, {x, b.add(Dequantize{}, {w, b.scalar(scale)}), b.add(Dequantize{}, {bias, b.scalar(scale * step())})}));
  }

  ValueId slice(ValueId x, std::int64_t axis, std::int64_t first, std::int64_t last, std::int64_t stride = 1) {
    return b.add(Slice{}, {x, b.ints({first}), b.ints({last}), b.ints({axis}), b.ints({stride})});
  }

  Graph finish(ValueId y) {
    b.output("y", y);
    return b.build().value();
  }

  Random random;
  GraphBuilder b;

 private:
  [[nodiscard]] float step() const { return type_ == DType::Int8 ? 0x1p-6F : 0x1p-13F; }

  DType type_;
};

/// One run on the first input. Returns a copy of the first output.
inline Tensor infer(Context& context, const Tensor& x) {
  context.set_input(context.inputs()[0].name, x).value();
  context.run().value();
  const Tensor y = context.output_tensor(context.outputs()[0].name).value();
  return Tensor::copy({y.type(), y.shape()}, y.bytes()).value();
}

inline testing::AssertionResult same_bits(const Tensor& got, const Tensor& want) {
  testing::AssertionResult equal = near(got, want);
  if (equal && std::memcmp(got.data(), want.data(), want.bytes().size()) != 0) {
    return testing::AssertionFailure() << "the numbers are equal, but their bits are not";
  }
  return equal;
}

}  // namespace inlay::test::sketch
