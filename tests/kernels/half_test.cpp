// The kernels of float16 against CpuRef in float32, on inputs and weights that float16 holds exactly.

#include "inlay/layers/all.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::half {

using namespace agreement;

/// Shares of the largest output, which docs/precision.md states. One rounding is up to 1/2048 of a value.
constexpr double one_rounding = 1.0 / 2048;
constexpr double few_roundings = 3 * one_rounding;
constexpr double sum_error = 5e-3;

Tensor halves(Random& random, const Shape& shape, double low = -1, double high = 1) {
  return random_tensor(random, shape, DType::Float16, low, high);
}

Tensor weights_of(Random& random, const Shape& shape) {
  return halves(random, shape).converted(DType::Float32).value();
}

/// At, and on both sides of, the widths of float16's vectors and tiles.
std::int64_t around_a_half_tile(Random& random) {
  return pick<std::int64_t>(random, {2, 5, 8, 16, 24, 32, 40, 64}) + random_int(random, -1, 1);
}

/// Operands in float16 become inputs that the graph widens, as a model in float16 has them, and the others constants.
/// Checks that the layer then runs in float16, by one of `paths`.
void check(const Op& op, const std::vector<Tensor>& operands, const std::string& paths, double tolerance,
           std::size_t threads = 1) {
  std::string description = to_string(op);
  std::vector<Tensor> inputs;
  for (const Tensor& operand : operands) {
    description += operand ? " " + to_string(operand.info()) : " -";
    if (operand && operand.type() == DType::Float16) {
      inputs.push_back(operand);
    }
  }
  SCOPED_TRACE(description);
  const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
    std::vector<ValueId> ids;
    for (auto next = in.begin(); const Tensor& operand : operands) {
      const bool is_input = operand && operand.type() == DType::Float16;
      ids.push_back(is_input ? b.add(Cast{DType::Float32}, {*next++}) : operand ? b.constant(operand) : no_value);
    }
    return std::vector{b.add(op, ids)};
  });
  const Tensor want = run(graph, inputs, {.optimize = false}).value().outputs[0];
  const Expectation expected{.kernel = paths, .tolerance = tolerance, .of_largest = true};
  for (const std::string& backend : half_backends()) {
    RunSettings settings{.backend = backend,
                         .optimize = false,
                         .winograd = paths.starts_with("winograd"),
                         .precision = Precision::Float16};
    const Outcome got = run(graph, inputs, settings).value();
    EXPECT_TRUE(expected.is_near(got.outputs[0], want)) << backend;
    EXPECT_EQ(got.kernels.size(), 2U) << backend;
    EXPECT_EQ(got.kernels.back(), "Cast:plain") << backend;
    const std::string path = got.kernels[0].substr(got.kernels[0].find(':') + 1);
    EXPECT_TRUE(expected.allows(path)) << backend << " took the path " << path;
    if (settings.threads = threads; threads > 1) {
      EXPECT_TRUE(near(run(graph, inputs, settings).value().outputs[0], got.outputs[0])) << backend;
    }
  }
}

/// The activations are unbounded, since an error is a share of the largest sum.
Unary unbounded_activation(Random& random) {
  return pick<Unary>(random, {{}, Unary::clamp(-40, 50), {UnaryOp::LeakyRelu, 0.5F}, {UnaryOp::Elu, 1, 1}});
}

void check_conv(Random& random, const Sliding& s, std::int64_t groups, std::int64_t channels, std::int64_t outputs,
                const std::string& paths, std::size_t threads = 1) {
  const Shape input = s.with_channels(groups * channels);
  const Shape output = detail::windowed_shape(s.window, input, s.kernel, groups * outputs).value();
  check(Conv{s.window, groups, unbounded_activation(random)},
        {halves(random, input), weights_of(random, s.weights(groups * outputs, channels)),
         weights_of(random, {groups * outputs}), random() % 2 == 0 ? halves(random, output) : Tensor()},
        paths, sum_error, threads);
}

TEST(HalfDense, EveryTileEdgeAndEveryCutOfALongSum) {
  Random random(1);
  for (std::int64_t rows = 1; rows <= 17; ++rows) {
    for (const std::int64_t depth : {7, 8, 9, 127, 128, 129, 257}) {
      const std::int64_t columns = around_a_half_tile(random) + 2;
      check(Dense{unbounded_activation(random)},
            {halves(random, {rows, depth}), weights_of(random, {columns, depth}), weights_of(random, {columns}),
             rows % 2 == 0 ? halves(random, {rows, columns}) : Tensor()},
            "gemm", sum_error);
    }
  }
}

TEST(HalfDense, ASumKeepsGrowingWhereFloat16WouldStall) {
  constexpr std::int64_t depth = 8192;
  const std::vector<double> ones(depth, 1);
  check(Dense{}, {tensor_of(DType::Float16, {1, depth}, ones), floats({1, depth}, ones)}, "gemm", 0);
  Random random(2);
  check(Dense{},
        {halves(random, {6, depth}, 0, 1), halves(random, {33, depth}, 0, 1).converted(DType::Float32).value()}, "gemm",
        2 * one_rounding);
}

TEST(HalfConv, StemsGroupsAndTaps) {
  Random random(3);
  for (int i = 0; i < 90; ++i) {
    const std::int64_t channels = i % 3 == 0 ? random_int(random, 48, 50) : random_int(random, 2, 9);
    check_conv(random, Sliding::draw(random), 1 + i % 3 / 2, channels, around_a_half_tile(random) + 2,
               "gemm stem indirect");
  }
}

TEST(HalfConv, Depthwise) {
  Random random(4);
  for (int i = 0; i < 120; ++i) {
    check_conv(random, Sliding::draw(random), around_a_half_tile(random) + 1, 1, pick<std::int64_t>(random, {1, 1, 2}),
               "depthwise depthwise3x3");
  }
  for (const std::int64_t channels : {8, 9, 15, 16, 17, 25}) {
    for (const std::int64_t stride : {1, 2}) {
      const Sliding s{{.strides = {stride, stride}, .padding = Padding::SameUpper}, {3, 3}, {1, 4, 4 + channels % 3}};
      check_conv(random, s, channels, 1, 1, "depthwise3x3");
    }
  }
}

TEST(HalfConv, WinogradRoundsNoMoreThanIsStatedForAnySum) {
  Random random(5);
  for (const auto& [side, channels] : {std::pair(7, 47), {8, 64}, {13, 33}, {16, 31}, {17, 40}, {12, 136}}) {
    const Sliding s{{.padding = Padding::SameUpper}, {3, 3}, {1, side, side + 1}};
    check_conv(random, s, 1, channels, channels + 1, "winograd2", 2);
  }
}

TEST(HalfConv, Transposed) {
  Random random(6);
  for (int i = 0; i < 30; ++i) {
    const std::int64_t groups = i % 3 == 0 ? around_a_half_tile(random) + 2 : 1 + i % 2;
    const std::int64_t channels = i % 3 == 0 ? 1 : around_a_half_tile(random) + 1;
    const std::int64_t outputs = i % 3 == 0 ? 1 : around_a_half_tile(random);
    const std::int64_t kernel = random_int(random, 2, 4);
    check(ConvTranspose{.window = {.strides = {2, random_int(random, 1, 2)}}, .groups = groups},
          {halves(random, {1, 3, 4, groups * channels}),
           weights_of(random, {groups * outputs, kernel, kernel, channels}), weights_of(random, {groups * outputs})},
          "gemm depthwise", sum_error);
  }
}

TEST(HalfMatMul, BroadcastsAndTransposes) {
  Random random(7);
  for (int i = 0; i < 32; ++i) {
    const MatMul layer{i % 2 == 0, i % 4 < 2};
    const std::int64_t rows = random_int(random, 3, 11);
    const std::int64_t depth = around_a_half_tile(random);
    const std::int64_t columns = around_a_half_tile(random);
    check(layer,
          {halves(random, layer.transpose_a ? Shape{2, depth, rows} : Shape{2, rows, depth}),
           halves(random, layer.transpose_b ? Shape{1 + i / 16, columns, depth} : Shape{1 + i / 16, depth, columns})},
          "gemm", sum_error);
  }
}

TEST(HalfAttention, TakesAMaskThatFloat16CannotHold) {
  Random random(8);
  for (int i = 0; i < 24; ++i) {
    const auto rows = pick<std::int64_t>(random, {1, 5, 70});
    const std::int64_t columns = around_a_half_tile(random) + 1;
    const std::int64_t depth = random_int(random, 7, 9);
    Tensor mask = random_tensor(random, {rows, columns});
    std::fill_n(mask.mutable_data<float>(), columns - 1, -1e30F);
    const std::vector inputs{weights_of(random, {2, rows, depth}), weights_of(random, {2, depth, columns}),
                             weights_of(random, {2, columns, around_a_half_tile(random)}), mask};
    const Graph graph = make_graph(inputs, [](GraphBuilder& b, const std::vector<ValueId>& in) {
      const ValueId scores = b.add(Binary{}, {b.add(MatMul{}, {in[0], in[1]}), in[3]});
      return std::vector{b.add(MatMul{}, {b.add(Softmax{}, {scores}), in[2]})};
    });
    const Tensor want = run(graph, inputs).value().outputs[0];
    for (const std::string& backend : half_backends()) {
      const Outcome got = run(graph, inputs, {.backend = backend, .precision = Precision::Float16}).value();
      EXPECT_TRUE(near(got.outputs[0], want, sum_error * largest_magnitude(want))) << backend << " " << i;
      EXPECT_EQ(got.kernels,
                (std::vector<std::string>{"Cast:plain", "Cast:plain", "Cast:plain", "Attention:fused", "Cast:plain"}));
    }
  }
}

TEST(HalfAttention, GroupsWindowsAndBoolMasks) {
  Random random(10);
  for (const std::int64_t rows : {1, 6}) {
    const std::vector inputs{
        weights_of(random, {1, 4, rows, 8}), weights_of(random, {1, 2, 19, 8}), weights_of(random, {1, 2, 19, 9}),
        random_tensor(random, {rows, 19}, DType::UInt8, 0, 3).converted(DType::Bool).value(), ints({11})};
    const Attention layer{.softcap = 2, .group = 2, .causal = true, .window = 9, .zeros_for_nan = true};
    const Tensor want = run_layer(layer, inputs).value().outputs[0];
    for (const std::string& backend : half_backends()) {
      const Outcome got = run_layer(layer, inputs, {.backend = backend, .precision = Precision::Float16}).value();
      EXPECT_TRUE(near(got.outputs[0], want, sum_error * largest_magnitude(want))) << backend;
      EXPECT_EQ(got.kernels.back(), "Cast:plain");
    }
  }
}

TEST(HalfPool, AveragesWhatFloat16CannotSum) {
  Random random(9);
  for (int i = 0; i < 60; ++i) {
    const Sliding s = Sliding::draw(random);
    const Pool layer{i % 2 == 0 ? PoolOp::Max : PoolOp::Average, s.kernel,
                     i % 2 == 0 ? Window{.padding = Padding::SameUpper} : s.window};
    check(layer, {halves(random, s.with_channels(around_a_half_tile(random)), 3e4, 6e4)}, "vector",
          i % 2 == 0 ? 0 : 1.01 * one_rounding);
  }
}

TEST(HalfUnary, EveryActivation) {
  Random random(10);
  for (auto op = static_cast<int>(UnaryOp::Clamp); op <= static_cast<int>(UnaryOp::Sign); ++op) {
    for (const std::int64_t count : {7, 8, 9, 255, 257}) {
      check(Unary{static_cast<UnaryOp>(op), 0.25F, 0.5F}, {halves(random, {count}, -4, 4)}, "vector", few_roundings);
    }
  }
}

TEST(HalfBinary, BroadcastsEveryWay) {
  Random random(11);
  for (int i = 0; i < 140; ++i) {
    const auto op = static_cast<BinaryOp>(i % (static_cast<int>(BinaryOp::Prelu) + 1));
    const Shape whole{2, pick<std::int64_t>(random, {3, 40}), around_a_half_tile(random)};
    const auto part = [&] { return pick<Shape>(random, {whole, whole, {whole[2]}, {whole[1], 1}, {}}); };
    check(Binary{op}, {halves(random, part(), -3, 3), halves(random, part(), 0.5, 2)}, "vector", one_rounding);
  }
}

TEST(HalfBinary, KeepsNaN) {
  const double nan = std::nan("");
  for (const BinaryOp op : {BinaryOp::Min, BinaryOp::Max, BinaryOp::Add}) {
    check(Binary{op, Unary::relu()},
          {tensor_of(DType::Float16, {3}, {nan, 1, 2}), tensor_of(DType::Float16, {3}, {1, nan, 3})}, "vector", 0);
  }
}

TEST(HalfResize, BlendsCellsOfEveryLength) {
  Random random(12);
  for (const Interpolation interpolation : {Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic}) {
    for (const std::int64_t channels : {1, 7, 8, 9, 17}) {
      check(Resize{interpolation}, {halves(random, {1, 4, 5, channels}), {}, ints({1, 7, 9, channels})},
            "nearest blend", 2 * few_roundings);
    }
  }
}

TEST(HalfStatistics, AreTakenInFloat32) {
  Random random(13);
  for (const std::int64_t length : {7, 8, 9, 513, 2100}) {
    for (const std::int64_t axis : {0, 1}) {
      const Shape shape = axis == 0 ? Shape{length, length < 10 ? 515 : 9} : Shape{3, length};
      for (const ReduceOp op : {ReduceOp::Mean, ReduceOp::Min, ReduceOp::Max}) {
        check(Reduce{op}, {halves(random, shape, 3e4, 6e4), ints({axis})}, "rows columns", 1.01 * one_rounding);
      }
      check(Softmax{.axis = axis}, {halves(random, shape, -20, 20)}, "widened", 1.01 * one_rounding, 2);
    }
    check(LayerNorm{},
          {halves(random, {3, length}, 1000, 3000), random_tensor(random, {length}), random_tensor(random, {length})},
          "widened", 1.01 * one_rounding);
  }
}

TEST(HalfCast, RoundsAsTheScalarConversionDoes) {
  Random random(14);
  Tensor input = random_tensor(random, {1, 203}, DType::Float32, -9, 9);
  const std::array edges{65519.0F, 65520.0F, 1e-5F, 2.9e-8F, 3e-8F, 2049.0F, 2051.0F, -1e9F};
  std::copy(edges.begin(), edges.end(), input.mutable_data<float>());
  const Graph graph = make_graph({input}, [](GraphBuilder& b, const std::vector<ValueId>& in) {
    return std::vector{b.add(MatMul{}, {b.constant<float>({1, 1}, {1}), in[0]})};
  });
  for (const std::string& backend : half_backends()) {
    const Outcome got = run(graph, {input}, {.backend = backend, .precision = Precision::Float16}).value();
    EXPECT_TRUE(near(got.outputs[0], input.converted(DType::Float16).value().converted(DType::Float32).value()))
        << backend;
  }
}

}  // namespace inlay::test::half
