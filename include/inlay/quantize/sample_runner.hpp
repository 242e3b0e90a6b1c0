// Runs graphs on the calibration samples.
#pragma once

#include <cmath>

#include "inlay/quantize/options.hpp"
#include "inlay/runtime/optimize.hpp"

namespace inlay::detail {

class SampleRunner {
 public:
  SampleRunner(const KernelSet& kernels, const Calibration& calibration, const QuantizeOptions& options)
      : kernels_(kernels), calibration_(calibration), options_(options), network_(options.network) {
    // The first optimisation has applied these.
    network_.input_shapes.clear();
    network_.outputs.clear();
    network_.carry.clear();
    network_.optimize = true;
    network_.precision = Precision::Float32;
    network_.float32_layers.clear();
  }

  [[nodiscard]] std::size_t count() const { return calibration_.count; }

  Result<Graph> optimized(Graph graph) const { return optimize(std::move(graph), kernels_, network_); }

  /// Without `merge_steps` the graph keeps its values' ids, and an Observer sees each tensor whole.
  Result<Context> start(Graph graph, bool merge_steps = true) const {
    NetworkOptions options = network_;
    options.merge_steps = merge_steps;
    return start_context(std::move(graph), kernels_, options);
  }

  void report(const char* stage, std::size_t done, std::size_t total) const {
    if (options_.progress) {
      options_.progress(stage, done, total);
    }
  }

  /// Calls visit(sample) for `most` of them, evenly spread. It returns a Status. A null `stage` reports no progress.
  template <class Visitor>
  Status for_each_sample(const char* stage, std::size_t most, const Visitor& visit) const {
    most = std::min(most, count());
    for (std::size_t i = 0; i < most; ++i) {
      const std::size_t index = i * count() / most;
      INLAY_TRY_ASSIGN(const CalibrationSample sample, calibration_.read(index));
      if (const Status status = visit(sample); !status) {
        return located(sample.name.empty() ? format("sample {}", index) : sample.name, status.error());
      }
      if (stage != nullptr) {
        report(stage, i + 1, most);
      }
    }
    return {};
  }

  /// State carries over from one sample to the next, as in a stream.
  [[gnu::cold]] static Status run(Context& context, const CalibrationSample& sample) {
    for (const Binding& input : context.inputs()) {
      if (!sample.inputs.contains(input.name)) {
        return wrong_argument("it has nothing for the input '{}'", input.name);
      }
    }
    for (const auto& [name, tensor] : sample.inputs) {
      INLAY_TRY(context.set_input(name, tensor));
      for (std::size_t i = 0, size = is_float(tensor.type()) ? tensor.size() : 0; i < size; ++i) {
        if (!std::isfinite(tensor.real(i))) {
          return wrong_argument("element {} of input '{}' is {}", i, name,
                                std::isnan(tensor.real(i)) ? "NaN" : "infinite");
        }
      }
    }
    return context.run();
  }

 private:
  const KernelSet& kernels_;
  const Calibration& calibration_;
  const QuantizeOptions& options_;
  NetworkOptions network_;
};

}  // namespace inlay::detail
