// Writes a plan into a graph, as a parser writes a quantized model: with a Dequantize before each float layer and a
// Quantize after it. The passes then make the integer layers.
#pragma once

#include "inlay/quantize/integer_plan.hpp"
#include "inlay/quantize/weights.hpp"

namespace inlay::detail {

class QuantizingRewriter {
 public:
  /// The result has `more_outputs` of the original's values after its own outputs, in float.
  [[gnu::cold]] static Result<Graph> apply(const Graph& original, const IntegerPlan& plan, const Statistics& statistics,
                                           const QuantizeOptions& options, std::span<const ValueId> more_outputs) {
    QuantizingRewriter rewriter(original, plan, statistics, options);
    Graph& graph = rewriter.graph_;
    for (Port& port : graph.inputs) {
      INLAY_TRY(options.integer_inputs ? rewriter.take_as_integers(port) : Status());
    }
    for (std::size_t index = 0; index < original.nodes.size(); ++index) {
      INLAY_TRY(rewriter.add(original.nodes[index], plan.role(index)));
    }
    for (Port& port : graph.outputs) {
      INLAY_TRY(rewriter.give(port, options.integer_outputs));
    }
    for (const ValueId id : more_outputs) {
      graph.outputs.push_back({.name = format("layer output {}", id), .value = id});
      INLAY_TRY(rewriter.give(graph.outputs.back(), false));
    }
    for (State& state : graph.states) {
      state.next = rewriter.as_float(state.next);
    }
    return std::move(graph);
  }

 private:
  /// Of one of the original's values.
  struct Versions {
    IntegerRole made_by = IntegerRole::None;
    Storage storage{};
    ValueId stored = no_value;
    /// The stored integers, dequantized.
    ValueId rounded = no_value;
  };

  QuantizingRewriter(const Graph& original, const IntegerPlan& plan, const Statistics& statistics,
                     const QuantizeOptions& options)
      : original_(original),
        plan_(plan),
        statistics_(statistics),
        options_(options),
        graph_(original),
        versions_(original.values.size()) {
    graph_.nodes.clear();
  }

  ValueId emit(const std::string& name, const Op& op, std::vector<ValueId> inputs) {
    const ValueId output = add_value(graph_);
    graph_.nodes.push_back({name, op, std::move(inputs), {output}, {}});
    return output;
  }

  /// The inputs of a Quantize or a Dequantize.
  Result<std::vector<ValueId>> with_scale(ValueId x, const Storage& storage) {
    INLAY_TRY_ASSIGN(Tensor scale, Tensor::of({}, std::vector{storage.quantization.scale}));
    INLAY_TRY_ASSIGN(const Tensor zero_point, Tensor::of({}, std::vector{storage.quantization.zero_point}));
    INLAY_TRY_ASSIGN(Tensor stored_zero, zero_point.converted(storage.type));
    return std::vector{x, add_constant(graph_, std::move(scale)), add_constant(graph_, std::move(stored_zero))};
  }

  /// The value as it is after being stored as integers.
  Result<ValueId> rounded(ValueId id, const std::string& name) {
    Versions& versions = versions_[id];
    if (versions.rounded == no_value) {
      versions.storage = plan_.storage(id);
      INLAY_TRY_ASSIGN(std::vector<ValueId> inputs, with_scale(id, versions.storage));
      // Fixed point needs no floating-point unit, and has integer forms of more layers.
      inputs[0] = versions.stored = emit(name, Quantize{versions.storage.type, Rounding::FixedDouble}, inputs);
      versions.rounded = emit(name, Dequantize{}, inputs);
    }
    return versions.rounded;
  }

  /// For a layer that stays in float. A table's function then does too, unless another reader needs the table.
  [[nodiscard]] ValueId as_float(ValueId id) const {
    const IntegerRole role = id != no_value ? versions_[id].made_by : IntegerRole::None;
    return role == IntegerRole::None || role == IntegerRole::Table ? id : versions_[id].rounded;
  }

  [[nodiscard]] bool is_float32(const Port& port) const {
    return graph_.values[port.value].info.type == DType::Float32;
  }

  Status check_range(const char* kind, const Port& port) const {
    return statistics_[port.value].has_range()
               ? Status()
               : wrong_argument("{} '{}' cannot be integers, since the samples give it no range", kind, port.name);
  }

  Status take_as_integers(Port& port) {
    if (!is_float32(port)) {
      return {};
    }
    INLAY_TRY(check_range("input", port));
    Versions& versions = versions_[port.value];
    versions.made_by = IntegerRole::Rescales;
    versions.storage = plan_.storage(port.value);
    versions.stored = add_value(graph_, {versions.storage.type, Shape(graph_.values[port.value].info.shape)});
    graph_.values[versions.stored].name = std::exchange(graph_.values[port.value].name, "");
    INLAY_TRY_ASSIGN(std::vector<ValueId> inputs, with_scale(versions.stored, versions.storage));
    versions.rounded = emit(port.name, Dequantize{}, std::move(inputs));
    port.value = versions.stored;
    port.quantization = versions.storage.quantization;
    return {};
  }

  Status give(Port& port, bool as_integers) {
    const ValueId id = port.value;
    as_integers = as_integers && is_float32(port);
    if (versions_[id].made_by == IntegerRole::None) {
      INLAY_TRY(as_integers ? check_range("output", port) : Status());
      if (!as_integers) {
        return {};
      }
    }
    INLAY_TRY_ASSIGN(port.value, rounded(id, port.name));
    if (as_integers) {
      port.value = versions_[id].stored;
      port.quantization = versions_[id].storage.quantization;
    }
    return {};
  }

  Status add(const Node& original, IntegerRole role) {
    Node node = original;
    for (ValueId& id : node.inputs) {
      id = as_float(id);
    }
    // Unrounded, one function after another becomes a single table.
    if (role != IntegerRole::None && role != IntegerRole::Table) {
      for (const std::size_t i : plan_.data_inputs(original)) {
        INLAY_TRY_ASSIGN(node.inputs[i], rounded(original.inputs[i], node.name));
      }
      INLAY_TRY(has_weights(original_, original) ? round_weights_of(original, node) : Status());
    }
    graph_.nodes.push_back(std::move(node));
    for (const ValueId id : original.outputs) {
      versions_[id].made_by = role;
      if (role != IntegerRole::None && role != IntegerRole::Table) {
        INLAY_TRY(rounded(id, original.name));
      }
    }
    return {};
  }

  Status round_weights_of(const Node& original, Node& node) {
    const ValueId x = original.inputs[0];
    // Each output of a transposed convolution meets only some of the taps.
    const bool corrects = options_.correct_bias && !node.op.is<ConvTranspose>();
    INLAY_TRY_ASSIGN(RoundedWeights weights, round_weights(original_, original, versions_[x].storage.quantization.scale,
                                                           corrects ? &statistics_[x] : nullptr));
    // Layers that shared their weights still do.
    Tensor& earlier = rounded_weights_[original.inputs[1]];
    if (!earlier || std::memcmp(earlier.data(), weights.integers.data(), earlier.bytes().size()) != 0) {
      earlier = weights.integers;
    }
    node.inputs.resize(3);
    node.inputs[1] =
        emit(node.name, Dequantize{}, {add_constant(graph_, earlier), add_constant(graph_, std::move(weights.scales))});
    node.inputs[2] = add_constant(graph_, std::move(weights.bias));
    return {};
  }

  const Graph& original_;
  const IntegerPlan& plan_;
  const Statistics& statistics_;
  const QuantizeOptions& options_;
  Graph graph_;
  std::vector<Versions> versions_;
  std::map<ValueId, Tensor> rounded_weights_;
};

}  // namespace inlay::detail
