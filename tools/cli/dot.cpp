// inlay inspect --dot
#include "dot.hpp"

#include "model.hpp"
#include "output.hpp"

namespace inlay::cli {
namespace {

/// A DOT string of a few lines. In a label, a backslash and an ampersand would both start an escape.
std::string label(std::initializer_list<std::string> lines) {
  constexpr std::size_t longest = 120;
  std::string text;
  for (const std::string& line : lines) {
    // By way of JSON, which replaces what is not UTF-8.
    const Json shortened = printable(line.size() > longest ? line.substr(0, longest) + "..." : line);
    text += text.empty() || line.empty() ? "" : "\\n";
    const std::string quoted = shortened.dump(-1, ' ', false, Json::error_handler_t::replace);
    for (const char c : quoted.substr(1, quoted.size() - 2)) {
      text += c == '&' ? "&amp;" : std::string(1, c);
    }
  }
  return '"' + text + '"';
}

/// Every identifier starts with `prefix` and is made of numbers, so that no name from the model is one.
void print_graph(const Graph& graph, const std::string& prefix) {
  std::vector<std::string> source(graph.values.size());
  const auto add = [&](const char* kind, std::size_t index, const std::string& text, const char* style) {
    const std::string id = detail::format("{}{}{}", prefix, kind, index);
    print_line("  {} [label={}{}];", id, text, style);
    return id;
  };
  const auto connect = [&](ValueId value, const std::string& target, const char* style = "") {
    if (value != no_value && !source[value].empty()) {
      print_line("  {} -> {} [label={}{}];", source[value], target, label({" " + to_string(graph.values[value].info)}),
                 style);
    }
  };
  for (const Port& port : graph.inputs) {
    source[port.value] = add("input", port.value, label({port.name}), ", shape=ellipse");
  }
  for (const State& state : graph.states) {
    source[state.current] =
        add("state", state.current, label({"state", graph.values[state.current].name}), ", shape=cylinder");
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const std::string& name = node_name(graph, node);
    const std::string id = add("node", index, label({to_string(node.op), name}), "");
    for (const ValueId input : node.inputs) {
      connect(input, id);
    }
    for (const ValueId output : node.outputs) {
      source[output] = id;
    }
    for (std::size_t i = 0; i < node.subgraphs.size(); ++i) {
      print_line("  subgraph cluster_{}_{} {", id, i);
      print_line("  label={};", label({detail::format("subgraph {} of", i), name}));
      print_graph(node.subgraphs[i], detail::format("{}_{}_", id, i));
      print_line("  }");
    }
  }
  for (const State& state : graph.states) {
    connect(state.next, source[state.current], ", style=dashed, constraint=false");
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    connect(graph.outputs[i].value, add("output", i, label({graph.outputs[i].name}), ", shape=ellipse"));
  }
}

}  // namespace

void print_dot(const Graph& graph) {
  print_line("digraph model {");
  print_line("  node [shape=box, fontname=sans, fontsize=11];");
  print_line("  edge [fontname=sans, fontsize=9];");
  print_graph(graph, "");
  print_line("}");
}

}  // namespace inlay::cli
