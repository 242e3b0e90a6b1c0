// Carried outputs must give what a caller gets who copies them to the inputs.
#include "inlay/layers/random.hpp"
#include "runtime/decoder.hpp"

namespace inlay::test::carry {

using namespace fixtures;

/// The cache as the caller would keep it, on CpuRef.
struct ByHand {
  Graph graph;
  Tensor keys = floats({1, 2, 0, 4}, {});
  Tensor values = keys;

  Tensor step(const Tensor& x) {
    const std::vector<Tensor> outputs = run(graph, {x, keys, values}, {.optimize = false}).value().outputs;
    keys = outputs[0];
    values = outputs[2];
    return outputs[1];
  }
};

void disturb(Random& random, Context& net, ByHand& hand) {
  const std::int64_t choice = random_int(random, 0, 15);
  if (choice == 0) {
    net.reset();
    hand = {hand.graph};
  } else if (choice == 1) {
    net.release_memory().value();
  } else if (choice == 2) {
    const Shape shape{1, 2, random_int(random, 0, 9), 4};
    net.set_input("keys", hand.keys = random_tensor(random, shape)).value();
    net.set_input("values", hand.values = random_tensor(random, shape)).value();
  } else if (choice == 3) {
    net.set_input("x", random_tensor(random, {1, 2, 40, 4})).value();
    const std::atomic<bool> cancelled{true};
    EXPECT_TRUE(fails_with(net.run_unless(cancelled), {"cancelled"}));
  }
}

TEST(Carry, RandomConversations) {
  Random random(1);
  for (const std::string& backend : backends()) {
    for (const Growth growth : all_growths) {
      ByHand hand{decoder(growth)};
      Context net = create_context(backend, hand.graph, carrying(3)).value();
      ASSERT_EQ(net.outputs().size(), 1U);
      for (int step = 0; step < 40; ++step) {
        disturb(random, net, hand);
        const Tensor x = random_tensor(random, {1, 2, step % 7 == 0 ? random_int(random, 1, 12) : 1, 4});
        net.set_input("x", x).value();
        ASSERT_TRUE(succeeds(net.run()));
        ASSERT_TRUE(near(net.output_tensor("y").value(), hand.step(x), 1e-5)) << backend << ", step " << step;
        ASSERT_EQ(net.inputs()[1].info.shape, hand.keys.shape());
      }
    }
  }
}

TEST(Carry, OutputsMayChangePlaces) {
  GraphBuilder b;
  const ValueId earlier = b.input("earlier", {DType::Float32, {1}});
  const ValueId later = b.input("later", {DType::Float32, {1}});
  const ValueId sum = b.add(Binary{}, {earlier, later});
  b.output("same", later);
  b.output("sum", sum);
  b.output("shown", sum);
  Context net = start(b, {.carry = {{"same", "earlier"}, {"sum", "later"}}});
  net.set_input("later", floats({1}, {1})).value();
  for (const float fibonacci : {1.0F, 2.0F, 3.0F, 5.0F, 8.0F}) {
    net.run().value();
    EXPECT_EQ(elements(net), std::vector{fibonacci});
  }
}

TEST(Carry, ALongPromptsMemoryCanBeGivenBack) {
  Context net = create_context(backends().back(), decoder(Growth::Concat), carrying(1)).value();
  net.reshape("x", {1, 2, 1000, 4}).value();
  net.run().value();
  net.reset();
  net.reshape("x", {1, 2, 1, 4}).value();
  const std::size_t before = net.arena_bytes();
  net.release_memory().value();
  EXPECT_LT(net.arena_bytes(), before / 10);
}

TEST(Carry, SiblingsHaveCachesOfTheirOwn) {
  auto net = Network<CpuAny>::create(decoder(Growth::Concat), carrying(4)).value();
  net.reshape("x", {1, 2, 3, 4}).value();
  net.run().value();
  const Context sibling = net.make_context().value();
  EXPECT_EQ(net.inputs()[1].info.shape[2], 3);
  EXPECT_EQ(sibling.inputs()[1].info.shape[2], 0);
  EXPECT_EQ(sibling.outputs().size(), 1U);
}

TEST(Carry, MistakesAreNamed) {
  const auto create = [](const std::map<std::string, std::string>& carry) {
    return create_context("ref", decoder(Growth::Concat), {.carry = carry});
  };
  EXPECT_TRUE(fails_with(create({{"present", "keys"}}), {"no output named 'present'", "'next_keys'"}));
  EXPECT_TRUE(fails_with(create({{"next_keys", "past"}}), {"no input named 'past'", "'keys'"}));
  EXPECT_TRUE(fails_with(create({{"next_keys", "keys"}, {"y", "keys"}}), {"two outputs", "'keys'"}));
  Context net = create({{"next_keys", "keys"}}).value();
  EXPECT_TRUE(fails_with(net.input<float>("keys"), {"'keys' is carried", "set_input()"}));
  EXPECT_TRUE(fails_with(net.set_input("keys", floats({1}, {0})), {"'keys'", "float32[1]"}));
}

Context generator(bool normal) {
  GraphBuilder b;
  const ValueId state = b.state(ints({0, 0}));
  const std::vector<ValueId> results = b.add_multi(RandomNumbers{normal}, {state, b.ints({20001})}, 2);
  b.assign(state, results[1]);
  b.output("numbers", results[0]);
  return start(b);
}

std::vector<float> draw(Context& net) {
  net.run().value();
  return elements(net);
}

TEST(RandomNumbers, HaveTheMomentsOfTheirDistribution) {
  for (const auto& [normal, moments] : {std::pair(false, std::array{1 / 2., 1 / 3., 1 / 4.}), {true, {0, 1, 0}}}) {
    Context net = generator(normal);
    const std::vector<float> numbers = draw(net);
    for (std::size_t i = 0; i < moments.size(); ++i) {
      double sum = 0;
      for (const float x : numbers) {
        sum += std::pow(x, i + 1);
      }
      EXPECT_NEAR(sum / static_cast<double>(numbers.size()), moments[i], normal ? 0.08 : 0.01);
    }
  }
}

TEST(RandomNumbers, RepeatOnlyForTheSameSeedAndRun) {
  Context net = generator(true);
  const std::vector<float> first = draw(net);
  EXPECT_NE(draw(net), first);
  net.seed(7);
  const std::vector<float> seeded = draw(net);
  EXPECT_NE(seeded, first);
  net.reset();
  EXPECT_EQ(draw(net), seeded);
  net.seed(0);
  EXPECT_EQ(draw(net), first);
}

}  // namespace inlay::test::carry
