// Which layers a plan puts into float16.
#include "inlay/runtime/observer.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::precision {

using Layers = std::vector<std::string>;

/// Notes the layers that write float16.
class HalfWriters final : public Observer {
 public:
  void after(const StepView& step) override {
    for (const Node& node : step.nodes()) {
      if (step.tensor(node.outputs[0]).info.type == DType::Float16) {
        layers.emplace_back(node.op.traits().name);
      }
    }
  }

  Layers layers;
};

Layers in_half(GraphBuilder& b, NetworkOptions options = {}) {
  options.precision = Precision::Float16;
  Context net = create_context(half_backends().back(), b.build().value(), options).value();
  HalfWriters writers;
  net.observe(&writers);
  net.run().value();
  EXPECT_EQ(net.precision(), Precision::Float16);
  EXPECT_EQ(net.outputs()[0].info.type, DType::Float32);
  return writers.layers;
}

ValueId square_input(GraphBuilder& b) { return b.input("x", {DType::Float32, {2, 2}}); }

ValueId dense(GraphBuilder& b, ValueId x, float weight = 1, float bias = 0) {
  return b.add(Dense{}, {x, b.constant<float>({2, 2}, {weight, 0, 0, weight}), b.constant<float>({2}, {bias, 0})});
}

TEST(Precision, InputsAreNarrowedOnceAndBeforeTheyAreMoved) {
  GraphBuilder b;
  const ValueId x = b.add(Transpose{}, {square_input(b)});
  b.output("y", b.add(Softmax{}, {b.add(Concat{}, {dense(b, x), dense(b, x, 2)})}));
  EXPECT_EQ(in_half(b), (Layers{"Cast", "Transpose", "Dense", "Dense", "Concat", "Softmax"}));
}

TEST(Precision, WeightsThatFloat16CannotHoldKeepTheirLayer) {
  for (const auto& [weight, bias] : {std::pair(7e4F, 0.0F), {1e-6F, 0.0F}, {1.0F, -7e4F}}) {
    GraphBuilder b;
    b.output("y", dense(b, dense(b, square_input(b)), weight, bias));
    EXPECT_EQ(in_half(b), (Layers{"Cast", "Dense"})) << weight << " " << bias;
  }
}

TEST(Precision, SquaresAndSumsStayInFloat32UntilTheyMeetAProduct) {
  GraphBuilder b;
  const ValueId x = dense(b, square_input(b));
  const ValueId sum = b.add(Reduce{}, {b.add(Binary{BinaryOp::Mul}, {x, x})});
  const ValueId norm = b.add(Unary{UnaryOp::Sqrt}, {b.add(Binary{}, {sum, b.scalar(1e-12)})});
  b.output("y", dense(b, b.add(Binary{BinaryOp::Div}, {x, norm})));
  EXPECT_EQ(in_half(b), (Layers{"Cast", "Dense", "Cast", "Dense"}));
}

TEST(Precision, ANamedLayerStaysInFloat32) {
  const auto two_layers = [](GraphBuilder& b) {
    const ValueId first = dense(b, square_input(b));
    b.name(first, "first");
    b.output("y", b.add(Softmax{}, {dense(b, first)}));
  };
  GraphBuilder b;
  two_layers(b);
  EXPECT_EQ(in_half(b, {.float32_layers = {"first"}}), (Layers{"Cast", "Dense", "Softmax"}));
  GraphBuilder misnamed;
  two_layers(misnamed);
  EXPECT_TRUE(fails_with(create_context("ref", misnamed.build().value(), {.float32_layers = {"frist"}}),
                         {"no layer named 'frist'"}));
}

TEST(Precision, ANamedLayerIsNotFusedIntoAttention) {
  GraphBuilder b;
  const ValueId x = square_input(b);
  const ValueId scores = b.add(MatMul{}, {x, x});
  b.name(scores, "scores");
  b.output("y", b.add(MatMul{}, {b.add(Softmax{}, {scores}), x}));
  EXPECT_EQ(in_half(b, {.float32_layers = {"scores"}}), (Layers{"Cast", "Cast", "MatMul"}));
}

TEST(Precision, ALevelWithoutFloat16SaysSoAndIsExact) {
  GraphBuilder b;
  b.output("y", dense(b, square_input(b), 1.0001F));
  const Graph graph = b.build().value();
  for (const std::string& backend : {backends()[0], backends()[2]}) {
    Context net = create_context(backend, graph, {.precision = Precision::Float16}).value();
    net.input<float>(0).value()[0] = 1;
    net.run().value();
    EXPECT_EQ(net.precision(), Precision::Float32);
    EXPECT_EQ(fixtures::elements(net)[0], 1.0001F);
  }
}

TEST(Precision, ChainsPartsAndThreadsChangeNoBit) {
  Random random(1);
  const Tensor input = random_tensor(random, {1, 64, 64, 8});
  const Graph graph = make_graph({input}, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
    const auto conv = [&](ValueId x, const Shape& weights, std::int64_t groups = 1) {
      return b.add(Conv{{.padding = Padding::SameUpper}, groups, Unary::relu()},
                   {x, b.constant(random_tensor(random, weights))});
    };
    const ValueId narrow = conv(conv(conv(in[0], {40, 1, 1, 8}), {40, 3, 3, 1}, 40), {9, 1, 1, 40});
    return std::vector{b.add(Concat{3}, {narrow, conv(in[0], {5, 1, 1, 8})})};
  });
  RunSettings settings{.backend = half_backends().back(), .merge_steps = false, .precision = Precision::Float16};
  const Tensor want = run(graph, {input}, settings).value().outputs[0];
  EXPECT_TRUE(near(want, run(graph, {input}).value().outputs[0], 5e-3 * largest_magnitude(want)));
  settings.merge_steps = true;
  for (settings.threads = 1; settings.threads <= 3; ++settings.threads) {
    const Outcome got = run(graph, {input}, settings).value();
    EXPECT_TRUE(near(got.outputs[0], want));
    EXPECT_EQ(std::count(got.kernels.begin(), got.kernels.end(), "Conv:chain"), 1);
  }
}

}  // namespace inlay::test::precision
