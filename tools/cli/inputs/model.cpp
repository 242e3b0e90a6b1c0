#include "inputs/model.hpp"

#include <filesystem>

#include "inlay/compiled.hpp"
#include "inlay/formats/native.hpp"
#include "inlay/runtime/weight_cache.hpp"

namespace inlay::cli {

using detail::FileFormat;

const std::array<FormatEntry, 4>& formats() {
  static const std::array<FormatEntry, 4> entries{{
      {"ONNX", {FileFormat::Onnx, FileFormat::OnnxText}, &onnx_parser},
      {"TFLite", {FileFormat::Tflite, FileFormat::Tflite}, &tflite_parser},
      {"Arm NN", {FileFormat::Armnn, FileFormat::Armnn}, &armnn_parser},
      {"Caffe", {FileFormat::Caffe, FileFormat::CaffeText}, &caffe_parser},
  }};
  return entries;
}

const FormatEntry* format_of(const ModelFiles& files) {
  for (const FormatEntry& entry : formats()) {
    if (entry.forms[0] == files.format || entry.forms[1] == files.format) {
      return &entry;
    }
  }
  return nullptr;
}

ModelFiles locate_model(const Arguments& arguments) {
  detail::InputFile file = detail::InputFile::open(arguments.model).value();
  if (!file.size()) {
    throw UsageError(detail::format("'{}' is a pipe, but the model must be a file", arguments.model));
  }
  std::vector<std::byte> head(detail::recognition_bytes);
  head.resize(file.read(head).value());
  const detail::FileKind kind = detail::recognize(head);
  ModelFiles files{arguments.model, arguments.weights, kind.format};

  const std::string found = detail::format("{}: the file is {}", files.path, kind.description);
  const FormatEntry* format = format_of(files);
  if (format == nullptr && files.format != FileFormat::Inlay) {
    throw Error(ErrorCode::Malformed, found + " (inlay reads .inlay, ONNX, TFLite, Arm NN and Caffe models)");
  }
  if (format != nullptr && format->parser == nullptr) {
    throw Error(ErrorCode::Unsupported,
                found + ", but this build lacks that parser; convert it to .inlay with a build that has it");
  }
  if (!files.weights.empty() && files.format != FileFormat::CaffeText) {
    throw UsageError(found + ", but --weights goes with a Caffe prototxt");
  }
  return files;
}

Model load_model(const Arguments& arguments, const NamedTensors& inputs) {
  ModelFiles files = locate_model(arguments);
  const ImportOptions& import = arguments.import;
  for (const auto& [name, tensor] : inputs) {
    files.given_shapes.emplace(name, tensor.shape());
  }
  const FormatEntry* format = format_of(files);
  if (format == nullptr) {
    detail::refuse_named_extents(import).value();
    detail::refuse_signature(import).value();
  }
  std::shared_ptr<const WeightStore> cache;
  if (!arguments.weight_cache.empty()) {
    cache = std::make_shared<WeightCache>(arguments.weight_cache);
  }
  const auto layers = detail::compiled_kernels().layers;
  Result<Graph> graph = format != nullptr  ? format->parser->load(files, import)
                        : cache != nullptr ? cache->read(files.path, layers, {}, import.limits)
                                           : detail::read_inlay(files.path, layers, {}, import.limits);
  return {std::move(graph).value(),
          {.input_shapes = import.input_shapes,
           .outputs = import.outputs,
           .optimize = format != nullptr,
           .winograd = !arguments.no_winograd,
           .precision = arguments.precision,
           .float32_layers = arguments.float32_layers,
           .weight_cache = cache.get()},
          format,
          cache};
}

void check_inlay_destination(const std::string& path, const char* command) {
  const std::string extension = std::filesystem::path(path).extension();
  for (const char* foreign : {".onnx", ".tflite", ".armnn", ".caffemodel", ".prototxt"}) {
    if (extension == foreign) {
      throw UsageError(detail::format("{} writes .inlay files, not {} files", command, extension));
    }
  }
}

void spare_model(const Arguments& arguments, const std::string& path) {
  std::vector<std::string> sources = arguments.later_models;
  sources.insert(sources.end(), {arguments.model, arguments.weights});
  for (const std::string& source : sources) {
    if (std::error_code missing; std::filesystem::equivalent(source, path, missing)) {
      throw UsageError(detail::format("writing '{}' would replace the model", path));
    }
  }
}

}  // namespace inlay::cli
