#include "inputs/assembly.hpp"

#include "inlay/compiled.hpp"
#include "inlay/join.hpp"
#include "inlay/streaming.hpp"
#include "inputs/shapes.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// The arguments for each model alone. --weights and --dim are the first one's, and --output is the last one's.
std::vector<Arguments> arguments_by_model(const Arguments& arguments) {
  std::vector<Arguments> parts(1 + arguments.later_models.size(), arguments);
  if (parts.size() == 1) {
    return parts;
  }
  std::vector<std::vector<Port>> inputs;
  std::vector<Port> all_inputs;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Arguments& part = parts[i];
    part.time_axes.clear();
    part.import.input_shapes.clear();
    if (i > 0) {
      part.model = arguments.later_models[i - 1];
      part.weights.clear();
      part.import.named_extents.clear();
      part.import.signature.clear();
    }
    if (i + 1 < parts.size()) {
      part.import.outputs.clear();
    }
    // A parser refuses the shape of an input that it lacks, so the names must be known first.
    inputs.push_back(load_model(part).graph.inputs);
    all_inputs.insert(all_inputs.end(), inputs[i].begin(), inputs[i].end());
  }
  const auto owner = [&](const char* flag, const std::string& name) -> Arguments& {
    const auto has_it = [&](const std::vector<Port>& ports) {
      return detail::index_of_name(ports, name) < ports.size();
    };
    const auto owners = std::count_if(inputs.begin(), inputs.end(), has_it);
    if (owners == 0) {
      throw Error(ErrorCode::WrongArgument, detail::format("no model has an input named '{}'; their inputs are {}",
                                                           name, detail::quoted_names(all_inputs)));
    }
    if (owners > 1) {
      throw UsageError(detail::format(
          "{} is ambiguous, since {} models have an input named '{}': convert one with it first, and join the result",
          flag, owners, name));
    }
    return parts[static_cast<std::size_t>(std::find_if(inputs.begin(), inputs.end(), has_it) - inputs.begin())];
  };
  for (const auto& [name, shape] : arguments.import.input_shapes) {
    owner("--shape", name).import.input_shapes[name] = shape;
  }
  for (const auto& [name, axis] : arguments.time_axes) {
    owner("--stream", name).time_axes[name] = axis;
  }
  return parts;
}

/// Any other dynamic extent can be guessed, but the window's length decides the results.
void require_window_lengths(const Model& model, const Arguments& arguments) {
  for (const Port& port : model.graph.inputs) {
    if (const auto asked = arguments.time_axes.find(port.name); asked != arguments.time_axes.end()) {
      const Shape shape = wanted_shape(model, port);
      if (const Result<std::size_t> axis = resolve_axis(asked->second, shape.rank()); axis && shape[*axis] == dynamic) {
        throw Error(ErrorCode::WrongArgument,
                    detail::format("input '{}' has the shape {}: give the length of its window with --shape", port.name,
                                   shape));
      }
    }
  }
}

Model open_part(const Arguments& arguments, bool fixed_shapes) {
  Model model = load_model(arguments);
  // New shapes or outputs can leave more to fold, even in an .inlay file.
  model.options.optimize = true;
  const bool streams = !arguments.time_axes.empty();
  require_window_lengths(model, arguments);
  if (fixed_shapes || streams) {
    settle_shapes(model, {});
  }
  if (streams) {
    StreamedModel streamed = stream_model<CpuAny>(std::move(model.graph), arguments.time_axes, model.options).value();
    for (const std::string& note : streamed.notes) {
      notice("{}", note);
    }
    model.graph = std::move(streamed.graph);
  } else if (!arguments.later_models.empty()) {
    model.graph = optimize(arguments.backend, std::move(model.graph), model.options).value();
  } else {
    return model;
  }
  model.options.input_shapes.clear();
  model.options.outputs.clear();
  return model;
}

}  // namespace

Model assemble_model(const Arguments& arguments, bool fixed_shapes) {
  const std::vector<Arguments> parts = arguments_by_model(arguments);
  Model model = open_part(parts[0], fixed_shapes);
  for (const Arguments& part : std::span(parts).subspan(1)) {
    Result<Graph> joined = join_models(std::move(model.graph), open_part(part, false).graph, model.options.limits);
    if (!joined) {
      throw Error(joined.error().code(), detail::format("--then {}: {}", part.model, joined.error().message()));
    }
    model.graph = *std::move(joined);
  }
  return model;
}

}  // namespace inlay::cli
