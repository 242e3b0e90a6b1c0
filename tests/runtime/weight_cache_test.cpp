// Packed weights that are shared: between nodes, between branches, and through a WeightCache.
#include "inlay/runtime/weight_cache.hpp"

#include <thread>

#include "inlay/formats/native.hpp"
#include "inlay/layers/all.hpp"
#include "runtime/fixtures.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::weight_cache {

constexpr std::int64_t width = 96;
constexpr std::size_t matrix_bytes = width * width * sizeof(float);
const TensorInfo one_id{DType::Int64, {1}};

/// Looks an id up in one matrix, and multiplies the row by another.
Graph lookup_and_product(unsigned seed) {
  Random random(seed);
  GraphBuilder b;
  const ValueId row = b.add(Gather{}, {b.constant(random_tensor(random, {width, width})), b.input("id", one_id)});
  b.output("y", b.add(MatMul{}, {row, b.constant(random_tensor(random, {width, width}))}));
  return b.build().value();
}

std::vector<float> result_of(Context& net) {
  net.input<std::int64_t>("id").value()[0] = 7;
  net.run().value();
  return fixtures::elements(net);
}

std::vector<float> result_of(Graph graph, const NetworkOptions& options = {}) {
  Context net = create_network("any", std::move(graph), options).value();
  return result_of(net);
}

/// Counts what the network keeps of the memory that it allocated.
struct HeldBytes {
  std::map<void*, std::size_t> blocks;

  Allocator allocator() {
    return {[](void* user, std::size_t bytes) {
              void* memory = Allocator().allocate(nullptr, bytes);
              static_cast<HeldBytes*>(user)->blocks[memory] = bytes;
              return memory;
            },
            [](void* user, void* memory) {
              static_cast<HeldBytes*>(user)->blocks.erase(memory);
              Allocator().release(nullptr, memory);
            },
            this};
  }

  [[nodiscard]] std::size_t total() const {
    std::size_t bytes = 0;
    for (const auto& block : blocks) {
      bytes += block.second;
    }
    return bytes;
  }
};

class CachedWeights : public testing::Test {
 protected:
  [[nodiscard]] std::string saved(unsigned seed) const {
    detail::write_inlay(optimize("any", lookup_and_product(seed)).value(), models.path("model.inlay")).value();
    return models.path("model.inlay");
  }

  /// Each with the number that a rewritten file would not have.
  [[nodiscard]] std::map<std::string, ino_t> files() const {
    std::map<std::string, ino_t> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path(""))) {
      struct stat facts{};
      EXPECT_EQ(stat(entry.path().c_str(), &facts), 0);
      found[entry.path().filename()] = facts.st_ino;
    }
    return found;
  }

  ScratchFolder models;
  ScratchFolder folder;
  WeightCache cache{folder.path("")};
  NetworkOptions cached{.weight_cache = &cache};
  std::vector<float> expected = result_of(lookup_and_product(1));
};

TEST_F(CachedWeights, AreWrittenOnceAndTakeNoPrivateMemory) {
  const std::string path = saved(1);
  const std::size_t weight_bytes = load_network("any", path).value().weight_bytes();
  std::map<std::string, ino_t> first;
  for (const bool warm : {false, true}) {
    HeldBytes held;
    Context net = load_network("any", path, {.allocator = held.allocator(), .weight_cache = &cache}).value();
    EXPECT_EQ(result_of(net), expected);
    EXPECT_EQ(net.weight_bytes(), weight_bytes);
    EXPECT_LT(held.total(), matrix_bytes / 4);
    first = warm ? first : files();
  }
  EXPECT_EQ(first.size(), 2U);
  EXPECT_EQ(result_of(lookup_and_product(1), cached), expected);
  EXPECT_EQ(files(), first);
}

TEST_F(CachedWeights, ServeNoOtherModelOrTarget) {
  for (const std::string& target : target_names()) {
    for (const unsigned seed : {1U, 2U, 1U}) {
      EXPECT_EQ(result_of(lookup_and_product(seed), {.target = target, .weight_cache = &cache}),
                result_of(lookup_and_product(seed), {.target = target}));
    }
  }
  EXPECT_EQ(files().size(), 2 * (1 + target_names().size()));
}

TEST_F(CachedWeights, AreRebuiltIfDamaged) {
  EXPECT_EQ(result_of(lookup_and_product(1), cached), expected);
  const std::map<std::string, ino_t> names = files();
  for (const auto& [name, number] : names) {
    const std::string whole = folder.read(name);
    const std::string other = folder.read((name == names.begin()->first ? *names.rbegin() : *names.begin()).first);
    std::string flipped = whole;
    flipped[7 * width * sizeof(float) + 3] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2), whole + "x", std::string(), other}) {
      static_cast<void>(folder.write(name, damaged));
      EXPECT_EQ(result_of(lookup_and_product(1), cached), expected);
      EXPECT_EQ(folder.read(name), whole);
    }
  }
}

TEST_F(CachedWeights, OutliveTheModelsFileAndTheFolder) {
  Context net = load_network("any", saved(1), cached).value();
  static_cast<void>(models.write("model.inlay", std::string(3 * matrix_bytes, '\0')));
  std::filesystem::remove_all(folder.path(""));
  Context second = net.make_context().value();
  EXPECT_EQ(result_of(net), expected);
  EXPECT_EQ(result_of(second), expected);
}

TEST_F(CachedWeights, MayBeWrittenByManyAtOnce) {
  std::vector<std::vector<float>> results(4);
  std::vector<std::jthread> loaders;
  loaders.reserve(results.size());
  for (std::vector<float>& result : results) {
    loaders.emplace_back([&] { result = result_of(lookup_and_product(1), cached); });
  }
  loaders.clear();
  EXPECT_EQ(results, std::vector(4, expected));
  EXPECT_EQ(files().size(), 2U);
}

TEST_F(CachedWeights, NameWhatCannotBeReadOrWritten) {
  const auto message = [](const Result<Context>& net) { return net ? "" : std::string(net.error().message()); };
  const WeightCache blocked(models.write("file", "") + "/below");
  const WeightCache unnamed("");
  EXPECT_NE(message(load_network("any", saved(1), {.weight_cache = &blocked})).find("file/below"), std::string::npos);
  EXPECT_NE(message(load_network("any", saved(1), {.weight_cache = &unnamed})).find("folder"), std::string::npos);
  const std::string whole = models.read("model.inlay");
  for (const std::string& damaged : {whole.substr(0, whole.size() - 1), whole + "x", std::string()}) {
    const std::string path = models.write("damaged.inlay", damaged);
    EXPECT_NE(message(load_network("any", path)), "");
    EXPECT_EQ(message(load_network("any", path, cached)), message(load_network("any", path)));
  }
}

TEST(SharedWeights, BranchesHoldEqualWeightsOnce) {
  const std::size_t one_branch = create_network("any", lookup_and_product(1)).value().weight_bytes();
  for (const unsigned other_seed : {1U, 2U}) {
    GraphBuilder b;
    const std::vector inputs{b.input("condition", {DType::Bool, {}}), b.input("id", one_id)};
    b.output("y", b.add_multi(If{}, inputs, 1, {lookup_and_product(1), lookup_and_product(other_seed)})[0]);
    const ScratchFolder folder;
    detail::write_inlay(optimize("any", b.build()).value(), folder.path("merged.inlay")).value();
    EXPECT_EQ(folder.read("merged.inlay").size() / matrix_bytes, 2 * other_seed);

    Context net = load_network("any", folder.path("merged.inlay")).value();
    EXPECT_EQ(net.weight_bytes(), other_seed * one_branch);
    for (const bool condition : {true, false}) {
      net.input<bool>("condition").value()[0] = condition;
      EXPECT_EQ(result_of(net), result_of(lookup_and_product(condition ? 1 : other_seed)));
    }
  }
}

/// Gives the rows of a table, and their products with the same table.
Graph tied(const Tensor& table) {
  GraphBuilder b;
  const ValueId rows = b.add(Gather{}, {b.constant(table), b.input("ids", {DType::Int64, {dynamic}})});
  b.output("rows", rows);
  b.output("logits", b.add(MatMul{}, {rows, b.add(Transpose{}, {b.constant(table)})}));
  return b.build().value();
}

TEST(SharedWeights, ATableThatIsAlsoMultipliedByIsHeldOnce) {
  Random random(3);
  const ScratchFolder folder;
  const WeightCache cache(folder.path(""));
  for (const DType stored : {DType::Float32, DType::Float16, DType::BFloat16}) {
    for (const std::int64_t words : {127, 128, 129, 137}) {
      const Tensor table =
          random_tensor(random, {words, 75}).converted(stored).value().converted(DType::Float32).value();
      const auto run_on = [&](const char* backend, const NetworkOptions& options) {
        Context net = create_network(backend, tied(table), options).value();
        net.set_input("ids", ints({0, words - 1, -2, 17, 112, 120})).value();
        net.run().value();
        return net;
      };
      Context reference = run_on("ref", {});
      for (const std::string& target : target_names()) {
        Context net = run_on("any", {.target = target, .weight_cache = words == 137 ? &cache : nullptr});
        EXPECT_LT(net.weight_bytes(), table.size() * size_of(stored) * 5 / 4);
        EXPECT_EQ(fixtures::elements(net, "rows"), fixtures::elements(reference, "rows"));
        EXPECT_TRUE(near(net.output_tensor("logits").value(), reference.output_tensor("logits").value(), 1e-4));
        net.set_input("ids", ints({words})).value();
        EXPECT_TRUE(fails_with(net.run(), {"out of range"}));
      }
    }
  }
}

TEST(SharedWeights, OneMatrixWithTwoBiasesIsPackedTwice) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 2}});
  for (const float bias : {1.0F, 2.0F}) {
    b.output("y" + std::to_string(bias),
             b.add(Dense{}, {x, b.constant({1, 2}, std::vector{3.0F, 4.0F}), b.constant({1}, std::vector{bias})}));
  }
  Context net = fixtures::start(b);
  std::ranges::fill(net.input<float>("x").value(), 1);
  net.run().value();
  EXPECT_EQ(fixtures::elements(net, 0), std::vector{8.0F});
  EXPECT_EQ(fixtures::elements(net, 1), std::vector{9.0F});
}

}  // namespace inlay::test::weight_cache
