// What the command line asks for, and the commands that do it.
#pragma once

#include <cstddef>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "inlay/backends/opencl/options.hpp"
#include "inlay/graph/import_options.hpp"

namespace inlay::cli {

/// A wrong call, which exits with 2. A bad model or input is an inlay::Error, which exits with 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Arguments {
  std::string model;
  std::string weights;
  ImportOptions import;
  /// Files, by input name.
  std::map<std::string, std::string> inputs;
  /// A folder for `run`, and a file for `convert` and `generate`.
  std::string destination;
  std::string backend;
  OpenClOptions opencl;
  std::string name;
  std::string target;
  bool extern_c = false;
  bool no_strips = false;
  bool no_winograd = false;
  std::size_t threads = 1;
  std::size_t runs = 50;
  bool profile = false;
  bool json = false;
  bool dot = false;
};

/// The names that --backend takes, with the default last.
const std::vector<std::string>& backends();

/// Where --backend opencl keeps its programs by default, or nothing.
std::string default_cache_folder();

/// The names that --target takes.
std::vector<std::string> targets();

void run(const Arguments& arguments);
void bench(const Arguments& arguments);
void convert(const Arguments& arguments);
void generate(const Arguments& arguments);
void inspect(const Arguments& arguments);
void list_devices(const Arguments& arguments);
void list_operators(const Arguments& arguments);

}  // namespace inlay::cli
