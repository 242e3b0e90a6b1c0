// The groups of flags that several commands take, and the arguments that all flags are read into.
#pragma once

#include <CLI/CLI.hpp>
#include <set>

#include "flag_values.hpp"
#include "reports/output.hpp"

namespace inlay::cli {

class SharedFlags {
 protected:
  static CLI::Option* add_list(CLI::App* command, const char* flag, std::vector<std::string>& items, const char* type,
                               const char* help) {
    return command->add_option(flag, items, help)->type_name(type)->allow_extra_args(false);
  }

  /// An empty path, as from a variable that is not set, must not pass for leaving the flag out.
  static CLI::Option* add_path(CLI::App* command, const char* flag, std::string& path, const char* type,
                               const char* help) {
    return command->add_option(flag, path, help)->type_name(type)->check([](const std::string& text) {
      return std::string(text.empty() ? "the path is empty" : "");
    });
  }

  static CLI::Option* add_count(CLI::App* command, const char* flag, std::size_t& count, const char* help, int most) {
    return command->add_option(flag, count, help)->type_name("N")->check(CLI::Range(1, most).description(""));
  }

  void add_model(CLI::App* command) {
    command->add_option("MODEL", arguments_.model, "An .inlay, ONNX, TFLite, Arm NN or Caffe file")
        ->type_name("")
        ->required();
    command->add_option("--weights", arguments_.weights, "The .caffemodel of a .prototxt")->type_name("FILE");
    add_list(command, "--shape", shapes_, "NAME=1x3x224x224", "Fix or override an input's shape");
    add_list(command, "--dim", named_extents_, "NAME=1", "Fix the extents of that name in an ONNX model's inputs");
    add_list(command, "--output", arguments_.import.outputs, "NAME", "Compute this tensor; inner ones too");
    command->add_option("--signature", arguments_.import.signature, "The signature of a TFLite model")
        ->type_name("NAME");
    command->add_flag("--allow-newer-opset", arguments_.import.allow_newer_opset,
                      "Try an ONNX model of an unknown opset");
    command->add_flag("--json", arguments_.json, "Print one JSON object");
  }

  void add_assembly(CLI::App* command) {
    add_list(command, "--stream", time_axes_, "NAME=AXIS",
             "This input takes one frame along that axis, and the model keeps the rest as state");
    add_list(command, "--then", arguments_.later_models, "MODEL", "Run this model on the outputs of the one before");
  }

  void add_inputs(CLI::App* command, const char* help) {
    add_list(command, "--input", inputs_, "[NAME=]FILE", help);
    add_picture_flags(command);
  }

  void add_picture_flags(CLI::App* command) {
    PictureOptions& picture = arguments_.picture;
    const std::string group = "A picture becomes (pixel - mean) * scale, from pixels of 0 to 255";
    const auto add_numbers = [&](const char* flag, std::vector<double>& numbers, const char* type, const char* text) {
      command
          ->add_option_function<std::string>(
              flag, [flag, &numbers](const std::string& given) { numbers = parse_numbers(flag, given); }, text)
          ->type_name(type)
          ->group(group);
    };
    add_numbers("--mean", picture.mean, "M[,M,M]", "One value, or one for each channel in the model's order");
    add_numbers("--scale", picture.scale, "S[,S,S]",
                "Likewise, as in 1/127.5. With neither, floats get 0 to 1, and bytes their whole range");
    command->add_flag("--bgr", picture.bgr, "Blue first, as most Caffe models expect")->group(group);
    command
        ->add_option("--resize", picture.resize, "Stretch to the input's size (the default), or crop the centre first")
        ->type_name("HOW")
        ->check(CLI::IsMember({"stretch", "crop"}))
        ->group(group);
    command->add_option("--layout", picture.layout, "Where the channels are, if the input's shape leaves a doubt")
        ->type_name("L")
        ->transform(CLI::IsMember({"nchw", "nhwc"}, CLI::ignore_case))
        ->group(group);
  }

  void add_arithmetic(CLI::App* command) {
    command->add_flag("--no-winograd", arguments_.no_winograd, "Convolve floats directly: slower, with less rounding");
    CLI::Option* precision = command
                                 ->add_option_function<std::string>(
                                     "--precision",
                                     [this](const std::string& name) {
                                       arguments_.precision =
                                           name == "float16" ? Precision::Float16 : Precision::Float32;
                                     },
                                     "Compute floats in this type, where the processor can")
                                 ->type_name("P")
                                 ->check(CLI::IsMember({"float32", "float16"}));
    add_list(command, "--keep-float32", arguments_.float32_layers, "NAME",
             "Leave this layer in float32, by its name or its output's")
        ->needs(precision);
  }

  void add_threads(CLI::App* command) {
    command
        ->add_option_function<std::string>(
            "--threads", [this](const std::string& text) { arguments_.threads = parse_threads(text); },
            "Threads for one inference, or 'auto' for one on each big core")
        ->type_name("N=1");
  }

  void add_backend(CLI::App* command) {
    add_arithmetic(command);
    command->add_option("--backend", arguments_.backend, "What to run on")
        ->type_name("B")
        ->check(CLI::IsMember(backends()))
        ->capture_default_str();
    command->add_option("--target", arguments_.target, "A feature level; the default is the backend's fastest")
        ->type_name("T")
        ->check(CLI::IsMember(levels()));
    add_threads(command);
    command->add_flag("--pin", arguments_.pin, "Keep each further thread on one core");
    add_path(command, "--weight-cache", arguments_.weight_cache, "DIR",
             "Keep packed weights here, to load sooner and share them between processes");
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
      if (!arguments_.target.empty() && command->count("--backend") == 0) {
        arguments_.backend = backend_of(arguments_.target);
      }
      for (const CLI::Option* option : command->get_options()) {
        if (option->get_group() == group && option->count() > 0 && arguments_.backend != "opencl" &&
            arguments_.against != "opencl") {
          throw UsageError(option->get_name() + " needs --backend opencl");
        }
      }
    });
  }

  /// Completes the arguments from the lists that CLI11 has only collected.
  void parse_lists() {
    inputs_.insert(inputs_.end(), more_inputs_.begin(), more_inputs_.end());
    arguments_.inputs = parse_inputs(inputs_);
    arguments_.import.input_shapes = parse_shapes(shapes_);
    // A command may load a model several times.
    arguments_.import.on_note = [told = std::make_shared<std::set<std::string>>()](const std::string& note) {
      if (told->insert(note).second) {
        notice("{}", note);
      }
    };
    arguments_.import.named_extents = parse_named_extents(named_extents_);
    arguments_.time_axes = parse_time_axes(time_axes_);
    arguments_.custom_functions = parse_custom_functions(custom_functions_);
  }

  Arguments arguments_ = [] {
    Arguments defaults;
    defaults.backend = backends().back();
    defaults.opencl.cache_folder = default_cache_folder();
    return defaults;
  }();
  std::vector<std::string> inputs_;
  std::vector<std::string> more_inputs_;
  std::vector<std::string> shapes_;
  std::vector<std::string> named_extents_;
  std::vector<std::string> time_axes_;
  std::vector<std::string> custom_functions_;
};

}  // namespace inlay::cli
