// What a recurrent cell does between its matrix products, for one sequence of the batch.
#pragma once

#include <cmath>

#include "inlay/kernels/elementwise/plain_unary.hpp"
#include "inlay/layers/recurrent.hpp"
#include "inlay/micro/rows/arithmetic.hpp"

namespace inlay::detail {

/// One direction's view of the layer. Its pointers may be null.
template <class V>
struct RecurrentMath {
  const Recurrent& layer;
  std::size_t direction;
  std::size_t cells;
  const float* biases;
  const float* peepholes;
  const float* norm_scales;

  static void clip(float bound, float* x, std::size_t count) {
    if (bound > 0) {
      unary_row<V>(Unary::clamp(-bound, bound), x, x, count);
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
      add_rows<V>(recurrent, cells, recurrent, biases + 5 * cells);
    }
    if (layer.linear_before_reset) {
      multiply_rows<V>(recurrent, cells, recurrent, sums + cells);
    }
    add_rows<V>(hidden, cells, hidden, recurrent);
    finish_gate(2, 1, sums, nullptr);
    const auto mix = [](auto update, auto old, auto fresh) { return V::fma(update, old - fresh, fresh); };
    map_rows<V>(output, cells, mix, sums, output, hidden);
  }

  void lstm_step(float* sums, float* cell, float* output) const {
    float* forget = sums + 2 * cells;
    finish_gate(0, 0, sums, cell);
    if (layer.input_forget) {
      unary_row<V>({UnaryOp::Affine, -1, 1}, sums, forget, cells);
    } else {
      finish_gate(2, 0, sums, cell);
    }
    finish_gate(3, 1, sums, nullptr);
    multiply_rows<V>(cell, cells, cell, forget);
    add_product_of_rows<V>(cell, cells, sums, sums + 3 * cells);
    clip(layer.cell_clip, cell, cells);
    finish_gate(1, 0, sums, cell);
    activate(2, cell, output);
    multiply_rows<V>(output, cells, output, sums + cells);
  }

 private:
  [[gnu::noinline]] void finish_gate(std::size_t gate, std::size_t function, float* sums, const float* cell) const {
    float* x = sums + gate * cells;
    if (peepholes != nullptr && cell != nullptr) {
      add_product_of_rows<V>(x, cells, peepholes + gate * cells, cell);
    }
    if (norm_scales != nullptr) {
      normalize(x);
      multiply_rows<V>(x, cells, x, norm_scales + gate * cells);
    }
    if (biases != nullptr) {
      add_rows<V>(x, cells, x, biases + gate * cells);
    }
    if (biases != nullptr && (layer.cell != RecurrentCell::Gru || gate != 2)) {
      add_rows<V>(x, cells, x, biases + (static_cast<std::size_t>(layer.gates()) + gate) * cells);
    }
    clip(layer.clip, x, cells);
    activate(function, x, x);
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
    unary_row<V>({UnaryOp::Affine, 1, static_cast<float>(-mean)}, x, x, cells);
    unary_row<V>({UnaryOp::Affine, static_cast<float>(1 / std::sqrt(variance + layer.norm_epsilon))}, x, x, cells);
  }

  [[gnu::noinline]] void activate(std::size_t function, const float* x, float* y) const {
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
        unary_row<V>({UnaryOp::Affine, beta}, x, y, cells);
        unary_row<V>(f, y, y, cells);
        f = {UnaryOp::Affine, alpha};
        x = y;
        break;
    }
    unary_row<V>(f, x, y, cells);
  }
};

}  // namespace inlay::detail
