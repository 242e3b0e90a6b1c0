// Measures how far a quantized graph's outputs are from the float graph's.
#pragma once

#include "inlay/quantize/sample_runner.hpp"

namespace inlay::detail {

class RelativeError {
 public:
  /// A result of another shape, as where data decides it, counts as all wrong. So does NaN for a number.
  void add(const Tensor& exact, const Tensor& found, Quantization stored) {
    if (!is_float(exact.type())) {
      return;
    }
    const bool comparable = exact.shape() == found.shape();
    std::array<double, wide_chunk> wanted;
    std::array<double, wide_chunk> got{};
    for (std::size_t done = 0, size = exact.size(); done < size; done += wide_chunk) {
      const std::size_t count = std::min(wide_chunk, size - done);
      load_elements(exact.type(), exact.data(), static_cast<std::ptrdiff_t>(done), 1, count, wanted.data());
      load_elements(found.type(), found.data(), static_cast<std::ptrdiff_t>(done), 1, comparable ? count : 0,
                    got.data());
      for (std::size_t i = 0; i < count; ++i) {
        const double real = stored ? (got[i] - stored.zero_point) * stored.scale : got[i];
        const double error = comparable && std::isfinite(real) ? real - wanted[i] : wanted[i];
        if (std::isfinite(wanted[i])) {
          signal_ += wanted[i] * wanted[i];
          noise_ += error * error;
        }
      }
    }
  }

  /// Against zeros, it is 0 or 1.
  [[nodiscard]] double value() const { return signal_ > 0 ? std::sqrt(noise_ / signal_) : noise_ > 0 ? 1 : 0; }

 private:
  double signal_ = 0;
  double noise_ = 0;
};

/// The sample as a model with integer inputs takes it.
[[gnu::cold]] inline Result<CalibrationSample> stored_sample(const CalibrationSample& real,
                                                             std::span<const Binding> inputs) {
  CalibrationSample sample = real;
  for (const Binding& input : inputs) {
    Tensor& given = sample.inputs.at(input.name);
    if (given.type() == input.info.type) {
      continue;
    }
    INLAY_TRY_ASSIGN(Tensor stored, Tensor::allocate({input.info.type, given.shape()}));
    const auto [scale, zero_point] = input.info.quantization;
    for (std::size_t i = 0, size = given.size(); i < size; ++i) {
      store_element(stored.type(), stored.mutable_data(), i,
                    double{std::round(given.data<float>()[i] / scale)} + zero_point);
    }
    given = std::move(stored);
  }
  return sample;
}

/// By output, on up to `most` samples.
[[gnu::cold]] inline Result<std::vector<double>> output_errors(const SampleRunner& runner, Graph exact, Graph quantized,
                                                               const char* stage, std::size_t most) {
  std::vector<RelativeError> errors(exact.outputs.size());
  INLAY_TRY_ASSIGN(Context floats, runner.start(std::move(exact)));
  INLAY_TRY_ASSIGN(Context integers, runner.start(std::move(quantized)));
  INLAY_TRY(runner.for_each_sample(stage, most, [&](const CalibrationSample& sample) -> Status {
    INLAY_TRY(SampleRunner::run(floats, sample));
    INLAY_TRY_ASSIGN(const CalibrationSample stored, stored_sample(sample, integers.inputs()));
    INLAY_TRY(SampleRunner::run(integers, stored));
    for (std::size_t i = 0; i < errors.size(); ++i) {
      INLAY_TRY_ASSIGN(const Tensor wanted, floats.output_tensor(i));
      INLAY_TRY_ASSIGN(const Tensor found, integers.output_tensor(i));
      errors[i].add(wanted, found, integers.outputs()[i].info.quantization);
    }
    return {};
  }));
  std::vector<double> values(errors.size());
  std::transform(errors.begin(), errors.end(), values.begin(),
                 [](const RelativeError& error) { return error.value(); });
  return values;
}

}  // namespace inlay::detail
