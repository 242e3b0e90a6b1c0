// CpuRef's Recurrent: ONNX's formulas in double, for one sequence and one step at a time.
#pragma once

#include <cmath>
#include <numeric>

#include "inlay/backends/reference/elements.hpp"
#include "inlay/layers/recurrent.hpp"

namespace inlay {
namespace detail::reference {

/// `usual` is what GateOp::Default stands for.
inline double gate_value(const GateFunction& f, GateOp usual, double x) {
  switch (f.op == GateOp::Default ? usual : f.op) {
    case GateOp::Sigmoid: return 1 / (1 + std::exp(-x));
    case GateOp::Relu: return std::max(x, 0.0);
    case GateOp::Affine: return f.alpha * x + f.beta;
    case GateOp::LeakyRelu: return x < 0 ? f.alpha * x : x;
    case GateOp::ThresholdedRelu: return x > f.alpha ? x : 0;
    case GateOp::ScaledTanh: return f.alpha * std::tanh(f.beta * x);
    case GateOp::HardSigmoid: return std::clamp(f.alpha * x + f.beta, 0.0, 1.0);
    case GateOp::Elu: return x < 0 ? f.alpha * std::expm1(x) : x;
    case GateOp::Softsign: return x / (1 + std::fabs(x));
    case GateOp::Softplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x)));
    case GateOp::Clamp: return std::min<double>(std::max<double>(x, f.alpha), f.beta);
    default: return std::tanh(x);
  }
}

struct RecurrentSizes {
  Recurrent layer;
  DType length_type;
  DType weight_type;
  std::size_t results;
  std::size_t steps;
  std::size_t batch;
  std::size_t inputs;
  std::size_t cells;
  std::size_t outputs;

  /// The output, the cell, four gates and a spare vector.
  [[nodiscard]] std::size_t scratch_doubles() const { return outputs + 6 * cells; }
};

/// One sequence of the batch, in one direction.
class Sequence {
 public:
  Sequence(const RecurrentSizes& sizes, const Operands& io, std::size_t direction, std::size_t number)
      : sizes_(sizes),
        layer_(sizes.layer),
        io_(io),
        direction_(direction),
        number_(number),
        output_(io.scratch<double>(), extent(sizes.outputs)),
        cell_(cells_at(0)) {}

  void run(std::size_t length) {
    const std::size_t place = direction_ * sizes_.batch + number_;
    load(output_, Recurrent::InitialOutput, place);
    load(cell_, Recurrent::InitialCell, place);
    const bool backwards = direction_ == 1 || layer_.direction == Direction::Reverse;
    const std::size_t per_step = static_cast<std::size_t>(layer_.directions()) * sizes_.batch;
    for (std::size_t i = 0; i < sizes_.steps; ++i) {
      const std::size_t time = backwards && i < length ? length - 1 - i : i;
      if (i < length) {
        step(io_.input<float>(0) + (time * sizes_.batch + number_) * sizes_.inputs);
        result(0, time * per_step + place, output_.size()) = output_.cast<float>();
      } else {
        result(0, time * per_step + place, output_.size()).setZero();
      }
    }
    for (std::size_t i = 1; i < sizes_.results; ++i) {
      const Doubles& state = i == 1 ? output_ : cell_;
      result(i, place, state.size()) = state.cast<float>();
    }
  }

 private:
  using Doubles = Eigen::Map<Eigen::ArrayXd>;
  using Floats = Eigen::Map<const Eigen::ArrayXf>;

  static Eigen::Index extent(std::size_t size) { return static_cast<Eigen::Index>(size); }

  /// The vectors of `cells` doubles in the scratch: 0 is the cell, 1 to 4 are the gates, and 5 is spare.
  [[nodiscard]] Doubles cells_at(std::size_t which) const {
    return {io_.scratch<double>() + sizes_.outputs + which * sizes_.cells, extent(sizes_.cells)};
  }

  /// Row `row` of an input whose rows have `size` elements.
  [[nodiscard]] Floats row_of(std::size_t input, std::size_t row, Eigen::Index size) const {
    return {io_.input<float>(input) + extent(row) * size, size};
  }

  [[nodiscard]] Eigen::Map<Eigen::ArrayXf> result(std::size_t output, std::size_t row, Eigen::Index size) const {
    return {io_.output<float>(output) + extent(row) * size, size};
  }

  [[nodiscard]] bool has(std::size_t input) const { return io_.input(input) != nullptr; }

  void load(Doubles& to, std::size_t input, std::size_t row) const {
    to.setZero();
    add_row(to, input, row);
  }

  void add_row(Doubles& to, std::size_t input, std::size_t row) const {
    if (has(input)) {
      to += row_of(input, row, to.size()).cast<double>();
    }
  }

  /// to += W x, where W is matrix `matrix` of an input.
  template <class Array>
  void add_product(Doubles& to, std::size_t input, std::size_t matrix, const Array& x) const {
    const std::size_t first = matrix * static_cast<std::size_t>(to.size());
    for (Eigen::Index i = 0; i < to.size(); ++i) {
      const std::size_t row = first + static_cast<std::size_t>(i);
      if (!has(Recurrent::WeightScales) || input == Recurrent::Projection) {
        to[i] += (row_of(input, row, x.size()).template cast<double>() * x.template cast<double>()).sum();
        continue;
      }
      const std::size_t rows = static_cast<std::size_t>(layer_.directions()) * gates() * sizes_.cells;
      const std::size_t scaled = input == Recurrent::InputWeights ? row : rows + row;
      for (Eigen::Index k = 0; k < x.size(); ++k) {
        const double steps = byte_at(input, static_cast<std::size_t>(extent(row) * x.size() + k)) -
                             byte_at(Recurrent::WeightZeroPoints, scaled);
        to[i] += steps * io_.input<float>(Recurrent::WeightScales)[scaled] * x[k];
      }
    }
  }

  [[nodiscard]] double byte_at(std::size_t input, std::size_t index) const {
    return sizes_.weight_type == DType::Int8 ? io_.input<std::int8_t>(input)[index]
                                             : io_.input<std::uint8_t>(input)[index];
  }

  /// Which matrix or row of the weights belongs to a gate, and which two rows of the biases.
  [[nodiscard]] std::size_t gates() const { return static_cast<std::size_t>(layer_.gates()); }
  [[nodiscard]] std::size_t weights_of(std::size_t gate) const { return direction_ * gates() + gate; }
  [[nodiscard]] std::size_t input_bias_of(std::size_t gate) const { return 2 * direction_ * gates() + gate; }
  [[nodiscard]] std::size_t recurrent_bias_of(std::size_t gate) const { return input_bias_of(gate) + gates(); }

  static void clip(Doubles& x, double bound) {
    if (bound > 0) {
      x = x.unaryExpr([bound](double value) { return std::clamp(value, -bound, bound); });
    }
  }

  /// `function` is 0 for f, 1 for g and 2 for h.
  void activate(Doubles& x, std::size_t function) const {
    const GateOp usual = function == 0 && layer_.cell != RecurrentCell::Plain ? GateOp::Sigmoid : GateOp::Tanh;
    x = x.unaryExpr(
        [&](double value) { return gate_value(layer_.functions[3 * direction_ + function], usual, value); });
  }

  /// function(W x + R h + P * c + biases)
  Doubles gate(std::size_t which, std::size_t function, const Floats& x) {
    Doubles sums = cells_at(1 + which);
    sums.setZero();
    add_product(sums, Recurrent::InputWeights, weights_of(which), x);
    add_product(sums, Recurrent::RecurrentWeights, weights_of(which), output_);
    if (has(Recurrent::Peepholes) && which < 3) {
      sums += row_of(Recurrent::Peepholes, 3 * direction_ + which, sums.size()).cast<double>() * cell_;
    }
    if (has(Recurrent::NormScales)) {
      // Not Eigen's mean(), whose AVX-512 form makes g++ 12 warn in its own intrinsics.
      const auto count = static_cast<double>(sums.size());
      sums -= std::accumulate(sums.begin(), sums.end(), 0.0) / count;
      sums /= std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0) / count + layer_.norm_epsilon);
      sums *= row_of(Recurrent::NormScales, weights_of(which), sums.size()).cast<double>();
    }
    add_row(sums, Recurrent::Biases, input_bias_of(which));
    add_row(sums, Recurrent::Biases, recurrent_bias_of(which));
    clip(sums, layer_.clip);
    activate(sums, function);
    return sums;
  }

  void step(const float* input) {
    const Floats x(input, extent(sizes_.inputs));
    switch (layer_.cell) {
      case RecurrentCell::Plain: output_ = gate(0, 0, x); break;
      case RecurrentCell::Gru: gru_step(x); break;
      case RecurrentCell::Lstm: lstm_step(x); break;
    }
  }

  void gru_step(const Floats& x) {
    const Doubles update = gate(0, 0, x);
    const Doubles reset = gate(1, 0, x);
    Doubles hidden = cells_at(3);
    load(hidden, Recurrent::Biases, recurrent_bias_of(2));
    if (layer_.linear_before_reset) {
      add_product(hidden, Recurrent::RecurrentWeights, weights_of(2), output_);
      hidden *= reset;
    } else {
      add_product(hidden, Recurrent::RecurrentWeights, weights_of(2), reset * output_);
    }
    add_product(hidden, Recurrent::InputWeights, weights_of(2), x);
    add_row(hidden, Recurrent::Biases, input_bias_of(2));
    clip(hidden, layer_.clip);
    activate(hidden, 1);
    output_ = (1 - update) * hidden + update * output_;
  }

  void lstm_step(const Floats& x) {
    const Doubles admit = gate(0, 0, x);
    Doubles keep = gate(2, 0, x);
    if (layer_.input_forget) {
      keep = 1 - admit;
    }
    cell_ = keep * cell_ + admit * gate(3, 1, x);
    clip(cell_, layer_.cell_clip);
    Doubles hidden = cells_at(5);
    hidden = cell_;
    activate(hidden, 2);
    hidden *= gate(1, 0, x);
    if (!has(Recurrent::Projection)) {
      output_ = hidden;
      return;
    }
    load(output_, Recurrent::ProjectionBias, direction_);
    add_product(output_, Recurrent::Projection, direction_, hidden);
    clip(output_, layer_.projection_clip);
  }

  const RecurrentSizes& sizes_;
  const Recurrent& layer_;
  const Operands& io_;
  std::size_t direction_;
  std::size_t number_;
  Doubles output_;
  Doubles cell_;
};

}  // namespace detail::reference

template <>
struct Kernel<Recurrent, CpuRef> {
  using Params = detail::reference::RecurrentSizes;

  static Status configure(const Recurrent& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    p = {.layer = layer,
         .length_type = setup.has(Recurrent::Lengths) ? setup.type(Recurrent::Lengths) : DType::Int64,
         .weight_type = setup.type(Recurrent::InputWeights),
         .results = setup.output_count(),
         .steps = x.count(0, 1),
         .batch = x.count(1, 2),
         .inputs = x.count(2),
         .cells = static_cast<std::size_t>(setup.shape(Recurrent::InputWeights)[1] / layer.gates()),
         .outputs = setup.output().shape.count(3)};
    if (p.cells == 0 || p.outputs == 0) {
      return detail::unsupported("a layer with no cells or no outputs is not supported");
    }
    setup.request_scratch(p.scratch_doubles() * sizeof(double));
    return setup.require_float32();
  }

  static Fault run(const Params& p, const Operands& io) {
    const auto steps = static_cast<std::int64_t>(p.steps);
    const void* lengths = io.input(Recurrent::Lengths);
    for (std::size_t number = 0; number < p.batch; ++number) {
      const auto length =
          lengths != nullptr ? detail::load_element<std::int64_t>(p.length_type, lengths, number) : steps;
      if (length < 0 || length > steps) {
        return {"a sequence has length {}, but the input has {} steps", length, steps};
      }
      for (std::size_t direction = 0; direction < static_cast<std::size_t>(p.layer.directions()); ++direction) {
        detail::reference::Sequence(p, io, direction, number).run(static_cast<std::size_t>(length));
      }
    }
    return {};
  }
};

}  // namespace inlay
