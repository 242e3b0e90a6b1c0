// The promise that a released .inlay file opens, whole, in every later release. The files in golden/ never change.
// Each holds every layer of its day, and as constant outputs, the inputs and results that CpuRef had when it was
// written.
#include <fstream>
#include <set>

#include "promises/every_layer.hpp"
#include "support/compiled_kernels.hpp"
#include "support/harness.hpp"

namespace inlay::test::promises {

/// A format version has a further edition for each release that adds layers or fields: v1, v1-2, and so on.
std::string golden_name(std::uint32_t version, int edition = 1) {
  return detail::format("tests/promises/golden/v{}{}", version, edition == 1 ? "" : detail::format("-{}", edition));
}

int golden_editions(std::uint32_t version) {
  int count = 0;
  while (std::ifstream(golden_name(version, count + 1) + ".inlay").is_open()) {
    ++count;
  }
  return count;
}

/// Oldest first.
std::vector<std::string> golden_names() {
  std::vector<std::string> names;
  for (std::uint32_t version = 1; version <= detail::native::format_version; ++version) {
    EXPECT_GT(golden_editions(version), 0) << "format version " << version << " has no golden file";
    for (int edition = 1; edition <= golden_editions(version); ++edition) {
      names.push_back(golden_name(version, edition));
    }
  }
  return names;
}

std::set<std::string> lines_of(const std::string& path) {
  std::ifstream file(path);
  EXPECT_TRUE(file.is_open()) << path;
  std::set<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    lines.insert(line);
  }
  return lines;
}

/// The ids and defaults, which files rely on, and of which one file can show only some.
template <class... Layers>
std::set<std::string> stored_meanings(LayerList<Layers...> /*list*/) {
  std::set<std::string> lines;
  for (const Op& op : {Op(Layers{})...}) {
    lines.insert(detail::format("{} is {}", op.traits().name, op.traits().id));
    op.for_each_field([&](const detail::Field& field) {
      lines.insert(detail::format("{}.{} is {}, of kind {}, by default {}", op.traits().name, field.name, field.id,
                                  static_cast<int>(field.kind), detail::field_text(field)));
    });
  }
  return lines;
}

Graph read_golden(const std::string& name) {
  return detail::read_inlay(name + ".inlay", detail::network_kernels<CpuNative, AllLayers>().layers).value();
}

Tensor recorded(const Graph& graph, const std::string& name) {
  return graph.values[graph.outputs.at(detail::index_of_name(graph.outputs, "recorded " + name)).value].constant;
}

TEST(Golden, EveryVersionsFileGivesItsRecordedResults) {
  for (const std::string& name : golden_names()) {
    const Graph file = read_golden(name);
    auto net = Network<CpuNative>::load(name + ".inlay").value();
    for (const Binding& input : net.inputs()) {
      net.set_input(input.name, recorded(file, input.name)).value();
    }
    net.run().value();
    net.run().value();
    const std::size_t results = (net.outputs().size() - net.inputs().size()) / 2;
    EXPECT_GT(results, 70U);
    for (const Binding& output : net.outputs().first(results)) {
      const double tolerance = is_float(output.info.type) ? 1e-5 : 0;
      EXPECT_TRUE(near(net.output_tensor(output.name).value(), recorded(file, output.name), tolerance, tolerance))
          << output.name;
    }
  }
}

TEST(Golden, VersionOneKeepsItsBindingsAndEveryField) {
  auto net = Network<CpuNative>::load(golden_name(1) + ".inlay").value();
  EXPECT_EQ(net.inputs()[0].id, 7);
  EXPECT_EQ(net.inputs()[1].info.shape, (Shape{1, 4, 4, 4}));
  EXPECT_TRUE(succeeds(net.reshape("image", {2, 4, 4, 4})));
  EXPECT_EQ(net.inputs()[2].info, (TensorInfo{DType::Int8, {1, 4, 4, 4}, {1.0F / 64, 3}}));
  const Binding& quantized = net.outputs()[detail::index_of_name(net.outputs(), "quantized")];
  EXPECT_EQ(quantized.id, 40);
  EXPECT_EQ(quantized.info.quantization, (Quantization{0.5F, -1}));

  std::multiset<std::string> built;
  for (const Node& node : EveryLayer::build().nodes) {
    built.insert(node.name + ": " + to_string(node.op));
  }
  std::set<std::uint32_t> layers;
  for (const Node& node : read_golden(golden_name(1)).nodes) {
    EXPECT_TRUE(built.contains(node.name + ": " + to_string(node.op))) << to_string(node.op);
    layers.insert(node.op.traits().id);
  }
  EXPECT_EQ(layers.size(), 61U);
}

TEST(Golden, IdsAndDefaultsArePermanent) {
  const std::set<std::string> present = stored_meanings(AllLayers{});
  for (const std::string& name : golden_names()) {
    for (const std::string& line : lines_of(name + ".txt")) {
      EXPECT_TRUE(present.contains(line)) << line;
    }
  }
}

TEST(Golden, TheNewestFileHoldsEveryLayer) {
  const std::string newest = golden_names().back();
  const std::set<std::string> present = stored_meanings(AllLayers{});
  EXPECT_EQ(lines_of(newest + ".txt"), present);
  const auto layers = detail::network_kernels<CpuNative, AllLayers>().layers;
  const Graph file = read_golden(newest);
  for (const detail::LayerType* layer : layers) {
    EXPECT_TRUE(std::any_of(file.nodes.begin(), file.nodes.end(), [&](const Node& node) {
      return node.op.traits().id == layer->traits.id;
    })) << layer->traits.name;
  }
}

/// Run it once, with --gtest_also_run_disabled_tests, after raising the format version or adding a layer or a field.
TEST(Golden, DISABLED_WriteTheFilesOfANewVersion) {
  constexpr std::uint32_t version = detail::native::format_version;
  const std::string name = golden_name(version, golden_editions(version) + 1);
  Graph graph = EveryLayer::build();
  graph.inputs[1].initial_shape = Shape{1, 4, 4, 4};
  Random random(1);
  std::vector<Tensor> tensors{random_tensor(random, {3, 4}), random_tensor(random, {1, 4, 4, 4}),
                              random_tensor(random, {1, 4, 4, 4}, DType::Int8, -128, 127),
                              tensor_of(DType::Bool, {}, {0})};
  const Outcome outcome = run(graph, tensors, {.optimize = false, .runs = 2}).value();
  tensors.insert(tensors.end(), outcome.outputs.begin(), outcome.outputs.end());
  std::vector<Port> ports = graph.inputs;
  ports.insert(ports.end(), graph.outputs.begin(), graph.outputs.end());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    graph.outputs.push_back(
        {"recorded " + ports[i].name, static_cast<std::int32_t>(1000 + i), detail::add_constant(graph, tensors[i])});
  }
  ASSERT_TRUE(succeeds(detail::write_inlay(graph, name + ".inlay")));
  std::ofstream meanings(name + ".txt");
  for (const std::string& line : stored_meanings(AllLayers{})) {
    meanings << line << '\n';
  }
}

}  // namespace inlay::test::promises
