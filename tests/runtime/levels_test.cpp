// Choosing a backend and a feature level, and what the cache sizes and shared weights may change.
#include <set>

#include "fixtures.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/plan/kernel_set.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::levels {

Graph negation() {
  GraphBuilder b;
  b.output("y", b.add(Unary{UnaryOp::Neg}, {b.input("x", {DType::Float32, {3}})}));
  return b.build().value();
}

TEST(Levels, CpuAnyTakesTheFastestOrTheOneThatIsNamed) {
  EXPECT_EQ(Network<CpuAny>::create(negation()).value().target(), target_names().back());
  for (const std::string& name : target_names()) {
    const auto net = Network<CpuAny>::create(negation(), {.target = name}).value();
    EXPECT_EQ(net.target(), name);
    EXPECT_EQ(net.make_context().value().target(), name);
  }
  EXPECT_TRUE(
      fails_with(Network<CpuAny>::create(negation(), {.target = "z80"}), {"no target 'z80'", target_names().back()}));
}

TEST(Levels, OneThatTheProcessorLacksIsRefusedByName) {
  const std::vector<std::string> runnable = target_names();
  for (const detail::Target* target : detail::compiled_kernels().targets()) {
    const auto net = Network<CpuAny>::create(negation(), {.target = target->name});
    EXPECT_TRUE(std::ranges::count(runnable, target->name) != 0
                    ? succeeds(net)
                    : fails_with(net, {target->name, "this processor lacks"}));
  }
}

TEST(Levels, ABackendTakesItsOwnFastestLevel) {
  for (const std::string& backend : backend_names()) {
    std::string fastest = "portable";
    for (const std::string& name : target_names()) {
      fastest = detail::compiled_kernels().choose_level(name).value().target.backend == backend ? name : fastest;
    }
    EXPECT_EQ(create_network(backend, negation()).value().target(), fastest);
    EXPECT_TRUE(fails_with(create_network(backend, negation(), {.target = "z80"}), {backend, "no target 'z80'"}));
  }
  EXPECT_TRUE(fails_with(create_network("abacus", negation()), {"no backend 'abacus'", backend_names().back()}));
}

#ifdef __linux__
TEST(Caches, TheLargestDataCachesAreRead) {
  const ScratchFolder folder;
  const auto describe = [&](const std::string& index, const char* level, const char* type, const char* size) {
    std::filesystem::create_directories(folder.path(index));
    for (const auto& [name, text] : {std::pair("/level", level), {"/type", type}, {"/size", size}}) {
      static_cast<void>(folder.write(index + name, std::string(text) + "\n"));
    }
  };
  const auto sizes = [&] {
    const CacheSizes found = detail::read_cache_sizes(folder.path("").c_str());
    return std::pair(found.l1_bytes >> 10, found.l2_bytes >> 10);
  };
  EXPECT_EQ(sizes(), (std::pair<std::size_t, std::size_t>(0, 0)));
  describe("cpu0/cache/index0", "1", "Data", "32K");
  describe("cpu0/cache/index1", "1", "Instruction", "128K");
  describe("cpu0/cache/index2", "2", "Unified", "nonsense");
  EXPECT_EQ(sizes(), (std::pair<std::size_t, std::size_t>(32, 0)));
  describe("cpu1/cache/index0", "1", "Data", "64K");
  describe("cpu1/cache/index1", "2", "Unified", "512K");
  describe("cpu1/cache/index2", "3", "Unified", "3072K");
  EXPECT_EQ(sizes(), (std::pair<std::size_t, std::size_t>(64, 512)));
}
#endif

/// Expand, depthwise, project and a 3 x 3 window, in float or through bytes.
Graph bottleneck(bool quantized) {
  Random random(1);
  GraphBuilder b;
  const auto rounded = [&](ValueId x, float step) {
    const ValueId scale = b.constant<float>({}, {step});
    const ValueId zero = b.constant<std::int8_t>({}, {0});
    return quantized ? b.add(Dequantize{}, {b.add(Quantize{}, {x, scale, zero}), scale, zero}) : x;
  };
  ValueId x = rounded(b.input("x", {DType::Float32, {1, 40, 40, 16}}), 0.01F);
  for (const auto& [shape, groups] :
       {std::pair<Shape, int>({48, 1, 1, 16}, 1), {{48, 3, 3, 1}, 48}, {{32, 1, 1, 48}, 1}, {{32, 3, 3, 32}, 1}}) {
    const ValueId weights = rounded(b.constant(random_tensor(random, shape, DType::Float32, -0.3, 0.3)), 0.005F);
    x = rounded(b.add(Conv{.groups = groups}, {x, weights}), 0.02F);
  }
  b.output("y", x);
  return b.build().value();
}

TEST(Caches, ChangeThePlanAndNoResult) {
  Random random(2);
  const Tensor x = random_tensor(random, {1, 40, 40, 16});
  for (const bool quantized : {false, true}) {
    std::vector<std::vector<float>> results;
    std::set<std::size_t> arenas;
    for (const std::size_t bytes : {std::size_t{1}, std::size_t{256} << 10, std::size_t{64} << 20, SIZE_MAX}) {
      Context net = create_context(backends().back(), bottleneck(quantized), {.caches = {bytes, bytes}}).value();
      net.set_input(0, x).value();
      net.run().value();
      EXPECT_EQ(std::string_view(net.steps()[1].layer) == "IntegerConv", quantized);
      results.push_back(fixtures::elements(net));
      arenas.insert(net.arena_bytes());
      EXPECT_EQ(results.back(), results.front()) << bytes;
    }
    EXPECT_GT(arenas.size(), 1U) << (quantized ? "int8" : "float");
  }
}

TEST(PackedWeights, AreSharedOnlyWhereTheyAreEqual) {
  Random random(3);
  const Tensor weights = random_tensor(random, {64, 64});
  const Tensor bias = random_tensor(random, {64});
  const Tensor x = random_tensor(random, {2, 64});
  // Each of four layers has the same weights, and those whose bit is set have the bias too.
  const auto stack = [&](unsigned biased) {
    return make_graph({x}, [&](GraphBuilder& b, std::vector<ValueId> values) {
      const ValueId shared = b.constant(weights);
      const ValueId shared_bias = b.constant(bias);
      for (unsigned i = 0; i < 4; ++i) {
        values[0] = b.add(Dense{}, {values[0], shared, ((biased >> i) & 1U) != 0 ? shared_bias : no_value});
      }
      return values;
    });
  };
  for (const auto& [biased, copies] : {std::pair(0b0000U, 1U), {0b1111U, 1U}, {0b1100U, 2U}}) {
    const Graph graph = stack(biased);
    EXPECT_EQ(create_context(backends().back(), graph, {.optimize = false}).value().weight_bytes(),
              copies * sizeof(float) * 65 * 64);
    const Tensor want = run(graph, {x}, {.optimize = false}).value().outputs[0];
    const Tensor got = run(graph, {x}, {.backend = backends().back(), .optimize = false}).value().outputs[0];
    EXPECT_TRUE(near(got, want, 1e-5 * largest_magnitude(want)));
  }
}

}  // namespace inlay::test::levels
