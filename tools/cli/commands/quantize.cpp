// inlay quantize
#include "inlay/quantize.hpp"

#include "inlay/compiled.hpp"
#include "inlay/formats/native.hpp"
#include "inlay/runtime/thread_pool.hpp"
#include "inputs/calibration_files.hpp"
#include "inputs/files.hpp"
#include "reports/output.hpp"
#include "reports/quantize_report.hpp"

namespace inlay::cli {
namespace {

QuantizeOptions quantize_options(const Arguments& arguments, const NetworkOptions& network) {
  const QuantizeArguments& asked = arguments.quantize;
  return {.activations = asked.mode == "int16" ? DType::Int16 : DType::Int8,
          .ranges = asked.ranges == "min-max" ? RangeMethod::MinMax : RangeMethod::LeastError,
          .integer_inputs = asked.integer_inputs,
          .integer_outputs = asked.integer_outputs,
          .equalize = !asked.no_equalize,
          .correct_bias = !asked.no_bias_correction,
          .float_layers = arguments.float32_layers,
          .int16_layers = asked.int16_layers,
          .error_budget = asked.error_budget,
          .network = network};
}

/// With the number of samples.
std::pair<QuantizedModel, std::size_t> calibrated(Model model, const Arguments& arguments) {
  const CalibrationFiles files(model, arguments);
  // As in `run`, the files' shapes override those of a Caffe model.
  if (model.is_caffe()) {
    model = load_model(arguments, files.read(0).inputs);
  }

  ThreadPool pool(ThreadOptions{.threads = arguments.threads});
  QuantizeOptions options = quantize_options(arguments, model.options);
  options.network.executor = &pool;
  std::optional<Progress> progress;
  options.progress = [&](const char* stage, std::size_t done, std::size_t total) {
    if (done == 1) {
      progress.emplace(stage, total);
    }
    progress->advance();
  };
  const Calibration calibration{files.count(), [&](std::size_t index) { return files.read(index); }};
  return {quantize_model<CpuAny>(std::move(model.graph), calibration, options).value(), files.count()};
}

std::pair<QuantizedModel, std::size_t> uncalibrated(Model model, const Arguments& arguments) {
  const WeightOptions options{.mode = arguments.quantize.mode == "int4" ? WeightMode::Int4 : WeightMode::Dynamic,
                              .block = static_cast<std::int64_t>(arguments.quantize.block),
                              .float_layers = arguments.float32_layers,
                              .network = model.options};
  return {quantize_weights<CpuAny>(std::move(model.graph), options).value(), 0};
}

}  // namespace

void quantize(const Arguments& arguments) {
  check_inlay_destination(arguments.destination, "quantize");
  spare_model(arguments, arguments.destination);
  spare_model(arguments, arguments.quantize.chart);
  const auto method = arguments.quantize.needs_samples() ? calibrated : uncalibrated;
  const auto [quantized, samples] = method(load_model(arguments), arguments);
  detail::write_inlay(quantized.graph, arguments.destination).value();
  if (!arguments.quantize.chart.empty()) {
    write_text(arguments.quantize.chart, error_chart(quantized.layers));
  }
  print_quantized(quantized, arguments, samples);
}

}  // namespace inlay::cli
