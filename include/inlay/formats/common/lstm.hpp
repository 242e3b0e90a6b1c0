// The LSTM of TFLite, NNAPI and Arm NN, which keep a tensor for each gate, as a Recurrent or an IntegerLstm.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "inlay/graph/builder.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/integer_lstm.hpp"
#include "inlay/layers/recurrent.hpp"
#include "inlay/layers/unary.hpp"
#include "inlay/layers/views.hpp"

namespace inlay::detail {

/// The order of the gates in the arrays below, which is the files' own.
enum LstmGate : std::uint8_t { InputGate, ForgetGate, CellGate, OutputGate };

/// With no weights for the input gate (CIFG), that gate is one minus the forget gate.
struct LstmWeights {
  using Gates = std::array<ValueId, 4>;
  static constexpr Gates none{no_value, no_value, no_value, no_value};

  /// [H, I], [H, O], then [H] each. The cell gate has no peephole.
  Gates input_weights = none;
  Gates recurrent_weights = none;
  Gates biases = none;
  Gates peepholes = none;
  Gates norm_scales = none;
  /// [O, H] and [O]
  ValueId projection = no_value;
  ValueId projection_bias = no_value;
};

/// [T, N, I or O], [N, O] and [N, H]: what goes into an LSTM, and what comes out.
struct LstmValues {
  ValueId sequence = no_value;
  ValueId output = no_value;
  ValueId cell = no_value;
};

struct LstmSettings {
  /// Of the cell gate and of the cell.
  GateFunction activation{GateOp::Tanh};
  /// 0 means none.
  float cell_clip = 0;
  float projection_clip = 0;
  bool reverse = false;
};

struct LstmQuantization {
  Quantization input{};
  /// The output gate times the cell's tanh. Without a projection, it is the output.
  Quantization hidden{};
  Quantization output{};
  float cell_scale = 0;
  /// Of the weights. Those of the biases follow from the others, and are not read.
  std::array<float, 4> input_weights{};
  std::array<float, 4> recurrent_weights{};
  std::array<float, 4> peepholes{};
  std::array<float, 4> norm_scales{};
  float projection = 0;
  /// Of each gate before it is normalised. Read only if there are norm scales.
  std::array<float, 4> gates{};
};

inline ValueId with_leading_axis(GraphBuilder& builder, ValueId x) {
  return x == no_value ? x : builder.add(Unsqueeze{}, {x, builder.ints({0})});
}

/// Recurrent takes two biases for each gate.
inline ValueId with_zero_recurrent_bias(GraphBuilder& builder, ValueId bias) {
  return bias == no_value ? bias : builder.add(Concat{1}, {bias, builder.add(Unary::clamp(0, 0), {bias})});
}

/// All in float. The passes fold the joining of constant weights.
[[gnu::cold]] inline LstmValues add_lstm(GraphBuilder& builder, const LstmValues& in, const LstmWeights& weights,
                                         const LstmSettings& settings) {
  const bool coupled = weights.input_weights[InputGate] == no_value;
  const auto negated = [&](ValueId x) { return builder.add(Unary{UnaryOp::Neg}, {x}); };
  // One minus a sigmoid is the sigmoid of the negated sum. Normalising keeps that sign, so the norm scales stay.
  const auto joined = [&](const LstmWeights::Gates& gates, std::size_t count, bool signed_sum = true) {
    if (gates == LstmWeights::none) {
      return no_value;
    }
    const ValueId forget = gates[ForgetGate];
    const ValueId input = coupled ? (signed_sum ? negated(forget) : forget) : gates[InputGate];
    const std::array parts{input, gates[OutputGate], forget, gates[CellGate]};
    return with_leading_axis(builder, builder.add(Concat{0}, std::span(parts).first(count)));
  };
  const ValueId biases = with_zero_recurrent_bias(builder, joined(weights.biases, 4));
  Recurrent layer{.direction = settings.reverse ? Direction::Reverse : Direction::Forward,
                  .cell_clip = settings.cell_clip,
                  .projection_clip = settings.projection_clip};
  layer.functions[1] = layer.functions[2] = settings.activation;
  const bool projects = weights.projection != no_value;
  const std::vector<ValueId> results =
      builder.add_multi(layer,
                        {in.sequence, joined(weights.input_weights, 4), joined(weights.recurrent_weights, 4), biases,
                         no_value, with_leading_axis(builder, in.output), with_leading_axis(builder, in.cell),
                         joined(weights.peepholes, 3), with_leading_axis(builder, weights.projection),
                         with_leading_axis(builder, projects ? weights.projection_bias : no_value),
                         joined(weights.norm_scales, 4, false)},
                        3);
  const auto squeezed = [&](ValueId x, std::int64_t axis) { return builder.add(Squeeze{}, {x, builder.ints({axis})}); };
  return {squeezed(results[0], 1), squeezed(results[1], 0), squeezed(results[2], 0)};
}

/// On the stored integers. It runs forwards, with tanh, whatever the settings say.
[[gnu::cold]] inline LstmValues add_integer_lstm(GraphBuilder& builder, const LstmValues& in,
                                                 const LstmWeights& weights, const LstmSettings& settings,
                                                 const LstmQuantization& scales) {
  std::vector order{ForgetGate, CellGate, OutputGate, InputGate};
  order.resize(weights.input_weights[InputGate] == no_value ? 3 : 4);
  const auto stacked = [&](const LstmWeights::Gates& gates) {
    std::vector<ValueId> parts;
    parts.reserve(order.size());
    for (const LstmGate gate : order) {
      parts.push_back(with_leading_axis(builder, gates[gate]));
    }
    return gates == LstmWeights::none ? no_value : builder.add(Concat{0}, parts);
  };
  LstmWeights::Gates peepholes = weights.peepholes;
  // Any weights do for the cell gate's peephole, since its factor is 0.
  peepholes[CellGate] = peepholes[ForgetGate];

  const double cell_exponent = std::round(std::log2(scales.cell_scale));
  if (!(std::fabs(std::log2(scales.cell_scale) - cell_exponent) < 1e-3)) {
    builder.fail(malformed("the cell's scale is {}, expected a power of two", scales.cell_scale).error());
  }
  // The factors are formed in float where the reference does so, since their last bits show in the outputs.
  std::vector<float> factors;
  for (const LstmGate g : order) {
    const float gate = weights.norm_scales != LstmWeights::none ? scales.gates[g] : 0x1p-12F;
    const double peephole = g == CellGate ? 0 : std::exp2(cell_exponent) * scales.peepholes[g] / gate;
    factors.insert(factors.end(), {scales.input_weights[g] * scales.input.scale / gate,
                                   scales.recurrent_weights[g] * scales.output.scale / gate,
                                   static_cast<float>(peephole), scales.norm_scales[g]});
  }
  factors.push_back(static_cast<float>(0x1p-30 / scales.hidden.scale));
  factors.push_back(scales.projection * scales.hidden.scale / scales.output.scale);
  const IntegerLstm layer{scales.input.zero_point,
                          scales.hidden.zero_point,
                          scales.output.zero_point,
                          convert_element<std::int8_t>(cell_exponent + 15),
                          convert_element<std::int16_t>(settings.cell_clip / scales.cell_scale),
                          convert_element<std::int8_t>(settings.projection_clip / scales.output.scale)};
  const std::vector<ValueId> results = builder.add_multi(
      layer,
      {in.sequence, stacked(weights.input_weights), stacked(weights.recurrent_weights), stacked(weights.biases),
       in.output, in.cell, builder.constant({static_cast<std::int64_t>(factors.size())}, factors), stacked(peepholes),
       weights.projection, weights.projection_bias, stacked(weights.norm_scales)},
      3);
  return {results[0], results[1], results[2]};
}

}  // namespace inlay::detail
