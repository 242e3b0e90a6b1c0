// A forward LSTM with constant weights, as an Lstm if it has one step, and as a UnidirectionalSequenceLstm otherwise.
#pragma once

#include "inlay/formats/armnn/export_spatial.hpp"
#include "inlay/layers/recurrent.hpp"

namespace inlay::detail::armnn {

/// Android's number for the function of the cell gate and the cell, or -1.
inline int lstm_activation(const Recurrent& lstm) {
  const auto number = [](const GateFunction& f) {
    const bool identity = f.op == GateOp::Affine && f.alpha == 1 && f.beta == 0;
    const bool relu6 = f.op == GateOp::Clamp && f.alpha == 0 && f.beta == 6;
    const std::array matches{
        identity, f.op == GateOp::Relu,   false, relu6, f.op == GateOp::Tanh || f.op == GateOp::Default,
        false,    f.op == GateOp::Sigmoid};
    const auto* found = std::find(matches.begin(), matches.end(), true);
    return found == matches.end() ? -1 : static_cast<int>(found - matches.begin());
  };
  const bool sigmoid_gates = lstm.functions[0].op == GateOp::Default || lstm.functions[0].op == GateOp::Sigmoid;
  return sigmoid_gates && number(lstm.functions[1]) == number(lstm.functions[2]) ? number(lstm.functions[1]) : -1;
}

inline Result<Constant> zeros_of(const TensorInfo& info) {
  INLAY_TRY_ASSIGN(Tensor zeros, Tensor::allocate(info));
  std::fill_n(zeros.mutable_data<std::byte>(), info.bytes(), std::byte{});
  return Constant{*type_for(info), zeros};
}

/// Cuts the joined tensors into one for each gate. It needs float32.
inline Result<std::vector<Constant>> lstm_tensors(const ExportStep& step, std::int64_t cells, std::int64_t width) {
  std::vector<Constant> tensors(LstmTensor::Count);
  const auto part = [&](std::size_t input, std::size_t index, const Shape& shape, std::size_t position) -> Status {
    if (step.has(input)) {
      INLAY_TRY_ASSIGN(const Constant whole, step.real_constant(input));
      const TensorInfo info{DType::Float32, shape};
      tensors[position].type = *type_for(info);
      INLAY_TRY_ASSIGN(tensors[position].data,
                       Tensor::copy(info, whole.data.bytes().subspan(index * info.bytes(), info.bytes())));
    }
    return {};
  };
  // Recurrent orders its gates input, output, forget, cell.
  constexpr std::array<std::size_t, 4> index_of_gate{0, 2, 3, 1};
  for (std::size_t gate = 0; gate < 4; ++gate) {
    const std::size_t index = index_of_gate[gate];
    INLAY_TRY(part(Recurrent::InputWeights, index, {cells, step.shape(0)[2]}, LstmTensor::InputWeights + gate));
    INLAY_TRY(part(Recurrent::RecurrentWeights, index, {cells, width}, LstmTensor::RecurrentWeights + gate));
    INLAY_TRY(part(Recurrent::NormScales, index, {cells}, LstmTensor::NormScales + gate));
    INLAY_TRY(index == 3
                  ? Status()
                  : part(Recurrent::Peepholes, index, {cells}, LstmTensor::Peepholes + std::min<std::size_t>(gate, 2)));
    Constant& bias = tensors[LstmTensor::Biases + gate];
    INLAY_TRY_ASSIGN(bias, zeros_of({DType::Float32, {cells}}));
    if (step.has(Recurrent::Biases)) {
      INLAY_TRY_ASSIGN(const Constant both, step.real_constant(Recurrent::Biases));
      const float* first = both.data.data<float>() + index * bias.data.size();
      std::transform(first, first + cells, first + 4 * cells, bias.data.mutable_data<float>(),
                     [](float a, float b) { return a + b; });
    }
  }
  INLAY_TRY(part(Recurrent::Projection, 0, {width, cells}, LstmTensor::Projection));
  INLAY_TRY(part(Recurrent::ProjectionBias, 0, {width}, LstmTensor::ProjectionBias));
  return tensors;
}

inline bool is_read(const Graph& graph, ValueId id) {
  const auto reads = [&](const Node& node) { return std::count(node.inputs.begin(), node.inputs.end(), id) != 0; };
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), reads) ||
         std::any_of(graph.outputs.begin(), graph.outputs.end(), [&](const Port& port) { return port.value == id; });
}

inline Status export_lstm(const ExportStep& step, const Recurrent& lstm) {
  if (lstm.cell != RecurrentCell::Lstm || lstm.direction != Direction::Forward || lstm.clip != 0 || lstm.input_forget ||
      lstm.norm_epsilon != Recurrent{}.norm_epsilon || lstm_activation(lstm) < 0 || step.has(Recurrent::Lengths) ||
      step.has(Recurrent::WeightScales) || step.result().type != DType::Float32) {
    return unsupported("other than a plain forward float32 LSTM");
  }
  const std::int64_t steps = step.shape(0)[0];
  const std::int64_t batch = step.shape(0)[1];
  const std::int64_t cells = step.shape(Recurrent::InputWeights)[1] / 4;
  const std::int64_t width = step.result().shape[3];
  const bool single = steps == 1;
  if (!single && step.node.outputs.size() == 3 && is_read(step.graph, step.node.outputs[2])) {
    return unsupported("its last cell, which Arm NN does not write for a sequence");
  }
  INLAY_TRY_ASSIGN(const std::vector<Constant> tensors, lstm_tensors(step, cells, width));
  std::vector inputs{single ? step.reshape(step.input(0), {batch, step.shape(0)[2]}) : step.input(0)};
  for (const std::size_t state : {Recurrent::InitialOutput, Recurrent::InitialCell}) {
    INLAY_TRY_ASSIGN(const Constant zeros,
                     zeros_of({DType::Float32, {batch, state == Recurrent::InitialCell ? cells : width}}));
    inputs.push_back(step.has(state) ? step.reshape(step.input(state), zeros.type.shape)
                                     : add_constant_layer(step.model, zeros, step.node.name));
  }
  std::vector<FieldValue> fields{{"activationFunc", lstm_activation(lstm)},
                                 {"clippingThresCell", lstm.cell_clip},
                                 {"clippingThresProj", lstm.projection_clip},
                                 {"cifgEnabled", false},
                                 {"peepholeEnabled", step.has(Recurrent::Peepholes)},
                                 {"projectionEnabled", step.has(Recurrent::Projection)},
                                 {"layerNormEnabled", step.has(Recurrent::NormScales)}};
  if (!single) {
    fields.emplace_back("timeMajor", true);
  }
  const std::uint32_t index = step.add(single ? Kind::Lstm : Kind::UnidirectionalSequenceLstm, inputs, fields).layer;
  const auto floats = [](const Shape& shape) { return TensorType{ElementType::Float32, shape}; };
  Layer& layer = step.model.layers[index];
  layer.constants = tensors;
  layer.outputs = single ? std::vector{floats({batch, 4 * cells}), floats({batch, width}), floats({batch, cells}),
                                       floats({batch, width})}
                         : std::vector(3, floats({steps, batch, width}));
  const Connection sequence{index, single ? 3U : 2U};
  const std::array results{sequence,
                           single ? sequence : add_slice(step, sequence, {steps - 1, 0, 0}, {1, batch, width}),
                           Connection{index, 2}};
  for (std::size_t slot = 0; slot < std::min<std::size_t>(step.node.outputs.size(), single ? 3 : 2); ++slot) {
    INLAY_TRY(step.yield(step.reshape(results[slot], step.result(slot).shape), slot));
  }
  return {};
}

inline constexpr std::array recurrent_exports{export_rule<Recurrent, export_lstm>};

}  // namespace inlay::detail::armnn
