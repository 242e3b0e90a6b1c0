// Release 1.0's networks, contexts and observers, used as a program would use them. Add to this file, and change
// nothing.
#include <gtest/gtest.h>

#include <sstream>

#include "inlay/backends/cortex_m.hpp"
#include "inlay/backends/cpu_ref.hpp"
#include "inlay/interop/eigen.hpp"
#include "inlay/runtime/profile.hpp"
#include "support/compiled_kernels.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::promises {

using Net = Network<CpuNative>;

/// y = x[0] + 2 * x[1], for each row.
Result<Graph> weighted_sum() {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {dynamic, 2}});
  b.label_nodes("sum");
  b.output("y", b.add(Dense{}, {x, b.constant<float>({1, 2}, {1, 2})}));
  return b.build();
}

float sum_of_three_and_four(Context& context) {
  context.set_input("x", Tensor::of<float>({1, 2}, {3, 4}).value()).value();
  context.run().value();
  return context.output<float>("y").value()[0];
}

template <class Backend>
float sum_on() {
  auto net = Network<Backend, LayerList<Dense>>::create(weighted_sum()).value();
  return sum_of_three_and_four(net);
}

static_assert(CpuNeon::tuned && CpuSve<256>::tuned && CpuAvx512::tuned && CpuAvx2::tuned && CpuSse::tuned);

TEST(Promised, Backends) {
  EXPECT_EQ(sum_on<CpuRef>(), 11);
  EXPECT_EQ(sum_on<CpuPortable>(), 11);
  EXPECT_EQ(sum_on<CortexM>(), 11);
}

TEST(Promised, SavingAndLoading) {
  const ScratchFolder folder;
  std::stringstream stream;
  save(weighted_sum().value(), folder.path("m.inlay")).value();
  save<CpuNative, AllLayers>(optimize(weighted_sum(), {}), stream, {}).value();
  const std::string bytes = stream.str();
  std::array nets{Net::load(folder.path("m.inlay")), Net::load(stream), Net::load(std::as_bytes(std::span(bytes)), {})};
  for (Result<Net>& net : nets) {
    EXPECT_EQ(sum_of_three_and_four(net.value()), 11);
  }
}

class OneByOne final : public Executor {
 public:
  [[nodiscard]] std::size_t workers() const override { return 1; }
  void run(std::size_t count, Task task, const void* work) override {
    for (std::size_t index = 0; index < count; ++index) {
      task(work, index, 0);
    }
  }
};

TEST(Promised, Options) {
  int held = 0;
  const Allocator counting{.allocate =
                               [](void* user, std::size_t bytes) {
                                 ++*static_cast<int*>(user);
                                 return Allocator{}.allocate(nullptr, bytes);
                               },
                           .release =
                               [](void* user, void* memory) {
                                 --*static_cast<int*>(user);
                                 Allocator{}.release(nullptr, memory);
                               },
                           .user = &held};
  ThreadPool pool(2);
  OneByOne alone;
  for (Executor* executor : std::array<Executor*, 2>{&pool, &alone}) {
    const NetworkOptions options{.input_shapes = {{"x", {1, 2}}},
                                 .outputs = {"y"},
                                 .optimize = false,
                                 .merge_steps = false,
                                 .winograd = false,
                                 .allocator = counting,
                                 .executor = executor,
                                 .limits = {}};
    Net net = Net::create(weighted_sum(), options).value();
    EXPECT_EQ(sum_of_three_and_four(net), 11);
    EXPECT_GT(held, 0);
  }
  EXPECT_EQ(held, 0);
}

TEST(Promised, Contexts) {
  Net net = Net::create(weighted_sum()).value();
  const Binding& input = net.inputs()[0];
  net.reshape(Key(input.name), {2, 2}).value();
  net.prepare().value();
  EXPECT_TRUE(input.id == 0 && input.info.count() == 4 && net.outputs()[0].info.count() == 2);
  EXPECT_TRUE(net.allocation_free() && net.arena_bytes() > 0 && net.weight_bytes() > 0);
  const StepInfo step = net.steps().at(0);
  EXPECT_TRUE(step.node == "sum" && step.layer == std::string("Dense") && step.kernel != nullptr);

  std::array<float, 2> x{1, 2};
  float y = 0;
  net.bind_input(0, TensorView<float>(x.data(), {1, 2})).value();
  net.bind_output(std::string_view("y"), TensorView<float>(&y, {1, 1})).value();
  net.run().value();
  EXPECT_EQ(y, 5);
  net.bind_input(0, {DType::Float32, {1, 2}}, x.data()).value();
  net.bind_output(0, {DType::Float32, {1, 1}}, &y).value();
  net.unbind_input(0).value();
  net.unbind_output(0).value();
  net.input<float>(0).value()[1] = 4;
  net.reset();
  net.run().value();
  EXPECT_EQ(net.output_tensor(0)->real(0), 8);
  EXPECT_EQ(y, 5);

  Context other = net.make_context().value();
  EXPECT_EQ(sum_of_three_and_four(other), 11);
}

struct Watcher final : Observer {
  std::vector<double> seen;

  void before(const StepView& step) override {
    EXPECT_TRUE(step.name() == "sum" && step.kernel() != nullptr && step.depth() == 0);
    EXPECT_EQ(&step.nodes().back(), &step.node());
    const StepTensor x = step.input(0);
    EXPECT_TRUE(x.name == "x" && x.info.count() == 2 && x.data == step.tensor(step.node().input(0)).data);
    EXPECT_FALSE(step.input(2).tensor());
    seen.push_back(x.tensor()->real(0));
  }

  void after(const StepView& step) override { seen.push_back(step.output(0).tensor()->real(0)); }
};

TEST(Promised, Observers) {
  Net net = Net::create(weighted_sum()).value();
  Watcher watcher;
  net.observe(&watcher);
  sum_of_three_and_four(net);
  Profile profile;
  net.observe(&profile);
  sum_of_three_and_four(net);
  net.observe(nullptr);
  sum_of_three_and_four(net);
  EXPECT_EQ(watcher.seen, (std::vector<double>{3, 11}));
  const StepProfile& row = profile.steps().at(0);
  EXPECT_TRUE(row.node == "sum" && row.layer == std::string("Dense") && row.kernel != nullptr && row.depth == 0);
  EXPECT_TRUE(row.output.count() == 1 && row.calls == 1 && row.seconds >= 0 && row.macs == 2);
}

TEST(Promised, Eigen) {
  Net net = Net::create(weighted_sum()).value();
  Eigen::Vector2f x(3, 4);
  EXPECT_EQ(view_of(x)->data(), x.data());
  net.bind_input(0, view_of(x, {1, 2}).value()).value();
  net.run().value();
  const TensorView<const float> y = net.output<float>(0).value();
  EXPECT_EQ(eigen_vector(y)(0) + eigen_matrix(y).value()(0, 0) + eigen_tensor<2>(y).value()(0, 0), 33);
}

}  // namespace inlay::test::promises
