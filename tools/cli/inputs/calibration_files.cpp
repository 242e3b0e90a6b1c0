#include "inputs/calibration_files.hpp"

#include "inputs/files.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

using Paths = std::map<std::string, std::vector<std::string>>;

/// By input name. What was given without one is for the only input that is left, or else holds a part for each.
Paths paths_by_input(const Graph& graph, const Arguments& arguments) {
  Paths paths;
  for (const auto& [name, given] : arguments.inputs) {
    if (!name.empty() || graph.inputs.size() == arguments.inputs.size()) {
      paths[find_input(graph, name, arguments).name] = given;
    }
  }
  const auto unnamed = arguments.inputs.find("");
  const std::string parent =
      unnamed != arguments.inputs.end() && is_folder(unnamed->second[0]) ? unnamed->second[0] : "";
  const std::vector<std::string> parts = parent.empty() ? std::vector<std::string>() : list_folder(parent);
  for (const Port& port : graph.inputs) {
    const auto part = std::find_if(parts.begin(), parts.end(), [&](const std::string& name) {
      return name == port.name ? is_folder(path_in(parent, name))
                               : name == port.name + ".npy" && graph.inputs.size() > 1;
    });
    if (part != parts.end() && !arguments.inputs.contains(port.name)) {
      paths[port.name] = {path_in(parent, *part)};
    } else if (!paths.contains(port.name)) {
      throw UsageError(detail::format(
          "input '{}' has no samples: give --calibration {}=FOLDER, or a folder that holds one of that name", port.name,
          port.name));
    }
  }
  return paths;
}

}  // namespace

CalibrationFiles::CalibrationFiles(const Model& model, const Arguments& arguments) {
  bool has_pictures = false;
  for (const auto& [name, paths] : paths_by_input(model.graph, arguments)) {
    const Port& port = find_input(model.graph, name, arguments);
    Series series = list_series(paths);
    if (series.picture_count() != 0) {
      series.pictures.emplace(model, port, arguments.picture);
      has_pictures = true;
    }
    if (series.files.size() > 1 && count_ > 1 && series.files.size() != count_) {
      throw Error(ErrorCode::WrongArgument, detail::format("input '{}' has {}, but another input has {}", name,
                                                           counted(series.files.size(), "sample"), count_));
    }
    count_ = std::max(count_, series.files.size());
    inputs_.push_back({std::move(series), {name, port.id, model.graph.values[port.value].info}});
  }
  check_picture_flags(arguments, has_pictures);
}

CalibrationSample CalibrationFiles::read(std::size_t index) const {
  CalibrationSample sample;
  for (const auto& [series, binding] : inputs_) {
    const std::string& path = series.files[series.files.size() > 1 ? index : 0];
    detail::append_item(sample.name, path);
    sample.inputs[binding.name] = narrowed(series.read(path), binding);
  }
  return sample;
}

}  // namespace inlay::cli
