// Decides, for each tensor of a model whose window slides by one frame, which rows can be kept from earlier runs.
//
// A row is steady if it is the same function of the frames under it wherever it lies in the window. Then a later row
// had its value some runs ago, so only the newest is computed. Rows that depend on padding are not steady:
//
//      head         steady rows        tail
//    | . . | x x x x x x x x x x x X | . . |
//
// X is computed, and each x is an earlier X. The head and the tail are computed anew.
#pragma once

#include <array>
#include <map>

#include "inlay/passes/stream/row_rule.hpp"

namespace inlay::detail::streaming {

/// A tensor's time axis.
struct Timeline {
  enum Part : std::uint8_t { Head, Steady, Tail };

  std::size_t axis = 0;
  std::int64_t count = 0;
  /// The frames from one steady row to the next.
  std::int64_t step = 1;
  /// If there are none, all rows are the head.
  Rows steady{};
  /// By part: the rows that some output depends on.
  std::array<Rows, 3> needed{};

  [[nodiscard]] Rows part(std::size_t index) const {
    const Rows middle = steady.empty() ? Rows{count, count} : steady;
    return std::array{Rows{0, middle.first}, middle, Rows{middle.last, count}}[index];
  }

  /// The rows of a part that a run works out.
  [[nodiscard]] Rows computed(std::size_t index) const {
    const Rows& rows = needed[index];
    return index == Steady && !rows.empty() ? Rows{rows.last - 1, rows.last} : rows;
  }
};

/// A layer needs some input, so rows that read only padding are computed with their neighbours.
inline Rows with_some_input(Rows rows, const WindowAxis& a) {
  while (rows.last < a.output && rows.reach(a).last <= 0) {
    ++rows.last;
  }
  while (rows.first > 0 && rows.reach(a).first >= a.input) {
    --rows.first;
  }
  return rows;
}

inline Rows input_rows(const Rows& rows, const WindowAxis& a) { return rows.reach(a).within({0, a.input}); }

class StreamPlan {
 public:
  /// `axes` has the time axis of each streamed input.
  [[gnu::cold]] StreamPlan(const Graph& graph, const std::map<ValueId, std::size_t>& axes)
      : graph_(graph), timelines_(graph.values.size()), rules_(graph.nodes.size()), fixed_(graph.values.size()) {
    for (ValueId id = 0; id < fixed_.size(); ++id) {
      fixed_[id] = graph.values[id].constant ? 1 : 0;
    }
    for (const auto& [id, axis] : axes) {
      const std::int64_t count = graph.values[id].info.shape[axis];
      timelines_[id] = Timeline{axis, count, 1, {0, count}};
      need(id, axis, {count - 1, count});
    }
    for (std::size_t index = 0; index < rules_.size(); ++index) {
      trace(index);
    }
    for (const Port& port : graph.outputs) {
      if (const std::optional<Timeline>& line = timelines_[port.value]) {
        need(port.value, line->axis, {line->count - 1, line->count});
      }
    }
    for (std::size_t index = rules_.size(); index-- > 0;) {
      need_inputs(index);
    }
  }

  [[nodiscard]] const std::optional<Timeline>& timeline(ValueId id) const { return timelines_[id]; }
  /// Nothing for a node that runs as it did.
  [[nodiscard]] const std::optional<RowRule>& rule(std::size_t node) const { return rules_[node]; }

  /// A sentence for each node that is the cause of work which a run cannot save.
  [[nodiscard, gnu::cold]] std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    for (std::size_t index = 0; index < rules_.size(); ++index) {
      if (const std::string cause = repeated_work(index); !cause.empty()) {
        notes.push_back(format("{} {}", describe(graph_, graph_.nodes[index]), cause));
      }
    }
    return notes;
  }

 private:
  /// Null for a single row too, since that is the whole tensor, and may be broadcast.
  [[nodiscard]] const Timeline* several_rows(ValueId id) const {
    return id != no_value && timelines_[id] && timelines_[id]->count > 1 ? &*timelines_[id] : nullptr;
  }

  [[nodiscard]] bool is_fixed(ValueId id) const { return id == no_value || fixed_[id] != 0; }

  void trace(std::size_t index) {
    const Node& node = graph_.nodes[index];
    const bool fixed = std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) { return is_fixed(id); });
    for (const ValueId id : node.outputs) {
      fixed_[id] = fixed ? 1 : 0;
    }
    if (!has_static_shapes(graph_, node) || graph_.values[node.outputs[0]].info.count() == 0) {
      return;
    }
    std::optional<RowRule>& rule = rules_[index];
    for (std::size_t i = 0; i < node.inputs.size() && !rule; ++i) {
      if (const Timeline* line = several_rows(node.inputs[i])) {
        rule = RuleFinder(graph_, node).find(i, line->axis);
      }
    }
    if (rule && input_rows({0, rule->window.output}, rule->window).empty()) {
      rule.reset();
    }
    if (rule) {
      const std::optional<std::int64_t> step = common_step(node, *rule);
      timelines_[node.outputs[0]] =
          Timeline{rule->output_axis, rule->window.output, step.value_or(1), step ? steady_rows(node, *rule) : Rows{}};
    }
  }

  /// The output's step, if every input that is not fixed slides along with it.
  [[nodiscard]] std::optional<std::int64_t> common_step(const Node& node, const RowRule& rule) const {
    std::optional<std::int64_t> step;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (rule.input_axes[i] == no_axis && is_fixed(node.inputs[i])) {
        continue;
      }
      const Timeline* line = several_rows(node.inputs[i]);
      if (line == nullptr || line->axis != rule.input_axes[i]) {
        return std::nullopt;
      }
      const std::int64_t own = line->step * rule.window_on(i).stride;
      if (std::exchange(step, own).value_or(own) != own) {
        return std::nullopt;
      }
    }
    return step;
  }

  /// Those that read only steady rows.
  [[nodiscard]] Rows steady_rows(const Node& node, const RowRule& rule) const {
    Rows steady{0, rule.window.output};
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (rule.input_axes[i] != no_axis) {
        const Rows& source = timelines_[node.inputs[i]]->steady;
        const WindowAxis a = rule.window_on(i);
        const auto starting_before = [&](std::int64_t row) {
          return divide_up(std::max<std::int64_t>(row + a.pad_begin, 0), a.stride);
        };
        steady = steady.within({starting_before(source.first), starting_before(source.last - a.span() + 1)});
      }
    }
    return steady;
  }

  /// Along any other axis than its own, that is all of the tensor.
  void need(ValueId id, std::size_t axis, const Rows& rows) {
    if (id == no_value || !timelines_[id]) {
      return;
    }
    Timeline& line = *timelines_[id];
    for (std::size_t part = 0; part < line.needed.size(); ++part) {
      line.needed[part] = line.needed[part].with(axis == line.axis ? rows.within(line.part(part)) : line.part(part));
    }
  }

  void need_inputs(std::size_t index) {
    const Node& node = graph_.nodes[index];
    const std::optional<RowRule>& rule = rules_[index];
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!rule) {
        need(node.inputs[i], no_axis, {});
        continue;
      }
      for (const auto part : {Timeline::Head, Timeline::Steady, Timeline::Tail}) {
        if (const Rows rows = timelines_[node.outputs[0]]->computed(part); !rows.empty()) {
          need(node.inputs[i], rule->input_axes[i],
               input_rows(with_some_input(rows, rule->window), rule->window_on(i)));
        }
      }
    }
  }

  [[nodiscard]] std::string repeated_work(std::size_t index) const {
    const Node& node = graph_.nodes[index];
    const std::optional<RowRule>& rule = rules_[index];
    if (!rule) {
      for (const ValueId id : node.inputs) {
        if (const Timeline* line = several_rows(id)) {
          return format("takes all {} rows at once, so it and what follows run in full for each frame", line->count);
        }
      }
      return {};
    }
    const Timeline& line = *timelines_[node.outputs[0]];
    std::size_t repeated = 0;
    bool reads_padding = false;
    for (const Rows& rows : {line.needed[Timeline::Head], line.needed[Timeline::Tail]}) {
      repeated += rows.empty() ? 0 : rows.count();
      reads_padding = reads_padding || (!rows.empty() && input_rows(rows, rule->window) != rows.reach(rule->window));
    }
    if (repeated <= 1 || (!reads_padding && common_step(node, *rule))) {
      return {};
    }
    return format("{}, so {} of its {} rows are computed again for each frame",
                  reads_padding ? "pads the window" : "has an input that does not slide with the window", repeated,
                  line.count);
  }

  const Graph& graph_;
  std::vector<std::optional<Timeline>> timelines_;
  std::vector<std::optional<RowRule>> rules_;
  /// By value: whether it is the same in every run.
  std::vector<std::uint8_t> fixed_;
};

}  // namespace inlay::detail::streaming
