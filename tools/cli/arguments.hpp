// What the command line asks for, and the commands that do it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "inlay/devices/opencl/options.hpp"
#include "inlay/graph/import_options.hpp"
#include "inlay/plan/precision.hpp"

namespace inlay::cli {

/// A wrong call, which exits with 2. A bad model or input is an inlay::Error, which exits with 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How a picture becomes a tensor. An empty member was not given.
struct PictureOptions {
  /// One value, or one for each of the model's channels.
  std::vector<double> mean;
  std::vector<double> scale;
  std::string resize;
  std::string layout;
  bool bgr = false;

  friend bool operator==(const PictureOptions&, const PictureOptions&) = default;
};

/// How far an element may be from the expected one.
struct Tolerances {
  double absolute = 1e-5;
  /// Its default depends on whether float16 is involved.
  std::optional<double> relative;
  double quantized_steps = 1;
  /// Whether `relative` is a share of the tensor's largest magnitude, as suits arithmetic in float16.
  bool of_largest = false;
};

struct QuantizeArguments {
  std::string mode = "int8";
  std::string ranges = "least-error";
  bool integer_inputs = false;
  bool integer_outputs = false;
  bool no_equalize = false;
  bool no_bias_correction = false;
  std::vector<std::string> int16_layers;
  double error_budget = 0;
  std::string chart;
  std::size_t block = 32;

  [[nodiscard]] bool needs_samples() const { return mode == "int8" || mode == "int16"; }
};

struct Arguments {
  std::string model;
  std::string weights;
  ImportOptions import;
  /// Each runs on the outputs of the one before.
  std::vector<std::string> later_models;
  /// By the name of a streamed input.
  std::map<std::string, std::int64_t> time_axes;
  /// Files and folders, by input name. Those that were given no name are under the empty one.
  std::map<std::string, std::vector<std::string>> inputs;
  PictureOptions picture;
  std::string labels;
  /// 0 if it was not given.
  std::size_t top = 0;
  std::string dump;
  std::string against = "ref";
  std::string saved;
  Tolerances tolerances;
  std::string trace;
  QuantizeArguments quantize;
  /// A folder for `run`, and a file for the commands that write one.
  std::string destination;
  std::string backend;
  /// A folder, or nothing.
  std::string weight_cache;
  OpenClOptions opencl;
  std::string name;
  /// A feature level of the backend, or what `generate` writes for.
  std::string target;
  /// For `generate`: the weights' linker section, and by operator, the program's function for it.
  std::string section;
  std::map<std::string, std::string> custom_functions;
  bool extern_c = false;
  bool no_strips = false;
  bool no_winograd = false;
  Precision precision = Precision::Float32;
  std::vector<std::string> float32_layers;
  /// 0 leaves the count to the library.
  std::size_t threads = 1;
  bool pin = false;
  std::size_t runs = 50;
  bool profile = false;
  bool json = false;
  bool dot = false;
  bool arena = false;
};

/// The names that --backend takes, with the default last.
const std::vector<std::string>& backends();

/// Where --backend opencl keeps its programs by default, or nothing.
std::string default_cache_folder();

/// The feature levels that --target takes in the commands that run a model.
std::vector<std::string> levels();
std::string backend_of(const std::string& level);
/// Of the fastest level.
bool has_half_arithmetic();

/// The names that --target takes in `generate`.
std::vector<std::string> targets();

/// Reads the command line, and runs its command. Returns the exit status, unless it throws.
int execute(int argc, char** argv);
/// The same, but it prints what is thrown.
int exit_status_of(int argc, char** argv);

void run(const Arguments& arguments);
void bench(const Arguments& arguments);
void compare(const Arguments& arguments);
void convert(const Arguments& arguments);
void quantize(const Arguments& arguments);
void generate(const Arguments& arguments);
void inspect(const Arguments& arguments);
void list_devices(const Arguments& arguments);
void list_operators(const Arguments& arguments);

}  // namespace inlay::cli
