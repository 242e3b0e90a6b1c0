// Each rewrite happens, and keeps the result.
#include <cmath>

#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/layers/views.hpp"
#include "support/harness.hpp"

namespace inlay::test::rules {

class Passes : public testing::Test {
 protected:
  ValueId input(const Shape& shape, DType type = DType::Float32) {
    inputs.push_back(is_float(type) ? random_tensor(random, shape, type, -3, 3)
                                    : random_tensor(random, shape, type, -128, 127));
    return b.input("x" + std::to_string(inputs.size()), {type, shape});
  }

  ValueId weights(const Shape& shape) { return b.constant(random_tensor(random, shape)); }
  ValueId binary(BinaryOp op, ValueId x, ValueId y) { return b.add(Binary{op}, {x, y}); }
  ValueId with(BinaryOp op, ValueId x, double number) { return binary(op, x, b.scalar(number)); }

  /// As an ONNX parser would add it.
  ValueId channels_first_conv(ValueId x, std::int64_t outputs, std::int64_t size = 1) {
    const ValueId kernel = b.add(Transpose::to_channels_last(4), {weights({outputs, b.shape(x)[1], size, size})});
    return b.add(Transpose::to_channels_first(4),
                 {b.add(Conv{}, {b.add(Transpose::to_channels_last(4), {x}), kernel})});
  }

  /// The names of the layers that are left, after checking that the result is the same.
  std::string layers_for(ValueId output, double tolerance = 2e-5) {
    b.output("y", output);
    const Graph graph = b.build().value();
    EXPECT_TRUE(near(run(graph, inputs).value().outputs[0], run(graph, inputs, {.optimize = false}).value().outputs[0],
                     tolerance, 2e-5));
    inputs.clear();
    std::string names;
    for (const Node& node : optimized(graph).value().nodes) {
      const auto* unary = node.op.get_if<Unary>();
      detail::append_item(names, unary != nullptr ? to_string(unary->op) : node.op.traits().name);
    }
    return names;
  }

  Random random{1};
  GraphBuilder b;
  std::vector<Tensor> inputs;
};

TEST_F(Passes, AResidualBlockBecomesTwoConvolutions) {
  const ValueId x = channels_first_conv(input({1, 3, 6, 5}), 4);
  const ValueId padded = b.add(Pad{}, {x, b.ints({0, 0, 1, 2, 0, 0, 1, 0})});
  const ValueId scaled = binary(BinaryOp::Mul, channels_first_conv(padded, 4, 3), weights({4, 1, 1}));
  const ValueId sum = binary(BinaryOp::Add, x, binary(BinaryOp::Sub, scaled, weights({1, 4, 1, 1})));
  EXPECT_EQ(layers_for(with(BinaryOp::Min, with(BinaryOp::Max, sum, 0), 6)), "Transpose, Conv, Conv, Transpose");
}

TEST_F(Passes, AResidualOfDynamicExtentsIsFusedOnlyIfItCannotBroadcast) {
  const Window same{.padding = Padding::SameUpper};
  const Window halved{.strides = {2, 2}};
  const Window padded_halved{.strides = {2, 2}, .pads_begin = {1, 1}, .pads_end = {1, 1}};
  // The 3 x 3 window of the long branch, the 1 x 1 window of the short one, and whether their extents always agree.
  for (const auto& [first, shortcut, agree] : {std::tuple(same, Window{}, true),
                                               {padded_halved, halved, true},
                                               {Window{}, Window{}, false},
                                               {padded_halved, Window{.strides = {3, 3}}, false}}) {
    b = GraphBuilder();
    inputs = {random_tensor(random, {2, 3, 3, 4})};
    const ValueId x = b.input("x", {DType::Float32, {dynamic, dynamic, dynamic, 4}});
    const ValueId inner = b.add(Unary{UnaryOp::Tanh}, {b.add(Conv{first}, {x, weights({5, 3, 3, 4})})});
    const ValueId branch = b.add(Conv{same}, {inner, weights({4, 3, 3, 5})});
    const ValueId sum = binary(BinaryOp::Add, branch, b.add(Conv{shortcut}, {x, weights({4, 1, 1, 4})}));
    EXPECT_EQ(layers_for(sum).ends_with("Conv"), agree) << to_string(Op(Conv{first}));
  }
}

TEST_F(Passes, AChannelShuffleStaysChannelsLast) {
  const ValueId groups = b.add(Reshape{}, {channels_first_conv(input({2, 3, 4, 5}), 6), b.ints({2, 2, 3, 4, 5})});
  const ValueId shuffled = b.add(Reshape{}, {b.add(Transpose{{0, 2, 1, 3, 4}}, {groups}), b.ints({2, 6, 4, 5})});
  const ValueId pooled = b.add(Reduce{ReduceOp::Mean, false}, {channels_first_conv(shuffled, 7), b.ints({2, 3})});
  EXPECT_EQ(layers_for(pooled), "Transpose, Conv, Reshape, Transpose, Reshape, Conv, Reduce");
}

TEST_F(Passes, FindsGeluInEitherOrder) {
  for (const bool half_first : {false, true}) {
    const ValueId x = input({2, 9});
    const ValueId gate = with(BinaryOp::Add, b.add(Unary{UnaryOp::Erf}, {with(BinaryOp::Div, x, std::sqrt(2))}), 1);
    const ValueId y = half_first ? binary(BinaryOp::Mul, with(BinaryOp::Mul, x, 0.5), gate)
                                 : with(BinaryOp::Mul, binary(BinaryOp::Mul, x, gate), 0.5);
    EXPECT_EQ(layers_for(y), "Gelu");
  }
}

TEST_F(Passes, FindsTheTanhFormOfGelu) {
  const ValueId x = input({2, 9});
  const ValueId cubic = binary(BinaryOp::Add, x, with(BinaryOp::Mul, with(BinaryOp::Pow, x, 3), 0.044715));
  const ValueId gate = with(BinaryOp::Add, b.add(Unary{UnaryOp::Tanh}, {with(BinaryOp::Mul, cubic, 0.7978845608)}), 1);
  EXPECT_EQ(layers_for(binary(BinaryOp::Mul, with(BinaryOp::Mul, x, 0.5), gate)), "GeluTanh");
}

TEST_F(Passes, FindsHardSwishButNotALookalike) {
  for (const double shift : {3.0, 3.01}) {
    const ValueId x = input({20});
    const ValueId gate = b.add(Unary::clamp(0, 6), {with(BinaryOp::Add, x, shift)});
    EXPECT_EQ(layers_for(with(BinaryOp::Div, binary(BinaryOp::Mul, x, gate), 6)),
              shift == 3 ? "HardSwish" : "Binary, Binary, Binary");
  }
}

TEST_F(Passes, FindsLayerNormAndTheDenseAfterIt) {
  const ValueId x = input({2, 3, 8});
  const auto mean = [&](ValueId value) { return b.add(Reduce{ReduceOp::Mean}, {value, b.ints({-1})}); };
  const ValueId centred = binary(BinaryOp::Sub, x, mean(x));
  const ValueId deviation =
      b.add(Unary{UnaryOp::Sqrt}, {with(BinaryOp::Add, mean(with(BinaryOp::Pow, centred, 2)), 1e-5)});
  const ValueId normal = binary(
      BinaryOp::Add, binary(BinaryOp::Mul, binary(BinaryOp::Div, centred, deviation), weights({8})), weights({8}));
  const ValueId dense = binary(BinaryOp::Add, weights({8}), b.add(MatMul{}, {normal, weights({8, 8})}));
  EXPECT_EQ(layers_for(binary(BinaryOp::Add, dense, x)), "LayerNorm, Dense");
}

TEST_F(Passes, SoftmaxTakesInItsScale) {
  EXPECT_EQ(layers_for(b.add(Softmax{}, {with(BinaryOp::Div, input({3, 5}), 8)})), "Softmax");
}

TEST_F(Passes, HalfIsCastOnlyAtTheEnds) {
  const ValueId x = input({2, 4}, DType::Float16);
  const ValueId product = b.add(MatMul{}, {x, b.constant(random_tensor(random, {4, 3}, DType::Float16))});
  EXPECT_EQ(layers_for(b.add(Softmax{}, {product})), "Cast, Dense, Softmax, Cast");
}

TEST_F(Passes, AModelsOwnRoundingToHalfIsKept) {
  EXPECT_EQ(layers_for(b.add(Cast{DType::Float32}, {b.add(Cast{DType::Float16}, {input({5})})})), "Cast, Cast");
}

TEST_F(Passes, QuantizedPatternsBecomeIntegerLayers) {
  const auto stored = [&](ValueId x) { return b.add(Quantize{}, {x, b.scalar(0.25), b.scalar(-3, DType::Int8)}); };
  const auto real = [&](ValueId x) { return b.add(Dequantize{}, {x, b.scalar(0.25), b.scalar(-3, DType::Int8)}); };
  const ValueId x = real(input({1, 4, 5, 5}, DType::Int8));
  const ValueId kernel = b.add(Dequantize{}, {b.constant(random_tensor(random, {4, 4, 1, 1}, DType::Int8, -127, 127)),
                                              b.constant(random_tensor(random, {4}, DType::Float32, 0.001, 0.005))});
  const auto last = [&](ValueId value) { return b.add(Transpose::to_channels_last(4), {value}); };
  const ValueId y = b.add(Transpose::to_channels_first(4), {b.add(Conv{}, {last(x), last(kernel), weights({4})})});
  const ValueId activated = real(stored(b.add(Unary::relu(), {y})));
  EXPECT_EQ(layers_for(stored(binary(BinaryOp::Add, activated, x)), 1),
            "Transpose, IntegerConv, Transpose, IntegerBinary, Transpose");
}

TEST_F(Passes, AFusedTensorLosesItsNameRatherThanItsMeaning) {
  const ValueId inner = b.add(Dense{}, {input({1, 4}), weights({3, 4})});
  b.name(inner, "before_relu");
  b.output("y", b.add(Unary::relu(), {inner}));
  for (const Value& value : optimized(b.build().value()).value().values) {
    EXPECT_NE(value.name, "before_relu");
  }
}

}  // namespace inlay::test::rules
