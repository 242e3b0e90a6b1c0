// The four LSTMs, and detection post-processing.
#pragma once

#include "inlay/formats/armnn/operation.hpp"
#include "inlay/formats/common/lstm.hpp"
#include "inlay/layers/detection.hpp"

namespace inlay::detail::armnn {

/// The tensors that the descriptor enables, as real numbers like `x`, or as stored if `x` is no_value.
inline LstmWeights lstm_weights(Operation& op, ValueId x, LstmQuantization& scales) {
  const auto enabled = [&](const char* field) { return op.integer_or(field, 0) != 0; };
  float unused = 0;
  const auto read = [&](std::size_t i, const char* role, ValueId& value, float& scale) {
    const Stored held = op.constant(i, role);
    value = x == no_value ? held.value : op.real_like(held, x);
    scale = held.type.scales[0];
  };
  LstmWeights w;
  for (std::size_t g = enabled("cifgEnabled") ? ForgetGate : InputGate; g <= OutputGate; ++g) {
    read(LstmTensor::InputWeights + g, "a gate's input weights", w.input_weights[g], scales.input_weights[g]);
    read(LstmTensor::RecurrentWeights + g, "a gate's recurrent weights", w.recurrent_weights[g],
         scales.recurrent_weights[g]);
    read(LstmTensor::Biases + g, "a gate's bias", w.biases[g], unused);
    if (enabled("peepholeEnabled") && g != CellGate) {
      read(LstmTensor::Peepholes + std::min<std::size_t>(g, 2), "a gate's peephole", w.peepholes[g],
           scales.peepholes[g]);
    }
    if (enabled("layerNormEnabled")) {
      read(LstmTensor::NormScales + g, "a gate's layer norm weights", w.norm_scales[g], scales.norm_scales[g]);
    }
  }
  if (enabled("projectionEnabled")) {
    read(LstmTensor::Projection, "its projection weights", w.projection, scales.projection);
    if (op.layer.constants[LstmTensor::ProjectionBias].data) {
      read(LstmTensor::ProjectionBias, "its projection bias", w.projection_bias, unused);
    }
  }
  return w;
}

inline LstmValues float_lstm(Operation& op, const LstmValues& in, const LstmSettings& settings) {
  LstmQuantization unused;
  return add_lstm(op.builder, in, lstm_weights(op, in.sequence, unused), settings);
}

/// The activation has Android's numbers.
inline LstmSettings lstm_settings(Operation& op) {
  LstmSettings settings{{}, op.real_field("clippingThresCell"), op.real_field("clippingThresProj")};
  switch (op.integer("activationFunc")) {
    case 0: settings.activation = {GateOp::Affine, 1}; break;
    case 1: settings.activation = {GateOp::Relu}; break;
    case 3: settings.activation = {GateOp::Clamp, 0, 6}; break;
    case 4: settings.activation = {GateOp::Tanh}; break;
    case 6: settings.activation = {GateOp::Sigmoid}; break;
    default: op.fail(unsupported("activationFunc has the unknown value {}", op.integer("activationFunc")));
  }
  return settings;
}

inline void lower_lstm(Operation& op) {
  const LstmValues in{with_leading_axis(op.builder, op.real(0)), op.real(1), op.real(2)};
  const LstmValues out = float_lstm(op, in, lstm_settings(op));
  // Output 0 is a backend's scratch memory, with no defined contents.
  const std::vector zeros(op.layer.flag("cifgEnabled") ? 3 : 4, op.builder.add(Unary::clamp(0, 0), {in.cell}));
  op.yield(op.builder.add(Concat{1}, zeros), 0);
  op.yield(out.output, 1);
  op.yield(out.cell, 2);
  op.yield(out.output, 3);
}

inline void lower_sequence_lstm(Operation& op) {
  const auto time_major = [&](ValueId x) { return op.layer.flag("timeMajor") ? x : op.transpose(x, {1, 0, 2}); };
  const LstmValues in{time_major(op.real(0)), op.real(1), op.real(2)};
  const LstmValues out = float_lstm(op, in, lstm_settings(op));
  op.yield(time_major(out.sequence), op.outputs.size() - 1);
  for (std::size_t slot = 0; slot + 1 < op.outputs.size(); ++slot) {
    op.yield(slot == 0 ? out.output : out.cell, slot);
    // Arm NN's own shape rule gives the two states the sequence's shape, and never writes them.
    op.outputs[slot].type.shape = Shape::unranked();
  }
}

/// Its state comes cell first. Arm NN's reference does not implement it, so it is computed in real numbers.
inline void lower_quantized_lstm(Operation& op) {
  const LstmValues out = float_lstm(op, {with_leading_axis(op.builder, op.real(0)), op.real(2), op.real(1)}, {});
  op.yield(out.cell, 0);
  op.yield(out.output, 1);
}

inline void lower_integer_lstm(Operation& op) {
  const Quantization output = op.inputs[1].type.quantization();
  const Quantization hidden{op.real_field("hiddenStateScale"),
                            static_cast<std::int32_t>(op.integer("hiddenStateZeroPoint"))};
  LstmQuantization scales{.input = op.inputs[0].type.quantization(),
                          .hidden = hidden,
                          .output = output,
                          .cell_scale = op.inputs[2].type.quantization().scale,
                          .gates = {op.real_field("inputIntermediateScale"), op.real_field("forgetIntermediateScale"),
                                    op.real_field("cellIntermediateScale"), op.real_field("outputIntermediateScale")}};
  const LstmWeights weights = lstm_weights(op, no_value, scales);
  const LstmValues in{with_leading_axis(op.builder, op.inputs[0].value), op.inputs[1].value, op.inputs[2].value};
  const LstmSettings settings{.cell_clip = op.real_field("cellClip"),
                              .projection_clip = op.real_field("projectionClip")};
  const LstmValues out = add_integer_lstm(op.builder, in, weights, settings, scales);
  op.yield_stored(out.output, 0);
  op.yield_stored(out.cell, 1);
  op.yield_stored(out.output, 2);
}

inline void lower_detection(Operation& op) {
  const DetectionPostProcess detection{.classes = op.integer("numClasses"),
                                       .max_detections = op.integer("maxDetections"),
                                       .per_class = op.layer.flag("useRegularNms"),
                                       .detections_per_class = op.integer("detectionsPerClass"),
                                       .classes_per_detection = op.integer("maxClassesPerDetection"),
                                       .score_threshold = op.real_field("nmsScoreThreshold"),
                                       .overlap_threshold = op.real_field("nmsIouThreshold"),
                                       .y_scale = op.real_field("scaleY"),
                                       .x_scale = op.real_field("scaleX"),
                                       .height_scale = op.real_field("scaleH"),
                                       .width_scale = op.real_field("scaleW")};
  const ValueId boxes = op.real(0);
  const std::vector<ValueId> results =
      op.builder.add_multi(detection, {boxes, op.real(1), op.real_like(op.constant(0, "its anchors"), boxes)}, 4);
  for (std::size_t slot = 0; slot < results.size(); ++slot) {
    op.yield(results[slot], slot);
  }
}

inline constexpr auto composite_rules = std::to_array<Rule>({
    {Kind::Lstm, lower_lstm},
    {Kind::UnidirectionalSequenceLstm, lower_sequence_lstm},
    {Kind::QuantizedLstm, lower_quantized_lstm},
    {Kind::QLstm, lower_integer_lstm},
    {Kind::DetectionPostProcess, lower_detection},
});

}  // namespace inlay::detail::armnn
