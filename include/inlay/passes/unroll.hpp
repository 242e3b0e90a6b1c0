// Writes out each trip of a Loop whose count constants decide. Counters then fold, so that every shape in it is static.
#pragma once

#include "inlay/layers/binary.hpp"
#include "inlay/passes/as_slices.hpp"
#include "inlay/passes/fold.hpp"
#include "inlay/passes/rows.hpp"

namespace inlay::detail {

/// A loop that never ends must not take all the memory. It counts the values of the whole graph.
inline constexpr std::size_t most_unrolled_values = 200'000;

[[gnu::cold]] inline ValueId stack_rows(Rewriter& r, std::span<const ValueId> rows, TensorInfo stacked) {
  if (rows.empty()) {
    stacked.shape = stacked.shape.ranked() ? stacked.shape : Shape{0};
    std::replace(stacked.shape.begin(), stacked.shape.end(), dynamic, std::int64_t{0});
    return r.constant(Tensor::allocate(stacked));
  }
  std::vector<ValueId> parts;
  for (const ValueId row : rows) {
    parts.push_back(r.emit(Unsqueeze{}, {row, r.ints(Dims{0})}));
  }
  return r.emit(Concat{0}, parts);
}

/// If data decides a condition, it declines, and nothing reads the trips that it has written.
[[gnu::cold]] inline bool unroll_loop(Rewriter& r, const Node& node) {
  const auto* loop = node.op.get_if<Loop>();
  if (loop == nullptr || !r.scalar(node.inputs[0]) || node.subgraphs[0].inputs.size() != node.inputs.size()) {
    return false;
  }
  const Graph& body = node.subgraphs[0];
  const auto one_element = [&](std::size_t input, DType type, std::int64_t number) {
    const Shape shape = Dims::filled(body.values[body.inputs[input].value].info.shape.rank(), 1);
    const Result<Tensor> wide = Tensor::of(shape, std::vector{number});
    return r.constant(wide ? wide->converted(type) : wide);
  };
  const auto carried = static_cast<std::size_t>(loop->carried);
  const std::vector<ValueId> constants = lift_constants(r, body);
  std::vector<ValueId> arguments = node.inputs;
  std::vector<std::vector<ValueId>> rows(node.outputs.size());
  std::optional<double> condition = r.scalar(node.inputs[1]);
  for (std::int64_t trip = 0; trip < r.data(node.inputs[0]).integer(0) && condition != 0; ++trip) {
    if (!condition || !r.ok()) {
      return false;
    }
    if (r.graph().values.size() > most_unrolled_values) {
      r.fail(over_limit("{} is too long to unroll: it is still running after {} trips", describe(r.graph(), node), trip)
                 .error());
      return false;
    }
    arguments[0] = one_element(0, DType::Int64, trip);
    arguments[1] = one_element(1, DType::Bool, 1);
    const std::vector<ValueId> results = visit_subgraph(r, body, constants, arguments);
    condition = r.scalar(results[0]);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      (i < carried ? arguments[2 + i] : rows[i].emplace_back()) = results[1 + i];
    }
  }
  r.label(node.name);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const ValueId output = node.outputs[i];
    r.replace(output, i < carried ? arguments[2 + i] : stack_rows(r, rows[i], r.graph().values[output].info));
  }
  return true;
}

/// Takes a Slice of a Concat from its parts. Keras writes each trip's row into a list by cutting the list apart and
/// joining it again, which would otherwise copy all of it in every trip.
[[gnu::cold]] inline bool slice_from_parts(Rewriter& r, const Node& node) {
  const auto* made = node.op.is<Slice>() ? r.made_by<Concat>(node.inputs[0]) : nullptr;
  if (made == nullptr || !has_static_shapes(r.graph(), node)) {
    return false;
  }
  const Shape whole = r.shape(node.inputs[0]);
  const std::size_t axis = wrap_axis(made->axis, whole.rank());
  const std::vector<Operand> operands = operands_of(r.graph(), node);
  const SliceBox box = *slice_box(Inputs(operands));
  Shape uncut = box.shape;
  uncut[axis] = whole[axis];
  if (uncut != whole || box.steps != Dims::filled(whole.rank(), 1)) {
    return false;
  }
  if (box.shape[axis] == 0) {
    return r.replace(node.outputs[0], r.constant(Tensor::allocate({r.type(node.inputs[0]), box.shape})));
  }
  std::vector<ValueId> parts;
  std::int64_t first = box.starts[axis];
  for (const ValueId part : std::vector(r.producer(node.inputs[0])->inputs)) {
    const std::int64_t extent = r.shape(part)[axis];
    const Rows rows = Rows{first, first + box.shape[axis]}.within({0, extent});
    if (!rows.empty()) {
      parts.push_back(rows == Rows{0, extent} ? part
                                              : r.emit(Slice{}, slice_inputs(r, part, static_cast<std::int64_t>(axis),
                                                                             rows.first, rows.last)));
    }
    first -= extent;
  }
  return r.emit_as(node.outputs, Concat{static_cast<std::int64_t>(axis)}, parts);
}

/// Leaves a Concat with no empty parts, and with none that are themselves joined along its axis.
[[gnu::cold]] inline bool flatten_concat(Rewriter& r, const Node& node) {
  const auto* concat = node.op.get_if<Concat>();
  if (concat == nullptr || !has_static_shapes(r.graph(), node)) {
    return false;
  }
  const std::size_t rank = r.shape(node.outputs[0]).rank();
  std::vector<ValueId> parts;
  for (const ValueId part : node.inputs) {
    if (const auto* inner = r.made_by<Concat>(part);
        inner != nullptr && wrap_axis(inner->axis, rank) == wrap_axis(concat->axis, rank)) {
      parts.insert(parts.end(), r.producer(part)->inputs.begin(), r.producer(part)->inputs.end());
    } else if (r.shape(part).count() != 0) {
      parts.push_back(part);
    }
  }
  if (parts.size() == 1) {
    return r.replace(node.outputs[0], parts[0]);
  }
  return !parts.empty() && parts != node.inputs && r.emit_as(node.outputs, node.op, parts);
}

/// TFLite's other way to write a row into a list: a choice between the padded row and the list, by a mask of the row.
[[gnu::cold]] inline bool update_as_concat(Rewriter& r, const Node& node) {
  if (!node.op.is<Select>() || !r.is_constant(node.inputs[0]) || r.made_by<Pad>(node.inputs[1]) == nullptr) {
    return false;
  }
  const Shape list = r.shape(node.outputs[0]);
  const Node pad = *r.producer(node.inputs[1]);
  const auto is_whole = [&](ValueId id) { return r.shape(id) == list; };
  const std::vector<Operand> operands = operands_of(r.graph(), pad);
  const Inputs in(operands);
  if (!std::all_of(node.inputs.begin(), node.inputs.end(), is_whole) || !has_static_shapes(r.graph(), pad) ||
      list.rank() == 0 || !in.known(1) || !in.absent_or_known(3)) {
    return false;
  }
  const Border border = *pad_border(in);
  const std::int64_t first = border.begin[0];
  const std::int64_t last = list[0] - border.end[0];
  const auto pads_first_axis_only = [](const Dims& pads) {
    return pads[0] >= 0 && std::count(pads.begin() + 1, pads.end(), 0) + 1 == std::ssize(pads);
  };
  const Tensor mask = r.data(node.inputs[0]);
  bool fits = pads_first_axis_only(border.begin) && pads_first_axis_only(border.end);
  for (std::int64_t i = 0, count = list.product(), row = list.product(1); fits && i < count; ++i) {
    fits = (mask.data<std::uint8_t>()[i] != 0) == (i >= first * row && i < last * row);
  }
  if (!fits) {
    return false;
  }
  const ValueId before = r.emit(Slice{}, slice_inputs(r, node.inputs[2], 0, 0, first));
  const ValueId after = r.emit(Slice{}, slice_inputs(r, node.inputs[2], 0, last, list[0]));
  return r.emit_as(node.outputs, Concat{0}, {before, pad.inputs[0], after});
}

[[gnu::cold]] inline bool simplify_trip(Rewriter& r, const Node& node) {
  return fold_but_dequantize(r, node) || slice_from_parts(r, node) || flatten_concat(r, node) ||
         update_as_concat(r, node) ||
         (has_static_shapes(r.graph(), node) && (split_as_slices(r, node) || gather_as_slice(r, node)));
}

/// Takes an optimised graph. Loops that data controls stay.
[[gnu::cold]] inline Status unroll_loops(Graph& graph, const Evaluator& evaluator) {
  const auto rule = [](Rewriter& r, const Node& node) { return unroll_loop(r, node) || simplify_trip(r, node); };
  INLAY_TRY(Rewriter::apply(graph, evaluator, rule, simplify_trip));
  prune(graph);
  return {};
}

}  // namespace inlay::detail
