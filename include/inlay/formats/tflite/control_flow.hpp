// Operators that call subgraphs, and resource variables.
#pragma once

#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/control_flow.hpp"

namespace inlay::detail::tflite {

using Values = std::vector<ValueId>;

/// The subgraphs that an operator calls.
inline std::vector<std::uint32_t> callees(std::string_view name, const FlatTable& op) {
  const FlatTable options = op.table(OperatorField::Options);
  if (name == "IF" || name == "WHILE") {
    return {options.scalar<std::uint32_t>(0), options.scalar<std::uint32_t>(1)};
  }
  if (name == "STABLEHLO_COMPOSITE") {
    return {op.table(OperatorField::NewerOptions).scalar<std::uint32_t>(1)};
  }
  if (name == "STABLEHLO_CASE") {
    return op.table(OperatorField::NewerOptions).vector<std::uint32_t>(0).to_vector();
  }
  return name == "CALL_ONCE" ? std::vector{options.scalar<std::uint32_t>(0)} : std::vector<std::uint32_t>();
}

/// Lowers a subgraph into `builder`, where any error goes too.
inline Values inline_subgraph(Import& import, GraphBuilder& builder, std::uint32_t index, const Values& arguments) {
  const auto attempt = [&]() -> Result<Values> {
    INLAY_TRY_ASSIGN(const FlatTable subgraph, import.model.subgraph(index));
    Scope scope(import, builder, subgraph);
    const FlatVector<std::int32_t> inputs = subgraph.vector<std::int32_t>(SubgraphField::Inputs);
    if (inputs.size() != arguments.size()) {
      return malformed("subgraph {} takes {} inputs, but is given {}", index, inputs.size(), arguments.size());
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      scope.bind(inputs[i], arguments[i]);
    }
    INLAY_TRY(import.lower(scope));
    Values results;
    for (const std::int32_t output : subgraph.vector<std::int32_t>(SubgraphField::Outputs)) {
      results.push_back(scope.value(output));
    }
    return results;
  };
  Result<Values> results = builder.status() ? attempt() : Values();
  if (!results) {
    builder.fail(results.error());
  }
  return results ? *std::move(results) : Values();
}

inline Values stored_inputs(Operation& op, std::size_t first = 0) {
  Values values;
  for (std::size_t i = first; i < op.input_count(); ++i) {
    values.push_back(op.stored(i));
  }
  return values;
}

inline void yield_all(Operation& op, const Values& results) {
  op.require(results.size() == op.output_count(), "it has {} outputs, but its subgraph has {}", op.output_count(),
             results.size());
  for (std::size_t i = 0; i < results.size() && op.builder.status(); ++i) {
    op.yield(results[i], i);
  }
}

/// An input of a branch or a loop body. A constant one is read as a constant, so that weights can be packed.
inline ValueId parameter(GraphBuilder& inner, std::size_t i, const TensorInfo& info, const Tensor& constant) {
  const ValueId input = inner.input(format("argument_{}", i), info);
  return constant ? inner.constant(constant) : input;
}

inline Graph finish_subgraph(Operation& op, GraphBuilder& inner, const Values& results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    inner.output(format("result_{}", i), results[i]);
  }
  Result<Graph> graph = inner.build();
  if (!graph) {
    op.builder.fail(graph.error());
  }
  return graph ? *std::move(graph) : Graph();
}

/// A branch of an If in `outer`. `lower` takes the branch's builder and its view of the arguments, and gives the
/// results.
template <class Lower>
Graph branch(Operation& op, const GraphBuilder& outer, std::span<const ValueId> arguments, const Lower& lower) {
  GraphBuilder inner(outer.limits());
  Values parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    parameters.push_back(parameter(inner, i + 1, outer.info(arguments[i]), outer.data(arguments[i])));
  }
  return op.builder.status() ? finish_subgraph(op, inner, lower(inner, parameters)) : Graph();
}

inline void lower_if(Operation& op) {
  const Values arguments = stored_inputs(op, 1);
  std::vector<Graph> branches;
  for (const std::uint32_t index : callees("IF", op.table)) {
    branches.push_back(branch(op, op.builder, arguments, [&](GraphBuilder& inner, const Values& parameters) {
      return inline_subgraph(op.scope.import, inner, index, parameters);
    }));
  }
  yield_all(op, op.builder.add_multi(If{}, stored_inputs(op), op.output_count(), std::move(branches)));
}

/// Chooses among `cases`, the first of which has the number `first`, by halving them. `inputs` begins with the choice.
inline Values choose_case(Operation& op, GraphBuilder& builder, std::span<const std::uint32_t> cases, std::size_t first,
                          Values inputs) {
  if (cases.size() == 1) {
    return inline_subgraph(op.scope.import, builder, cases[0], Values(inputs.begin() + 1, inputs.end()));
  }
  const std::size_t half = cases.size() / 2;
  std::vector<Graph> branches;
  for (const std::size_t skipped : {std::size_t{0}, half}) {
    branches.push_back(branch(op, builder, inputs, [&](GraphBuilder& inner, const Values& parameters) {
      return choose_case(op, inner, skipped == 0 ? cases.first(half) : cases.subspan(half), first + skipped,
                         parameters);
    }));
  }
  const Term choice{&builder, inputs[0]};
  // A number that no case has chooses the last.
  inputs.insert(inputs.begin(), ((choice >= 0) & (choice < static_cast<double>(first + half))).id);
  return builder.add_multi(If{}, inputs, op.output_count(), std::move(branches));
}

inline void lower_case(Operation& op) {
  const std::vector<std::uint32_t> cases = callees("STABLEHLO_CASE", op.table);
  if (op.require(!cases.empty() && op.has(0), "it needs an index and at least one branch")) {
    yield_all(op, choose_case(op, op.builder, cases, 0, stored_inputs(op)));
  }
}

inline ValueId loop_condition(Import& import, GraphBuilder& builder, std::uint32_t index, const Values& carried) {
  const Values results = inline_subgraph(import, builder, index, carried);
  return results.size() == 1
             ? builder.add(Reshape{}, {results[0], builder.ints({})})
             : builder.fail(malformed("the condition has {} outputs, expected 1", results.size()).error());
}

/// The body is lowered on the assumption that constants and shapes stay as they start, and again until that holds.
inline void lower_while(Operation& op) {
  Import& import = op.scope.import;
  const std::vector<std::uint32_t> called = callees("WHILE", op.table);
  Values inputs = stored_inputs(op);
  std::vector<TensorInfo> infos(inputs.size());
  std::vector<Tensor> constants(inputs.size());
  const Result<FlatTable> body = import.model.subgraph(called[1]);
  const auto takes = body ? body->vector<std::int32_t>(SubgraphField::Inputs) : FlatVector<std::int32_t>();
  const auto gives = body ? body->vector<std::int32_t>(SubgraphField::Outputs) : FlatVector<std::int32_t>();
  op.require(takes.size() == inputs.size() && gives.size() == inputs.size(), "its body must take and give {} tensors",
             inputs.size());
  for (std::size_t i = 0; i < inputs.size() && op.builder.status(); ++i) {
    infos[i] = op.builder.info(inputs[i]);
    constants[i] = takes[i] == gives[i] ? op.builder.data(inputs[i]) : Tensor();
  }
  std::vector<Graph> subgraphs(1);
  for (bool settled = false; !settled && op.builder.status();) {
    GraphBuilder inner(op.builder.limits());
    inner.input("trip", {DType::Int64});
    inner.input("condition", {DType::Bool});
    Values carried(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      carried[i] = parameter(inner, i, infos[i], constants[i]);
    }
    carried = inline_subgraph(import, inner, called[1], carried);
    settled = true;
    for (std::size_t i = 0; i < carried.size(); ++i) {
      const Shape either = either_shape(infos[i].shape, inner.shape(carried[i]));
      settled = std::exchange(infos[i].shape, either) == either && settled;
    }
    carried.insert(carried.begin(), loop_condition(import, inner, called[0], carried));
    subgraphs[0] = finish_subgraph(op, inner, carried);
  }
  const ValueId first = loop_condition(import, op.builder, called[0], inputs);
  const Loop layer{static_cast<std::int64_t>(inputs.size())};
  inputs.insert(inputs.begin(), {op.builder.ints({std::numeric_limits<std::int64_t>::max()}), first});
  yield_all(op, op.builder.add_multi(layer, inputs, infos.size(), std::move(subgraphs)));
}

inline void lower_composite(Operation& op) {
  yield_all(
      op, inline_subgraph(op.scope.import, op.builder, callees("STABLEHLO_COMPOSITE", op.table)[0], stored_inputs(op)));
}

inline void lower_var_handle(Operation& op) {
  op.scope.slot(op.output_index()).resource = format("{}/{}", op.options.string(0), op.options.string(1));
}

/// The variable of input 0.
inline Variable& variable_of(Operation& op) {
  const std::string& name = op.scope.slot(op.input_index(0)).resource;
  if (name.empty() || &op.builder != op.scope.import.main) {
    op.fail(unsupported("a variable must come from VAR_HANDLE, and cannot be used inside IF or WHILE"));
  }
  return op.scope.import.variables[name];
}

inline void lower_read_variable(Operation& op) {
  const Variable& variable = variable_of(op);
  if (op.require(variable.value != no_value, "the variable is read before anything is assigned to it")) {
    op.yield(variable.value);
  }
}

inline void lower_assign_variable(Operation& op) {
  Variable& variable = variable_of(op);
  variable.value = op.stored(1);
  if (variable.state != no_value) {
    op.builder.assign(variable.state, variable.value);
  }
}

/// What the subgraph assigns becomes the initial value of a state. If it takes computing, the first run selects it.
inline void lower_call_once(Operation& op) {
  GraphBuilder& builder = op.builder;
  Import& import = op.scope.import;
  std::map<std::string, Variable> earlier = std::exchange(import.variables, {});
  inline_subgraph(import, builder, callees("CALL_ONCE", op.table)[0], {});
  for (auto& [name, variable] : import.variables) {
    const TensorInfo info = builder.info(variable.value);
    if (const Tensor initial = builder.data(variable.value)) {
      variable.value = variable.state = builder.state(initial);
    } else if (op.require(info.shape.is_static() && info.bytes() <= import.limits.tensor_bytes,
                          "variable '{}' starts as {}, expected a static shape within the limit", name, info)) {
      const ValueId started = builder.state(Scope::filled({DType::Bool}, 0));
      builder.assign(started, builder.scalar(1, DType::Bool));
      variable.state = builder.state(Scope::filled(info, 0));
      variable.value = builder.add(Select{}, {started, variable.state, variable.value});
      builder.assign(variable.state, variable.value);
    }
  }
  import.variables.merge(earlier);
}

inline constexpr auto control_rules = std::to_array<Rule>({
    {"ASSIGN_VARIABLE", 0, lower_assign_variable},
    {"CALL_ONCE", 0, lower_call_once},
    {"IF", 0, lower_if},
    {"READ_VARIABLE", 0, lower_read_variable},
    {"STABLEHLO_CASE", 0, lower_case},
    {"STABLEHLO_COMPOSITE", 0, lower_composite},
    {"VAR_HANDLE", 111, lower_var_handle},
    {"WHILE", 0, lower_while},
});

}  // namespace inlay::detail::tflite
