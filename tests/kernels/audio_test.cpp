// What a hand-built graph can ask of the audio layers. tests/formats/tflite holds them to TFLite Micro's bits.
#include "inlay/layers/audio.hpp"

#include "inlay/layers/numerical.hpp"
#include "support/harness.hpp"

namespace inlay::test::audio {

TEST(RealFourier, AgreesWithTheComplexTransformAndItsInverseUndoesIt) {
  Random random(1);
  for (const std::int64_t length : {4, 10, 54, 480, 65536}) {
    const Tensor samples = random_tensor(random, {length});
    std::vector<double> parts;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      parts.insert(parts.end(), {samples.real(i), 0});
    }
    const Tensor whole = run_layer(Fourier{}, {floats({length, 2}, parts)}, {.backend = "headers"}).value().outputs[0];
    const Tensor spectrum = run_layer(RealFourier{length}, {samples}).value().outputs[0];
    const Tensor half = Tensor::copy(spectrum.info(), whole.bytes().first(spectrum.bytes().size())).value();
    EXPECT_TRUE(near(spectrum, half, 1e-5 * largest_magnitude(half))) << length;
    expect_layer(RealFourier{length, true}, {spectrum}, {samples}, 1e-5);
  }
}

TEST(AudioStage, AFilterBankChecksItsBandsAsItRuns) {
  const auto operands = [](const std::vector<double>& bands) {
    return std::vector{tensor_of(DType::UInt32, {3}, {1, 10, 100}), tensor_of(DType::Int16, {3}, {2, 3, 4}),
                       tensor_of(DType::Int16, {3}, {5, 6, 7}), tensor_of(DType::Int32, {2, 3}, bands)};
  };
  const AudioStage bank{AudioOp::FilterBank};
  expect_layer(bank, operands({0, 0, 1, 1, 1, 2}), {tensor_of(DType::UInt64, {1}, {435})});
  for (const std::vector<double>& bands :
       {std::vector<double>{0, 0, 1, 2, 1, 2}, {0, 0, 1, 1, 2, 2}, {0, 0, 1, -1, 1, 2}, {0, 0, 1, 1, 1, -1}}) {
    EXPECT_TRUE(fails_with(run_layer(bank, operands(bands)), {"band 1 lies outside"}));
  }
}

TEST(AudioStage, RefusesOperandsAndFieldsThatDoNotFit) {
  const auto refuses = [](const AudioStage& stage, const std::vector<TensorInfo>& operands, std::size_t outputs,
                          const char* cause) {
    GraphBuilder b;
    std::vector<ValueId> inputs;
    inputs.reserve(operands.size());
    for (const TensorInfo& info : operands) {
      inputs.push_back(b.input(std::to_string(inputs.size()), info));
    }
    b.add_multi(stage, inputs, outputs);
    EXPECT_TRUE(fails_with(b.status(), {cause}));
  };
  using enum AudioOp;
  const TensorInfo levels{DType::UInt32, {4}};
  const TensorInfo frames{DType::Int16, {2, 6}};
  refuses({AutoScale}, {{DType::Int16, {4}}}, 1, "gives 2 output(s)");
  refuses({AutoScale}, {frames}, 2, "1 to 1 axes");
  refuses({.op = Log, .shift = 32}, {levels}, 1, "the shift is 32");
  refuses({.op = Log, .scale = -1}, {levels}, 1, "the scale is -1");
  refuses({.op = Energy, .first = -1, .last = 1}, {{DType::Int16, {4}}}, 1, "[-1, 1)");
  refuses({SubtractNoise}, {levels, levels, levels}, 2, "the list of factors");
  refuses({SubtractNoise}, {levels, {DType::UInt32, {3}}, {DType::UInt32, {5}}}, 2, "the noise");
  refuses({.op = OverlapAdd, .step = 0}, {frames, {DType::Int16, {6}}}, 2, "the step is 0");
  refuses({.op = OverlapAdd, .step = 2}, {frames, {DType::Int16, {3}}}, 2, "the tail");
}

}  // namespace inlay::test::audio
