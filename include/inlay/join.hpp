// Joins two models, so that one runs on the other's outputs.
#pragma once

#include <set>

#include "inlay/core/names.hpp"
#include "inlay/graph/copier.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/views.hpp"

namespace inlay {
namespace detail {

/// Gives the tensors and nodes of `graph` names that `other` does not use, as "conv_2" for "conv".
[[gnu::cold]] inline void rename_apart(Graph& graph, Graph& other) {
  const auto for_each_name = [](Graph& of, const auto& visit) {
    for (Value& value : of.values) {
      visit(value.name);
    }
    for (Node& node : of.nodes) {
      visit(node.name);
    }
  };
  std::set<std::string> theirs;
  std::set<std::string> own;
  for_each_name(other, [&](const std::string& name) { theirs.insert(name); });
  for_each_name(graph, [&](const std::string& name) { own.insert(name); });
  for_each_name(graph, [&](std::string& name) {
    if (name.empty() || !theirs.contains(name)) {
      return;
    }
    const std::string stem = name;
    for (int number = 2; theirs.contains(name) || own.contains(name); ++number) {
      name = format("{}_{}", stem, number);
    }
  });
}

/// `to` holds a shape that may be dynamic.
[[gnu::cold]] inline Result<ValueId> fit_shape(GraphBuilder& b, ValueId value, const Shape& to) {
  const Shape from = b.shape(value);
  if (from.agrees_with(to) && (from.is_static() || !to.is_static())) {
    return value;
  }
  if (std::count(to.begin(), to.end(), dynamic) > 1) {
    return wrong_argument("a reshape could fill its dynamic extents in several ways");
  }
  const ValueId reshaped = b.add(Reshape{}, {value, b.ints(to)});
  return b.status() ? Result<ValueId>(reshaped) : wrong_argument("the numbers of elements differ");
}

/// Ties round away from zero, as in quantize().
[[gnu::cold]] inline Result<ValueId> fit_type(GraphBuilder& b, ValueId value, const Quantization& from,
                                              const TensorInfo& to) {
  const DType type = b.type(value);
  if (type == to.type && (is_float(type) || !from || !to.quantization || from == to.quantization)) {
    return value;
  }
  const auto holds_reals = [](DType stored, const Quantization& quantization) {
    return stored == DType::Float32 || (is_integer(stored) && quantization);
  };
  if (!holds_reals(type, from) || !holds_reals(to.type, to.quantization)) {
    return wrong_argument("types can differ only if each is float32, or has a scale and a zero point");
  }
  if (type != DType::Float32) {
    value = b.add(Dequantize{}, {value, b.scalar(from.scale), b.scalar(from.zero_point, type)});
  }
  if (to.type != DType::Float32) {
    value = b.add(Quantize{to.type, Rounding::FixedDouble},
                  {value, b.scalar(to.quantization.scale), b.scalar(to.quantization.zero_point, to.type)});
  }
  INLAY_TRY(Status(b.status()));
  return value;
}

[[gnu::cold]] inline Result<Graph> join(Graph first, Graph second, const Limits& limits) {
  INLAY_TRY(verify(first, limits));
  INLAY_TRY(verify(second, limits));
  if (first.outputs.size() != second.inputs.size()) {
    return wrong_argument("the first model has {} output(s) ({}), but the second has {} input(s) ({})",
                          first.outputs.size(), quoted_names(first.outputs), second.inputs.size(),
                          quoted_names(second.inputs));
  }
  rename_apart(second, first);
  GraphBuilder b(limits);
  GraphCopier front(first, b);
  GraphCopier back(second, b);
  for (const Port& port : first.inputs) {
    front.bind(port.value, front.input(port, first.values[port.value].info.shape));
  }
  for (const Node& node : first.nodes) {
    front.node(node);
  }
  INLAY_TRY(Status(b.status()));
  for (std::size_t i = 0; i < first.outputs.size(); ++i) {
    const Port& output = first.outputs[i];
    const Port& input = second.inputs[i];
    TensorInfo wanted = second.values[input.value].info;
    wanted.quantization = input.quantization;
    b.label_nodes(input.name);
    Result<ValueId> fitted = fit_shape(b, front.value(output.value), wanted.shape);
    fitted = fitted ? fit_type(b, *fitted, output.quantization, wanted) : fitted;
    if (!fitted) {
      return located(format("output '{}' is {}, and cannot feed input '{}', which is {}", output.name,
                            first.values[output.value].info, input.name, wanted),
                     fitted.error());
    }
    back.bind(input.value, *fitted);
  }
  for (const Node& node : second.nodes) {
    back.node(node);
  }
  for (const Port& port : second.outputs) {
    b.output(port.name, back.value(port.value), port.quantization, port.id);
  }
  front.finish_states();
  back.finish_states();
  INLAY_TRY_ASSIGN(Graph joined, b.build());
  keep_initial_shapes(first, joined);
  return joined;
}

}  // namespace detail

/// A model with the inputs of `first` and the outputs of `second`, and the state of both. The outputs of `first` feed
/// the inputs of `second` in order. Each is reshaped if it has as many elements, and converted if both ends are either
/// float32 or quantized. Stored integers of one type pass unchanged if an end has no scale.
inline Result<Graph> join_models(Result<Graph> first, Result<Graph> second, const Limits& limits = {}) {
  INLAY_TRY_ASSIGN(Graph front, std::move(first));
  INLAY_TRY_ASSIGN(Graph back, std::move(second));
  return detail::join(std::move(front), std::move(back), limits);
}

}  // namespace inlay
