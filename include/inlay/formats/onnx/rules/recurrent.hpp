// RNN, GRU and LSTM.
#pragma once

#include <string>

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/recurrent.hpp"

namespace inlay::detail::onnx::rules {

/// Each function takes the next alpha and beta only if it has such a parameter.
inline void read_gate_functions(Call& c, Recurrent& layer) {
  struct Known {
    GateFunction function;
    int parameters;
  };
  constexpr std::string_view names =
      "sigmoid tanh relu softsign softplus leakyrelu thresholdedrelu elu affine scaledtanh hardsigmoid";
  constexpr auto known = std::to_array<Known>({{{GateOp::Sigmoid}, 0},
                                               {{GateOp::Tanh}, 0},
                                               {{GateOp::Relu}, 0},
                                               {{GateOp::Softsign}, 0},
                                               {{GateOp::Softplus}, 0},
                                               {{GateOp::LeakyRelu, 0.01F}, 1},
                                               {{GateOp::ThresholdedRelu, 1}, 1},
                                               {{GateOp::Elu, 1}, 1},
                                               {{GateOp::Affine, 1, 0}, 2},
                                               {{GateOp::ScaledTanh, 1, 1}, 2},
                                               {{GateOp::HardSigmoid, 0.2F, 0.5F}, 2}});
  const auto& listed = c.texts("activations");
  std::span<const float> alphas = c.reals("activation_alpha");
  std::span<const float> betas = c.reals("activation_beta");
  const auto take = [](std::span<const float>& items, float& target) {
    if (!items.empty()) {
      target = items[0];
      items = items.subspan(1);
    }
  };
  const int each = static_cast<int>(layer.cell) + 1;
  const int count = listed.empty() ? 0 : each * static_cast<int>(layer.directions());
  if (listed.size() < count || listed.size() > 2 * each) {
    c.fail(malformed("it lists {} activations, expected {}", listed.size(), count));
    return;
  }
  for (int i = 0; i < count; ++i) {
    std::string name = listed[i];
    std::transform(name.begin(), name.end(), name.begin(),
                   [](char letter) { return static_cast<char>(letter | 0x20); });
    Known entry = known[c.position("activations", name, names)];
    if (entry.parameters > 0) {
      take(alphas, entry.function.alpha);
    }
    if (entry.parameters > 1) {
      take(betas, entry.function.beta);
    }
    const int slot = i / each * 3 + i % each;
    layer.functions[static_cast<std::size_t>(slot)] = entry.function;
  }
}

/// `scaling` is the scales and the zero points of quantized weights.
inline Term recur_with(Call& c, RecurrentCell cell, Term input_weights, Term recurrent_weights,
                       const Terms& scaling = {}) {
  c.ignore("output_sequence");
  const bool lstm = cell == RecurrentCell::Lstm;
  Recurrent layer{cell, c.choice<Direction>("direction", "forward reverse bidirectional"), c.real("clip", 0),
                  lstm && c.flag("input_forget"), cell == RecurrentCell::Gru && c.flag("linear_before_reset")};
  read_gate_functions(c, layer);
  const std::int64_t hidden = c.integer("hidden_size", dynamic);
  if (const Shape weights = recurrent_weights.shape(); !weights.agrees_with({dynamic, dynamic, hidden})) {
    return c.fail(malformed("hidden_size is {}, but the recurrent weights have shape {}", hidden, weights));
  }
  const bool batch_first = c.flag("layout");
  const auto swapped = [&](Term x) { return x && batch_first ? transpose(x, {1, 0, 2}) : x; };
  Terms inputs{swapped(c.input(0)), input_weights, recurrent_weights,
               c.optional(3),       c.optional(4), swapped(c.optional(5))};
  if (lstm) {
    inputs.insert(inputs.end(), {swapped(c.optional(6)), c.optional(7)});
  }
  if (!scaling.empty()) {
    inputs.resize(Recurrent::WeightScales, input_weights.absent());
    inputs.insert(inputs.end(), scaling.begin(), scaling.end());
  }
  Terms outputs = add_node(layer, inputs, std::min<std::size_t>(c.output_count(), lstm ? 3 : 2));
  for (std::size_t i = 0; i < outputs.size() && batch_first; ++i) {
    outputs[i] = i == 0 ? transpose(outputs[0], {2, 0, 1, 3}) : swapped(outputs[i]);
  }
  return c.give(outputs);
}

inline Term recur(Call& c, RecurrentCell cell) { return recur_with(c, cell, c.input(1), c.input(2)); }

/// Its weights are transposed, with a scale for each direction, or for each of their columns too. It runs in float.
inline Term dynamic_quantize_lstm(Call& c) {
  const Term input_weights = transpose(c.input(1), {0, 2, 1});
  const auto by_row = [&](std::size_t i) {
    return expand(reshape_keeping(c.input(i), {0, -1}), {1, shape_of(input_weights, 0, 2)});
  };
  return recur_with(c, RecurrentCell::Lstm, input_weights, transpose(c.input(2), {0, 2, 1}),
                    {concat({by_row(8), by_row(10)}, 0), concat({by_row(9), by_row(11)}, 0)});
}

inline constexpr auto recurrent = std::to_array<Operator>({
    {"GRU", [](Call& c) { return recur(c, RecurrentCell::Gru); }},
    {"LSTM", [](Call& c) { return recur(c, RecurrentCell::Lstm); }},
    {"RNN", [](Call& c) { return recur(c, RecurrentCell::Plain); }},
    {"com.microsoft.DynamicQuantizeLSTM", dynamic_quantize_lstm},
});

}  // namespace inlay::detail::onnx::rules
