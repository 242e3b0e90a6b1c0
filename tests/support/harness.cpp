#include "support/harness.hpp"

#include <cmath>
#include <sstream>

#include "inlay/compiled.hpp"
#include "inlay/formats/native.hpp"
#include "inlay/runtime/context.hpp"
#include "inlay/runtime/thread_pool.hpp"
#include "support/header_kernels.hpp"

namespace inlay::test {
namespace {

Result<Graph> saved_and_loaded(const Graph& graph, const RunSettings& settings) {
  INLAY_TRY_ASSIGN(const Graph ready, optimize_on(settings.backend, graph, {.optimize = settings.optimize}));
  std::stringstream file;
  INLAY_TRY(detail::write_inlay(ready, file));
  return detail::read_inlay(file, detail::compiled_kernels().layers, {}, {});
}

/// Buffers come from operator new at their exact size, so that ASan sees the first byte past the end.
Result<std::vector<Tensor>> run_context(Context& context, const std::vector<Tensor>& inputs,
                                        const RunSettings& settings) {
  const bool binds = settings.bind_outputs && context.allocation_free();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    INLAY_TRY(context.bind_input(i, inputs[i].info(), inputs[i].data()));
  }
  INLAY_TRY(context.prepare());
  std::vector<Tensor> outputs(context.outputs().size());
  for (std::size_t i = 0; binds && i < outputs.size(); ++i) {
    INLAY_TRY_ASSIGN(outputs[i], Tensor::allocate(context.outputs()[i].info));
    INLAY_TRY(context.bind_output(i, outputs[i].info(), outputs[i].mutable_data()));
  }
  for (int i = 0; i < settings.runs; ++i) {
    INLAY_TRY(context.run());
  }
  for (std::size_t i = 0; !binds && i < outputs.size(); ++i) {
    INLAY_TRY_ASSIGN(const Tensor borrowed, context.output_tensor(i));
    INLAY_TRY_ASSIGN(outputs[i], Tensor::copy(borrowed.info(), borrowed.bytes()));
  }
  return outputs;
}

}  // namespace

const std::vector<std::string>& backends() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all = target_names();
    // But for float16 it is the slowest level again.
    std::erase(all, "emulated-half");
    all.insert(all.begin(), "headers");
    if (const char* prefix = std::getenv("INLAY_TEST_BACKENDS")) {
      std::erase_if(all, [&](const std::string& name) { return !name.starts_with(prefix); });
      EXPECT_FALSE(all.empty()) << "no backend begins with " << prefix;
    }
    all.insert(all.begin(), "ref");
    return all;
  }();
  return names;
}

const std::vector<std::string>& half_backends() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all = backends();
    const Graph empty = make_graph({floats({1}, {0})}, [](GraphBuilder&, const std::vector<ValueId>& x) { return x; });
    std::erase_if(all, [&](const std::string& name) {
      return create_context(name, empty, {.precision = Precision::Float16}).value().precision() != Precision::Float16;
    });
    return all.empty() ? std::vector<std::string>{"emulated-half"} : all;
  }();
  return names;
}

Result<Graph> optimize_on(const std::string& backend, Graph graph, NetworkOptions options) {
  options.target = backend == "ref" || backend == "headers" ? "" : backend;
  return optimize(backend == "ref" ? "ref" : "any", std::move(graph), options);
}

Result<Context> create_context(const std::string& backend, Graph graph, NetworkOptions options) {
  // So that a test gets the same plan on every machine.
  options.caches = detail::first_known(options.caches, {.l1_bytes = 32 << 10, .l2_bytes = 512 << 10});
  if (backend == "headers") {
    INLAY_TRY_ASSIGN(Graph optimized, optimize_on(backend, std::move(graph), options));
    return detail::start_context(std::move(optimized), header_kernels(), options);
  }
  options.target = backend == "ref" ? "" : backend;
  return create_network(backend == "ref" ? "ref" : "any", std::move(graph), options);
}

Result<Outcome> run(const Graph& graph, const std::vector<Tensor>& inputs, const RunSettings& settings) {
  INLAY_TRY_ASSIGN(Graph source, settings.through_file ? saved_and_loaded(graph, settings) : Result<Graph>(graph));
  ThreadPool pool(settings.threads);
  const NetworkOptions options{.optimize = settings.optimize && !settings.through_file,
                               .merge_steps = settings.merge_steps,
                               .winograd = settings.winograd,
                               .executor = settings.threads > 1 ? &pool : nullptr,
                               .precision = settings.precision,
                               .float32_layers = settings.float32_layers};
  INLAY_TRY_ASSIGN(Context context, create_context(settings.backend, std::move(source), options));
  Outcome outcome;
  INLAY_TRY_ASSIGN(outcome.outputs, run_context(context, inputs, settings));
  for (const StepInfo& step : context.steps()) {
    outcome.kernels.push_back(detail::format("{}:{}", step.layer, step.kernel));
  }
  return outcome;
}

Result<Graph> optimized(const Graph& graph) { return optimize_on("ref", graph); }

Graph make_graph(const std::vector<Tensor>& inputs,
                 const std::function<std::vector<ValueId>(GraphBuilder&, const std::vector<ValueId>&)>& body) {
  GraphBuilder builder;
  std::vector<ValueId> values(inputs.size(), no_value);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) {
      values[i] = builder.input(detail::format("input_{}", i), inputs[i].info());
    }
  }
  const std::vector<ValueId> outputs = body(builder, values);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    builder.output(detail::format("output_{}", i), outputs[i]);
  }
  return builder.build().value();
}

Result<Outcome> run_layer(const Op& op, const std::vector<Tensor>& operands, const RunSettings& settings,
                          std::size_t output_count) {
  std::vector<Tensor> given = operands;
  std::erase_if(given, [](const Tensor& operand) { return !operand; });
  try {
    const auto body = [&](GraphBuilder& builder, const std::vector<ValueId>& inputs) {
      return builder.add_multi(op, inputs, output_count);
    };
    return run(make_graph(operands, body), given, settings);
  } catch (const Error& error) {
    return error;
  }
}

void expect_layer(const Op& op, const std::vector<Tensor>& operands, const std::vector<Tensor>& expected,
                  double tolerance) {
  for (const std::string& backend : backends()) {
    SCOPED_TRACE(to_string(op) + " on " + backend);
    const Result<Outcome> outcome = run_layer(op, operands, {.backend = backend}, expected.size());
    ASSERT_TRUE(succeeds(outcome));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(near(outcome->outputs[i], expected[i], tolerance, tolerance)) << "output " << i;
    }
  }
}

std::int64_t random_int(Random& random, std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(high - low + 1));
}

Tensor random_tensor(Random& random, const Shape& shape, DType type, double low, double high) {
  std::vector<double> elements(shape.count());
  for (double& element : elements) {
    const double unit = static_cast<double>(random()) * 0x1p-32;
    element = is_float(type) ? low + unit * (high - low) : std::floor(low + unit * (high - low + 1));
  }
  return tensor_of(type, shape, elements);
}

Tensor tensor_of(DType type, const Shape& shape, const std::vector<double>& elements) {
  return Tensor::of(shape, elements).value().converted(type).value();
}

Tensor floats(const Shape& shape, const std::vector<double>& elements) {
  return tensor_of(DType::Float32, shape, elements);
}

Tensor ints(const std::vector<std::int64_t>& elements) {
  return Tensor::of(Shape{static_cast<std::int64_t>(elements.size())}, elements).value();
}

double largest_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    largest = std::max(largest, std::abs(tensor.real(i)));
  }
  return largest;
}

testing::AssertionResult near(const Tensor& got, const Tensor& want, double absolute, double relative) {
  if (got.type() != want.type() || got.shape() != want.shape()) {
    return testing::AssertionFailure() << "got " << to_string(got.info()) << ", want " << to_string(want.info());
  }
  const bool exact = !is_float(want.type()) && absolute == 0 && relative == 0;
  for (std::size_t i = 0, count = want.size(); i < count; ++i) {
    const double a = got.real(i);
    const double b = want.real(i);
    const bool close = std::isfinite(b) ? std::abs(a - b) <= absolute + relative * std::abs(b)
                                        : a == b || (std::isnan(a) && std::isnan(b));
    if (exact ? got.integer(i) != want.integer(i) : !close) {
      return testing::AssertionFailure() << "element " << i << " of " << to_string(want.info()) << " is " << a
                                         << ", want " << b;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult fails_with(const detail::ResultBase& result, const std::vector<std::string>& words) {
  if (result.ok()) {
    return testing::AssertionFailure() << "it succeeded";
  }
  for (const std::string& word : words) {
    if (result.error().message().find(word) == std::string::npos) {
      return testing::AssertionFailure() << "'" << word << "' is not in: " << result.error().message();
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult succeeds(const detail::ResultBase& result) {
  return result.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << result.error().message();
}

}  // namespace inlay::test
