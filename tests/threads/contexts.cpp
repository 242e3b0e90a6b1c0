// Eight threads, each with a Context on one Network, must get the bits that one thread gets. It is a program of its own
// with a short layer list, because ThreadSanitizer needs a build to itself.
#include <cstdio>
#include <random>
#include <thread>

#include "inlay/inlay.hpp"
#include "inlay/runtime/thread_pool.hpp"

namespace {

using namespace inlay;
using Floats = std::vector<float>;
using Net = Network<CpuNative, LayerList<Conv, Dense, Binary, Reduce, If>>;

constexpr std::size_t thread_count = 8;

Floats seeded(std::size_t count, std::size_t seed) {
  std::minstd_rand random(static_cast<unsigned>(seed + 1));
  Floats numbers(count);
  std::generate(numbers.begin(), numbers.end(), [&] { return static_cast<float>(random() % 200) / 100 - 1; });
  return numbers;
}

ValueId weights(GraphBuilder& b, const Shape& shape) { return b.constant(shape, seeded(shape.count(), shape.count())); }

Graph head(std::int64_t width) {
  GraphBuilder b;
  b.output("y", b.add(Dense{}, {b.input("x", {DType::Float32, {1, 32}}), weights(b, {width, 32})}));
  return b.build().value();
}

/// Packed weights, a dynamic shape, a state and a subgraph: all that contexts could share by mistake.
Graph model() {
  GraphBuilder b;
  const Window same{.padding = Padding::SameUpper};
  ValueId x = b.input("image", {DType::Float32, {1, dynamic, 16, 8}});
  x = b.add(Conv{same, 1, Unary::relu()}, {x, weights(b, {32, 3, 3, 8})});
  x = b.add(Conv{same, 32}, {x, weights(b, {32, 3, 3, 1})});
  const ValueId total = b.state(Tensor::of({1, 32}, Floats(32)));
  x = b.add(Binary{}, {total, b.add(Reduce{ReduceOp::Mean, false}, {x, b.ints({1, 2})})});
  b.assign(total, x);
  b.output("y", b.add_multi(If{}, {b.input("wide", {DType::Bool, {}}), x}, 1, {head(20), head(3)})[0]);
  return b.build().value();
}

Floats session(const Net& net, std::size_t seed) {
  Context context = net.make_context().value();
  Floats results;
  for (std::size_t run = 0; run < 6; ++run) {
    const Shape shape{1, static_cast<std::int64_t>(12 + (seed + run / 2) % 3), 16, 8};
    context.set_input("image", Tensor::of(shape, seeded(shape.count(), 10 * seed + run)).value()).value();
    context.input<bool>("wide").value()[0] = (seed + run) % 2 == 0;
    context.run().value();
    const TensorView<const float> y = context.output<float>(0).value();
    results.insert(results.end(), y.begin(), y.end());
  }
  return results;
}

bool agrees(const Net& alone, Executor* executor) {
  const Net shared = Net::create(model(), {.executor = executor}).value();
  std::vector<Floats> results(thread_count);
  std::vector<std::thread> threads(thread_count);
  for (std::size_t i = 0; i < thread_count; ++i) {
    threads[i] = std::thread([&, i] { results[i] = session(shared, i); });
  }
  std::size_t agreeing = 0;
  for (std::size_t i = 0; i < thread_count; ++i) {
    threads[i].join();
    agreeing += results[i] == session(alone, i) ? 1 : 0;
  }
  std::printf("%zu of %zu threads agree with one, %s a shared pool\n", agreeing, thread_count,
              executor != nullptr ? "with" : "without");
  return agreeing == thread_count;
}

}  // namespace

int main() {
  const Net alone = Net::create(model()).value();
  ThreadPool pool(3);
  return agrees(alone, nullptr) && agrees(alone, &pool) ? 0 : 1;
}
