// The commands and their flags.
#include <CLI/CLI.hpp>
#include <iostream>

#include "examples.hpp"
#include "shared_flags.hpp"

namespace inlay::cli {
namespace {

class CommandLine : SharedFlags {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "inlay " INLAY_VERSION, "Print the version and exit");
    app_.footer(examples::overview);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    add_inspect();
    add_run();
    add_bench();
    add_compare();
    add_convert();
    add_quantize();
    add_generate();
    add_command("operators", "List the operators of each format, as Markdown", list_operators, examples::operators);
    add_command("devices", "List the OpenCL devices", list_devices, examples::devices)
        ->add_flag("--json", arguments_.json, "Print one JSON object");
  }

  /// CLI11 takes the words last first.
  int execute(std::vector<std::string> words) {
    if (!words.empty() && words.back() == "help") {
      words.pop_back();
      words.insert(words.begin(), "--help");
    }
    try {
      app_.parse(words);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw UsageError(explain(error));
    }
    if (action_ == nullptr) {
      std::cerr << app_.help();
      return 2;
    }
    parse_lists();
    action_(arguments_);
    return 0;
  }

 private:
  using Action = void (*)(const Arguments&);

  [[nodiscard]] std::string explain(const CLI::ParseError& error) const {
    if (const std::vector<CLI::App*> chosen = app_.get_subcommands(); !chosen.empty()) {
      return detail::format("{} (see 'inlay {} --help')", error.what(), chosen[0]->get_name());
    }
    std::string names;
    for (const CLI::App* command : app_.get_subcommands({})) {
      detail::append_item(names, command->get_name());
    }
    const std::vector<std::string> rest = app_.remaining();
    return detail::format("{}; the commands are {} (see 'inlay --help')",
                          rest.empty() ? error.what() : "'" + rest[0] + "' is not a command", names);
  }

  void add_inspect() {
    CLI::App* command = add_model_command("inspect", "Show bindings, layers, costs and unsupported operators", inspect,
                                          examples::inspect);
    command->add_flag("--dot", arguments_.dot, "Print the optimised graph for Graphviz")->excludes("--json");
    command->add_flag("--arena", arguments_.arena, "Print the arena's use over time as SVG")
        ->excludes("--json", "--dot");
    command->add_option("--target", arguments_.target, "Give the sizes and the arena of a model generated for this")
        ->type_name("T")
        ->check(CLI::IsMember(targets()))
        ->excludes("--dot");
  }

  void add_run() {
    CLI::App* command = add_model_command("run", "Run a model on arrays or pictures", run, examples::run);
    add_inputs(command, "A .npy, PNG or JPEG file, or a folder of them; an input left out gets seeded values");
    // What a shell makes of --input *.png.
    command->add_option("FILE", more_inputs_, "More files for --input, each of which gets a run")->type_name("");
    add_path(command, "--output-dir", arguments_.destination, "DIR", "Write output_0.npy, output_1.npy, ... here");
    add_path(command, "--labels", arguments_.labels, "FILE", "Print the best classes, with these names: one a line");
    add_count(command, "--top", arguments_.top, "How many classes to print; with --labels the default is 5",
              100'000'000);
    add_path(command, "--dump", arguments_.dump, "DIR", "Write every inner tensor here, as .npy");
    add_backend(command);
  }

  void add_bench() {
    CLI::App* command = add_model_command("bench", "Time inferences", bench, examples::bench);
    add_inputs(command, "A .npy, PNG or JPEG file; an input left out gets seeded values");
    add_count(command, "--runs", arguments_.runs, "Timed runs", 100'000'000)->capture_default_str();
    command->add_flag("--profile", arguments_.profile, "Time each layer too, in as many more runs");
    add_path(command, "--trace", arguments_.trace, "FILE", "Write a Chrome trace of up to 10 more runs");
    add_backend(command);
  }

  void add_compare() {
    CLI::App* command =
        add_model_command("compare", "Find the first layer that differs from another backend or from saved tensors",
                          compare, examples::compare);
    add_inputs(command, "A .npy, PNG or JPEG file; an input left out is the saved one, or else seeded");
    add_backend(command);
    command->add_option("--against", arguments_.against, "The backend whose results are expected")
        ->type_name("B")
        ->check(CLI::IsMember(backends()))
        ->capture_default_str();
    add_path(command, "--saved", arguments_.saved, "DIR",
             "Expect these instead: a --dump, or .npy files named after tensors")
        ->excludes("--against");
    const auto add_tolerance = [&](const char* flag, auto& tolerance, const char* type, const char* help) {
      command
          ->add_option_function<std::string>(
              flag, [flag, &tolerance](const std::string& text) { tolerance = parse_tolerance(flag, text); }, help)
          ->type_name(type)
          ->group("Tolerances");
    };
    Tolerances& tolerances = arguments_.tolerances;
    add_tolerance("--rtol", tolerances.relative, "R=1e-3",
                  "For floats, times the element or the tensor's mean magnitude; 1e-2 for float16. With "
                  "--precision float16, 2e-2 times its largest");
    add_tolerance("--atol", tolerances.absolute, "A=1e-5", "For floats, in addition");
    add_tolerance("--qtol", tolerances.quantized_steps, "STEPS=1",
                  "For quantized tensors; other integers must be equal");
  }

  void add_convert() {
    CLI::App* command = add_model_command("convert", "Write the optimised, portable graph", convert, examples::convert);
    command->add_option("-o", arguments_.destination, "The file to write")->type_name("OUT.inlay")->required();
    add_assembly(command);
  }

  void add_quantize() {
    CLI::App* command =
        add_model_command("quantize", "Turn a float model into an integer one", quantize, examples::quantize);
    QuantizeArguments& asked = arguments_.quantize;
    command->add_option("-o", arguments_.destination, "The file to write")->type_name("OUT.inlay")->required();
    command->add_option("--mode", asked.mode, "int8 and int16 need samples; dynamic and int4 change only dense layers")
        ->type_name("M")
        ->check(CLI::IsMember({"int8", "int16", "dynamic", "int4"}))
        ->capture_default_str();
    add_list(command, "--calibration", inputs_, "[NAME=]FOLDER", "Typical inputs, as .npy, PNG or JPEG files");
    add_picture_flags(command);
    command->add_flag("--integer-inputs", asked.integer_inputs, "Take stored integers, and not floats");
    command->add_flag("--integer-outputs", asked.integer_outputs, "Give stored integers, and not floats");
    add_path(command, "--chart", asked.chart, "FILE.svg", "Draw each layer's error");
    add_count(command, "--top", arguments_.top, "How many of the worst layers to print; the default is 10",
              100'000'000);
    add_threads(command);
    const std::string group = "Accuracy";
    add_list(command, "--keep-float32", arguments_.float32_layers, "NAME", "Leave this layer in float")->group(group);
    add_list(command, "--keep-int16", asked.int16_layers, "NAME", "Give this layer int16 activations")->group(group);
    command
        ->add_option_function<std::string>(
            "--error-budget",
            [&asked](const std::string& text) { asked.error_budget = parse_tolerance("--error-budget", text); },
            "Keep layers in int16 or float until the outputs' relative error is at most this")
        ->type_name("E")
        ->group(group);
    command->add_option("--ranges", asked.ranges, "How each tensor's range is chosen")
        ->type_name("R")
        ->check(CLI::IsMember({"least-error", "min-max"}))
        ->capture_default_str()
        ->group(group);
    command->add_flag("--no-equalize", asked.no_equalize, "Do not rescale the channels before depthwise layers")
        ->group(group);
    command->add_flag("--no-bias-correction", asked.no_bias_correction, "Do not correct biases for rounded weights")
        ->group(group);
    add_count(command, "--block", asked.block, "With --mode int4: how many weights share a scale", 1024)
        ->capture_default_str()
        ->group(group);
    command->parse_complete_callback([command, &asked] { check_flags_of_mode(*command, asked); });
  }

  static void check_flags_of_mode(const CLI::App& command, const QuantizeArguments& asked) {
    if (command.count("--help") != 0) {
      return;
    }
    if (asked.needs_samples() && command.count("--calibration") == 0) {
      throw UsageError("--mode " + asked.mode + " needs --calibration (see 'inlay quantize --help')");
    }
    if (asked.mode != "int4" && command.count("--block") != 0) {
      throw UsageError("--block needs --mode int4");
    }
    for (const char* flag :
         {"--calibration", "--mean", "--scale", "--bgr", "--resize", "--layout", "--integer-inputs",
          "--integer-outputs", "--keep-int16", "--error-budget", "--ranges", "--no-equalize", "--no-bias-correction"}) {
      if (!asked.needs_samples() && command.count(flag) != 0) {
        throw UsageError(detail::format("{} needs --mode int8 or int16", flag));
      }
    }
  }

  void add_generate() {
    CLI::App* command =
        add_model_command("generate", "Write a header in which the model is a C++ type", generate, examples::generate);
    command->add_option("-o", arguments_.destination, "The file to write")->type_name("OUT.hpp")->required();
    command->add_option("--name", arguments_.name, "The type's name")->type_name("NAME")->required();
    command->add_option("--target", arguments_.target, "What it will run on")
        ->type_name("T")
        ->check(CLI::IsMember(targets()))
        ->required();
    command->add_flag("--extern-c", arguments_.extern_c, "Add entry points for C");
    command->add_option("--section", arguments_.section, "The linker section of the weights")->type_name("NAME");
    add_list(command, "--custom", custom_functions_, "OPERATOR=FUNCTION",
             "Call the program's own function for this operator");
    command->add_flag("--no-strips", arguments_.no_strips, "Keep layers whole: less code and time, and more arena");
    add_assembly(command);
    add_arithmetic(command);
  }

  CLI::App* add_command(const char* name, const char* help, Action action, const char* examples) {
    return app_.add_subcommand(name, help)->group("Commands")->footer(examples)->callback([this, action] {
      action_ = action;
    });
  }

  CLI::App* add_model_command(const char* name, const char* help, Action action, const char* examples) {
    CLI::App* command = add_command(name, help, action, examples);
    add_model(command);
    return command;
  }

  CLI::App app_{"Inspects, runs, times, debugs, converts and quantizes neural network models.", "inlay"};
  Action action_ = nullptr;
};

}  // namespace

int execute(int argc, char** argv) {
  return CommandLine().execute({std::reverse_iterator(argv + argc), std::reverse_iterator(argv + std::min(argc, 1))});
}

}  // namespace inlay::cli
