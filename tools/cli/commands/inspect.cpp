// inlay inspect
#include <set>

#include "generator/generator.hpp"
#include "inlay/compiled.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/plan/macs.hpp"
#include "inputs/files.hpp"
#include "inputs/shapes.hpp"
#include "reports/arena_svg.hpp"
#include "reports/dot.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

void collect_layers(const Graph& graph, std::set<std::string>& names) {
  for (const Node& node : graph.nodes) {
    names.insert(node.op.traits().name);
    for (const Graph& subgraph : node.subgraphs) {
      collect_layers(subgraph, names);
    }
  }
}

Json describe_ports(const Graph& graph, const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    TensorInfo info = graph.values[port.value].info;
    info.quantization = port.quantization;
    list.push_back(to_json(port.name, info));
    list.back()["id"] = port.id;
    if (port.initial_shape) {
      list.back()["initial_shape"] = to_json("", {info.type, *port.initial_shape})["shape"];
    }
  }
  return list;
}

void describe_layers(const Graph& graph, Json& report) {
  Json layers = Json::array();
  std::vector<std::string> dequantized;
  double macs = 0;
  for (const Node& node : graph.nodes) {
    const Value& result = graph.values[node.outputs.at(0)];
    const std::string& name = node_name(graph, node);
    const auto input_shape = [&](std::size_t i) { return graph.values[node.inputs[i]].info.shape; };
    const std::int64_t own_macs = detail::count_macs(node, input_shape, result.info.shape);
    layers.push_back(
        {{"name", name}, {"layer", to_string(node.op)}, {"output", to_string(result.info)}, {"macs", own_macs}});
    macs += static_cast<double>(own_macs);
    if (node.op.is<Dequantize>()) {
      dequantized.push_back(name);
    }
  }
  std::set<std::string> names;
  collect_layers(graph, names);
  report["layers"] = layers;
  report["layer_list"] = names;
  report["dequantizes_at"] = dequantized;
  report["macs"] = detail::convert_element<std::int64_t>(macs);
}

/// Costs need static shapes. A model that cannot have the guessed ones is still described.
void measure(Model model, const std::string& backend, Json& report) {
  describe_layers(model.graph, report);
  report["weight_bytes"] = report["arena_bytes"] = report["allocation_free"] = nullptr;
  const bool all_static = std::all_of(model.graph.inputs.begin(), model.graph.inputs.end(), [&](const Port& port) {
    return model.graph.values[port.value].info.shape.is_static();
  });
  try {
    settle_shapes(model, {});
    detail::specialize(model.graph, model.options.input_shapes, {}, model.options.limits).value();
    describe_layers(model.graph, report);
    const Context context = create_network(backend, std::move(model.graph), model.options).value();
    report["weight_bytes"] = context.weight_bytes();
    report["arena_bytes"] = context.arena_bytes();
    report["allocation_free"] = context.allocation_free();
  } catch (const Error& error) {
    if (all_static) {
      throw;
    }
    report["macs"] = nullptr;
    notice("costs are unknown without --shape: {}", error.message());
  }
}

/// Like `generate`, it guesses any dynamic extents.
void measure_for_target(Model model, const std::string& target, Json& report) {
  settle_shapes(model, {});
  detail::specialize(model.graph, model.options.input_shapes, {}, model.options.limits).value();
  describe_layers(model.graph, report);
  const auto header = tools::generate_header(target, std::move(model.graph), model.options, {.name = "Model"}).value();
  report.update({{"target", target},
                 {"weight_bytes", header.weight_bytes},
                 {"arena_bytes", header.arena_bytes},
                 {"state_bytes", header.state_bytes},
                 {"allocation_free", true},
                 {"warnings", header.warnings}});
}

ArenaPlan plan_for_target(Model model, const std::string& target) {
  settle_shapes(model, {});
  return tools::plan_target_arena(target, std::move(model.graph), model.options).value();
}

std::string joined(const Json& names, const char* before = "", const char* after = "") {
  std::string list;
  for (const Json& name : names) {
    detail::append_item(list, before + name.get<std::string>() + after);
  }
  return list;
}

void print_ports(const char* kind, const Graph& graph, const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    const Quantization& q = port.quantization;
    print_line("{} '{}' (id {}): {}{}{}", kind, port.name, port.id, graph.values[port.value].info,
               port.initial_shape ? ", at first " + to_string(*port.initial_shape) : "",
               q ? detail::format(", scale {}, zero point {}", q.scale, q.zero_point) : "");
  }
}

void print_report(const Graph& graph, const Json& report) {
  print_ports("input", graph, graph.inputs);
  print_ports("output", graph, graph.outputs);
  print_line("{} layers:", report["layers"].size());
  for (const Json& layer : report["layers"]) {
    print_line("  {} -> {}  '{}'{}", layer["layer"].get<std::string>(), layer["output"].get<std::string>(),
               layer["name"].get<std::string>(), layer["macs"] == 0 ? "" : ", " + layer["macs"].dump() + " MACs");
  }
  if (!report["arena_bytes"].is_null()) {
    print_line("MACs: {}", report["macs"].dump());
    print_line("weights: {} bytes", report["weight_bytes"].dump());
    print_line("arena: {} bytes{}", report["arena_bytes"].dump(),
               report["allocation_free"] == true ? "" : ", and more at run time, since data decides some shapes");
  }
  for (const Json& warning : report.value("warnings", Json::array())) {
    print_line("{}", warning.get<std::string>());
  }
  if (!report["dequantizes_at"].empty()) {
    print_line("dequantizes to float at: {}", joined(report["dequantizes_at"], "'", "'"));
  }
  print_line("smallest layer list: inlay::LayerList<{}>", joined(report["layer_list"], "inlay::"));
}

}  // namespace

void inspect(const Arguments& arguments) {
  const ModelFiles files = locate_model(arguments);
  const FormatEntry* format = format_of(files);
  Json report{{"format", format != nullptr ? format->name : "inlay"}, {"unsupported_operators", Json::array()}};
  Model model;
  try {
    model = load_model(arguments);
  } catch (const Error& error) {
    // The message names every unsupported operator; a script also gets them as a list.
    if (arguments.json && format != nullptr && error.code() == ErrorCode::Unsupported) {
      if (format->parser->unsupported != nullptr) {
        report["unsupported_operators"] = format->parser->unsupported(files).value();
      }
      report["error"] = error.message();
      print_json(report);
    }
    throw;
  }
  const Graph graph = optimize(arguments.backend, std::move(model.graph), model.options).value();
  if (arguments.dot) {
    return print_dot(graph);
  }
  if (arguments.arena) {
    return print_arena_svg(arguments.target.empty() ? plan_arena({graph, {.optimize = false}}, arguments.backend)
                                                    : plan_for_target({graph, {}}, arguments.target),
                           file_name(arguments.model));
  }
  report["inputs"] = describe_ports(graph, graph.inputs);
  report["outputs"] = describe_ports(graph, graph.outputs);
  arguments.target.empty() ? measure({graph, {.optimize = false}}, arguments.backend, report)
                           : measure_for_target({graph, {}}, arguments.target, report);
  if (arguments.json) {
    print_json(report);
  } else {
    print_report(graph, report);
  }
}

}  // namespace inlay::cli
