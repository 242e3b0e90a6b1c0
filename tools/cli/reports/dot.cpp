// inlay inspect --dot
#include "reports/dot.hpp"

#include "inputs/model.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// A DOT string of a few lines, each of `longest` characters at most. In a label, a backslash and an ampersand would
/// both start an escape.
std::string label(const std::vector<std::string>& lines, std::size_t longest = 40) {
  std::string text;
  for (const std::string& line : lines) {
    text += text.empty() || line.empty() ? "" : "\\n";
    const std::string quoted = json_text(printable(shortened(line, longest)));
    for (const char c : quoted.substr(1, quoted.size() - 2)) {
      text += c == '&' ? "&amp;" : std::string(1, c);
    }
  }
  return '"' + text + '"';
}

/// The layer, the settings that say most, its weights and its name. The tooltip has all the settings.
std::vector<std::string> node_lines(const Graph& graph, const Node& node) {
  std::string title = node.op.traits().name;
  std::string settings;
  node.op.for_each_field([&](const detail::Field& field) {
    const std::string name = field.name;
    const std::string text = detail::field_text(field);
    const bool all_ones = text.find_first_not_of("[1, ]") == std::string::npos && text.find("11") == std::string::npos;
    if (name == "op" || (name == "activation" && text != "Identity")) {
      title += (name == "op" ? " " : " + ") + text;
    } else if (name == "kernel" || name == "order" ||
               ((name == "strides" || name == "dilations" || name == "groups") && !all_ones)) {
      detail::append_item(settings, name + " " + text);
    }
  });
  const Tensor weights = node.input(1) == no_value ? Tensor() : graph.values[node.inputs[1]].constant;
  return {title, weights && weights.shape().rank() > 1 ? "weights " + to_string(weights.info()) : "", settings,
          node_name(graph, node)};
}

/// Blue for products, yellow for control flow, grey for what only moves or converts data, and white for the rest.
const char* node_colour(const Node& node) {
  const std::string_view layer = node.op.traits().name;
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::any_of(names.begin(), names.end(), [&](std::string_view name) { return layer.ends_with(name); });
  };
  if (is_one_of({"Conv", "ConvTranspose", "Dense", "MatMul", "Recurrent", "Lstm"})) {
    return "#bcd7f0";
  }
  if (node.op.traits().view ||
      is_one_of({"Transpose", "Concat", "Split", "Slice", "Pad", "Cast", "Quantize", "Dequantize"})) {
    return "#e8e8e8";
  }
  return node.subgraphs.empty() ? "white" : "#fbdcae";
}

constexpr const char* port_style = R"(, shape=ellipse, fillcolor="#cdeac0")";

/// Every identifier starts with `prefix` and is made of numbers, so that no name from the model is one.
void print_graph(const Graph& graph, const std::string& prefix) {
  std::vector<std::string> source(graph.values.size());
  const auto add = [&](const char* kind, std::size_t index, const std::string& text, const std::string& style) {
    const std::string id = detail::format("{}{}{}", prefix, kind, index);
    print_line("  {} [label={}{}];", id, text, style);
    return id;
  };
  const auto connect = [&](ValueId value, const std::string& target, const char* style = "") {
    if (value != no_value && !source[value].empty()) {
      print_line("  {} -> {} [label={}{}];", source[value], target,
                 label({" " + to_string(graph.values[value].info)}, 120), style);
    }
  };
  for (const Port& port : graph.inputs) {
    source[port.value] = add("input", port.value, label({port.name}, 120), port_style);
  }
  for (const State& state : graph.states) {
    source[state.current] =
        add("state", state.current, label({"state", graph.values[state.current].name}), ", shape=cylinder");
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const std::string& name = node_name(graph, node);
    const std::string id = add(
        "node", index, label(node_lines(graph, node)),
        detail::format(R"(, fillcolor="{}", tooltip={})", node_colour(node), label({to_string(node.op), name}, 1000)));
    for (const ValueId input : node.inputs) {
      connect(input, id);
    }
    for (const ValueId output : node.outputs) {
      source[output] = id;
    }
    for (std::size_t i = 0; i < node.subgraphs.size(); ++i) {
      print_line("  subgraph cluster_{}_{} {", id, i);
      print_line("  label={};", label({node.subgraphs.size() == 1 ? "body of" : i == 0 ? "then of" : "else of", name}));
      print_graph(node.subgraphs[i], detail::format("{}_{}_", id, i));
      print_line("  }");
      // An edge into the cluster draws it next to its node.
      const Graph& subgraph = node.subgraphs[i];
      print_line("  {} -> {}_{}_{} [lhead=cluster_{}_{}, style=dotted, minlen=2];", id, id, i,
                 subgraph.inputs.empty() ? "output0" : detail::format("input{}", subgraph.inputs[0].value), id, i);
    }
  }
  for (const State& state : graph.states) {
    connect(state.next, source[state.current], ", style=dashed, constraint=false");
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    connect(graph.outputs[i].value, add("output", i, label({graph.outputs[i].name}, 120), port_style));
  }
}

}  // namespace

void print_dot(const Graph& graph) {
  print_line("digraph model {");
  print_line("  graph [compound=true, ranksep=0.3, fontname=sans, fontsize=10, color=gray60];");
  print_line(
      R"(  node [shape=box, style="rounded,filled", fillcolor=white, color=gray35, fontname=sans, fontsize=10];)");
  print_line("  edge [color=gray35, arrowsize=0.7, fontcolor=gray35, fontname=sans, fontsize=9];");
  print_graph(graph, "");
  print_line("}");
}

}  // namespace inlay::cli
