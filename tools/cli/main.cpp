// The inlay command: reads the arguments, and turns errors into messages and exit statuses.
#include <CLI/CLI.hpp>
#include <charconv>
#include <iostream>
#include <new>

#include "arguments.hpp"
#include "printable.hpp"

namespace inlay::cli {
namespace {

/// Splits each NAME=VALUE.
std::map<std::string, std::string> by_name(const std::string& flag, const std::vector<std::string>& items) {
  std::map<std::string, std::string> values;
  for (const std::string& item : items) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos) {
      throw UsageError(detail::format("{} takes an input's name, then '=', then a value; found '{}'", flag, item));
    }
    if (!values.emplace(item.substr(0, equals), item.substr(equals + 1)).second) {
      throw UsageError(detail::format("{} names '{}' twice", flag, item.substr(0, equals)));
    }
  }
  return values;
}

Shape parse_shape(const std::string& text) {
  Shape shape;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::string item = text.substr(start, text.find('x', start) - start);
    std::int64_t extent = dynamic;
    const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), extent);
    if (item != "?" && (error != std::errc() || *end != '\0' || extent < dynamic)) {
      throw UsageError(detail::format("--shape takes extents such as 1x3x224x224 or ?x10; found '{}'", text));
    }
    shape.push_back(extent);
    start += item.size() + 1;
  }
  return shape;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "inlay " INLAY_VERSION);
    app_.footer("Exit status: 0, 1 for a bad model or input, 2 for a wrong call. See 'inlay COMMAND --help'.");

    CLI::App* command = add_model_command("run", "Run one inference", run,
                                          "inlay run model.onnx --input image=cat.npy --output-dir results");
    add_list(command, "--input", inputs_, "NAME=FILE", "An input, as a .npy file; those left out get seeded values");
    command->add_option("--output-dir", arguments_.destination, "Write output_0.npy, output_1.npy, ... here")
        ->type_name("DIR");
    add_backend(command);

    command = add_model_command("bench", "Time inferences on seeded inputs", bench,
                                "inlay bench model.onnx --threads 4 --runs 200");
    command->add_option("--runs", arguments_.runs, "Timed runs")
        ->type_name("N")
        ->check(CLI::Range(1, 100'000'000).description(""))
        ->capture_default_str();
    command->add_flag("--profile", arguments_.profile, "Time each layer too, in as many more runs");
    add_backend(command);

    command = add_model_command("convert", "Write the optimised, portable graph", convert,
                                "inlay convert deploy.prototxt --weights net.caffemodel -o net.inlay");
    command->add_option("-o", arguments_.destination, "The file to write")->type_name("OUT.inlay")->required();

    command = add_model_command("generate", "Write a header in which the model is a C++ type", generate,
                                "inlay generate kws.tflite -o kws.hpp --name Kws --target cortex-m4");
    command->add_option("-o", arguments_.destination, "The file to write")->type_name("OUT.hpp")->required();
    command->add_option("--name", arguments_.name, "The type's name")->type_name("NAME")->required();
    command->add_option("--target", arguments_.target, "What it will run on")
        ->type_name("T")
        ->check(CLI::IsMember(targets()))
        ->required();
    command->add_flag("--extern-c", arguments_.extern_c, "Add entry points for C");
    command->add_flag("--no-strips", arguments_.no_strips, "Keep layers whole: less code and time, and more arena");
    add_winograd(command);

    command = add_model_command("inspect", "Show bindings, layers, costs and unsupported operators", inspect,
                                "inlay inspect model.tflite");
    command->add_flag("--dot", arguments_.dot, "Print the optimised graph for Graphviz")->excludes("--json");
    app_.add_subcommand("operators", "List the operators of each format, as Markdown")->callback([this] {
      action_ = list_operators;
    });
    app_.add_subcommand("devices", "List the OpenCL devices")
        ->callback([this] { action_ = list_devices; })
        ->add_flag("--json", arguments_.json, "Print one JSON object");
    app_.require_subcommand(0, 1);
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    }
    if (action_ == nullptr) {
      std::cerr << app_.help();
      return 2;
    }
    arguments_.inputs = by_name("--input", inputs_);
    for (const auto& [name, text] : by_name("--shape", shapes_)) {
      arguments_.import.input_shapes[name] = parse_shape(text);
    }
    action_(arguments_);
    if (!std::cout.flush()) {
      throw Error(ErrorCode::Io, "cannot write to standard output");
    }
    return 0;
  }

 private:
  using Action = void (*)(const Arguments&);

  static void add_list(CLI::App* command, const char* flag, std::vector<std::string>& items, const char* type,
                       const char* help) {
    command->add_option(flag, items, help)->type_name(type)->allow_extra_args(false);
  }

  CLI::App* add_model_command(const char* name, const char* help, Action action, const std::string& example) {
    CLI::App* command = app_.add_subcommand(name, help)->footer("Example: " + example);
    command->callback([this, action] { action_ = action; });
    command->add_option("MODEL", arguments_.model, "An .inlay, ONNX, TFLite, Arm NN or Caffe file")
        ->type_name("")
        ->required();
    command->add_option("--weights", arguments_.weights, "The .caffemodel of a .prototxt")->type_name("FILE");
    add_list(command, "--shape", shapes_, "NAME=1x3x224x224", "Fix or override an input's shape");
    add_list(command, "--output", arguments_.import.outputs, "NAME", "Compute this tensor; inner ones too");
    command->add_flag("--json", arguments_.json, "Print one JSON object");
    return command;
  }

  void add_winograd(CLI::App* command) {
    command->add_flag("--no-winograd", arguments_.no_winograd, "Convolve floats directly: slower, with less rounding");
  }

  void add_backend(CLI::App* command) {
    add_winograd(command);
    command->add_option("--backend", arguments_.backend, "What to run on")
        ->type_name("B")
        ->check(CLI::IsMember(backends()))
        ->capture_default_str();
    command->add_option("--threads", arguments_.threads, "Threads for one inference")
        ->type_name("N")
        ->check(CLI::Range(1, 256).description(""))
        ->capture_default_str();
    OpenClOptions& opencl = arguments_.opencl;
    const std::string group = "With --backend opencl";
    command->add_option("--device", opencl.device, "A number or part of a name from 'inlay devices'")
        ->type_name("D")
        ->group(group);
    command->add_flag("--half", opencl.half_storage, "Store weights and inner tensors as float16")->group(group);
    command->add_flag("--tune", opencl.tune, "Time work-group sizes, unless the cache holds them")->group(group);
    command->add_option("--cache-dir", opencl.cache_folder, "Keep built programs here; '' for nowhere")
        ->type_name("DIR")
        ->capture_default_str()
        ->group(group);
    command->parse_complete_callback([this, command, group] {
      for (const CLI::Option* option : command->get_options()) {
        if (option->get_group() == group && option->count() > 0 && arguments_.backend != "opencl") {
          throw UsageError(option->get_name() + " needs --backend opencl");
        }
      }
    });
  }

  CLI::App app_{"Runs, times, converts and inspects neural network models.", "inlay"};
  Arguments arguments_ = [] {
    Arguments defaults;
    defaults.backend = backends().back();
    defaults.opencl.cache_folder = default_cache_folder();
    return defaults;
  }();
  std::vector<std::string> inputs_;
  std::vector<std::string> shapes_;
  Action action_ = nullptr;
};

int report(const char* message, int status) {
  std::cerr << "inlay: " << printable(message) << '\n';
  return status;
}

}  // namespace
}  // namespace inlay::cli

int main(int argc, char** argv) {
  using namespace inlay::cli;
  try {
    return CommandLine().execute(argc, argv);
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report("out of memory", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}
