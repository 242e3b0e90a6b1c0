// The plan's own fusions: chains, parts in place, and attention. Each must give what the layers give one by one.
#include "inlay/layers/concat.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/transpose.hpp"
#include "kernels/agreement.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::fusion {

using agreement::pick;

/// Runs the graph with and without the plan's fusions, and counts the fused run's steps that hold `word`.
std::int64_t compare(const Graph& graph, const std::vector<Tensor>& inputs, const std::string& word,
                     double tolerance = 0) {
  const Outcome want = run(graph, inputs, {.backend = backends().back(), .merge_steps = false}).value();
  std::int64_t count = 0;
  for (const std::size_t threads : {3, 1}) {
    const Outcome got = run(graph, inputs, {.backend = backends().back(), .threads = threads, .runs = 2}).value();
    for (std::size_t i = 0; i < want.outputs.size(); ++i) {
      EXPECT_TRUE(near(got.outputs[i], want.outputs[i], tolerance)) << "output " << i << ", threads " << threads;
    }
    count = std::count_if(got.kernels.begin(), got.kernels.end(),
                          [&](const std::string& kernel) { return kernel.find(word) != std::string::npos; });
  }
  return count;
}

ValueId conv(GraphBuilder& b, Random& random, ValueId x, std::int64_t outputs, const Dims& kernel = {1, 1},
             const Window& window = {}, bool depthwise = false, ValueId residual = no_value) {
  const std::int64_t channels = b.info(x).shape.back();
  const Shape weights{outputs, kernel[0], kernel[1], depthwise ? 1 : channels};
  return b.add(Conv{window, depthwise ? channels : 1, agreement::random_activation(random)},
               {x, b.constant(random_tensor(random, weights)), b.constant(random_tensor(random, {outputs})), residual});
}

TEST(Chain, RandomWindowsGiveTheSameBits) {
  std::int64_t chains = 0;
  for (unsigned seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::vector inputs{
        random_tensor(random, {1 + seed % 2, random_int(random, 150, 170), pick(random, {23, 50}), 3})};
    const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
      ValueId x = conv(b, random, in[0], 33);
      for (int i = 0; i < 3; ++i) {
        const Dims kernel{pick(random, {1, 2, 3, 3}), pick(random, {1, 3, 3})};
        const Window window{.strides = {pick(random, {1, 1, 1, 2, 3}), 1},
                            .dilations = {pick(random, {1, 1, 2}), 1},
                            .pads_begin = {random_int(random, 0, kernel[0]), kernel[1] / 2},
                            .pads_end = {random_int(random, 0, kernel[0]), kernel[1] / 2}};
        const std::int64_t channels = b.info(x).shape.back();
        switch (random() % 4) {
          case 0: x = conv(b, random, x, 24 + i); break;
          case 1: x = conv(b, random, x, channels, kernel, window, true); break;
          case 2: x = conv(b, random, x, 25, {kernel[0], 1}, window); break;
          default:
            x = b.add(Pool{pick(random, {PoolOp::Max, PoolOp::Average}), kernel, window, Overhang::Keep, true}, {x});
        }
      }
      return std::vector{x};
    });
    chains += compare(graph, inputs, "chain");
  }
  EXPECT_GE(chains, 14);
}

TEST(Chain, AnInvertedResidualKeepsItsInputUntilTheEnd) {
  Random random(1);
  const std::vector inputs{random_tensor(random, {1, 40, 40, 8})};
  const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
    ValueId x = b.add(Unary{UnaryOp::Abs}, {in[0]});
    for (int block = 0; block < 2; ++block) {
      const ValueId wide = conv(b, random, conv(b, random, x, 48), 48, {3, 3}, {.padding = Padding::SameUpper}, true);
      x = conv(b, random, wide, 8, {1, 1}, {}, false, x);
    }
    return std::vector{b.add(Unary{UnaryOp::Abs}, {x})};
  });
  EXPECT_EQ(compare(graph, inputs, "chain"), 2);
  EXPECT_LT(create_context(backends().back(), graph).value().arena_bytes(), 40U * 40 * 48 * sizeof(float));
}

TEST(Parts, RandomJoinsAndSplitsGiveTheSameBits) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::int64_t side = pick(random, {1, 1, 3, 12});
    const std::vector inputs{random_tensor(random, {1, side, side, 16})};
    const Graph graph = make_graph(inputs, [&](GraphBuilder& b, std::vector<ValueId> values) {
      const auto any = [&] { return values[values.size() - 1 - random() % std::min<std::size_t>(values.size(), 3)]; };
      const Window same{.padding = Padding::SameUpper};
      for (int i = 0; i < 8; ++i) {
        const ValueId x = any();
        const std::int64_t channels = b.info(x).shape.back();
        const ValueId left = conv(b, random, x, channels, {3, 3}, same, false, random() % 2 == 0 ? x : no_value);
        const ValueId right = random() % 3 == 0 ? b.add(Unary{UnaryOp::Neg}, {x}) : conv(b, random, x, channels);
        const std::int64_t axis = pick(random, {1, 3});
        const ValueId whole = b.add(Concat{axis}, {left, random() % 4 == 0 ? left : right});
        const std::vector<ValueId> halves = b.add_multi(Split{axis}, {whole}, 2);
        values.push_back(random() % 2 == 0 ? halves[1] : b.add(Binary{BinaryOp::Max}, {halves[0], halves[1]}));
        values.push_back(
            conv(b, random, channels < 40 ? b.add(Concat{3}, {conv(b, random, any(), 5), any()}) : any(), 16 + i));
      }
      return std::vector{any(), values[random() % values.size()], b.add(Concat{3}, {conv(b, random, any(), 7), any()})};
    });
    compare(graph, inputs, "");
  }
}

TEST(Parts, ConvolutionsWriteIntoTheirConcat) {
  Random random(1);
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 16, 16, 1}});
  b.output("y", b.add(Concat{3}, {conv(b, random, x, 40), conv(b, random, x, 24)}));
  EXPECT_EQ(fixtures::start(b).arena_bytes(), 16U * 16 * (1 + 64) * sizeof(float));
}

TEST(Attention, AgreesWithItsLayersInEveryLayout) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::int64_t rows = pick(random, {1, 5, 70});
    const std::int64_t columns = agreement::around_a_tile(random);
    const std::int64_t depth = random_int(random, 2, 9);
    const std::int64_t key_heads = pick(random, {1, 3});
    const auto mask = pick<Shape>(random, {{2, 1, 1, columns}, {rows, columns}, {2, 3, 4 / rows * 3 + rows, 1}, {}});
    const std::vector inputs{random_tensor(random, {2, rows, 3, depth}),
                             random_tensor(random, {2, columns, key_heads, depth}),
                             random_tensor(random, {1, columns, key_heads, agreement::around_a_tile(random)}),
                             random_tensor(random, mask, DType::Float32, -200, 3)};
    const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
      const Transpose heads{{0, 2, 1, 3}};
      const auto scaled = [&](ValueId x) {
        return random() % 2 == 0 ? b.add(Binary{pick(random, {BinaryOp::Mul, BinaryOp::Div})}, {x, b.scalar(1.5)}) : x;
      };
      const bool flag = random() % 2 == 0;
      const ValueId keys = scaled(b.add(flag ? heads : Transpose{{0, 2, 3, 1}}, {in[1]}));
      ValueId scores = scaled(b.add(MatMul{.transpose_b = flag}, {scaled(b.add(heads, {in[0]})), keys}));
      if (random() % 4 != 0) {
        scores = random() % 2 == 0 ? b.add(Binary{}, {scores, in[3]}) : b.add(Binary{}, {in[3], scores});
      }
      const ValueId mixed = b.add(MatMul{}, {b.add(Softmax{}, {scores}), b.add(heads, {in[2]})});
      return std::vector{b.add(pick(random, {heads, heads, Transpose{{0, 1, 3, 2}}}), {mixed})};
    });
    // Values of width 1 have a stride of 0, which the kernel for one query does not take.
    const bool one_query = rows == 1 && inputs[2].shape().back() > 1;
    EXPECT_EQ(compare(graph, inputs, one_query ? "Attention:query" : "Attention:fused", 2e-5), 1);
  }
}

}  // namespace inlay::test::fusion
