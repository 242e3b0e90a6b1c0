// Puts a graph's layers into float16, with a Cast wherever a tensor crosses between the two types. This is a choice of
// the plan, so it also applies to a loaded file. Inputs, outputs and state keep their types.
#pragma once

#include <span>

#include "inlay/passes/prune.hpp"
#include "inlay/plan/half_rules.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail {

class HalfPlan {
 public:
  /// The nodes that have one of the names in `kept` stay in float32.
  [[gnu::cold]] static Status apply(Graph& graph, std::span<const std::string> kept) {
    HalfPlan plan(graph, kept);
    std::vector<Node> nodes = std::exchange(graph.nodes, {});
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      INLAY_TRY(plan.add(std::move(nodes[index]), plan.roles_[index]));
    }
    plan.pass_names_on();
    prune(graph);
    return {};
  }

 private:
  HalfPlan(Graph& graph, std::span<const std::string> kept)
      : graph_(graph), roles_(graph.nodes.size()), twins_(graph.values.size()) {
    const Schedule schedule = make_schedule(graph);
    for_each_boundary_id(graph, [&](ValueId id) { twins_[id].read_as_float = true; });
    for (std::size_t index = graph.nodes.size(); index-- > 0;) {
      const Node& node = graph.nodes[index];
      const bool is_kept =
          std::any_of(kept.begin(), kept.end(), [&](const std::string& name) { return has_name(graph, node, name); });
      // What is computed from constants and shapes costs no time in a run, and may decide a shape.
      HalfRole& role = roles_[index] =
          is_kept || schedule.early[node.outputs[0]] != 0 ? HalfRole::Never : half_role(graph, node);
      if (role == HalfRole::Moves) {
        const bool read_as_float =
            std::any_of(node.outputs.begin(), node.outputs.end(), [&](ValueId id) { return twins_[id].read_as_float; });
        // Narrowing a whole tensor to pick a part of it, or a table to look a row up, would cost more than it saves.
        role = read_as_float || node.op.is<Gather>() || node.op.is<Slice>() ? HalfRole::Follows : HalfRole::Leads;
      }
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] != no_value && (role != HalfRole::Leads || !is_data_input(node.op, i))) {
          twins_[node.inputs[i]].read_as_float = true;
        }
      }
    }
  }

  /// A float32 value's version in float16.
  struct Twin {
    ValueId id = no_value;
    /// Whether the value is widened from its twin, so that reading the twin loses nothing.
    bool is_source = false;
    /// Whether the value may have a reader that stays in float32.
    bool read_as_float = false;
  };

  [[nodiscard]] bool follows_halves(const Node& node) const {
    bool any = false;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (const ValueId id = node.inputs[i];
          id != no_value && is_data_input(node.op, i) && !graph_.values[id].constant) {
        if (!twins_[id].is_source) {
          return false;
        }
        any = true;
      }
    }
    return any;
  }

  ValueId add_twin(ValueId id) {
    return twins_[id].id = add_value(graph_, {DType::Float16, graph_.values[id].info.shape});
  }

  Result<ValueId> narrowed(ValueId id, const std::string& reader) {
    if (twins_[id].id == no_value && graph_.values[id].constant) {
      INLAY_TRY_ASSIGN(Tensor halves, graph_.values[id].constant.converted(DType::Float16));
      twins_[id].id = add_constant(graph_, std::move(halves));
    } else if (twins_[id].id == no_value) {
      graph_.nodes.push_back({reader, Cast{DType::Float16}, {id}, {add_twin(id)}, {}});
    }
    return twins_[id].id;
  }

  /// Every result in float16 is widened again, and the casts that nothing reads are pruned afterwards.
  Status add(Node node, HalfRole role) {
    if (role == HalfRole::Never || (role == HalfRole::Follows && !follows_halves(node))) {
      add_unchanged(std::move(node));
      return {};
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != no_value && is_data_input(node.op, i)) {
        INLAY_TRY_ASSIGN(node.inputs[i], narrowed(node.inputs[i], node.name));
      }
    }
    const std::vector<ValueId> outputs = node.outputs;
    for (ValueId& id : node.outputs) {
      twins_[id].is_source = true;
      id = add_twin(id);
    }
    graph_.nodes.push_back(node);
    for (const ValueId id : outputs) {
      graph_.nodes.push_back({node.name, Cast{DType::Float32}, {twins_[id].id}, {id}, {}});
    }
    return {};
  }

  /// A model in float16 has casts of its own at its edges, which need not go through float32.
  void add_unchanged(Node node) {
    if (const Cast* cast = node.op.get_if<Cast>(); cast != nullptr && !cast->bitwise) {
      if (ValueId& source = node.inputs[0]; twins_[source].is_source) {
        source = twins_[source].id;
      }
      if (graph_.values[node.inputs[0]].info.type == DType::Float16 && cast->to == DType::Float32) {
        twins_[node.outputs[0]] = {node.inputs[0], true};
      }
    }
    graph_.nodes.push_back(std::move(node));
  }

  /// So that an Observer finds a tensor that now exists in float16 alone.
  void pass_names_on() {
    const std::vector<std::uint8_t> needed = needed_values(graph_);
    for (ValueId id = 0; id < twins_.size(); ++id) {
      if (twins_[id].is_source && needed[id] == 0 && graph_.values[twins_[id].id].name.empty()) {
        graph_.values[twins_[id].id].name = graph_.values[id].name;
      }
    }
  }

  Graph& graph_;
  /// By node. Moves has become one of the other two.
  std::vector<HalfRole> roles_;
  /// By value of the original graph.
  std::vector<Twin> twins_;
};

}  // namespace inlay::detail
