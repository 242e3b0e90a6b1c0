// Replaces operator new for this whole test program, to count its calls.
#include <atomic>
#include <cstdlib>
#include <sstream>

#include "inlay/formats/native.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/control_flow.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/plan/kernel_set.hpp"
#include "inlay/runtime/thread_pool.hpp"
#include "runtime/decoder.hpp"

namespace inlay::test::allocation {

std::atomic<std::size_t> calls_to_new{0};

}  // namespace inlay::test::allocation

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++inlay::test::allocation::calls_to_new;
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes) { return operator new(bytes, std::nothrow); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace inlay::test::allocation {

/// Counts the library's own buffers, and fails the one numbered `failing`.
struct Ledger {
  std::size_t calls = 0;
  std::size_t live = 0;
  std::size_t most_live = 0;
  std::size_t failing = ~std::size_t{0};

  Allocator allocator() {
    return {[](void* user, std::size_t bytes) {
              auto& self = *static_cast<Ledger*>(user);
              const bool fails = self.calls++ == self.failing;
              self.live += fails ? 0 : 1;
              self.most_live = std::max(self.most_live, self.live);
              return fails ? nullptr : Allocator().allocate(nullptr, bytes);
            },
            [](void* user, void* memory) {
              --static_cast<Ledger*>(user)->live;
              Allocator().release(nullptr, memory);
            },
            this};
  }
};

Graph classifier() {
  Random random(1);
  GraphBuilder b;
  const auto weights = [&](const Shape& shape) { return b.constant(random_tensor(random, shape)); };
  const Window same{.padding = Padding::SameUpper};
  ValueId x = b.add(Transpose::to_channels_last(4), {b.input("image", {DType::Float32, {dynamic, 3, 24, 24}})});
  x = b.add(Unary::relu(), {b.add(Conv{same}, {x, weights({20, 3, 3, 3})})});
  x = b.add(Concat{3}, {x, b.add(Conv{same, 20}, {x, weights({20, 3, 3, 1})})});
  x = b.add(Reduce{ReduceOp::Mean, false}, {b.add(Pool{PoolOp::Max, {2, 2}}, {x}), b.ints({1, 2})});
  b.output("scores", b.add(Softmax{}, {b.add(MatMul{}, {x, weights({40, 10})})}));
  return b.build().value();
}

TEST(Allocation, RunMakesNone) {
  ThreadPool pool(2);
  for (const std::string& backend : backends()) {
    Ledger ledger;
    Context net = create_context(backend, classifier(), {.allocator = ledger.allocator(), .executor = &pool}).value();
    for (const std::int64_t batch : {1, 3}) {
      const std::size_t before_planning = calls_to_new + ledger.calls;
      net.reshape(0, {batch, 3, 24, 24}).value();
      net.prepare().value();
      const std::size_t before_running = calls_to_new + ledger.calls;
      const bool ran = net.input<float>("image").ok() && net.run().ok() && net.run().ok() && net.output<float>(0).ok();
      const std::size_t after_running = calls_to_new + ledger.calls;
      EXPECT_TRUE(ran && net.allocation_free());
      EXPECT_GT(before_running, before_planning) << "the counters see nothing";
      EXPECT_EQ(after_running, before_running) << backend;
    }
  }
}

TEST(Allocation, ATokenMakesNoneWithinTheCapacity) {
  for (const fixtures::Growth growth : {fixtures::Growth::Concat, fixtures::Growth::CacheUpdate}) {
    Ledger ledger;
    NetworkOptions options = fixtures::carrying(200);
    options.allocator = ledger.allocator();
    Context net = create_context(backends().back(), fixtures::decoder(growth), options).value();
    for (const std::int64_t length : {9, 1, 1}) {
      net.reshape("x", {1, 2, length, 4}).value();
      net.run().value();
    }
    const std::size_t before = calls_to_new + ledger.calls;
    bool ran = true;
    for (int token = 0; token < 180; ++token) {
      ran = ran && net.input<float>("x").ok() && net.run().ok() && net.output<float>("y").ok();
    }
    EXPECT_EQ(calls_to_new + ledger.calls, before);
    EXPECT_TRUE(ran);
  }
}

/// A loop that stacks its trips, around a state: what allocates while it runs.
Graph counter() {
  GraphBuilder body;
  const ValueId trip = body.input("trip", {DType::Int64, {}});
  body.output("go_on", body.input("go_on", {DType::Bool, {}}));
  body.output("doubled", body.add(Concat{}, std::vector(2, body.input("carried", {DType::Float32, {dynamic}}))));
  body.output("trips", trip);
  GraphBuilder b;
  const std::vector inputs{b.ints({4}), b.scalar(1, DType::Bool), b.state(floats({2}, {1, 2}))};
  const std::vector<ValueId> results = b.add_multi(Loop{1}, inputs, 2, {body.build().value()});
  b.output("doubled", results[0]);
  b.output("trips", results[1]);
  return b.build().value();
}

/// Reads a file, optimises, packs, plans, and runs two contexts. Returns the bytes of the first output.
Result<std::string> whole_life(const std::string& file, const Allocator& allocator) {
  std::istringstream stream(file);
  INLAY_TRY_ASSIGN(Graph graph, detail::read_inlay(stream, detail::compiled_kernels().layers, allocator));
  INLAY_TRY_ASSIGN(Context first, create_context(backends().back(), std::move(graph), {.allocator = allocator}));
  INLAY_TRY_ASSIGN(Context second, first.make_context());
  Random random(1);
  for (Context* net : {&first, &second}) {
    for (const std::int64_t batch : {1, 2}) {
      INLAY_TRY(net->inputs().empty() ? Status() : net->set_input(0, random_tensor(random, {batch, 3, 24, 24})));
      if (Status status = net->run(); !status) {
        EXPECT_TRUE(succeeds(net->run())) << "the context is no longer usable";
        return status.error();
      }
    }
  }
  return std::string(detail::as_text(second.output_tensor(0).value().bytes()));
}

/// Folding that fails is left for later, so a few failures do no harm.
TEST(Allocation, EachFailureIsAnErrorOrHarmlessAndLeaksNothing) {
  for (const Graph& graph : {classifier(), counter()}) {
    std::ostringstream file;
    detail::write_inlay(graph, file).value();
    Ledger all;
    const std::string expected = whole_life(file.str(), all.allocator()).value();
    std::size_t refusals = 0;
    for (std::size_t failing = 0; failing < all.calls; ++failing) {
      Ledger ledger{.failing = failing};
      const Result<std::string> result = whole_life(file.str(), ledger.allocator());
      EXPECT_TRUE(result ? testing::AssertionResult(*result == expected) : fails_with(result, {"out of memory"}));
      EXPECT_EQ(ledger.live, 0U);
      refusals += result ? 0 : 1;
    }
    EXPECT_GT(refusals, all.calls * 3 / 4);
    RecordProperty(detail::format("refused_of_{}", all.calls), static_cast<int>(refusals));
  }
}

/// The passes transpose the weights of a MatMul, and scale those before a Mul.
TEST(Allocation, RewritingWeightsNeverHoldsThemTwice) {
  constexpr std::size_t layers = 12;
  Random random(1);
  const Tensor numbers = random_tensor(random, {512, 512});
  Ledger ledger;
  GraphBuilder b;
  ValueId x = b.input("x", {DType::Float32, {1, 512}});
  for (std::size_t i = 0; i < layers; ++i) {
    const ValueId weights = b.constant(Tensor::copy(numbers.info(), numbers.bytes(), ledger.allocator()));
    x = b.add(Binary{BinaryOp::Mul}, {b.add(MatMul{}, {x, weights}), b.scalar(0.5)});
  }
  b.output("y", x);
  const Graph graph = optimize_on(backends().back(), b.build().value(), {.allocator = ledger.allocator()}).value();
  EXPECT_EQ(graph.nodes.size(), layers);
  EXPECT_LE(ledger.most_live, layers + 2);
}

TEST(Allocation, AnArenaOverTheLimitIsRefused) {
  const NetworkOptions options{.input_shapes = {{"image", {1, 3, 24, 24}}}, .limits = {.arena_bytes = 20'000}};
  EXPECT_TRUE(fails_with(create_context("ref", classifier(), options), {"limit of 20000"}));
}

}  // namespace inlay::test::allocation
