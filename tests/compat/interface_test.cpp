#include "compat/kernels.hpp"
// The rest come after it.
#include <gtest/gtest.h>

#include <armnn/LayerVisitorBase.hpp>
#include <armnn/StrategyBase.hpp>
#include <armnn/utility/NumericCast.hpp>
#include <armnn/utility/PolymorphicDowncast.hpp>
#include <armnn/utility/Timer.hpp>
#include <armnnOnnxParser/Version.hpp>
#include <armnnTfLiteParser/Version.hpp>

#include "compat/networks.hpp"

namespace inlay_compat_test::interface {

using namespace networks;

template <class Thrown, class Action>
void ExpectThrows(Action action, const std::string& words) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown; expected " << words;
  } catch (const Thrown& thrown) {
    EXPECT_NE(std::string(thrown.what()).find(words), std::string::npos) << thrown.what();
  }
}

IOptimizedNetworkPtr Optimized(const Sketch& s) { return Optimize(*s.net, {Compute::CpuRef}, IDeviceSpec()); }

/// y = 2 * x + 1
void Doubling(Sketch& s) {
  s.Out(s.Infer(s.net->AddActivationLayer({ActivationFunction::Linear, 2, 1}, "a \"quoted\" \\ name"),
                {s.In(Floats({2}))}));
}

TEST(Compat, NetworksSurviveSerialization) {
  for (const auto& [name, build] : All()) {
    Sketch s;
    build(s);
    const INetworkPtr reloaded = Deserialized(Serialized(*s.net));
    EXPECT_EQ(networks::Run(*reloaded, s), networks::Run(*s.net, s)) << name;
    EXPECT_EQ(Serialized(*Deserialized(Serialized(*reloaded))), Serialized(*reloaded)) << name;
  }
}

TEST(Compat, AnOptimizedNetworkShowsItsBindings) {
  struct Reader : IStrategy {
    void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& /*descriptor*/,
                         const std::vector<ConstTensor>& /*constants*/, const char* /*name*/,
                         LayerBindingId /*id*/) override {
      seen += GetLayerTypeAsCString(layer->GetType());
      if (layer->GetType() == LayerType::Output) {
        seen += std::to_string(layer->GetInputSlot(0).GetTensorInfo().GetNumElements());
      }
    }
    std::string seen;
  };
  Sketch s;
  Doubling(s);
  Reader reader;
  Optimized(s)->ExecuteStrategy(reader);
  EXPECT_EQ(reader.seen, "InputStandInOutput2");
}

TEST(Compat, LogsNamesAndLocations) {
  testing::internal::CaptureStdout();
  ARMNN_LOG(error) << "not asked for";
  ConfigureLogging(true, false, LogSeverity::Info);
  ARMNN_LOG(debug) << "too slight";
  ARMNN_LOG(info) << Compute::CpuAcc << ' ' << GetActivationFunctionAsCString(ActivationFunction::HardSwish);
  ConfigureLogging(false, false, LogSeverity::Info);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "Info: CpuAcc HardSwish\n");
  ExpectThrows<InvalidArgumentException>([] { throw InvalidArgumentException("no", CHECK_LOCATION()); },
                                         "interface_test.cpp:");
  EXPECT_EQ(TensorInfo({1}, DataType::Float32).GetQuantizationScale(), 1);
}

TEST(Compat, OlderRuntimeOptionsAreTakenOrRefused) {
  using Tuned = IGpuAccTunedParameters;
  IRuntime::CreationOptions options;
  options.m_GpuAccTunedParameters = Tuned::Create(Tuned::Mode::UpdateTunedParameters, Tuned::TuningLevel::Rapid);
  ExpectThrows<UnimplementedException>([&] { options.m_GpuAccTunedParameters->Save("tuning"); }, "Load");
  options.m_GpuAccTunedParameters->Load("tuning");
  const inlay::OpenClOptions opencl = GpuOptions(IRuntime::Create(options)->GetDeviceSpec(), {}, false);
  EXPECT_TRUE(opencl.tune);
  EXPECT_EQ(opencl.cache_folder, "tuning.inlay-cache");
  options.m_ProfilingOptions.m_EnableProfiling = true;
  ExpectThrows<UnimplementedException>([&] { IRuntime::Create(options); }, "profiling");
}

TEST(Compat, RunsTheCallsOf2308) {
  const INetworkPtr net = INetwork::Create();
  // [1, H, W, I * M], with two multiples of one channel.
  const std::vector<float> kernel{1, 10, 2, 20};
  const TensorInfo kernel_info({1, 1, 2, 2}, DataType::Float32, 0.0F, 0, true);
  DepthwiseConvolution2dDescriptor depthwise;
  depthwise.m_DataLayout = DataLayout::NHWC;
  IOutputSlot* x = Sketch::Link(net->AddInputLayer(7, "x"), {}, Floats({1, 1, 2, 1}));
  IOutputSlot* weights = Sketch::Link(net->AddConstantLayer(ConstTensor(kernel_info, kernel)), {}, kernel_info);
  x = Sketch::Infer(net->AddDepthwiseConvolution2dLayer(depthwise, "depthwise"), {x, weights});
  IConnectableLayer* square = net->AddElementwiseBinaryLayer(ElementwiseBinaryDescriptor(BinaryOperation::Mul));
  Sketch::Link(square, {x, x}, Floats({2, 2}))->Connect(net->AddOutputLayer(7, "y")->GetInputSlot(0));
  square->GetInputSlot(0).SetTensorInfo(Floats({2, 1}));
  square->GetInputSlot(1).SetTensorInfo(Floats({1, 2}));

  const std::string file = Serialized(*net);
  const auto parser = armnnDeserializer::IDeserializer::Create();
  const INetworkPtr loaded = parser->CreateNetworkFromBinary(std::vector<std::uint8_t>(file.begin(), file.end()));
  auto in = parser->GetNetworkInputBindingInfo(0, "x");
  const auto out = parser->GetNetworkOutputBindingInfo(0, "y");
  in.m_TensorInfo.SetConstant(true);
  EXPECT_EQ(out.m_TensorInfo, Floats({2, 2}));
  ExpectThrows<ParseException>([&] { (void)parser->GetNetworkInputBindingInfo(0, "y"); }, "the inputs are 'x'");

  OptimizerOptionsOpaque options;
  options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
  options.AddModelOption(BackendOptions("CpuAcc", {{"FastMathEnabled", true}, {"NumberOfThreads", 2U}}));
  const IRuntimePtr runtime = IRuntime::Create({});
  NetworkId id = -1;
  std::string error;
  ASSERT_EQ(runtime->LoadNetwork(id, Optimize(*loaded, {"CpuAcc"}, runtime->GetDeviceSpec(), options), error,
                                 INetworkProperties(false, MemorySource::Undefined, MemorySource::Undefined)),
            Status::Success);
  const std::vector<float> given{1, 2};
  std::vector<float> got(4);
  runtime->EnqueueWorkload(id, {{in.m_BindingId, ConstTensor(in.m_TensorInfo, given.data())}},
                           {{out.m_BindingId, Tensor(out.m_TensorInfo, got.data())}});
  EXPECT_EQ(got, (std::vector<float>{25, 250, 250, 2500}));
}

TEST(Compat, ReducesToFloat16OrSaysThatItCannot) {
  Sketch s;
  Doubling(s);
  std::vector<std::string> messages;
  const IRuntimePtr runtime = IRuntime::Create({});
  NetworkId id = -1;
  ASSERT_EQ(runtime->LoadNetwork(id, Optimize(*s.net, {Compute::CpuAcc}, IDeviceSpec(), OptimizerOptions(true, false),
                                              Optional<std::vector<std::string>&>(messages))),
            Status::Success);
  const auto& kernels = inlay::detail::compiled_kernels();
  ASSERT_EQ(messages.empty(), kernels.computes_in_half(kernels.choose_level("").value().target));
  EXPECT_TRUE(messages.empty() || messages[0].find("runs in float32") != std::string::npos);
}

TEST(Compat, SkipsGpuAccWithAMessage) {
  Sketch s;
  Doubling(s);
  std::vector<std::string> messages;
  const Optional<std::vector<std::string>&> sink(messages);
  EXPECT_NE(Optimize(*s.net, {Compute::GpuAcc, Compute::CpuAcc}, IDeviceSpec(), OptimizerOptions(), sink), nullptr);
  ASSERT_EQ(messages.size(), 1U);
  EXPECT_NE(messages[0].find("GpuAcc"), std::string::npos);
  ExpectThrows<InvalidArgumentException>([&] { Optimize(*s.net, {Compute::GpuAcc}, IDeviceSpec()); }, "[GpuAcc]");
}

TEST(Compat, NamesTheLayerThatIsWrong) {
  Sketch loose;
  loose.Out(loose.Link(loose.net->AddAdditionLayer("sum"), {loose.In(Floats({2}))}, Floats({2})));
  ExpectThrows<LayerValidationException>([&] { Optimized(loose); }, "input 1 of Addition layer 'sum' is not connected");
  Sketch wrong;
  wrong.Out(wrong.Link(wrong.net->AddFloorLayer("floor"), {wrong.In(Floats({2}))}, Floats({3})));
  ExpectThrows<LayerValidationException>([&] { Optimized(wrong); }, "'floor': its output is stated to be float32[3]");
  Sketch foreign;
  foreign.Out(foreign.Link(foreign.net->AddStandInLayer({1, 1}, "custom"), {foreign.In(Floats({2}))}, Floats({2})));
  ExpectThrows<InvalidArgumentException>([&] { Optimized(foreign); }, "StandIn layer 'custom'");
  ExpectThrows<ParseException>([&] { Deserialized(Serialized(*wrong.net).substr(0, 99)); }, "truncated");
}

TEST(Compat, ChecksTheTensorsOfARun) {
  Sketch s;
  Doubling(s);
  const IRuntimePtr runtime = IRuntime::Create({});
  NetworkId id = 0;
  ASSERT_EQ(runtime->LoadNetwork(id, Optimized(s)), Status::Success);
  std::vector<float> x{1, 2, 3};
  std::vector<float> y(2);
  const auto run = [&](int binding, const TensorInfo& in, const TensorInfo& out) {
    return runtime->EnqueueWorkload(id, {{binding, ConstTensor(in, x.data())}}, {{-3, Tensor(out, y.data())}});
  };
  ExpectThrows<InvalidArgumentException>([&] { run(0, Floats({2}), Floats({2})); }, "binding id 10");
  ExpectThrows<InvalidArgumentException>([&] { run(10, Floats({3}), Floats({2})); }, "[3]");
  ExpectThrows<InvalidArgumentException>([&] { run(10, Bytes({2}, 1, 0), Floats({2})); }, "uint8");
  ExpectThrows<Exception>([&] { run(10, Floats({2}), Floats({1})); }, "[1]");
  EXPECT_EQ(run(10, Floats({1, 2}), Floats({2})), Status::Success);
  EXPECT_EQ(y, (std::vector<float>{3, 5}));
  EXPECT_EQ(runtime->UnloadNetwork(id), Status::Success);
  EXPECT_EQ(runtime->UnloadNetwork(id), Status::Failure);
}

TEST(Compat, EscapesNamesInDot) {
  Sketch s;
  Doubling(s);
  std::ostringstream dot;
  EXPECT_EQ(Optimized(s)->SerializeToDot(dot), Status::Success);
  EXPECT_NE(dot.str().find(R"(a \"quoted\" \\ name"];)"), std::string::npos) << dot.str();
  EXPECT_NE(dot.str().find(R"(2 -> 3 [label="float32[2]"];)"), std::string::npos) << dot.str();
}

TEST(Compat, SlotsKnowTheirConnections) {
  Sketch s;
  IOutputSlot* x = s.In(Floats({2}));
  IConnectableLayer* sum = s.net->AddAdditionLayer("sum");
  EXPECT_EQ(x->Connect(sum->GetInputSlot(0)), 0);
  EXPECT_EQ(x->Connect(sum->GetInputSlot(1)), 1);
  EXPECT_THROW(x->Connect(sum->GetInputSlot(1)), InvalidArgumentException);
  x->Disconnect(sum->GetInputSlot(0));
  EXPECT_EQ(sum->GetInputSlot(0).GetConnection(), nullptr);
  EXPECT_EQ(x->GetConnection(0), &sum->GetInputSlot(1));
  EXPECT_NE(x->GetOwningLayerGuid(), sum->GetGuid());
  EXPECT_EQ(sum->GetType(), LayerType::Addition);
  EXPECT_THROW(sum->GetInputSlot(2), InvalidArgumentException);
  EXPECT_EQ(sum->InferOutputShapes({{4, 1}, {1, 3}}), (std::vector<TensorShape>{{4, 3}}));
}

TEST(Compat, BothVisitorsSeeAFilesLayers) {
  struct Lister : IStrategy {
    std::string seen;
    void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& descriptor,
                         const std::vector<ConstTensor>& constants, const char* /*name*/, LayerBindingId id) override {
      seen += GetLayerTypeAsCString(layer->GetType()) +
              std::to_string(descriptor.IsNull() ? id : static_cast<int>(constants.size())) + " ";
    }
  } lister;
  struct Visitor : LayerVisitorBase<VisitorNoThrowPolicy> {
    int calls = 0;
    void VisitConvolution2dLayer(const IConnectableLayer* /*layer*/, const Convolution2dDescriptor& descriptor,
                                 const ConstTensor& weights, const Optional<ConstTensor>& biases,
                                 const char* name) override {
      auto expected = Sliding<Convolution2dDescriptor>(DataLayout::NCHW, 1, 1);
      EXPECT_FALSE(descriptor == expected);
      expected.m_BiasEnabled = true;
      EXPECT_TRUE(descriptor == expected);
      EXPECT_EQ(weights.GetShape(), TensorShape({4, 2, 3, 3}));
      EXPECT_EQ(biases.value().GetNumElements(), 4U);
      EXPECT_STREQ(name, "conv");
      ++calls;
    }
  } visitor;
  Sketch s;
  Classifier(s);
  const INetworkPtr net = Deserialized(Serialized(*s.net));
  net->ExecuteStrategy(lister);
  net->Accept(visitor);
  EXPECT_EQ(lister.seen,
            "Input10 Convolution2d2 BatchNormalization4 Activation0 Pooling2d0 FullyConnected1 Softmax0 Output-3 ");
  EXPECT_EQ(visitor.calls, 1);
  LayerVisitorBase<VisitorThrowingPolicy> strict;
  EXPECT_THROW(net->Accept(strict), UnimplementedException);
}

TEST(Compat, SmallHelpers) {
  static_assert(ParseComputeDevice("GpuAcc") == Compute::GpuAcc && ParseComputeDevice("Npu") == Compute::Undefined);
  static_assert(CheckFlag(Combine(MemorySource::Malloc, MemorySource::DmaBuf), MemorySource::DmaBuf));
  static_assert(ONNX_PARSER_MAJOR_VERSION == 24 && TFLITE_PARSER_MAJOR_VERSION == 24);
  EXPECT_TRUE(BackendId("CpuAcc").IsCpuAcc() && !BackendId("CpuAcc").IsGpuAcc());
  EXPECT_EQ(StringToLogLevel("WARNING"), LogSeverity::Warning);
  ExpectThrows<Exception>([] { StringToLogLevel("loud"); }, "'loud'");
  ExpectThrows<Exception>([] { VerifyTensorInfoDataType({{1}, DataType::Float32}, DataType::Boolean); }, "Boolean");
  EXPECT_EQ(numeric_cast<unsigned int>(std::int64_t{7}), 7U);
  EXPECT_GE(GetTimeDuration(GetTimeNow() - std::chrono::seconds(1)).count(), 1000);

  std::string seen;
  const ModelOptions options{{"CpuAcc", {{"a", 2}, {"b", true}, {"c", std::string("x")}}}, {"GpuAcc", {{"d", 1}}}};
  ParseOptions(options, "CpuAcc", [&](const std::string& name, const BackendOptions::Var& value) {
    seen += name + std::to_string(ParseIntBackendOption(value, 0)) + ParseStringBackendOption(value, "-") +
            (ParseBooleanBackendOption(value, false) ? "!" : "");
  });
  EXPECT_EQ(seen, "a2-b0-!c0x");

  Sketch s;
  Classifier(s);
  const std::shared_ptr<IStrategy> lenient = std::make_shared<StrategyBase<NoThrowStrategy>>();
  s.net->ExecuteStrategy(*PolymorphicPointerDowncast<StrategyBase<NoThrowStrategy>>(lenient));
  StrategyBase<ThrowingStrategy> strict;
  ExpectThrows<UnimplementedException>([&] { s.net->ExecuteStrategy(strict); }, "Input");
}

TEST(Compat, EveryKindOfLayerHasItsDescriptor) {
  for (std::size_t tag = 1; tag <= detail::file::schemas.size(); ++tag) {
    const detail::file::Layer layer = detail::Modernized(detail::file::Layer(static_cast<detail::file::Kind>(tag)));
    ASSERT_TRUE(std::any_of(detail::layer_rows.begin(), detail::layer_rows.end(), [&](const auto& row) {
      return row.kind == layer.kind;
    })) << tag;
    EXPECT_EQ(detail::RowOf(layer.kind).decode(layer.fields)->IsNull(), layer.fields.empty()) << tag;
  }
}

}  // namespace inlay_compat_test::interface
