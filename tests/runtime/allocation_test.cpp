// Replaces operator new for this whole test program, to count its calls.
#include <atomic>
#include <cstdlib>

#include "inlay/layers/concat.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/runtime/thread_pool.hpp"
#include "runtime/fixtures.hpp"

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
  std::size_t failing = ~std::size_t{0};

  Allocator allocator() {
    return {[](void* user, std::size_t bytes) {
              auto& self = *static_cast<Ledger*>(user);
              const bool fails = self.calls++ == self.failing;
              self.live += fails ? 0 : 1;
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
    Context net =
        tools::create_context(backend, classifier(), {.allocator = ledger.allocator(), .executor = &pool}).value();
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

TEST(Allocation, EachFailureIsAnErrorOrHarmlessAndLeaksNothing) {
  std::size_t refusals = 0;
  for (std::size_t failing = 0, calls = 1; failing < calls; ++failing) {
    Ledger ledger{.failing = failing};
    {
      Result<Context> net =
          tools::create_context(backends().back(), classifier(),
                                {.input_shapes = {{"image", {1, 3, 24, 24}}}, .allocator = ledger.allocator()});
      EXPECT_TRUE(net ? succeeds(net->run()) : fails_with(net, {"out of memory"}));
      refusals += net ? 0 : 1;
    }
    EXPECT_EQ(ledger.live, 0U);
    calls = std::max(calls, ledger.calls + (ledger.calls > failing ? 1 : 0));
  }
  EXPECT_GT(refusals, 3U);
}

TEST(Allocation, AnArenaOverTheLimitIsRefused) {
  const NetworkOptions options{.input_shapes = {{"image", {1, 3, 24, 24}}}, .limits = {.arena_bytes = 20'000}};
  EXPECT_TRUE(fails_with(tools::create_context("ref", classifier(), options), {"limit of 20000"}));
}

}  // namespace inlay::test::allocation
