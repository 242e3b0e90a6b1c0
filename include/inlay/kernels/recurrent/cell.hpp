// What a recurrent cell does between its matrix products, for one sequence of the batch.
#pragma once

#include <cmath>

#include "inlay/kernels/common/epilogue.hpp"
#include "inlay/layers/recurrent.hpp"

namespace inlay::detail {

/// One direction's view of the layer. Its pointers may be null.
template <class Micro>
struct RecurrentMath {
  const Micro& micro;
  const Recurrent& layer;
  std::size_t direction;
  std::size_t cells;
  const float* biases;
  const float* peepholes;
  const float* norm_scales;

  void clip(float bound, float* x, std::size_t count) const {
    if (bound > 0) {
      activate(micro, Unary::clamp(-bound, bound), x, x, count);
    }
  }

  /// `sums` holds the products of the input and the previous output. It is used up.
  void plain_step(float* sums, float* output) const {
    finish_gate(0, 0, sums, nullptr);
    std::copy_n(sums, cells, output);
  }

  /// Opens the update and reset gates.
  void gru_gates(float* sums) const {
    finish_gate(0, 0, sums, nullptr);
    finish_gate(1, 0, sums, nullptr);
  }

  /// `recurrent` is the hidden gate's product of the previous output.
  void gru_step(float* sums, float* recurrent, float* output) const {
    float* hidden = sums + 2 * cells;
    if (biases != nullptr) {
      micro.add_rows(recurrent, cells, recurrent, biases + 5 * cells);
    }
    if (layer.linear_before_reset) {
      micro.multiply_rows(recurrent, cells, recurrent, sums + cells);
    }
    micro.add_rows(hidden, cells, hidden, recurrent);
    finish_gate(2, 1, sums, nullptr);
    micro.mix_rows(output, cells, sums, hidden);
  }

  void lstm_step(float* sums, float* cell, float* output) const {
    float* forget = sums + 2 * cells;
    finish_gate(0, 0, sums, cell);
    if (layer.input_forget) {
      activate(micro, {UnaryOp::Affine, -1, 1}, sums, forget, cells);
    } else {
      finish_gate(2, 0, sums, cell);
    }
    finish_gate(3, 1, sums, nullptr);
    micro.multiply_rows(cell, cells, cell, forget);
    micro.add_product_of_rows(cell, cells, sums, sums + 3 * cells);
    clip(layer.cell_clip, cell, cells);
    finish_gate(1, 0, sums, cell);
    apply_function(2, cell, output);
    micro.multiply_rows(output, cells, output, sums + cells);
  }

 private:
  [[gnu::noinline]] void finish_gate(std::size_t gate, std::size_t function, float* sums, const float* cell) const {
    float* x = sums + gate * cells;
    if (peepholes != nullptr && cell != nullptr) {
      micro.add_product_of_rows(x, cells, peepholes + gate * cells, cell);
    }
    if (norm_scales != nullptr) {
      normalize(x);
      micro.multiply_rows(x, cells, x, norm_scales + gate * cells);
    }
    if (biases != nullptr) {
      micro.add_rows(x, cells, x, biases + gate * cells);
    }
    if (biases != nullptr && (layer.cell != RecurrentCell::Gru || gate != 2)) {
      micro.add_rows(x, cells, x, biases + (static_cast<std::size_t>(layer.gates()) + gate) * cells);
    }
    clip(layer.clip, x, cells);
    apply_function(function, x, x);
  }

  void normalize(float* x) const {
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < cells; ++i) {
      sum += x[i];
      squares += double{x[i]} * x[i];
    }
    const double mean = sum / static_cast<double>(cells);
    const double variance = std::max(squares / static_cast<double>(cells) - mean * mean, 0.0);
    activate(micro, {UnaryOp::Affine, 1, static_cast<float>(-mean)}, x, x, cells);
    activate(micro, {UnaryOp::Affine, static_cast<float>(1 / std::sqrt(variance + layer.norm_epsilon))}, x, x, cells);
  }

  [[gnu::noinline]] void apply_function(std::size_t function, const float* x, float* y) const {
    const auto [op, alpha, beta] = layer.functions[3 * direction + function];
    Unary f{UnaryOp::Tanh, alpha, beta};
    switch (op) {
      case GateOp::Default:
        f.op = function == 0 && layer.cell != RecurrentCell::Plain ? UnaryOp::Sigmoid : UnaryOp::Tanh;
        break;
      case GateOp::Sigmoid: f.op = UnaryOp::Sigmoid; break;
      case GateOp::Tanh: break;
      case GateOp::Relu: f = Unary::relu(); break;
      case GateOp::Affine: f.op = UnaryOp::Affine; break;
      case GateOp::LeakyRelu: f.op = UnaryOp::LeakyRelu; break;
      case GateOp::HardSigmoid: f.op = UnaryOp::HardSigmoid; break;
      case GateOp::Elu: f = {UnaryOp::Elu, alpha, 1}; break;
      case GateOp::Softsign: f.op = UnaryOp::Softsign; break;
      case GateOp::Softplus: f.op = UnaryOp::Softplus; break;
      case GateOp::Clamp: f.op = UnaryOp::Clamp; break;
      case GateOp::ThresholdedRelu:
        for (std::size_t i = 0; i < cells; ++i) {
          y[i] = x[i] > alpha ? x[i] : 0;
        }
        return;
      case GateOp::ScaledTanh:
        activate(micro, {UnaryOp::Affine, beta}, x, y, cells);
        activate(micro, f, y, y, cells);
        f = {UnaryOp::Affine, alpha};
        x = y;
        break;
    }
    activate(micro, f, x, y, cells);
  }
};

}  // namespace inlay::detail
