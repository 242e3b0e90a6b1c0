// Some models take their window as one vector, and reshape it. Their frame is a row of that shape, and not one number.
#pragma once

#include "inlay/graph/verify.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/unary.hpp"
#include "inlay/layers/views.hpp"

namespace inlay::detail::streaming {

/// Null if there are none, or several.
[[gnu::cold]] inline Node* only_reader(Graph& graph, ValueId id) {
  const auto reads = [&](const Node& node) { return std::count(node.inputs.begin(), node.inputs.end(), id) != 0; };
  const auto is_it = [&](const Port& port) { return port.value == id; };
  if (std::count_if(graph.nodes.begin(), graph.nodes.end(), reads) != 1 ||
      std::any_of(graph.outputs.begin(), graph.outputs.end(), is_it)) {
    return nullptr;
  }
  Node& reader = *std::find_if(graph.nodes.begin(), graph.nodes.end(), reads);
  return reader.inputs[0] == id ? &reader : nullptr;
}

/// Splits the time axis of a flat input into rows and their length, if the model does. The graph then needs verifying.
[[gnu::cold]] inline bool unflatten_input(Graph& graph, ValueId input, std::size_t axis) {
  const auto ignores_shape = [&](const Node& node) {
    const bool converts = node.op.is<Quantize>() || node.op.is<Dequantize>();
    return converts ? graph.values[node.inputs[1]].info.shape.product() == 1
                    : node.op.is<Cast>() || node.op.is<Unary>() || node.op.is<Lookup>();
  };
  Node* reader = only_reader(graph, input);
  while (reader != nullptr && ignores_shape(*reader)) {
    reader = only_reader(graph, reader->outputs[0]);
  }
  Shape shape = graph.values[input].info.shape;
  if (reader == nullptr || !reader->op.traits().view || shape.rank() > 2 || axis + 1 != shape.rank()) {
    return false;
  }
  const Shape split = graph.values[reader->outputs[0]].info.shape;
  for (std::size_t rows = 0; split.is_static() && rows < split.rank(); ++rows) {
    if (split.product(0, rows) == shape.product(0, axis) && split[rows] > 1 && split[rows] < shape[axis]) {
      Result<Tensor> target = Tensor::of<std::int64_t>({std::ssize(split)}, split);
      if (!target) {
        return false;
      }
      reader->op = Reshape{};
      reader->inputs = {reader->inputs[0], add_constant(graph, *std::move(target))};
      shape[axis] = split[rows];
      shape.push_back(split.product(rows + 1));
      graph.values[input].info.shape = shape;
      return true;
    }
  }
  return false;
}

}  // namespace inlay::detail::streaming
