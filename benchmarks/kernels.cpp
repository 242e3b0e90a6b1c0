// Google Benchmark for the kernels: one-node graphs on each tuned backend of this build. The label is the code path.
#include <benchmark/benchmark.h>

#include <random>

#include "inlay/compiled.hpp"
#include "inlay/graph/builder.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/plan/macs.hpp"

namespace inlay::kernel_benchmarks {

struct Case {
  std::string name;
  Op op;
  /// The first `variable` are the graph's inputs, and the rest constants.
  std::vector<Tensor> operands;
  std::size_t variable = 1;
};

/// Floats lie in [-1, 1]. Integers are bell-shaped, as trained weights are: some kernels' speed depends on that.
Tensor seeded(const Shape& shape, DType type = DType::Float32) {
  std::minstd_rand random;
  std::normal_distribution<double> bell(0, 1.0 / 3);
  Tensor tensor = Tensor::allocate({type, shape}).value();
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
    detail::store_element(type, tensor.mutable_data(), i,
                          std::clamp(bell(random), -1.0, 1.0) * (is_float(type) ? 1 : 127));
  }
  return tensor;
}

/// A product in float and in int8.
void add_product(std::vector<Case>& cases, const std::string& name, const Op& real, const Op& integer,
                 const Shape& input, const Shape& weights) {
  cases.push_back({"float/" + name, real, {seeded(input), seeded(weights), seeded({weights[0]})}});
  cases.push_back({"int8/" + name,
                   integer,
                   {seeded(input, DType::Int8), seeded(weights, DType::Int8), seeded({weights[0]}, DType::Int32),
                    Tensor::of<float>({}, std::vector{0.002F}).value()}});
}

std::vector<Case> all_cases() {
  const IntegerProduct product{{0.02F, -128}, 0, {DType::Int8, {0.05F, -128}}};
  std::vector<Case> cases;
  const auto conv = [&](const char* kind, std::int64_t side, std::int64_t channels, std::int64_t outputs,
                        std::int64_t size, std::int64_t stride, std::int64_t groups) {
    Window window;
    window.padding = Padding::SameUpper;
    window.strides = {stride, stride};
    const Shape input{1, side, side, channels};
    add_product(
        cases, detail::format("{}/{}x{}s{}/{}x{}x{}to{}", kind, size, size, stride, side, side, channels, outputs),
        Conv{window, groups}, IntegerConv{window, groups, product}, input, {outputs, size, size, channels / groups});
  };
  conv("stem", 224, 3, 32, 3, 2, 1);
  conv("stem", 224, 3, 64, 7, 2, 1);
  conv("grouped", 28, 256, 256, 3, 1, 32);
  for (const auto& [side, channels] : {std::pair<std::int64_t, std::int64_t>{56, 64}, {14, 256}, {7, 512}}) {
    conv("pointwise", side, channels, 2 * channels, 1, 1, 1);
    conv("pointwise", side, 3 * channels, 3 * channels / 8, 1, 1, 1);
    for (const std::int64_t stride : {1, 2}) {
      conv("conv", side, channels, channels, 3, stride, 1);
      conv("depthwise", side, channels, channels, 3, stride, channels);
      conv("depthwise", side, channels, channels, 5, stride, channels);
    }
  }
  for (const std::int64_t rows : {1, 8, 128}) {
    add_product(cases, detail::format("dense/{}x768to768", rows), Dense{}, IntegerDense{product}, {rows, 768},
                {768, 768});
  }
  const Tensor picture = seeded({1, 56, 56, 64});
  cases.push_back({"float/matmul/12x128x64x128", MatMul{}, {seeded({12, 128, 64}), seeded({12, 64, 128})}, 2});
  cases.push_back({"float/softmax/1536x128", Softmax{}, {seeded({1536, 128})}});
  cases.push_back({"float/max_pool/56x56x64", Pool{PoolOp::Max, {3, 3}}, {picture}});
  cases.push_back({"float/add/56x56x64", Binary{}, {picture, picture}, 2});
  cases.push_back({"float/silu/56x56x64", Unary{UnaryOp::Silu}, {picture}});
  cases.push_back({"float/transpose/56x56x64", Transpose{{0, 3, 1, 2}}, {picture}});
  return cases;
}

void measure(benchmark::State& state, const Case& what, const std::string& backend) {
  GraphBuilder builder;
  std::vector<ValueId> operands;
  for (const Tensor& tensor : what.operands) {
    const bool is_input = operands.size() < what.variable;
    operands.push_back(is_input ? builder.input(std::to_string(operands.size()), tensor.info())
                                : builder.constant(tensor));
  }
  builder.output("y", builder.add(what.op, operands));
  const Graph graph = builder.build().value();
  Context context = create_network(backend, graph, {.optimize = false}).value();
  for (std::size_t i = 0; i < what.variable; ++i) {
    context.set_input(i, what.operands[i]).value();
  }
  for ([[maybe_unused]] const auto turn : state) {
    context.run().value();
  }
  state.SetLabel(context.steps().at(0).kernel);
  const TensorInfo& output = context.outputs()[0].info;
  const auto input = [&](std::size_t i) { return what.operands[i].shape(); };
  if (const std::int64_t macs = detail::count_macs(graph.nodes[0], input, output.shape); macs != 0) {
    state.counters["operations"] = {2 * static_cast<double>(macs), benchmark::Counter::kIsIterationInvariantRate};
  } else {
    state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(output.bytes()));
  }
}

}  // namespace inlay::kernel_benchmarks

int main(int argc, char** argv) {
  using namespace inlay;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  const std::vector<std::string> backends = backend_names();
  for (const kernel_benchmarks::Case& what : kernel_benchmarks::all_cases()) {
    for (const std::string& backend : std::span(backends).subspan(1)) {
      benchmark::RegisterBenchmark(detail::format("{}/{}", backend, what.name).c_str(), kernel_benchmarks::measure,
                                   what, backend)
          ->Unit(benchmark::kMicrosecond);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
