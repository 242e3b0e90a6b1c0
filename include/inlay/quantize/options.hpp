// What the quantizer is given, and what it answers.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "inlay/graph/graph.hpp"
#include "inlay/runtime/options.hpp"

namespace inlay {

/// The inputs of one run.
struct CalibrationSample {
  /// For messages, such as a file's path. It may be empty.
  std::string name{};
  std::map<std::string, Tensor> inputs{};
};

/// Samples are read one at a time, and each several times, so memory does not grow with their number.
struct Calibration {
  std::size_t count = 0;
  std::function<Result<CalibrationSample>(std::size_t index)> read{};
};

/// How a tensor's range is taken from its values.
enum class RangeMethod : std::uint8_t {
  /// All that was seen.
  MinMax,
  /// The range with the least error, which clips rare outliers in return for finer steps.
  LeastError,
};

constexpr const char* enum_names(RangeMethod /*tag*/) { return "min-max least-error"; }

struct QuantizeOptions {
  /// Int8 or Int16. Weights are int8 with either.
  DType activations = DType::Int8;
  RangeMethod ranges = RangeMethod::LeastError;
  /// Whether the float inputs, or outputs, become stored integers.
  bool integer_inputs = false;
  bool integer_outputs = false;
  /// Whether to rescale the channels before a depthwise convolution, so that they share a range more evenly.
  bool equalize = true;
  /// Whether to take the mean error of a layer's rounded weights out of its bias.
  bool correct_bias = true;
  /// Layers by their own name, or by that of their output.
  std::vector<std::string> float_layers{};
  std::vector<std::string> int16_layers{};
  /// If not 0: the most that QuantizedModel::error may be. More layers go to int16 or to float until that holds.
  double error_budget = 0;
  /// For the shapes, the outputs, the threads and the limits.
  NetworkOptions network{};
  /// Called after each sample or trial of a stage.
  std::function<void(const char* stage, std::size_t done, std::size_t total)> progress{};
};

/// What quantize_weights() makes of a dense layer. Either layer rounds its input to 8 bits in each run.
enum class WeightMode : std::uint8_t {
  /// DynamicDense: int8, with a scale for each output.
  Dynamic,
  /// BlockDense: int4, with a scale for each block.
  Int4,
};

constexpr const char* enum_names(WeightMode /*tag*/) { return "dynamic int4"; }

struct WeightOptions {
  WeightMode mode = WeightMode::Int4;
  /// For Int4: how many weights share a scale. It is a multiple of 32.
  std::int64_t block = 32;
  /// Layers by their own name, or by that of their output.
  std::vector<std::string> float_layers{};
  /// For the shapes, the outputs and the limits.
  NetworkOptions network{};
};

/// Errors are root mean squares over the calibration samples, as a share of the float tensor's. Without samples they
/// are those of the weights, and the model's is the largest.
struct LayerError {
  std::string name;
  const char* layer = "";
  /// What the layer computes in.
  DType type = DType::Float32;
  /// Of its output, with all that came before it.
  double error = 0;
};

struct QuantizedModel {
  Graph graph;
  /// Of the output that has the largest.
  double error = 0;
  /// In the model's order.
  std::vector<LayerError> layers{};
  std::size_t float_weight_bytes = 0;
  std::size_t weight_bytes = 0;
  /// Those that the error budget added to the options' own.
  std::vector<std::string> float_layers{};
  std::vector<std::string> int16_layers{};
};

}  // namespace inlay
