// Turns a model that takes a window into one that takes a frame. Include it after inlay.hpp, or after compiled.hpp for
// CpuAny.
#pragma once

#include "inlay/passes/stream/flat_input.hpp"
#include "inlay/passes/stream/writer.hpp"
#include "inlay/runtime/network_class.hpp"
#include "inlay/runtime/optimize.hpp"

namespace inlay {

struct StreamedModel {
  Graph graph;
  /// A sentence for each layer that makes a run repeat earlier work, with the cause. The results are exact regardless.
  std::vector<std::string> notes;
};

namespace detail::streaming {

[[gnu::cold]] inline Result<std::map<ValueId, std::size_t>> resolve_time_axes(
    const Graph& graph, const std::map<std::string, std::int64_t>& time_axes) {
  std::map<ValueId, std::size_t> axes;
  for (const auto& [name, axis] : time_axes) {
    const std::size_t port = index_of_name(graph.inputs, name);
    if (port == graph.inputs.size()) {
      return wrong_argument("the model has no input named '{}'; its inputs are {}", name, quoted_names(graph.inputs));
    }
    const ValueId id = graph.inputs[port].value;
    const Shape& shape = graph.values[id].info.shape;
    if (!shape.is_static() || shape.count() == 0) {
      return wrong_argument("input '{}' has the shape {}, but streaming needs that of one whole window", name, shape);
    }
    const Result<std::size_t> resolved = resolve_axis(axis, shape.rank());
    if (!resolved || shape[*resolved] == 1) {
      return wrong_argument("input '{}' has the shape {}, so axis {} holds no window of frames", name, shape, axis);
    }
    axes[id] = *resolved;
  }
  return axes;
}

/// The runs before the first whole window would leave their mark on such a state for good.
[[gnu::cold]] inline Status refuse_state_fed_by(const Graph& graph, const std::map<ValueId, std::size_t>& streamed) {
  std::vector<const Node*> last_node(graph.values.size());
  const auto is_fed = [&](ValueId id) { return id != no_value && (last_node[id] != nullptr || streamed.contains(id)); };
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      last_node[id] = std::any_of(node.inputs.begin(), node.inputs.end(), is_fed) ? &node : nullptr;
    }
  }
  for (const State& state : graph.states) {
    if (is_fed(state.next)) {
      const Node* node = last_node[state.next];
      return unsupported(
          "{} cannot be streamed exactly: the model already keeps it as state from one window to the next",
          node != nullptr ? describe(graph, *node) : format("input '{}'", graph.values[state.next].name));
    }
  }
  return {};
}

/// Optimising comes first, since state between a Dequantize and its layer would keep that layer in float.
[[gnu::cold]] inline Result<StreamedModel> stream(Graph source, const std::map<std::string, std::int64_t>& time_axes,
                                                  const KernelSet& kernels, const NetworkOptions& options) {
  INLAY_TRY_ASSIGN(Graph graph, optimize(std::move(source), kernels, options));
  INLAY_TRY(Rewriter::apply(graph, KernelEvaluator(kernels, options), as_slices_and_pads, nullptr));
  prune(graph);
  INLAY_TRY_ASSIGN(const auto axes, resolve_time_axes(graph, time_axes));
  INLAY_TRY(refuse_state_fed_by(graph, axes));
  std::set<ValueId> flat_inputs;
  for (const auto& [input, axis] : axes) {
    if (unflatten_input(graph, input, axis)) {
      flat_inputs.insert(input);
    }
  }
  INLAY_TRY(verify(graph, options.limits));
  const StreamPlan plan(graph, axes);
  INLAY_TRY_ASSIGN(Graph streamed, StreamWriter(graph, plan, options.limits).write(flat_inputs));
  return StreamedModel{std::move(streamed), plan.notes()};
}

}  // namespace detail::streaming

/// Each input that `time_axes` names then takes one frame along that axis. Once a whole window of frames has gone in,
/// each run gives what the model gives for the newest window. Of an output that still has the time axis, that is the
/// last row. `options` apply to the windowed model, and the backend folds its constants.
template <class Backend>
Result<StreamedModel> stream_model(Result<Graph> graph, const std::map<std::string, std::int64_t>& time_axes,
                                   const NetworkOptions& options = {}) {
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  return detail::streaming::stream(std::move(source), time_axes, detail::network_kernels<Backend, AllLayers>(),
                                   options);
}

}  // namespace inlay
