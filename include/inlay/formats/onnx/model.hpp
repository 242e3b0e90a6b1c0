// From a parsed ModelProto to a Graph: its inputs, its outputs, and the operators that are missing.
#pragma once

#include <set>

#include "inlay/formats/onnx/lowering.hpp"
#include "inlay/graph/import_options.hpp"

namespace inlay::detail::onnx {

[[gnu::cold]] inline Status check_named_extents(std::span<const proto::ValueInfoProto* const> inputs,
                                                const ImportOptions& options) {
  std::set<std::string> known;
  std::string names;
  for (const proto::ValueInfoProto* input : inputs) {
    for (const auto& dim : input->type().tensor_type().shape().dim()) {
      if (dim.has_dim_param() && known.insert(dim.dim_param()).second) {
        append_item(names, format("'{}'", dim.dim_param()));
      }
    }
  }
  for (const auto& [name, extent] : options.named_extents) {
    if (!known.contains(name)) {
      return wrong_argument("no input has an extent named '{}'; the names are: {}", name,
                            names.empty() ? "none" : names);
    }
    if (extent < 0) {
      return wrong_argument("the extent '{}' cannot be {}", name, extent);
    }
  }
  return {};
}

/// An input that has an initializer is a constant: older files list all their weights as inputs.
[[gnu::cold]] inline Status add_inputs(const proto::GraphProto& graph, const ImportOptions& options, Scope& scope) {
  std::vector<const proto::ValueInfoProto*> inputs;
  for (const proto::ValueInfoProto& input : graph.input()) {
    if (!scope.contains(input.name())) {
      inputs.push_back(&input);
    }
  }
  INLAY_TRY(check_named_extents(inputs, options));
  std::map<std::string, Shape> overrides = options.input_shapes;
  std::string names;
  for (const proto::ValueInfoProto* input : inputs) {
    Result<TensorInfo> info = declared_info(input->type(), options);
    if (!info) {
      return located(format("input '{}'", input->name()), info.error());
    }
    if (const auto given = overrides.extract(input->name())) {
      info->shape = given.mapped();
    }
    INLAY_TRY(scope.define(input->name(), {{&scope.builder, scope.builder.input(input->name(), *info)}}));
    append_item(names, format("'{}'", input->name()));
  }
  if (!overrides.empty()) {
    return wrong_argument("the model has no input '{}'; its inputs are: {}", overrides.begin()->first, names);
  }
  return scope.builder.status();
}

[[gnu::cold]] inline Result<Names> chosen_outputs(const proto::GraphProto& graph, const ImportOptions& options,
                                                  const Scope& scope) {
  if (options.outputs.empty()) {
    return graph.output().empty() ? Result<Names>(malformed("the graph has no outputs")) : output_names(graph);
  }
  std::unordered_set<std::string_view> produced;
  for (const proto::NodeProto& node : graph.node()) {
    produced.insert(node.output().begin(), node.output().end());
  }
  for (const std::string& name : options.outputs) {
    if (name.empty() || (!scope.contains(name) && !produced.contains(name))) {
      std::string names;
      for (const std::string_view output : output_names(graph)) {
        append_item(names, format("'{}'", output));
      }
      return wrong_argument("the model has no tensor '{}'; its outputs are: {}", name, names);
    }
  }
  return Names(options.outputs.begin(), options.outputs.end());
}

[[gnu::cold]] inline Result<Graph> build_graph(const proto::ModelProto& model, const Catalogue& catalogue,
                                               TensorReader& tensors, const ImportOptions& options) {
  GraphBuilder builder(options.limits);
  Scope scope(builder, tensors, true);
  INLAY_TRY(scope.add_initializers(model.graph()));
  INLAY_TRY(add_inputs(model.graph(), options, scope));
  INLAY_TRY_ASSIGN(const Names outputs, chosen_outputs(model.graph(), options, scope));
  Lowering lowering(model, catalogue, tensors, options);
  INLAY_TRY_ASSIGN(const Terms terms, lowering.lower(model.graph().node(), outputs, scope));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!terms[i]) {
      return malformed("output {} of the graph has no name", i);
    }
    builder.output(std::string(outputs[i]), terms[i].id);
  }
  return builder.build();
}

/// The operators that have no rule, among those that the outputs need. Sorted, each once.
[[gnu::cold]] inline std::vector<std::string> unsupported_operators(const proto::ModelProto& model,
                                                                    const ImportOptions& options = {}) {
  Catalogue catalogue;
  const Names requested(options.outputs.begin(), options.outputs.end());
  const auto needed =
      Scheduler::order(model.graph().node(), requested.empty() ? output_names(model.graph()) : requested);
  auto names = needed && catalogue.add_functions(model) ? catalogue.unsupported(*needed) : std::vector<std::string>();
  std::erase_if(names, [&](const std::string& name) { return find_custom_rule(options, name) != nullptr; });
  return names;
}

/// `folder` is canonical. The model loses its weights.
[[gnu::cold]] inline Result<Graph> import_model(proto::ModelProto& model, std::optional<std::filesystem::path> folder,
                                                const ImportOptions& options) {
  if (!model.has_graph()) {
    return malformed("the file holds no graph: it is truncated, or is not an ONNX model");
  }
  INLAY_TRY(refuse_signature(options));
  if (const std::int64_t opset = version_of(model.opset_import(), "");
      opset > newest_opset && options.allow_newer_opset) {
    note(options,
         format("opset {} is read as opset {}, so an operator whose meaning has changed since gives wrong results",
                opset, newest_opset));
  }
  Catalogue catalogue;
  INLAY_TRY(catalogue.add_functions(model));
  TensorReader tensors(std::move(folder), options.limits);
  Result<Graph> graph = build_graph(model, catalogue, tensors, options);
  if (graph || graph.error().code() == ErrorCode::WrongArgument) {
    return graph;
  }
  // Looked for only after a failure, since a branch that is never taken may hold any operator.
  std::string names;
  for (const std::string& name : unsupported_operators(model, options)) {
    append_item(names, name);
  }
  return names.empty() ? std::move(graph) : unsupported("the model uses operators that are not supported: {}", names);
}

}  // namespace inlay::detail::onnx
