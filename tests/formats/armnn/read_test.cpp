#include "formats/armnn/sketch.hpp"
#include "support/damage.hpp"

namespace inlay::test::armnn_read {

using namespace armnn_files;

/// Two inputs, whose sum is floored.
Sketch small_network() {
  Sketch s;
  const Connection a = s.input(floats({2}, {1.5, 2}));
  const Connection sum = s.add(Kind::Addition, {a, s.input(floats({2}, {1, -4.5}))}, {}, {ElementType::Float32, {2}});
  s.output(s.add(Kind::Floor, {sum}));
  return s;
}

TEST(ArmnnRead, HasARuleForEveryLayerThatArmNnRuns) {
  file::Model all;
  for (std::size_t tag = 1; tag <= file::schemas.size(); ++tag) {
    all.layers.emplace_back(static_cast<Kind>(tag));
  }
  EXPECT_EQ(file::unsupported_layers(all), (std::vector<std::string>{"Merge", "StandIn", "Switch"}));
  EXPECT_EQ(file::layer_names().size(), 70U);
}

TEST(ArmnnRead, KeepsBindingsAndTakesOptions) {
  const Sketch s = small_network();
  const Graph graph = s.load().value();
  EXPECT_EQ(graph.inputs[1].name, "layer1");
  EXPECT_EQ(graph.inputs[1].id, 99);
  EXPECT_EQ(graph.outputs[0].id, 96);
  EXPECT_TRUE(near(run(graph, s.inputs).value().outputs[0], floats({2}, {2, -3})));

  const Graph inner = s.load({.input_shapes = {{"layer0", {3}}, {"layer1", {1}}}, .outputs = {"layer2"}}).value();
  EXPECT_TRUE(
      near(run(inner, {floats({3}, {1, 2, 3}), floats({1}, {0.5})}).value().outputs[0], floats({3}, {1.5, 2.5, 3.5})));
  EXPECT_TRUE(fails_with(s.load({.outputs = {"absent"}}), {"absent", "layer4"}));
  EXPECT_TRUE(fails_with(s.load({.input_shapes = {{"absent", {1}}}}), {"absent", "layer0"}));
}

TEST(ArmnnRead, NamesWhatIsWrongWithANetwork) {
  const auto changed = [](auto change) {
    Sketch s = small_network();
    change(s.model.layers);
    return s.load();
  };
  EXPECT_TRUE(fails_with(changed([](auto& layers) { layers[2].inputs[0].layer = 3; }), {"cycle"}));
  EXPECT_TRUE(fails_with(changed([](auto& layers) { layers[2].inputs[0].layer = 9; }), {"layer2", "does not exist"}));
  EXPECT_TRUE(fails_with(changed([](auto& layers) { layers[2].inputs[0].slot = 1; }), {"layer2", "does not exist"}));
  EXPECT_TRUE(fails_with(changed([](auto& layers) { layers[2].inputs.pop_back(); }), {"layer2", "1 input"}));
  EXPECT_TRUE(fails_with(changed([](auto& layers) { layers[2].outputs[0].shape = {5}; }), {"layer2", "[5]", "[2]"}));
  EXPECT_TRUE(fails_with(changed([](auto& layers) { layers[1].binding_id = 100; }), {"binding id 100"}));
  EXPECT_TRUE(fails_with(changed([](auto& layers) { layers[2].kind = Kind::Merge; }), {"Merge layer 'layer2'"}));
  EXPECT_TRUE(
      fails_with(changed([](auto& layers) { layers[3].outputs[0].element = ElementType::QAsymmU8; }), {"scale 0"}));
}

TEST(ArmnnRead, RefusesTheTagsOfReleasesBefore1908) {
  Sketch s = small_network();
  const std::vector<std::byte> floor = s.bytes();
  s.model.layers[3].kind = Kind::Rsqrt;
  std::vector<std::byte> bytes = s.bytes();
  // The two files differ in the tag and in the type number. Take one from each.
  const auto [ours, theirs] = std::mismatch(bytes.begin(), bytes.end(), floor.begin());
  *ours = *theirs;
  EXPECT_TRUE(fails_with(load_armnn(bytes), {"older than Arm NN 19.08"}));
}

TEST(ArmnnRead, SurvivesDamage) {
  Random random(1);
  Sketch s;
  Connection x = s.input(random_tensor(random, {1, 4, 4, 2}));
  x = s.add(Kind::DepthwiseConvolution2d, {x}, {{"strideX", 1}, {"strideY", 1}, {"dataLayout", 0}});
  s.last().constants[0] = held(random_tensor(random, {1, 1, 1, 2}));
  x = s.add(Kind::SpaceToBatchNd, {x}, {{"blockShape", Dims{2, 2}}, {"padList", Dims{0, 0, 0, 0}}});
  x = s.add(Kind::Pooling2d, {x}, {{"poolWidth", 1}, {"poolHeight", 1}, {"strideX", 1}, {"strideY", 1}});
  x = s.add(Kind::Permute, {x}, {{"dimMappings", Dims{0, 2, 3, 1}}});
  s.output(s.add(Kind::Concat, {x, x},
                 {{"numViews", 2}, {"numDimensions", 4}, {"viewOrigins", Dims{0, 0, 0, 0, 4, 0, 0, 0}}}));
  const std::vector<std::byte> whole = s.bytes();
  ASSERT_TRUE(succeeds(load_armnn(whole)));
  for (std::size_t size = 16; size + 8 < whole.size(); size += 7) {
    EXPECT_TRUE(fails_with(load_armnn(std::vector(whole.data(), whole.data() + size)), {"truncated"})) << size;
  }
  expect_survives_damage(whole, [](auto bytes, const auto& options) { return load_armnn(bytes, options); });
}

TEST(ArmnnRead, ReadsBothDepthwiseLayouts) {
  for (const bool old : {true, false}) {
    Sketch s;
    const Connection y =
        s.add(Kind::DepthwiseConvolution2d, {s.input(floats({1, 2, 1, 1}, {1, 10}))}, {{"strideX", 1}, {"strideY", 1}});
    s.last().multiplier_first = old;
    s.last().constants[0] = held(old ? floats({2, 2, 1, 1}, {1, 3, 2, 4}) : floats({1, 1, 1, 4}, {1, 2, 3, 4}));
    EXPECT_TRUE(near(s.result(y), floats({1, 4, 1, 1}, {1, 2, 30, 40})));
  }
}

TEST(ArmnnRead, QuantizesTiesAwayFromZero) {
  Sketch s;
  const Connection y =
      s.add(Kind::Quantize, {s.input(floats({3}, {0.25, -0.25, 1.25}))}, {}, {ElementType::QAsymmU8, {3}, {0.5F}, 10});
  EXPECT_TRUE(near(s.result(y), tensor_of(DType::UInt8, {3}, {11, 9, 13})));
}

TEST(ArmnnRead, PoolsPaddingAloneToZeroAndDropsALateWindow) {
  Sketch s;
  const Connection y =
      s.add(Kind::Pooling2d, {s.input(floats({1, 1, 2, 1}, {-1, -2}))},
            {{"poolWidth", 1}, {"poolHeight", 1}, {"strideX", 1}, {"strideY", 1}, {"padLeft", 1}, {"padRight", 1}});
  EXPECT_TRUE(near(s.result(y), floats({1, 1, 3, 1}, {0, -1, -2})));
}

TEST(ArmnnRead, ConcatenatesInTheOrderOfTheOrigins) {
  Sketch s;
  const std::vector parts{s.input(floats({1, 1}, {3})), s.input(floats({1, 2}, {1, 2}))};
  const Connection y =
      s.add(Kind::Concat, parts, {{"numViews", 2}, {"numDimensions", 2}, {"viewOrigins", Dims{0, 2, 0, 0}}});
  EXPECT_TRUE(near(s.result(y), floats({1, 3}, {1, 2, 3})));
}

TEST(ArmnnRead, RunsTheLayersOfTheNewestSchema) {
  Sketch scatter;
  const std::vector operands{scatter.input(floats({3}, {1, 2, 3})),
                             scatter.input(tensor_of(DType::Int32, {2, 1}, {2, 0})),
                             scatter.input(floats({2}, {10, 20}))};
  EXPECT_TRUE(
      near(scatter.result(scatter.add(Kind::ScatterNd, operands, {{"function", 2}})), floats({3}, {-19, 2, -7})));
  Sketch divide;
  const std::vector pair{divide.input(floats({2}, {7, -7})), divide.input(floats({1}, {2}))};
  EXPECT_TRUE(near(divide.result(divide.add(Kind::ElementwiseBinary, pair, {{"operation", 8}})), floats({2}, {3, -4})));
  Sketch gelu;
  const Connection y = gelu.add(Kind::Activation, {gelu.input(floats({1}, {1}))}, {{"activationFunction", 12}});
  EXPECT_TRUE(near(gelu.result(y), floats({1}, {0.8413447}), 1e-6));
}

TEST(ArmnnRead, MultipliesChannelsLastMatrices) {
  Sketch s;
  const std::vector pair{s.input(floats({1, 1, 2, 2}, {1, 2, 3, 4})), s.input(floats({1, 2, 1, 2}, {5, 6, 7, 8}))};
  EXPECT_TRUE(near(s.result(s.add(Kind::BatchMatMul, pair, {{"dataLayoutX", 0}, {"dataLayoutY", 0}})),
                   floats({1, 1, 1, 2}, {26, 44})));
}

TEST(ArmnnRead, RunsAQuantizedLstmCellFirst) {
  Sketch s;
  const Quantization unit{1.0F / 128, 128};
  const auto byte = [](const Shape& shape, double stored) { return tensor_of(DType::UInt8, shape, {stored}); };
  const std::vector state{s.input(byte({1, 1}, 192), unit),
                          s.input(tensor_of(DType::Int16, {1, 1}, {2048}), {1.0F / 2048}),
                          s.input(byte({1, 1}, 96), unit)};
  const Connection cell = s.add(Kind::QuantizedLstm, state);
  s.last().outputs = {s.model.type_of(state[1]), s.model.type_of(state[2])};
  std::array<double, 4> sums{};
  for (std::size_t gate = 0; gate < 4; ++gate) {
    const auto weight = static_cast<double>(gate + 1);
    s.last().constants[gate] = held(byte({1, 1}, weight), {0.5F});
    s.last().constants[4 + gate] = held(byte({1, 1}, 1), {0.5F});
    s.last().constants[file::LstmTensor::Biases + gate] = {{ElementType::Signed32, {1}, {0.25F}},
                                                           tensor_of(DType::Int32, {1}, {1})};
    sums[gate] = 0.5 * weight * 0.5 - 0.25 * 0.5 + 0.25;
  }
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const double expected = sigmoid(sums[1]) + sigmoid(sums[0]) * std::tanh(sums[2]);
  EXPECT_TRUE(near(s.result(cell), tensor_of(DType::Int16, {1, 1}, {std::round(expected * 2048)})));
}

}  // namespace inlay::test::armnn_read
