// Builds the graph that a StreamPlan describes: each layer on the few rows that a run computes, with state for the
// rest.
#pragma once

#include <set>

#include "inlay/graph/copier.hpp"
#include "inlay/passes/stream/plan.hpp"

namespace inlay::detail::streaming {

/// By value: the stored number that stands for 0, as far as its readers tell.
[[gnu::cold]] inline std::vector<std::int64_t> stored_zeros(const Graph& graph) {
  std::vector<std::optional<std::int64_t>> known(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto tell = [&](std::size_t input, std::optional<std::int64_t> zero) {
      if (const ValueId id = node->input(input); id != no_value && !known[id]) {
        known[id] = zero;
      }
    };
    node->op.for_each_field([&](const Field& field) {
      if (const std::string_view name = field.name;
          name == "input_zero_point" || name == "a_zero_point" || name == "b_zero_point") {
        tell(name == "b_zero_point" ? 1 : 0, field.as<std::int64_t>());
      }
    });
    if (node->op.is<Dequantize>() && node->input(2) != no_value) {
      const Tensor& zero_point = graph.values[node->inputs[2]].constant;
      tell(0, zero_point && zero_point.size() == 1 ? zero_point.integer(0) : 0);
    }
    if (const Op& op = node->op; op.traits().view || op.is<Transpose>() || op.is<Slice>() || op.is<Pad>()) {
      tell(0, known[node->outputs[0]]);
    }
  }
  std::vector<std::int64_t> zeros(known.size());
  std::transform(known.begin(), known.end(), zeros.begin(), [](const auto& zero) { return zero.value_or(0); });
  return zeros;
}

class StreamWriter {
 public:
  StreamWriter(const Graph& graph, const StreamPlan& plan, const Limits& limits)
      : graph_(graph), plan_(plan), builder_(limits), copier_(graph, builder_), zeros_(stored_zeros(graph)) {}

  /// The last two axes of `flat_inputs` were one, and become one again.
  [[gnu::cold]] Result<Graph> write(const std::set<ValueId>& flat_inputs) {
    for (const Port& port : graph_.inputs) {
      add_input(port, flat_inputs.contains(port.value));
    }
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      add_node(graph_.nodes[index], plan_.rule(index));
    }
    for (const Port& port : graph_.outputs) {
      const std::optional<Timeline>& line = plan_.timeline(port.value);
      const ValueId value = line ? rows_of(port.value, line->axis, {line->count - 1, line->count}) : whole(port.value);
      builder_.output(port.name, value, port.quantization, port.id);
    }
    copier_.finish_states();
    INLAY_TRY_ASSIGN(Graph streamed, builder_.build());
    keep_initial_shapes(graph_, streamed);
    prune(streamed);
    return streamed;
  }

 private:
  /// A new value that holds some rows of an old one, `step` apart.
  struct Piece {
    ValueId value;
    Rows rows;
    std::int64_t step = 1;
  };

  [[nodiscard]] const Shape& shape(ValueId id) const { return graph_.values[id].info.shape; }

  void add_input(const Port& port, bool flat) {
    const std::optional<Timeline>& line = plan_.timeline(port.value);
    if (!line) {
      return copier_.bind(port.value, copier_.input(port, shape(port.value)));
    }
    Shape frame = shape(port.value);
    frame[line->axis] = 1;
    builder_.label_nodes(port.name);
    Shape declared = frame;
    if (flat) {
      declared.pop_back();
      declared.back() = frame.back();
    }
    const ValueId input = copier_.input(port, declared);
    const ValueId newest = flat ? builder_.add(Reshape{}, {input, builder_.ints(frame)}) : input;
    pieces_[port.value].push_back(with_history(port.value, newest));
  }

  void add_node(const Node& node, const std::optional<RowRule>& rule) {
    builder_.label_nodes(node.name.empty() ? graph_.values[node.outputs[0]].name : node.name);
    if (!rule) {
      for (const ValueId id : node.inputs) {
        whole(id);
      }
      return copier_.node(node);
    }
    const ValueId output = node.outputs[0];
    for (const auto part : {Timeline::Head, Timeline::Steady, Timeline::Tail}) {
      if (const Rows rows = plan_.timeline(output)->computed(part); !rows.empty()) {
        const Rows widened = with_some_input(rows, rule->window);
        const ValueId value = cut({compute(node, *rule, widened), widened}, rule->output_axis, rows);
        pieces_[output].push_back(part == Timeline::Steady ? with_history(output, value) : Piece{value, rows});
      }
    }
  }

  /// The needed steady rows, from the newest. With a stride, the state also holds the rows of every other phase.
  Piece with_history(ValueId id, ValueId newest) {
    const Timeline& line = *plan_.timeline(id);
    const Rows& rows = line.needed[Timeline::Steady];
    const std::int64_t frames = (rows.last - 1 - rows.first) * line.step;
    if (frames == 0) {
      return {newest, rows};
    }
    TensorInfo info = graph_.values[id].info;
    info.shape[line.axis] = frames;
    const ValueId earlier = builder_.state(silence(info, zeros_[id]));
    const ValueId history = builder_.add(Concat{static_cast<std::int64_t>(line.axis)}, {earlier, newest});
    builder_.assign(earlier, cut({history, {0, frames + 1}}, line.axis, {1, frames + 1}));
    return {history, rows, line.step};
  }

  [[nodiscard]] Result<Tensor> silence(const TensorInfo& info, std::int64_t zero) const {
    INLAY_TRY(check_shape(info.shape));
    INLAY_TRY(check_bytes(info, builder_.limits().tensor_bytes));
    INLAY_TRY_ASSIGN(Tensor tensor, Tensor::allocate(info));
    store_elements(info.type, tensor.mutable_data(), 0, 1, info.count(), std::vector(info.count(), zero).data());
    return tensor;
  }

  ValueId cut(const Piece& piece, std::size_t axis, const Rows& rows) {
    if (rows == piece.rows && piece.step == 1) {
      return piece.value;
    }
    const auto place = [&](std::int64_t row) { return (row - piece.rows.first) * piece.step; };
    return builder_.add(Slice{},
                        {piece.value, builder_.ints({place(rows.first)}), builder_.ints({place(rows.last - 1) + 1}),
                         builder_.ints({static_cast<std::int64_t>(axis)}), builder_.ints({piece.step})});
  }

  ValueId rows_of(ValueId id, std::size_t axis, const Rows& rows) {
    if (const std::optional<Timeline>& line = plan_.timeline(id); !line || line->axis != axis) {
      return cut({whole(id), {0, shape(id)[axis]}}, axis, rows);
    }
    std::vector<ValueId> parts;
    for (const Piece& piece : pieces_[id]) {
      if (const Rows common = rows.within(piece.rows); !common.empty()) {
        parts.push_back(cut(piece, axis, common));
      }
    }
    return parts.size() == 1 ? parts[0] : builder_.add(Concat{static_cast<std::int64_t>(axis)}, parts);
  }

  ValueId whole(ValueId id) {
    if (id != no_value && copier_.value(id) == no_value) {
      const Timeline& line = *plan_.timeline(id);
      copier_.bind(id, rows_of(id, line.axis, {0, line.count}));
    }
    return copier_.value(id);
  }

  /// The same layer, on just the input that gives these rows.
  ValueId compute(const Node& node, const RowRule& rule, const Rows& rows) {
    std::vector<ValueId> inputs = node.inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::size_t axis = rule.input_axes[i];
      inputs[i] = axis == no_axis ? whole(inputs[i]) : rows_of(inputs[i], axis, input_rows(rows, rule.window_on(i)));
    }
    WindowAxis time = rule.window;
    const Rows reach = rows.reach(time);
    time.pad_begin = std::max<std::int64_t>(-reach.first, 0);
    time.pad_end = std::max<std::int64_t>(std::min(reach.last - time.input, time.pad_end), 0);
    Shape wanted = shape(node.outputs[0]);
    wanted[rule.output_axis] = rows.last - rows.first;

    ValueId result = no_value;
    if (node.op.traits().view) {
      result = builder_.add(Reshape{}, {inputs[0], builder_.ints(wanted)});
    } else if (node.op.is<Slice>()) {
      result = slice(node, inputs[0], rule.output_axis);
    } else if (node.op.is<Pad>()) {
      result = pad(node, inputs, rule.output_axis, time);
    } else {
      result = builder_.add(with_time_padding(node, rule.output_axis, time), inputs);
    }
    if (builder_.shape(result) != wanted) {
      return builder_.fail(
          unsupported("{} cannot be streamed: a part of its input does not give {}", describe(graph_, node), wanted)
              .error());
    }
    return result;
  }

  /// It stays even if it cuts nothing, or layers that it kept apart would be fused, and round differently.
  ValueId slice(const Node& node, ValueId x, std::size_t time) {
    const std::vector<Operand> operands = operands_of(graph_, node);
    SliceBox box = *slice_box(Inputs(operands));
    Dims ends;
    for (std::size_t axis = 0; axis < box.shape.rank(); ++axis) {
      const std::int64_t end = box.starts[axis] + box.shape[axis] * box.steps[axis];
      // An end of -1 would count from the back.
      ends.push_back(axis == time ? max_extent : end < 0 ? -max_extent - 1 : end);
    }
    box.starts[time] = 0;
    return builder_.add(Slice{},
                        {x, builder_.ints(box.starts), builder_.ints(ends), no_value, builder_.ints(box.steps)});
  }

  ValueId pad(const Node& node, const std::vector<ValueId>& inputs, std::size_t axis, const WindowAxis& time) {
    const std::vector<Operand> operands = operands_of(graph_, node);
    Border border = *pad_border(Inputs(operands));
    border.begin[axis] = time.pad_begin;
    border.end[axis] = time.pad_end;
    Ints pads;
    pads.append(border.begin);
    pads.append(border.end);
    if (pads == Ints::filled(pads.size(), 0)) {
      return inputs[0];
    }
    return builder_.add(node.op, {inputs[0], builder_.ints(pads), inputs.size() > 2 ? inputs[2] : no_value});
  }

  [[nodiscard]] Op with_time_padding(const Node& node, std::size_t axis, const WindowAxis& time) const {
    Op op = node.op;
    Window* window = window_of(op);
    if (window == nullptr) {
      return op;
    }
    if (Pool* pool = pool_of(op); pool != nullptr && window->padding != Padding::Explicit) {
      pool->overhang = Overhang::Drop;
    }
    *window = {window->strides, window->dilations};
    for (std::size_t index = 0; index + 2 < shape(node.inputs[0]).rank(); ++index) {
      const WindowAxis a = index + 1 == axis ? time : spatial_axis(graph_, node, index);
      window->pads_begin.push_back(a.pad_begin);
      window->pads_end.push_back(a.pad_end);
    }
    return op;
  }

  const Graph& graph_;
  const StreamPlan& plan_;
  GraphBuilder builder_;
  GraphCopier copier_;
  std::vector<std::int64_t> zeros_;
  /// By old value, in the order of their rows.
  std::map<ValueId, std::vector<Piece>> pieces_;
};

}  // namespace inlay::detail::streaming
