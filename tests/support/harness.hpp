// Runs graphs on the backends under test. The kernels and the runtime are compiled once, behind this header,
// so that a test file costs only the layers and parsers that it includes.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "inlay/graph/builder.hpp"
#include "inlay/runtime/options.hpp"

namespace inlay {
class Context;
}  // namespace inlay

namespace inlay::test {

using Random = std::mt19937;

/// "ref", then "headers" for CpuNative, and then each level of CpuAny that this processor runs. INLAY_TEST_BACKENDS
/// keeps, of the tuned ones, those that begin with it.
const std::vector<std::string>& backends();

/// Those of backends() that compute in float16, or else its emulation.
const std::vector<std::string>& half_backends();

/// `backend` is one of those.
Result<Context> create_context(const std::string& backend, Graph graph, NetworkOptions options = {});
Result<Graph> optimize_on(const std::string& backend, Graph graph, NetworkOptions options = {});

struct RunSettings {
  std::string backend = "ref";
  bool optimize = true;
  /// Save the graph to .inlay bytes, and run what loads from them.
  bool through_file = false;
  std::size_t threads = 1;
  /// Runs on the same inputs. The last one's outputs are returned, so this advances any state.
  int runs = 1;
  bool merge_steps = true;
  bool winograd = true;
  /// Whether outputs are written to the caller's memory where that is possible, or else read from the context's.
  bool bind_outputs = true;
  Precision precision = Precision::Float32;
  std::vector<std::string> float32_layers{};
};

struct Outcome {
  std::vector<Tensor> outputs;
  /// "Layer:kernel" for each step, in order.
  std::vector<std::string> kernels;
};

/// Inputs go by position and set dynamic shapes. They and the outputs get exact-size buffers, for ASan's sake.
Result<Outcome> run(const Graph& graph, const std::vector<Tensor>& inputs, const RunSettings& settings = {});

/// The graph after the passes, folded by the reference backend.
Result<Graph> optimized(const Graph& graph);

/// A graph whose inputs have the types and shapes of `inputs`, and whose outputs `body` returns. Throws on an error.
Graph make_graph(const std::vector<Tensor>& inputs,
                 const std::function<std::vector<ValueId>(GraphBuilder&, const std::vector<ValueId>&)>& body);

/// One layer with every operand as a graph input. An empty Tensor leaves an operand out.
Result<Outcome> run_layer(const Op& op, const std::vector<Tensor>& operands, const RunSettings& settings = {},
                          std::size_t output_count = 1);

/// Checks that run_layer gives `expected` on every backend.
void expect_layer(const Op& op, const std::vector<Tensor>& operands, const std::vector<Tensor>& expected,
                  double tolerance = 0);

/// Uniform in [low, high], converted to `type`.
Tensor random_tensor(Random& random, const Shape& shape, DType type = DType::Float32, double low = -1, double high = 1);

/// Uniform in [low, high]. Unlike the standard distributions, the same on every standard library.
std::int64_t random_int(Random& random, std::int64_t low, std::int64_t high);

Tensor tensor_of(DType type, const Shape& shape, const std::vector<double>& elements);
Tensor floats(const Shape& shape, const std::vector<double>& elements);
/// A one-axis int64 tensor.
Tensor ints(const std::vector<std::int64_t>& elements);

double largest_magnitude(const Tensor& tensor);

/// Same type and shape, and every |got - want| <= absolute + relative * |want|. NaN matches NaN.
testing::AssertionResult near(const Tensor& got, const Tensor& want, double absolute = 0, double relative = 0);

/// Passes if `result` failed with a message that holds every one of `words`.
testing::AssertionResult fails_with(const detail::ResultBase& result, const std::vector<std::string>& words);

/// Passes if `result` is ok, and prints its error otherwise.
testing::AssertionResult succeeds(const detail::ResultBase& result);

}  // namespace inlay::test
