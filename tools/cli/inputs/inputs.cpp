#include "inputs/inputs.hpp"

#include <cmath>
#include <filesystem>

#include "inlay/interop/npy.hpp"
#include "inlay/passes/specialize.hpp"
#include "inputs/files.hpp"
#include "inputs/shapes.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

bool is_array(std::string_view file) { return file.starts_with(detail::npy::magic); }

/// `pictures` is null only if the file is not one.
Tensor decode_input(const std::string& path, std::string_view file, const PictureInput* pictures) {
  const auto bytes = std::as_bytes(std::span(file));
  try {
    if (is_array(file)) {
      return load_npy(bytes).value();
    }
    if (!is_picture(file) || pictures == nullptr) {
      throw Error(ErrorCode::Malformed,
                  detail::format("an input must be a NumPy .npy array, or a PNG or JPEG picture, but the file is {}",
                                 detail::recognize(bytes).description));
    }
    const Picture picture(file);
    if (picture.orientation() != 1) {
      notice("{}: turned upright, as its EXIF orientation {} asks", path, picture.orientation());
    }
    if (picture.has_transparency()) {
      notice("{}: its transparent parts are put on white", path);
    }
    return pictures->tensor_of(picture);
  } catch (const Error& error) {
    throw Error(error.code(), path + ": " + error.message());
  }
}

/// Empty for what is not a readable, plain file.
std::string first_bytes(const std::string& path) {
  std::string head(8, '\0');
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) {
    return "";
  }
  Result<detail::InputFile> file = detail::InputFile::open(path);
  return file && file->read(std::as_writable_bytes(std::span(head))) ? head : "";
}

/// A file that only has an input's extension counts too, so that it is reported as bad and not as foreign.
bool looks_like_input(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension());
  const std::string head = first_bytes(path);
  const bool by_name = extension == ".npy" || extension == ".png" || extension == ".jpg" || extension == ".jpeg";
  std::error_code missing;
  return !file_name(path).starts_with('.') && !is_folder(path) && !std::filesystem::is_other(path, missing) &&
         (by_name || is_array(head) || is_picture(head));
}

}  // namespace

Series list_series(const std::vector<std::string>& paths) {
  Series series;
  for (const std::string& path : paths) {
    if (!is_folder(path)) {
      series.files.push_back(path);
      continue;
    }
    for (const std::string& name : list_folder(path)) {
      const std::string file = path_in(path, name);
      (looks_like_input(file) ? series.files : series.skipped).push_back(file);
    }
  }
  if (!series.skipped.empty()) {
    std::vector<std::string> names(series.skipped.size());
    std::transform(series.skipped.begin(), series.skipped.end(), names.begin(), file_name);
    notice("skipping what is hidden, a folder, or not .npy, PNG or JPEG: {}", abridged(names));
  }
  if (series.files.empty()) {
    throw Error(ErrorCode::WrongArgument, detail::format("'{}' holds no .npy, PNG or JPEG file", paths[0]));
  }
  return series;
}

const Port& find_input(const Graph& graph, const std::string& name, const Arguments& arguments) {
  const std::string names = detail::quoted_names(graph.inputs);
  if (!name.empty()) {
    const std::size_t index = detail::index_of_name(graph.inputs, name);
    if (index == graph.inputs.size()) {
      throw Error(ErrorCode::WrongArgument,
                  detail::format("the model has no input named '{}'; its inputs are {}", name, names));
    }
    return graph.inputs[index];
  }
  const auto is_free = [&](const Port& port) { return port.name.empty() || !arguments.inputs.contains(port.name); };
  if (std::count_if(graph.inputs.begin(), graph.inputs.end(), is_free) != 1) {
    throw UsageError(detail::format("say which input '{}' is for, with --input NAME=FILE; the model's inputs are {}",
                                    arguments.inputs.at("")[0], names));
  }
  return *std::find_if(graph.inputs.begin(), graph.inputs.end(), is_free);
}

Tensor narrowed(const Tensor& given, const Binding& input) {
  const DType to = input.info.type;
  const bool floats = given.type() == DType::Float64 && is_float(to);
  if (given.type() == to || !(floats || (given.type() == DType::Int64 && is_integer(to)))) {
    return given;
  }
  Tensor result = given.converted(to).value();
  for (std::size_t i = 0, count = given.size(); i < count; ++i) {
    if (floats ? std::isinf(result.real(i)) != std::isinf(given.real(i)) : result.real(i) != given.real(i)) {
      throw Error(ErrorCode::WrongArgument, detail::format("input '{}' is {}, but was given {} whose element {} is {}",
                                                           input.name, input.info, given.info(), i, given.real(i)));
    }
  }
  return result;
}

void check_picture_flags(const Arguments& arguments, bool has_pictures) {
  if (!has_pictures && arguments.picture != PictureOptions()) {
    throw UsageError("--mean, --scale, --bgr, --resize and --layout apply to PNG and JPEG inputs, but there is none");
  }
}

std::size_t Series::picture_count() const {
  return static_cast<std::size_t>(
      std::count_if(files.begin(), files.end(), [](const std::string& path) { return is_picture(first_bytes(path)); }));
}

Tensor Series::read(const std::string& path) const {
  return decode_input(path, read_text(path), pictures ? &*pictures : nullptr);
}

ModelAndInputs open_with_inputs(const Arguments& arguments) {
  // Named arrays come first, since a Caffe model may have no shapes but theirs. A pipe can be read only once.
  ModelAndInputs opened;
  std::map<std::string, std::string> waiting;
  for (const auto& [name, paths] : arguments.inputs) {
    if (paths.size() > 1 || is_folder(paths[0])) {
      if (opened.series) {
        throw UsageError("only one input may be given a folder or several files");
      }
      opened.series = list_series(paths);
      opened.series->input = name;
    } else if (std::string file = read_text(paths[0]); name.empty() || is_picture(file)) {
      waiting[name] = std::move(file);
    } else {
      opened.inputs[name] = decode_input(paths[0], file, nullptr);
    }
  }
  opened.model = load_model(arguments, opened.inputs);
  const Model& model = opened.model;
  for (const auto& [name, tensor] : opened.inputs) {
    find_input(model.graph, name, arguments);
  }

  bool has_pictures = false;
  const auto pictures_for = [&](const Port& port, bool needed) {
    has_pictures = has_pictures || needed;
    return needed ? std::optional(PictureInput(model, port, arguments.picture)) : std::nullopt;
  };
  for (const auto& [name, file] : waiting) {
    const Port& port = find_input(model.graph, name, arguments);
    const std::optional<PictureInput> pictures = pictures_for(port, is_picture(file));
    opened.inputs[port.name] = decode_input(arguments.inputs.at(name)[0], file, pictures ? &*pictures : nullptr);
  }
  if (std::optional<Series>& series = opened.series) {
    const Port& port = find_input(model.graph, series->input, arguments);
    series->input = port.name;
    const std::size_t pictures = series->picture_count();
    series->pictures = pictures_for(port, pictures != 0);
    // A fixed shape leaves more to fold, and to run on a device.
    if (pictures == series->files.size()) {
      opened.model.options.input_shapes[port.name] = series->pictures->shape();
    }
  }
  check_picture_flags(arguments, has_pictures);
  return opened;
}

void fit_model(ModelAndInputs& opened, const Arguments& arguments) {
  const Graph& graph = opened.model.graph;
  const bool fits = std::all_of(graph.inputs.begin(), graph.inputs.end(), [&](const Port& port) {
    const auto given = opened.inputs.find(port.name);
    return given == opened.inputs.end() || graph.values[port.value].info.shape.agrees_with(given->second.shape());
  });
  if (!fits && opened.model.is_caffe()) {
    opened.model = load_model(arguments, opened.inputs);
  }
  settle_shapes(opened.model, opened.inputs, opened.series ? &opened.series->input : nullptr);
}

}  // namespace inlay::cli
