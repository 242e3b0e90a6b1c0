#include "formats/armnn/sketch.hpp"
#include "inlay/layers/recurrent.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::armnn_write {

using namespace armnn_files;
using Ids = std::vector<ValueId>;
using enum ArmnnLayout;

void expect_round_trip(const Graph& graph, const std::vector<Tensor>& inputs, ArmnnLayout layout,
                       double tolerance = 1e-5) {
  const Result<std::vector<std::byte>> bytes = serialize_armnn(graph, layout);
  ASSERT_TRUE(succeeds(bytes));
  const Result<Graph> loaded = load_armnn(*bytes);
  ASSERT_TRUE(succeeds(loaded));
  const std::vector<Tensor> want = run(graph, inputs).value().outputs;
  const std::vector<Tensor> got = run(*loaded, inputs).value().outputs;
  ASSERT_EQ(got.size(), want.size());
  for (std::size_t i = 0; i < want.size(); ++i) {
    EXPECT_TRUE(near(got[i], want[i], tolerance)) << "output " << i;
  }
}

TEST(ArmnnWrite, RandomWindowsSurviveBothLayouts) {
  Random random(1);
  const auto pick = [&](std::int64_t low, std::int64_t high) { return random_int(random, low, high); };
  for (int trial = 0; trial < 30; ++trial) {
    SCOPED_TRACE(trial);
    const std::int64_t groups = pick(1, 3);
    const std::int64_t depth = pick(1, 2);
    const std::int64_t outputs = groups * pick(1, 2);
    const Window window{{pick(1, 2), pick(1, 2)},
                        {},
                        {pick(0, 1), pick(0, 1)},
                        {pick(0, 1), pick(0, 1)},
                        static_cast<Padding>(pick(0, 2))};
    const std::vector inputs{random_tensor(random, {2, pick(4, 7), pick(4, 7), groups * depth})};
    const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const Ids& x) {
      const auto weights = [&](const Shape& shape) { return b.constant(random_tensor(random, shape)); };
      return Ids{
          b.add(Conv{window, groups, {UnaryOp::Silu}}, {x[0], weights({outputs, 3, 2, depth}), weights({outputs})}),
          b.add(ConvTranspose{window}, {x[0], weights({2, 3, 3, groups * depth})}),
          b.add(
              Pool{static_cast<PoolOp>(pick(0, 1)), {3, 2}, window, static_cast<Overhang>(pick(0, 1)), pick(0, 1) == 1},
              {x[0]})};
    });
    expect_round_trip(graph, inputs, trial % 2 == 0 ? Release2008 : Release2308);
  }
}

TEST(ArmnnWrite, TransposesOfSixAxesSurvive) {
  Random random(3);
  const std::vector inputs{random_tensor(random, {2, 6, 4, 3})};
  Dims order = detail::axis_range(0, 6);
  for (int trial = 0; trial < 20; ++trial) {
    std::shuffle(order.begin(), order.end(), random);
    const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const Ids& x) {
      const ValueId turned = b.add(Transpose{order}, {b.add(Reshape{}, {x[0], b.ints({2, 3, 2, 2, 2, 3})})});
      return Ids{b.add(Reshape{}, {turned, b.ints({12, 12})})};
    });
    expect_round_trip(graph, inputs, Release2308, 0);
  }
}

TEST(ArmnnWrite, ShapeArithmeticAndMovementSurvive) {
  Random random(2);
  const std::vector inputs{random_tensor(random, {2, 4, 6}), random_tensor(random, {6})};
  const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const Ids& x) {
    Ids y = b.add_multi(Split{-1}, {x[0]}, 2);
    y.push_back(b.add(Binary{BinaryOp::Sub, {UnaryOp::HardSigmoid, 0.3F, 0.4F}}, {x[0], x[1]}));
    y.push_back(b.add(Reshape{}, {b.add(Transpose{}, {x[0]}), b.add(ShapeOf{}, {x[0]})}));
    y.push_back(b.add(Slice{}, {x[0], b.ints({-1, 1}), b.ints({-99, 6}), b.ints({1, 2}), b.ints({-1, 2})}));
    y.push_back(b.add(Pad{}, {x[0], b.ints({0, -1, 2, 1, 0, -2}), b.scalar(3)}));
    y.push_back(b.add(Gather{}, {x[0], b.ints({-1, 0})}));
    y.push_back(b.add(MatMul{}, {x[0], b.constant(random_tensor(random, {6, 3}))}));
    y.push_back(b.add(Reduce{ReduceOp::Mean, false}, {x[0]}));
    y.push_back(b.add(Cast{DType::Int32}, {b.add(ArgReduce{1, false}, {x[0]})}));
    return y;
  });
  expect_round_trip(graph, inputs, Release2008);
  expect_round_trip(graph, inputs, Release2308);
}

TEST(ArmnnWrite, QuantizedLayersStayQuantized) {
  Random random(3);
  const std::vector inputs{random_tensor(random, {1, 3, 3, 2}, DType::Int8, -128, 127)};
  const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const Ids& x) {
    const ValueId real = b.add(Dequantize{}, {x[0], b.scalar(0.5), b.scalar(-3, DType::Int8)});
    const ValueId weights =
        b.add(Dequantize{}, {b.constant(random_tensor(random, {2, 1, 1, 2}, DType::Int8, -127, 127)),
                             b.constant(floats({2}, {0.011, 0.023}))});
    const ValueId y = b.add(Unary::relu(), {b.add(Conv{}, {real, weights})});
    return Ids{b.add(Quantize{DType::Int8, Rounding::FixedSingle}, {y, b.scalar(0.7), b.scalar(-20, DType::Int8)})};
  });
  expect_round_trip(graph, inputs, Release2008, 0);
  const file::Model model = file::export_graph(graph, Release2008).value();
  std::multiset<Kind> kinds;
  for (const file::Layer& layer : model.layers) {
    kinds.insert(layer.kind);
  }
  EXPECT_EQ(kinds, (std::multiset{Kind::Input, Kind::Convolution2d, Kind::Activation, Kind::Output}));
}

TEST(ArmnnWrite, LstmsSurvive) {
  Random random(4);
  const std::vector inputs{random_tensor(random, {3, 2, 5}), random_tensor(random, {1, 2, 4})};
  const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const Ids& x) {
    const auto weights = [&](const Shape& shape) { return b.constant(random_tensor(random, shape)); };
    const Ids operands{x[0],     weights({1, 16, 5}), weights({1, 16, 4}), weights({1, 32}), no_value, x[1],
                       no_value, weights({1, 12})};
    return Ids{b.add_multi(Recurrent{}, operands, 3)[0]};
  });
  expect_round_trip(graph, inputs, Release2308);
}

TEST(ArmnnWrite, NamesEveryLayerThatItCannotWriteAndKeepsTheOldFile) {
  const Graph graph = make_graph({floats({1, 2}, {1, 2})}, [&](GraphBuilder& b, const Ids& x) {
    ValueId y = x[0];
    for (const auto& [name, op] :
         {std::pair<const char*, Op>{"first", Unary{UnaryOp::Erf}}, {"second", Softmax{0}}, {"third", LayerNorm{}}}) {
      b.label_nodes(name);
      y = b.add(op, {y});
    }
    return Ids{y};
  });
  const ScratchFolder folder;
  const std::string path = folder.write("model.armnn", "old");
  EXPECT_TRUE(fails_with(save_armnn(graph, path, Release2008),
                         {"'first'", "Erf", "'second'", "last axis", "LayerNorm node 'third'"}));
  EXPECT_EQ(folder.read("model.armnn"), "old");
  EXPECT_EQ(folder.file_count(), 1);
}

TEST(ArmnnWrite, KeepsBindingsAndNeedsFixedShapes) {
  for (const std::int64_t extent : {std::int64_t{2}, dynamic}) {
    GraphBuilder b;
    b.output("y", b.input("x", {DType::UInt8, {extent}, {0.5F, 3}}, -7), {0.5F, 3}, 44800);
    const ScratchFolder folder;
    const Status saved = save_armnn(b.build().value(), folder.path("model.armnn"));
    if (extent == dynamic) {
      EXPECT_TRUE(fails_with(saved, {"'x'", "fixed"}));
      continue;
    }
    const Graph loaded = load_armnn(folder.path("model.armnn")).value();
    EXPECT_EQ(loaded.inputs[0].id, -7);
    EXPECT_EQ(loaded.outputs[0].id, 44800);
    EXPECT_EQ(loaded.outputs[0].name, "y");
    EXPECT_EQ(loaded.outputs[0].quantization, (Quantization{0.5F, 3}));
  }
}

}  // namespace inlay::test::armnn_write
