// Walks the nodes of a graph, a subgraph or a function, and hands each to its rule.
#pragma once

#include <string>

#include "inlay/formats/onnx/custom.hpp"
#include "inlay/formats/onnx/functions.hpp"
#include "inlay/formats/onnx/scope.hpp"

namespace inlay::detail::onnx {

class Lowering final : public Host {
 public:
  Lowering(const proto::ModelProto& model, const Catalogue& catalogue, TensorReader& tensors,
           const ImportOptions& options)
      : model_(model),
        catalogue_(catalogue),
        tensors_(tensors),
        options_(options),
        limits_(options.limits),
        frame_{&model.opset_import()} {}

  TensorReader& tensors() override { return tensors_; }

  /// Lowers the nodes that `outputs` need, and returns those.
  [[gnu::cold]] Result<Terms> lower(const Nodes& nodes, const Names& outputs, Scope& scope) {
    INLAY_TRY_ASSIGN(const auto order, Scheduler::order(nodes, outputs));
    for (const proto::NodeProto* node : order) {
      if (const Status status = lower_node(*node, scope); !status) {
        return located(format("{} node '{}'", node->op_type(), label_of(*node)), status.error());
      }
    }
    Terms terms;
    for (const std::string_view name : outputs) {
      INLAY_TRY_ASSIGN(terms.emplace_back(), scope.find(name));
    }
    return terms;
  }

  [[gnu::cold]] Result<Terms> lower_subgraph(const proto::GraphProto& graph, GraphBuilder& builder,
                                             const std::vector<NamedTerm>& known) override {
    Scope scope(builder, tensors_);
    INLAY_TRY(scope.add_initializers(graph));
    // `known` serves all of a node's subgraphs, so it may hold a name that this one defines for itself.
    std::unordered_set<std::string_view> produced;
    for (const proto::NodeProto& node : graph.node()) {
      produced.insert(node.output().begin(), node.output().end());
    }
    for (const NamedTerm& entry : known) {
      if (!scope.contains(entry.name) && !produced.contains(entry.name)) {
        scope.bind(entry.name, entry.term.id);
      }
    }
    INLAY_TRY_ASSIGN(Terms outputs, lower_nested(graph.node(), output_names(graph), scope, frame_));
    if (!std::all_of(outputs.begin(), outputs.end(), [](Term output) { return static_cast<bool>(output); })) {
      return malformed("a subgraph leaves out one of its outputs");
    }
    return outputs;
  }

 private:
  /// The function that is being expanded, or the model itself.
  struct Frame {
    const Opsets* opsets = nullptr;
    const Function* function = nullptr;
    const Attributes* arguments = nullptr;
  };

  Result<Terms> lower_nested(const Nodes& nodes, const Names& outputs, Scope& scope, const Frame& frame) {
    if (depth_ == limits_.subgraph_depth) {
      return over_limit("subgraphs and functions are nested deeper than the limit of {}", limits_.subgraph_depth);
    }
    // Functions and loop bodies are lowered more than once, so a small file could ask for any amount of work.
    nested_nodes_ += static_cast<std::size_t>(nodes.size()) + 1;
    if (nested_nodes_ > limits_.nodes) {
      return over_limit("the model's functions and subgraphs expand past the limit of {} nodes", limits_.nodes);
    }
    const Frame outer = std::exchange(frame_, frame);
    ++depth_;
    Result<Terms> terms = lower(nodes, outputs, scope);
    --depth_;
    frame_ = outer;
    return terms;
  }

  /// What an attribute inside a function refers to. Null if the caller leaves it out and it has no default.
  [[nodiscard]] const proto::AttributeProto* argument(const std::string& name) const {
    if (const proto::AttributeProto* given = frame_.arguments->peek(name)) {
      return given;
    }
    for (const proto::AttributeProto& fallback : frame_.function->defaults) {
      if (fallback.name() == name) {
        return &fallback;
      }
    }
    return nullptr;
  }

  Status gather_operands(const proto::NodeProto& node, Scope& scope, Call& call) const {
    for (const std::string& name : node.input()) {
      INLAY_TRY_ASSIGN(const Operand operand, scope.find_operand(name));
      call.push_input(operand);
    }
    for (const std::string_view name : captured_names(node)) {
      INLAY_TRY_ASSIGN(const Term term, scope.find(name));
      call.captured.push_back({name, term});
    }
    for (const proto::AttributeProto& attribute : node.attribute()) {
      if (attribute.ref_attr_name().empty()) {
        call.add(attribute.name(), attribute);
      } else if (frame_.function == nullptr) {
        return malformed("attribute '{}' refers to that of a function, but is not inside one", attribute.name());
      } else if (const proto::AttributeProto* given = argument(attribute.ref_attr_name())) {
        if (given->has_g()) {
          return unsupported("attribute '{}' passes a graph to a function", attribute.name());
        }
        call.add(attribute.name(), *given);
      }
    }
    return {};
  }

  Term expand(const Function& function, Call& call) {
    const proto::FunctionProto& stored = *function.stored;
    Scope scope(*call.none().builder, tensors_);
    for (int i = 0; i < stored.input_size(); ++i) {
      scope.bind(stored.input(i), call.optional(static_cast<std::size_t>(i)).id);
    }
    for (const std::string& name : stored.attribute()) {
      call.ignore(name);
    }
    for (const proto::AttributeProto& fallback : function.defaults) {
      call.ignore(fallback.name());
    }
    Names outputs;
    for (int i = 0; i < stored.output_size(); ++i) {
      outputs.push_back(call.wants(outputs.size()) ? stored.output(i) : std::string_view());
    }
    const Result<Terms> terms = lower_nested(stored.node(), outputs, scope, {&stored.opset_import(), &function, &call});
    return terms ? call.give(*terms) : call.fail_inside(terms.error());
  }

  [[nodiscard]] Result<std::int64_t> opset_of(const proto::NodeProto& node) const {
    std::int64_t opset = version_of(*frame_.opsets, node.domain());
    opset = opset != 0 ? opset : version_of(model_.opset_import(), node.domain());
    if (!plain_domain(node.domain()).empty()) {
      return opset;
    }
    if (opset > newest_opset && !options_.allow_newer_opset) {
      return unsupported(
          "the model uses opset {}, and the newest that is supported is {}; --allow-newer-opset or allow_newer_opset "
          "tries it all the same",
          opset, newest_opset);
    }
    // Files from before IR version 3 list no opsets, and mean the first.
    if (opset < 1 && (model_.ir_version() < 1 || model_.ir_version() > 2)) {
      return malformed("the model states no opset for the default domain; the file may be truncated");
    }
    return std::max<std::int64_t>(opset, 1);
  }

  Status lower_node(const proto::NodeProto& node, Scope& scope) {
    const CustomRule* custom = find_custom_rule(options_, qualified_name(node.domain(), node.op_type()));
    const Operator* rule = catalogue_.find_operator(node);
    const Function* function = rule == nullptr ? catalogue_.find_function(node) : nullptr;
    if (custom == nullptr && rule == nullptr && function == nullptr) {
      return unsupported("the operator is not supported");
    }
    INLAY_TRY_ASSIGN(const std::int64_t opset, opset_of(node));
    Call call(*this, scope.builder, node, opset);
    INLAY_TRY(gather_operands(node, scope, call));
    scope.builder.label_nodes(label_of(node));
    const auto outputs = call.finish(custom != nullptr ? lower_custom(call, *custom, node, model_.graph(), options_)
                                     : rule != nullptr ? rule->lower(call)
                                                       : expand(*function, call));
    if (!outputs) {
      return without_layer(outputs.error(), label_of(node));
    }
    for (int i = 0; i < node.output_size(); ++i) {
      INLAY_TRY(scope.define(node.output(i), (*outputs)[static_cast<std::size_t>(i)]));
    }
    return {};
  }

  /// The builder names the layer that failed, but the user knows the node by its operator.
  static Error without_layer(const Error& error, const std::string& label) {
    const std::string place = format(" node '{}': ", label);
    const std::size_t space = error.message().find(' ');
    const bool named = space != std::string::npos && error.message().compare(space, place.size(), place) == 0;
    return named ? Error(error.code(), error.message().substr(space + place.size())) : error;
  }

  const proto::ModelProto& model_;
  const Catalogue& catalogue_;
  TensorReader& tensors_;
  const ImportOptions& options_;
  const Limits& limits_;
  Frame frame_;
  std::size_t depth_ = 0;
  std::size_t nested_nodes_ = 0;
};

}  // namespace inlay::detail::onnx
