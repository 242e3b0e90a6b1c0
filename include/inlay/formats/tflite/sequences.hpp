// The recurrent operators. Their state is in variable tensors, which they read as inputs and then overwrite.
#pragma once

#include "inlay/formats/common/lstm.hpp"
#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/integer_svdf.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay::detail::tflite {

enum class Steps : std::uint8_t { Single, TimeMajor, BatchMajor };

inline Steps steps_of(bool time_major) { return time_major ? Steps::TimeMajor : Steps::BatchMajor; }

inline ValueId to_time_major(Operation& op, ValueId x, Steps steps) {
  if (steps == Steps::TimeMajor) {
    return x;
  }
  return steps == Steps::Single ? op.unsqueeze(x, 0) : op.builder.add(Transpose{{1, 0, 2}}, {x});
}

inline ValueId from_time_major(Operation& op, ValueId x, Steps steps) {
  return steps == Steps::Single ? op.squeeze(x, 0) : to_time_major(op, x, steps);
}

/// State i as a matrix with a row for each sequence of the time-major x.
inline ValueId state_rows(Operation& op, std::size_t i, ValueId x) {
  op.require(op.declared(i).variable, "input {} must be a variable tensor", i);
  return op.reshape(op.stored(i), op.joined({op.extent(x, 1), op.builder.ints({-1})}));
}

inline void update_state(Operation& op, std::size_t i, ValueId value) {
  op.scope.bind(op.input_index(i), op.reshape(value, op.builder.ints(op.declared(i).info.shape)));
}

inline GateFunction gate_function(Operation& op, int id) {
  const Unary f = op.activation(id);
  if (f.op == UnaryOp::Identity) {
    return {GateOp::Affine, 1};
  }
  return {f.op == UnaryOp::Tanh ? GateOp::Tanh : GateOp::Clamp, f.alpha, f.beta};
}

/// Where one direction's tensors are among the inputs.
struct LstmInputs {
  /// The first of 17: input weights, recurrent weights, three peepholes, biases, the projection and its bias.
  std::size_t weights = 1;
  /// The output state, then the cell state.
  std::size_t states = 18;
  std::optional<std::size_t> norm_scales = 20;
};

/// Reads the scales of the intermediate tensors: the four gates, then the hidden state.
inline void read_intermediates(Operation& op, LstmQuantization& scales) {
  const FlatVector<std::int32_t> intermediates = op.table.vector<std::int32_t>(OperatorField::Intermediates);
  if (intermediates.size() != 5 || op.declared(0).info.type != DType::Int8) {
    op.fail(unsupported("of the integer LSTMs, only that with int8 inputs and int16 gates is supported"));
    return;
  }
  for (std::size_t i = 0; i < 5; ++i) {
    // Their types say nothing, and unused ones have no scale.
    Declaration tensor{.info = {DType::Int16}};
    if (const Status status =
            read_quantization(op.scope.tensor(intermediates[i]).table(TensorField::Quantization), tensor);
        !status) {
      op.builder.fail(status.error());
      return;
    }
    if (i < 4) {
      scales.gates[i] = tensor.quantization().scale;
    } else {
      scales.hidden = tensor.quantization();
    }
  }
}

/// Returns the time-major output.
inline ValueId lstm_direction(Operation& op, ValueId x, const LstmInputs& where, bool reverse) {
  const bool integer = op.declared(0).quantized();
  LstmWeights weights;
  LstmQuantization scales{.input = op.declared(0).quantization(),
                          .output = op.declared(where.states).quantization(),
                          .cell_scale = op.declared(where.states + 1).quantization().scale};
  const auto read = [&](std::size_t i, ValueId& value, float& scale) {
    if (op.has(i)) {
      value = integer ? op.stored(i) : op.weights(i);
      scale = op.declared(i).quantization().scale;
    }
  };
  float unused = 0;
  for (std::size_t gate = 0; gate < 4; ++gate) {
    read(where.weights + gate, weights.input_weights[gate], scales.input_weights[gate]);
    read(where.weights + 4 + gate, weights.recurrent_weights[gate], scales.recurrent_weights[gate]);
    if (gate != CellGate) {
      read(where.weights + 8 + std::min<std::size_t>(gate, 2), weights.peepholes[gate], scales.peepholes[gate]);
    }
    read(where.weights + 11 + gate, weights.biases[gate], unused);
    if (where.norm_scales) {
      read(*where.norm_scales + gate, weights.norm_scales[gate], scales.norm_scales[gate]);
    }
  }
  read(where.weights + 15, weights.projection, scales.projection);
  read(where.weights + 16, weights.projection_bias, unused);
  if (integer) {
    read_intermediates(op, scales);
  }
  const LstmSettings settings{gate_function(op, 0), op.options.scalar<float>(1), op.options.scalar<float>(2), reverse};
  const LstmValues in{x, state_rows(op, where.states, x), state_rows(op, where.states + 1, x)};
  const LstmValues out = integer ? add_integer_lstm(op.builder, in, weights, settings, scales)
                                 : add_lstm(op.builder, in, weights, settings);
  update_state(op, where.states, out.output);
  update_state(op, where.states + 1, out.cell);
  return out.sequence;
}

inline void lstm(Operation& op, Steps steps) {
  op.yield(from_time_major(op, lstm_direction(op, to_time_major(op, op.stored(0), steps), {}, false), steps));
}

inline void lower_lstm(Operation& op) {
  if (op.flag(3)) {
    op.fail(unsupported("the BASIC kernel type is not supported"));
  }
  lstm(op, op.rank(0) == 2 ? Steps::Single : Steps::TimeMajor);
}

inline void lower_sequence_lstm(Operation& op) {
  if (op.flag(5)) {
    op.fail(unsupported("diagonal recurrent weights are not supported"));
  }
  lstm(op, steps_of(op.flag(3)));
}

/// `direction(x, reverse)` gives a time-major output. The auxiliary input and its weights start at `auxiliary`.
template <class Direction>
void both_directions(Operation& op, Steps steps, bool merges, std::size_t auxiliary, Direction direction) {
  if (op.has(auxiliary) || op.declared(0).quantized()) {
    op.fail(unsupported("an auxiliary or quantized input is not supported"));
  }
  const ValueId x = to_time_major(op, op.stored(0), steps);
  const ValueId forward = from_time_major(op, direction(x, false), steps);
  const ValueId backward = from_time_major(op, direction(x, true), steps);
  op.yield(merges ? op.builder.add(Concat{2}, {forward, backward}) : forward);
  if (!merges) {
    op.yield(backward, 1);
  }
}

inline void lower_bidirectional_lstm(Operation& op) {
  both_directions(op, steps_of(op.options.scalar<bool>(4, true)), op.flag(3), 39, [&](ValueId x, bool reverse) {
    return lstm_direction(op, x, reverse ? LstmInputs{18, 37, {}} : LstmInputs{1, 35, {}}, reverse);
  });
}

/// From `first` on, the inputs are weights, recurrent weights, bias and state.
inline ValueId rnn_direction(Operation& op, ValueId x, std::size_t first, int activation_id, bool reverse) {
  Recurrent layer{RecurrentCell::Plain, reverse ? Direction::Reverse : Direction::Forward};
  layer.functions[0] = gate_function(op, activation_id);
  const auto lifted = [&](ValueId value) { return op.unsqueeze(value, 0); };
  const std::vector<ValueId> results =
      op.builder.add_multi(layer,
                           {x, lifted(op.weights(first)), lifted(op.weights(first + 1)),
                            with_zero_recurrent_bias(op.builder, lifted(op.stored(first + 2))), no_value,
                            lifted(state_rows(op, first + 3, x))},
                           2);
  update_state(op, first + 3, results[1]);
  return op.squeeze(results[0], 1);
}

inline void rnn(Operation& op, Steps steps, int activation_id) {
  op.yield(
      from_time_major(op, rnn_direction(op, to_time_major(op, op.stored(0), steps), 1, activation_id, false), steps));
}

inline void lower_bidirectional_rnn(Operation& op) {
  both_directions(op, steps_of(op.flag(0)), op.flag(2), 9,
                  [&](ValueId x, bool reverse) { return rnn_direction(op, x, reverse ? 5 : 1, 1, reverse); });
}

/// It applies no activation, and forms both factors in float.
inline void lower_integer_svdf(Operation& op, ValueId past) {
  const auto stored_as = [](const Declaration& tensor) {
    const Quantization q = tensor.quantization();
    return IntegerOutput{
        .type = tensor.info.type, .quantization = {q.scale, q.zero_point}, .rounding = Rounding::FixedDouble};
  };
  const IntegerScale x = stored_as(op.declared(0)).quantization;
  const IntegerScale state = stored_as(op.declared(4)).quantization;
  op.require(op.declared(1).scales.size() == 1 && op.declared(2).scales.size() == 1, "its weights need one scale each");
  IntegerProduct product{
      {x.scale * op.declared(1).quantization().scale / state.scale, x.zero_point}, 0, stored_as(op.declared(4))};
  product.output.quantization.scale = 1;
  const ValueId features =
      op.builder.add(IntegerDense{product}, {op.stored(0), op.stored(1), no_value, op.builder.scalar(1)});
  const IntegerSvdf layer{
      op.integer_option(0),
      {{state.scale * op.declared(2).quantization().scale, state.zero_point}, stored_as(op.declared_output())}};
  const std::vector<ValueId> outputs =
      op.builder.add_multi(layer, {past, features, op.stored(2), op.has(3) ? op.flat(op.stored(3)) : no_value}, 2);
  update_state(op, 4, outputs[0]);
  op.yield(outputs[1]);
}

/// Inputs: x [N, I], feature weights [F, I], time weights [F, M], bias [F / rank]?, state [N, F * M]. The state holds
/// each feature's last M values.
inline void lower_svdf(Operation& op) {
  GraphBuilder& builder = op.builder;
  op.require(op.declared(4).variable, "input 4 must be a variable tensor");
  const ValueId batch = op.extent(op.stored(0), 0);
  const ValueId past = op.reshape(op.stored(4), op.joined({batch, op.extents(op.stored(2))}));
  if (op.declared(0).quantized()) {
    return lower_integer_svdf(op, past);
  }
  const ValueId features = builder.add(Dense{}, {op.real(0), op.weights(1)});
  const ValueId kept = builder.add(Slice{}, {past, builder.ints({1}), builder.ints({far_end}), builder.ints({2})});
  const ValueId memory = builder.add(Concat{2}, {kept, op.unsqueeze(features, 2)});
  const ValueId weighted = op.binary(BinaryOp::Mul, memory, op.weights(2));
  const ValueId per_unit = op.binary(BinaryOp::Mul, op.extent(op.stored(2), 1), builder.ints({op.integer_option(0)}));
  ValueId sums =
      builder.add(Reduce{.keep_dims = false},
                  {op.reshape(weighted, op.joined({batch, builder.ints({-1}), per_unit})), builder.ints({2})});
  if (op.has(3)) {
    sums = op.binary(BinaryOp::Add, sums, op.bias(3, 4, 2));
  }
  update_state(op, 4, memory);
  op.yield_activated(sums, 1);
}

inline constexpr auto sequence_rules = std::to_array<Rule>({
    {"BIDIRECTIONAL_SEQUENCE_LSTM", 69, lower_bidirectional_lstm},
    {"BIDIRECTIONAL_SEQUENCE_RNN", 70, lower_bidirectional_rnn},
    {"LSTM", 14, lower_lstm},
    {"RNN", 7, [](Operation& op) { rnn(op, Steps::Single, 0); }},
    {"SVDF", 6, lower_svdf},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", 71, lower_sequence_lstm},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", 31, [](Operation& op) { rnn(op, steps_of(op.flag(0)), 1); }},
});

}  // namespace inlay::detail::tflite
