// Turns one of a model's subgraphs into a Graph.
#pragma once

#include <set>

#include "inlay/formats/tflite/complex.hpp"
#include "inlay/formats/tflite/control_flow.hpp"
#include "inlay/formats/tflite/indexing.hpp"
#include "inlay/formats/tflite/lookups.hpp"
#include "inlay/formats/tflite/math.hpp"
#include "inlay/formats/tflite/mediapipe.hpp"
#include "inlay/formats/tflite/movement.hpp"
#include "inlay/formats/tflite/random.hpp"
#include "inlay/formats/tflite/sequences.hpp"
#include "inlay/formats/tflite/signal.hpp"
#include "inlay/formats/tflite/signatures.hpp"
#include "inlay/formats/tflite/spatial.hpp"
#include "inlay/formats/tflite/stablehlo_indexing.hpp"
#include "inlay/formats/tflite/stablehlo_windows.hpp"
#include "inlay/formats/tflite/suppression.hpp"
#include "inlay/graph/import_options.hpp"

namespace inlay::detail::tflite {

inline constexpr std::array<std::span<const Rule>, 14> all_rules{
    math_rules,    spatial_rules, movement_rules, indexing_rules,      sequence_rules,
    control_rules, signal_rules,  complex_rules,  mediapipe_rules,     suppression_rules,
    lookup_rules,  random_rules,  window_rules,   indexed_window_rules};

inline const Rule* find_rule(std::string_view name) {
  for (const std::span<const Rule> rules : all_rules) {
    for (const Rule& rule : rules) {
      if (rule.name == name) {
        return &rule;
      }
    }
  }
  return nullptr;
}

/// The signature has -1 for the extents that may change.
inline Shape signature_shape(const FlatTable& tensor, const Shape& stated) {
  const Shape signature = shape_in(tensor, TensorField::ShapeSignature);
  return signature.agrees_with(stated) ? signature : stated;
}

inline const CustomRule* own_rule(const ImportOptions& options, std::string_view name) {
  return find_custom_rule(options, name.substr(0, name.rfind(" (custom)")));
}

inline void lower_custom(Scope& scope, Operation& op, const CustomRule& rule) {
  CustomOperator use{.builder = op.builder, .options = op.custom_options()};
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    use.inputs.push_back(op.has(i) ? op.stored(i) : no_value);
    use.input_quantization.push_back(op.has(i) ? op.declared(i).quantization() : Quantization());
  }
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    const Declaration& output = op.declared_output(i);
    const Shape shape = signature_shape(scope.tensor(op.output_index(i)), output.info.shape);
    use.outputs.push_back({output.info.type, shape, output.quantization()});
  }
  const std::vector<ValueId> outputs = apply_custom_rule(rule, std::move(use));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    op.yield(outputs[i], i);
  }
}

inline std::vector<std::string> operator_names() {
  std::set<std::string> names;
  for (const std::span<const Rule> rules : all_rules) {
    for (const Rule& rule : rules) {
      names.emplace(rule.name);
    }
  }
  return {names.begin(), names.end()};
}

inline std::vector<FlatTable> operators_of(const FlatTable& subgraph) {
  return subgraph.tables(SubgraphField::Operators).to_vector();
}

/// Among `operators` and the subgraphs that they call, sorted.
inline Result<std::vector<std::string>> unsupported_among(const Model& model, std::vector<FlatTable> operators,
                                                          const ImportOptions& options = {}) {
  std::set<std::string> names;
  std::set<std::uint32_t> visited;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    INLAY_TRY(model.check());
    INLAY_TRY_ASSIGN(const std::string_view name, model.operator_name(operators[i]));
    if (find_rule(name) == nullptr && own_rule(options, name) == nullptr) {
      names.emplace(name);
    }
    for (const std::uint32_t index : callees(name, operators[i])) {
      INLAY_TRY_ASSIGN(const FlatTable subgraph, model.subgraph(index));
      if (visited.insert(index).second) {
        const std::vector<FlatTable> called = operators_of(subgraph);
        operators.insert(operators.end(), called.begin(), called.end());
      }
    }
  }
  INLAY_TRY(model.check());
  return std::vector(names.begin(), names.end());
}

inline Status lower_operator(Scope& scope, const FlatTable& table) {
  Import& import = scope.import;
  INLAY_TRY(import.model.check());
  if (++import.work > import.limits.nodes) {
    return over_limit("with its subgraphs in place, the model exceeds the limit of {} nodes", import.limits.nodes);
  }
  INLAY_TRY_ASSIGN(const std::string_view name, import.model.operator_name(table));
  const CustomRule* custom = own_rule(import.options, name);
  const Rule* rule = find_rule(name);
  Operation op(scope, table, custom != nullptr ? 0 : rule->options_type);
  const std::string label = op.output_count() > 0 ? scope.name(op.output_index()) : "";
  scope.builder.label_nodes(label);
  if (touches_complex(op)) {
    lower_with_complex(op, custom == nullptr ? rule : nullptr);
  } else if (custom != nullptr) {
    lower_custom(scope, op, *custom);
  } else {
    rule->lower(op);
  }
  if (const Status& status = scope.builder.status(); !status) {
    return located(format("{} operator '{}'", name, label), status.error());
  }
  return {};
}

inline Status lower_operators(Scope& scope, const std::vector<FlatTable>& operators) {
  Import& import = scope.import;
  if (import.depth > import.limits.subgraph_depth) {
    return over_limit("subgraphs are nested deeper than the limit of {}", import.limits.subgraph_depth);
  }
  Status status = scope.builder.status();
  ++import.depth;
  for (std::size_t i = 0; status && i < operators.size(); ++i) {
    status = lower_operator(scope, operators[i]);
  }
  --import.depth;
  return status;
}

/// The name that the caller has used for an input or an output, or else the signature's, or else the tensor's own.
inline std::string port_name(const Scope& scope, std::int32_t index, const EntryPoint::Aliases& aliases,
                             const Names& used) {
  const auto alias = aliases.find(index);
  return alias == aliases.end() || used.contains(scope.name(index)) ? scope.name(index) : alias->second;
}

struct Outputs {
  std::vector<std::int32_t> tensors;
  std::vector<std::string> names;
};

/// The subgraph's own outputs, or the tensors with the requested names.
inline Result<Outputs> choose_outputs(const Scope& scope, const EntryPoint& entry,
                                      const std::vector<std::string>& requested) {
  Outputs own{scope.subgraph.vector<std::int32_t>(SubgraphField::Outputs).to_vector(), {}};
  std::string names;
  for (const std::int32_t index : own.tensors) {
    INLAY_TRY(scope.import.model.check());
    own.names.push_back(port_name(scope, index, entry.outputs, {}));
    if (own.names.size() <= 32) {
      append_item(names, own.names.back());
    }
  }
  Outputs chosen{{}, requested};
  for (const std::string& name : requested) {
    const auto alias = std::find_if(entry.outputs.begin(), entry.outputs.end(),
                                    [&](const auto& output) { return output.second == name; });
    std::int32_t index = alias != entry.outputs.end() ? alias->first : 0;
    for (; alias == entry.outputs.end() && scope.tensor(index) && scope.name(index) != name; ++index) {
      INLAY_TRY(scope.import.model.check());
    }
    if (!scope.tensor(index)) {
      return wrong_argument("the model has no tensor '{}'; its outputs are: {}", name, names);
    }
    chosen.tensors.push_back(index);
  }
  return requested.empty() ? own : chosen;
}

/// Drops the operators that no output needs. Those without outputs act on variables, and stay.
inline Result<std::vector<FlatTable>> needed_operators(const Scope& scope, const std::vector<std::int32_t>& outputs) {
  std::set<std::int32_t> needed(outputs.begin(), outputs.end());
  const std::vector<FlatTable> all = operators_of(scope.subgraph);
  std::vector<FlatTable> kept;
  for (auto op = all.rbegin(); op != all.rend(); ++op) {
    INLAY_TRY(scope.import.model.check());
    const std::vector<std::int32_t> written = op->vector<std::int32_t>(OperatorField::Outputs).to_vector();
    if (written.empty() ||
        std::any_of(written.begin(), written.end(), [&](std::int32_t i) { return needed.contains(i); })) {
      const std::vector<std::int32_t> read = op->vector<std::int32_t>(OperatorField::Inputs).to_vector();
      needed.insert(read.begin(), read.end());
      kept.push_back(*op);
    }
  }
  return std::vector(kept.rbegin(), kept.rend());
}

inline Status add_inputs(Scope& scope, const EntryPoint& entry, const Names& used) {
  std::map<std::string, Shape> unused = scope.import.options.input_shapes;
  std::string names;
  for (const std::int32_t index : scope.subgraph.vector<std::int32_t>(SubgraphField::Inputs)) {
    const Declaration& tensor = scope.declared(index);
    const std::string name = port_name(scope, index, entry.inputs, used);
    INLAY_TRY(refuse_complex_port(tensor, name));
    const auto given = unused.extract(name);
    const Shape shape = given ? given.mapped() : signature_shape(scope.tensor(index), tensor.info.shape);
    if (given && !tensor.info.shape.empty() && shape.rank() != tensor.info.shape.rank()) {
      return wrong_argument("input '{}' has shape {}, so it cannot take {}", name, tensor.info.shape, shape);
    }
    scope.bind(index, scope.builder.input(name, {tensor.info.type, shape, tensor.quantization()}));
    append_item(names, name);
    INLAY_TRY(scope.import.model.check());
  }
  if (!unused.empty()) {
    return wrong_argument("the model has no input '{}'; its inputs are: {}", unused.begin()->first, names);
  }
  return {};
}

[[gnu::cold]] inline Result<Graph> import_graph(Model& model, const ImportOptions& options, Names used) {
  used.insert(options.outputs.begin(), options.outputs.end());
  for (const auto& [name, shape] : options.input_shapes) {
    used.insert(name);
  }
  INLAY_TRY_ASSIGN(const EntryPoint entry, choose_entry_point(model, options, used));
  GraphBuilder builder(options.limits);
  Import import{model, options, options.limits,
                [](Scope& scope) { return lower_operators(scope, operators_of(scope.subgraph)); }, &builder};
  Scope scope(import, builder, entry.subgraph);
  INLAY_TRY_ASSIGN(const Outputs outputs, choose_outputs(scope, entry, options.outputs));
  INLAY_TRY_ASSIGN(const std::vector<FlatTable> operators,
                   options.outputs.empty() ? operators_of(scope.subgraph) : needed_operators(scope, outputs.tensors));
  INLAY_TRY_ASSIGN(const std::vector<std::string> missing, unsupported_among(model, operators, options));
  if (!missing.empty()) {
    std::string names;
    for (const std::string& name : missing) {
      append_item(names, name);
    }
    return unsupported("unsupported TFLite operators: {}", names);
  }
  INLAY_TRY(refuse_named_extents(options));
  INLAY_TRY(add_inputs(scope, entry, used));
  INLAY_TRY(lower_operators(scope, operators));
  for (std::size_t i = 0; i < outputs.tensors.size(); ++i) {
    const std::int32_t index = outputs.tensors[i];
    INLAY_TRY(model.check());
    INLAY_TRY(refuse_complex_port(scope.declared(index), outputs.names[i]));
    builder.output(outputs.names[i], scope.value(index), scope.declared(index).quantization());
  }
  INLAY_TRY_ASSIGN(Graph graph, outputs.tensors.empty() ? malformed("the model has no outputs") : builder.build());
  const FlatVector<std::int32_t> inputs = scope.subgraph.vector<std::int32_t>(SubgraphField::Inputs);
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    const Shape& open = graph.values[graph.inputs[i].value].info.shape;
    const Shape& stated = scope.declared(inputs[i]).info.shape;
    if (!open.is_static() && stated.is_static() && open.agrees_with(stated)) {
      graph.inputs[i].initial_shape = stated;
    }
  }
  return graph;
}

/// The file must keep its bytes alive, since the graph's constants point into them. `used` has any
/// names by which the caller knows the inputs, beyond those in the options.
inline Result<Graph> load(FileBytes file, const ImportOptions& options, const Names& used = {}) {
  Model model(std::move(file));
  INLAY_TRY(model.open());
  Result<Graph> graph = import_graph(model, options, used);
  INLAY_TRY(model.check());
  return graph;
}

inline Result<std::vector<std::string>> unsupported_operators(std::span<const std::byte> bytes) {
  Model model({bytes, nullptr});
  INLAY_TRY(model.open());
  return unsupported_among(model, operators_of(*model.subgraph(0)));
}

}  // namespace inlay::detail::tflite
