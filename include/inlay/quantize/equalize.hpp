// Equalisation across layers. A tensor has one scale, so its small channels get few steps. Where only a ReLU lies
// between two layers, the first can make a channel larger and the second can undo that, and the float results stay the
// same. The second must be depthwise: its weights then have a scale for each of those channels, and lose nothing.
#pragma once

#include "inlay/plan/schedule.hpp"
#include "inlay/quantize/statistics.hpp"

namespace inlay::detail {

/// Whether f(s * x) is s * f(x) for positive s.
inline bool commutes_with_scaling(const Unary& f) {
  return f.op == UnaryOp::Identity ||
         (f.op == UnaryOp::Clamp && f.alpha == 0 && f.beta >= std::numeric_limits<float>::max());
}

inline bool is_depthwise(const Graph& graph, const Node& node) {
  return has_weights(graph, node) && WeightShape::of(graph, node).channels == 1;
}

/// The square root leaves a small channel room for values that the samples did not show.
[[gnu::cold]] inline std::vector<float> channel_factors(const TensorStatistics& between) {
  constexpr float most = 16;
  const float largest = std::max(-between.low(), between.high());
  std::vector<float> factors(between.channels.size(), 1);
  for (std::size_t c = 0; c < factors.size(); ++c) {
    if (const float own = between.channels[c].largest; own > 0) {
      factors[c] = std::clamp(std::sqrt(largest / own), 1.0F, most);
    }
  }
  return factors;
}

/// Replaces a node's input by a copy in which element i is multiplied by factor(i). Others may read the original.
template <class Factor>
Status rescale_constant(Graph& graph, ValueId& id, const Factor& factor) {
  const Tensor& original = graph.values[id].constant;
  INLAY_TRY_ASSIGN(Tensor copy, Tensor::copy(original.info(), original.bytes()));
  auto* values = copy.mutable_data<float>();
  for (std::size_t i = 0, size = copy.size(); i < size; ++i) {
    values[i] *= factor(i);
  }
  id = add_constant(graph, std::move(copy));
  return {};
}

[[gnu::cold]] inline Status equalize_pair(Graph& graph, Node& writer, Node& reader, const TensorStatistics& between) {
  const WeightShape reads = WeightShape::of(graph, reader);
  const std::size_t depth = WeightShape::of(graph, writer).depth();
  const std::vector<float> factors = channel_factors(between);
  INLAY_TRY(rescale_constant(graph, writer.inputs[1], [&](std::size_t i) { return factors[i / depth]; }));
  if (writer.input(2) != no_value) {
    INLAY_TRY(rescale_constant(graph, writer.inputs[2], [&](std::size_t i) { return factors[i]; }));
  }
  return rescale_constant(graph, reader.inputs[1],
                          [&](std::size_t i) { return 1 / factors[reads.input_of(i / reads.depth(), 0)]; });
}

/// Returns whether anything changed. If so, the values have new ids.
[[gnu::cold]] inline Result<bool> equalize(Graph& graph, const Statistics& statistics) {
  const Schedule schedule = make_schedule(graph);
  bool changed = false;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& reader = graph.nodes[index];
    const ValueId between = reader.input(0);
    if (!is_depthwise(graph, reader) || schedule.producer[between] >= index || !schedule.feeds_only(between, index)) {
      continue;
    }
    Node& writer = graph.nodes[schedule.producer[between]];
    if (has_weights(graph, writer) && commutes_with_scaling(*activation_of(writer.op)) &&
        statistics[between].has_range()) {
      INLAY_TRY(equalize_pair(graph, writer, reader, statistics[between]));
      changed = true;
    }
  }
  if (changed) {
    prune(graph);
  }
  return changed;
}

}  // namespace inlay::detail
