#include <sstream>
#include <thread>

#include "support/scratch_folder.hpp"
#include "trial.hpp"

namespace inlay::test::opencl::network {

using OpenClNetwork = OnDevice;
using Few = LayerList<Unary, Accumulate>;
using Strict = Network<GpuCl, Few>;
using Lenient = Network<Fallback<GpuCl, CpuNative>, Few>;

const Unary doubling{UnaryOp::Affine, 2, 0};
const Tensor four = floats({4}, {1, 2, 3, 4});

/// Doubles x, and then perhaps takes a running sum, which has no kernel on the device.
Graph doubler(bool sums, const Shape& shape = {4}) {
  GraphBuilder b;
  const ValueId y = b.add(doubling, {b.input("x", {DType::Float32, shape})});
  b.label_nodes("sum");
  b.output("y", sums ? b.add(Accumulate{}, {y, b.ints({0})}) : y);
  return b.build().value();
}

testing::AssertionResult maps(Context& context, const Tensor& x, const std::vector<double>& y) {
  context.set_input(0, x).value();
  context.run().value();
  return near(context.output_tensor(0).value(), floats(x.shape(), y));
}

/// "Unary+ Accumulate-", with + for the device.
std::string sides(std::span<const Placement> placement) {
  std::string text;
  for (const Placement& layer : placement) {
    text += detail::format("{}{}{}", text.empty() ? "" : " ", layer.layer, layer.on_device ? "+" : "-");
    EXPECT_EQ(layer.reason.empty(), layer.on_device);
  }
  return text;
}

TEST(OpenClWithoutDevice, GpuClSaysSoAndFallbackRuns) {
  if (opencl_devices()) {
    GTEST_SKIP() << "this machine has a device";
  }
  EXPECT_EQ(opencl_devices().error().code(), ErrorCode::Device);
  EXPECT_TRUE(fails_with(Strict::create(doubler(false)), {"no OpenCL"}));
  EXPECT_TRUE(fails_with(Lenient::create(doubler(false), {}, {.device = "mali"}), {"no OpenCL"}));
  Lenient net = Lenient::create(doubler(false)).value();
  EXPECT_FALSE(net.device());
  EXPECT_EQ(sides(net.placement()), "Unary-");
  EXPECT_TRUE(net.placement()[0].reason.starts_with("no OpenCL"));
  EXPECT_TRUE(maps(net, four, {2, 4, 6, 8}));
}

TEST(OpenClChoice, PrefersAGpuAndTakesNumbersAndNames) {
  const std::vector<cl::FoundDevice> found{{.description = {"cpu 1", "Portable", "", false}},
                                           {.description = {"Mali-G610", "ARM Platform", "", true}}};
  for (const char* wanted : {"", "1", "mali", "arm p"}) {
    EXPECT_EQ(cl::choose_device(found, wanted).value().description.name, "Mali-G610") << wanted;
  }
  EXPECT_EQ(cl::choose_device(found, "0").value().description.name, "cpu 1");
  EXPECT_TRUE(fails_with(cl::choose_device(found, "610"), {"'610'", "1 'Mali-G610'"}));
}

TEST_F(OpenClNetwork, GpuClLoadsAFileOrNamesTheLayerThatItCannotRun) {
  std::stringstream file;
  save<CpuNative, Few>(doubler(false), file).value();
  Strict net = Strict::load(file).value();
  EXPECT_TRUE(maps(net, four, {2, 4, 6, 8}));
  EXPECT_EQ(sides(net.placement()), "Unary+");
  EXPECT_FALSE(net.device()->name.empty());
  EXPECT_EQ(net.device_bytes(), 32U);
  EXPECT_TRUE(fails_with(Strict::create(doubler(true)), {"Accumulate node 'sum'", "OpenCL"}));
}

TEST_F(OpenClNetwork, FallbackReturnsSmallRunsToTheCpu) {
  for (const auto& [min_work, expected] : {std::pair(4U, "Unary+ Accumulate-"), std::pair(5U, "Unary- Accumulate-")}) {
    Lenient net = Lenient::create(doubler(true), {}, {.min_work = min_work}).value();
    EXPECT_EQ(sides(net.placement()), expected);
    EXPECT_TRUE(maps(net, four, {2, 6, 12, 20}));
  }
  EXPECT_EQ(sides(Lenient::create(doubler(false)).value().placement()), "Unary+");
}

TEST_F(OpenClNetwork, InterleavedBranchesMakeTheFewestRuns) {
  const Graph graph = make_graph({four}, [](GraphBuilder& b, const std::vector<ValueId>& x) {
    ValueId chain = x[0];
    std::vector<ValueId> sums;
    for (int i = 0; i < 3; ++i) {
      chain = b.add(doubling, {chain});
      sums.push_back(b.add(Accumulate{}, {chain, b.ints({0})}));
    }
    sums.push_back(chain);
    return std::vector{b.add(Concat{}, sums), chain, x[0]};
  });
  Started started = start(open(Pretend::BusyGpu, {.min_work = 0}), graph, true).value();
  expect_reference(started, graph, {four});
  const std::vector<StepInfo> steps = started.context.steps();
  EXPECT_EQ(std::count_if(steps.begin(), steps.end(), [](auto& s) { return s.kernel == std::string("opencl"); }), 2);
}

TEST_F(OpenClNetwork, ReusesBuffersAndFollowsDynamicShapes) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {dynamic, 4}});
  ValueId y = x;
  for (int i = 0; i < 20; ++i) {
    y = b.add(Flatten{}, {b.add(doubling, {y})});
  }
  b.output("y", b.add(Binary{BinaryOp::Sub}, {y, x}));
  const Graph graph = b.build().value();
  const auto device = open();
  Started started = start(device, graph).value();
  Random random(1);
  for (const std::int64_t batch : {0, 1, 3, 1}) {
    expect_reference(started, graph, {random_tensor(random, {batch, 4})});
    EXPECT_LE(device->bytes(), static_cast<std::size_t>(3 * 16 * batch));
  }
}

TEST_F(OpenClNetwork, ShapesThatDataDecidesStayOnTheCpu) {
  const Graph graph = make_graph({four}, [](GraphBuilder& b, const std::vector<ValueId>& x) {
    const ValueId places = b.add(Cast{DType::Int32}, {b.add(NonZero{}, {b.add(doubling, {x[0]})})});
    return std::vector{b.add(Cast{DType::Float32}, {places})};
  });
  Started started = start(open(Pretend::BusyGpu, {.min_work = 0}), graph, true).value();
  EXPECT_EQ(sides(started.placement), "Unary+ NonZero- Cast- Cast-");
  expect_reference(started, graph, {four});
  expect_reference(started, graph, {floats({4}, {0, 1, 0, 0})});
}

TEST_F(OpenClNetwork, KeepsStateAndRunsAroundASubgraph) {
  GraphBuilder b;
  const ValueId state = b.state(four);
  const ValueId next = b.add(doubling, {state});
  b.assign(state, next);
  const ValueId condition = b.input("condition", {DType::Bool, {}});
  b.output("y", b.add(doubling, {b.add_multi(If{}, {condition, next}, 1, {doubler(false), doubler(true)})[0]}));
  Started started = start(open(Pretend::BusyGpu, {.min_work = 0}), b.build().value(), true).value();
  EXPECT_EQ(sides(started.placement), "Unary+ If- Unary+");
  EXPECT_TRUE(near(started.run({tensor_of(DType::Bool, {}, {1})})[0], floats({4}, {8, 16, 24, 32})));
  EXPECT_TRUE(near(started.run({tensor_of(DType::Bool, {}, {0})})[0], floats({4}, {16, 48, 96, 160})));
  started.context.reset();
  EXPECT_TRUE(near(started.run({tensor_of(DType::Bool, {}, {1})})[0], floats({4}, {8, 16, 24, 32})));
}

TEST_F(OpenClNetwork, ContextsRunAtOnceAndOutliveTheirNetwork) {
  std::vector<Context> contexts;
  {
    const Strict net = Strict::create(doubler(false, {dynamic})).value();
    for (int i = 0; i < 3; ++i) {
      contexts.push_back(net.make_context().value());
    }
  }
  std::vector<std::jthread> threads;
  for (Context& context : contexts) {
    threads.emplace_back([&context, own = static_cast<double>(threads.size())] {
      for (int step = 0; step < 20; ++step) {
        EXPECT_TRUE(maps(context, floats({4}, {own, 1.0 * step, 0, 1}), {2 * own, 2.0 * step, 0, 2}));
      }
    });
  }
}

TEST_F(OpenClNetwork, RespectsTheLimitsOfTheDevice) {
  const auto device = open();
  device->capabilities.largest_buffer = 16;
  EXPECT_TRUE(fails_with(start(device, doubler(false, {5})), {"Unary", "largest buffer"}));
  EXPECT_EQ(sides(start(device, doubler(false, {5}), true).value().placement), "Unary-");
  Context context = start(device, doubler(false, {dynamic})).value().context;
  context.reshape(0, {5}).value();
  EXPECT_TRUE(fails_with(context.run(), {"20 bytes", "limit of 16"}));
  EXPECT_TRUE(maps(context, four, {2, 4, 6, 8}));
  EXPECT_TRUE(
      fails_with(start(open(), doubler(false, {256}), false, {.limits = {.arena_bytes = 2000}}), {"device memory"}));
}

TEST_F(OpenClNetwork, ABuildErrorCarriesTheLog) {
  EXPECT_TRUE(fails_with(cl::Programs().get(*open(), "kernel void k() { nonsense(); }"), {"build", "nonsense"}));
}

TEST_F(OpenClNetwork, CachesProgramsAndTuningAndIgnoresDamage) {
  const ScratchFolder folder;
  const auto run_with = [&](bool tune, const std::string& driver = "") {
    const auto device = open(Pretend::BusyGpu, {.cache_folder = folder.path("new/cache"), .tune = tune});
    device->identity += driver;
    Context context = start(device, doubler(false)).value().context;
    EXPECT_TRUE(maps(context, four, {2, 4, 6, 8}));
  };
  const auto files = [&] { return std::filesystem::directory_iterator(folder.path("new/cache")); };
  run_with(false);
  const std::string name = "new/cache/" + files()->path().filename().string();
  // A file is replaced by renaming, so it keeps a second link only if it is left alone.
  const auto rewrites = [&](bool tune) {
    std::filesystem::remove(folder.path("link"));
    std::filesystem::create_hard_link(folder.path(name), folder.path("link"));
    run_with(tune);
    return std::filesystem::hard_link_count(folder.path(name)) == 1;
  };
  EXPECT_FALSE(rewrites(false));
  EXPECT_TRUE(rewrites(true));
  EXPECT_FALSE(rewrites(true));
  std::string flipped = folder.read(name);
  flipped[flipped.size() / 2] ^= 1;
  for (const std::string& damaged : {flipped, flipped.substr(0, 20), std::string()}) {
    static_cast<void>(folder.write(name, damaged));
    EXPECT_TRUE(rewrites(false));
  }
  run_with(false, "another version");
  EXPECT_EQ(std::distance(files(), {}), 2);

  Strict net = Strict::create(doubler(false), {}, {.cache_folder = folder.path(name) + "/under/a/file"}).value();
  EXPECT_TRUE(maps(net, four, {2, 4, 6, 8}));
}

}  // namespace inlay::test::opencl::network
