// LSTM and RNN. They are unrolled, as in Caffe, since the second bottom may restart a sequence at any step.
#pragma once

#include "inlay/formats/caffe/math_rules.hpp"

namespace inlay::detail::caffe {

/// Bottoms: x [T, N, ...], continuation flags [T, N], a static input [N, ...]?, and the first states [1, N, H] if they
/// are exposed. Otherwise the states persist from one run to the next.
class Unrolling {
 public:
  Unrolling(Lowering& in, bool lstm)
      : in_(in), lstm_(lstm), exposed_(in.settings.flag("expose_hidden")), states_(lstm ? 2 : 1) {}

  Status lower() {
    constexpr std::int64_t most_steps = 4096;
    INLAY_TRY(in_.need_rank(2));
    const Shape steps{in_.shape()[0], in_.shape()[1]};
    INLAY_TRY(in_.need_static(steps));
    if (!in_.shape(1).agrees_with(steps) || steps[0] < 1 || steps[0] > most_steps) {
      return malformed("it needs flags of the shape {}, not {}, and 1 to {} steps", steps, in_.shape(1), most_steps);
    }
    INLAY_TRY_ASSIGN(width_, in_.positive("num_output"));
    INLAY_TRY_ASSIGN(const ValueId driven, input_terms());
    INLAY_TRY_ASSIGN(recurrent_, in_.take_weights("recurrent weights", {gate_rows(), width_}));
    INLAY_TRY(start_states());

    const std::vector<ValueId> first = states_;
    const ValueId flags = in_.reshape(in_.bottoms[1], {0, 0, 1});
    std::vector<ValueId> outputs;
    for (std::int64_t t = 0; t < steps[0] && in_.graph.status(); ++t) {
      step(in_.slice(driven, 0, t, t + 1), in_.slice(flags, 0, t, t + 1));
      outputs.push_back(states_[0]);
    }
    INLAY_TRY(yield_sequence(in_.concat(0, outputs)));
    for (std::size_t i = 0; i < states_.size(); ++i) {
      exposed_ ? in_.tops.push_back(states_[i]) : in_.graph.assign(first[i], states_[i]);
    }
    return {};
  }

 private:
  [[nodiscard]] std::int64_t gate_rows() const { return lstm_ ? 4 * width_ : width_; }

  /// The part of the gates that does not depend on the states: [T, N, gate rows].
  Result<ValueId> input_terms() {
    const std::size_t plain = 2 + (exposed_ ? states_.size() : 0);
    if (in_.bottoms.size() != plain && in_.bottoms.size() != plain + 1) {
      return malformed("it has {} bottoms, expected {} or {}", in_.bottoms.size(), plain, plain + 1);
    }
    INLAY_TRY_ASSIGN(const ValueId weights, in_.take_weights("input weights", {gate_rows(), in_.shape().product(2)}));
    INLAY_TRY_ASSIGN(const ValueId biases, in_.take_weights("biases", {gate_rows()}));
    const ValueId terms = dense(in_, in_.x(), 2, weights, biases);
    if (in_.bottoms.size() == plain) {
      return terms;
    }
    INLAY_TRY_ASSIGN(const ValueId fixed, in_.take_weights("static weights", {gate_rows(), in_.shape(2).product(1)}));
    return in_.binary(BinaryOp::Add, terms, dense(in_, in_.bottoms[2], 1, fixed, no_value));
  }

  Status start_states() {
    const Shape shape{1, in_.shape()[1], width_};
    for (std::size_t i = 0; i < states_.size(); ++i) {
      if (exposed_) {
        states_[i] = in_.bottoms[in_.bottoms.size() - states_.size() + i];
      } else {
        INLAY_TRY(in_.need_room(shape));
        states_[i] = in_.graph.state(Tensor::of(shape, std::vector<float>(shape.count())));
      }
      if (!in_.graph.shape(states_[i]).agrees_with(shape)) {
        return malformed("its first state has the shape {}, expected {}", in_.graph.shape(states_[i]), shape);
      }
    }
    return {};
  }

  void step(ValueId driven, ValueId flag) {
    const auto times = [&](ValueId a, ValueId b) { return in_.binary(BinaryOp::Mul, a, b); };
    const ValueId gates =
        in_.binary(BinaryOp::Add, driven, dense(in_, times(states_[0], flag), 2, recurrent_, no_value));
    const auto gate = [&](std::int64_t index, UnaryOp op) {
      return in_.unary(op, in_.slice(gates, 2, index * width_, (index + 1) * width_));
    };
    if (!lstm_) {
      states_[0] = in_.unary(UnaryOp::Tanh, gates);
      return;
    }
    // The gates are: input, forget, output, cell.
    const ValueId kept = times(times(gate(1, UnaryOp::Sigmoid), flag), states_[1]);
    states_[1] = in_.binary(BinaryOp::Add, kept, times(gate(0, UnaryOp::Sigmoid), gate(3, UnaryOp::Tanh)));
    states_[0] = times(gate(2, UnaryOp::Sigmoid), in_.unary(UnaryOp::Tanh, states_[1]));
  }

  Status yield_sequence(ValueId hidden) {
    if (lstm_) {
      return in_.yield(hidden);
    }
    INLAY_TRY_ASSIGN(const ValueId weights, in_.take_weights("output weights", {width_, width_}));
    INLAY_TRY_ASSIGN(const ValueId biases, in_.take_weights("output biases", {width_}));
    return in_.yield(in_.unary(UnaryOp::Tanh, dense(in_, hidden, 2, weights, biases)));
  }

  Lowering& in_;
  bool lstm_;
  bool exposed_;
  /// The hidden state, then an LSTM's cell.
  std::vector<ValueId> states_;
  std::int64_t width_ = 0;
  ValueId recurrent_ = no_value;
};

inline Status lower_lstm(Lowering& in) { return Unrolling(in, true).lower(); }
inline Status lower_rnn(Lowering& in) { return Unrolling(in, false).lower(); }

}  // namespace inlay::detail::caffe
