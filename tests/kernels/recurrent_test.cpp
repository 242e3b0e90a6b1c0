#include "inlay/layers/recurrent.hpp"

#include <cmath>

#include "kernels/coordinates.hpp"

namespace inlay::test::recurrent {

using Vector = std::vector<double>;

/// ONNX's formulas, for one sequence in one direction.
struct NaiveSequence {
  const Recurrent& layer;
  const std::vector<Tensor>& in;
  std::int64_t d;
  std::int64_t cells;
  Vector h{};
  Vector c{};

  [[nodiscard]] double at(std::size_t input, const Dims& where) const {
    return in[input] ? element_at(in[input], where) : 0;
  }

  [[nodiscard]] double product(std::size_t input, std::int64_t row, const Vector& with) const {
    double sum = at(Recurrent::Biases, {d, row + (input == Recurrent::InputWeights ? 0 : layer.gates() * cells)});
    for (std::size_t k = 0; k < with.size(); ++k) {
      sum += at(input, {d, row, static_cast<std::int64_t>(k)}) * with[k];
    }
    return sum;
  }

  [[nodiscard]] double clipped(double x) const {
    return layer.clip > 0 ? std::clamp<double>(x, -layer.clip, layer.clip) : x;
  }
  [[nodiscard]] double sigmoid(double x) const { return 1 / (1 + std::exp(-clipped(x))); }

  void step(const Vector& x) {
    const Vector old = h;
    const auto sum = [&](std::int64_t gate, std::int64_t j) {
      return product(Recurrent::InputWeights, gate * cells + j, x) +
             product(Recurrent::RecurrentWeights, gate * cells + j, old);
    };
    Vector reset = old;
    for (std::int64_t j = 0; j < cells && layer.cell == RecurrentCell::Gru; ++j) {
      reset[static_cast<std::size_t>(j)] *= sigmoid(sum(1, j));
    }
    for (std::int64_t j = 0; j < cells; ++j) {
      double& out = h[static_cast<std::size_t>(j)];
      double& cell = c[static_cast<std::size_t>(j)];
      const auto gate = [&](std::int64_t g) {
        return sigmoid(sum(g, j) + at(Recurrent::Peepholes, {d, g * cells + j}) * cell);
      };
      if (layer.cell == RecurrentCell::Plain) {
        out = std::tanh(clipped(sum(0, j)));
      } else if (layer.cell == RecurrentCell::Gru) {
        const double fed = layer.linear_before_reset
                               ? gate(1) * product(Recurrent::RecurrentWeights, 2 * cells + j, old)
                               : product(Recurrent::RecurrentWeights, 2 * cells + j, reset);
        out = gate(0) * out +
              (1 - gate(0)) * std::tanh(clipped(product(Recurrent::InputWeights, 2 * cells + j, x) + fed));
      } else {
        cell = (layer.input_forget ? 1 - gate(0) : gate(2)) * cell + gate(0) * std::tanh(clipped(sum(3, j)));
        out = gate(1) * std::tanh(cell);
      }
    }
  }
};

std::vector<Tensor> naive_outputs(const Recurrent& layer, const std::vector<Tensor>& in) {
  const Shape& x = in[0].shape();
  const Shape state{layer.directions(), x[1], in[Recurrent::RecurrentWeights].shape()[2]};
  const Shape all{x[0], state[0], state[1], state[2]};
  std::array<Vector, 3> results{Vector(all.count()), Vector(), Vector()};
  for (std::int64_t d = 0; d < state[0]; ++d) {
    for (std::int64_t n = 0; n < x[1]; ++n) {
      NaiveSequence sequence{layer, in, d, state[2]};
      for (std::int64_t j = 0; j < state[2]; ++j) {
        sequence.h.push_back(sequence.at(Recurrent::InitialOutput, {d, n, j}));
        sequence.c.push_back(sequence.at(Recurrent::InitialCell, {d, n, j}));
      }
      const std::int64_t length =
          in[Recurrent::Lengths] ? in[Recurrent::Lengths].integer(static_cast<std::size_t>(n)) : x[0];
      for (std::int64_t i = 0; i < length; ++i) {
        const std::int64_t t = d == 1 || layer.direction == Direction::Reverse ? length - 1 - i : i;
        const float* row = in[0].data<float>() + (t * x[1] + n) * x[2];
        sequence.step(Vector(row, row + x[2]));
        std::copy(sequence.h.begin(), sequence.h.end(), &results[0][index_at(all, {t, d, n, 0})]);
      }
      results[1].insert(results[1].end(), sequence.h.begin(), sequence.h.end());
      results[2].insert(results[2].end(), sequence.c.begin(), sequence.c.end());
    }
  }
  std::vector outputs{floats(all, results[0]), floats(state, results[1]), floats(state, results[2])};
  outputs.resize(layer.cell == RecurrentCell::Lstm ? 3 : 2);
  return outputs;
}

std::vector<Tensor> pick_operands(Random& random, const Recurrent& layer) {
  const std::int64_t d = layer.directions();
  const auto cells = pick_one<std::int64_t>(random, {1, 3, 8, 9});
  const std::int64_t sums = layer.gates() * cells;
  const Shape x{random_int(random, 1, 3), pick_one<std::int64_t>(random, {1, 2, 7}), random_int(random, 1, 5)};
  const auto maybe = [&](const Shape& shape, bool allowed) {
    return allowed && random() % 3 != 0 ? random_tensor(random, shape) : Tensor();
  };
  const bool lstm = layer.cell == RecurrentCell::Lstm;
  return {random_tensor(random, x),
          random_tensor(random, {d, sums, x[2]}),
          random_tensor(random, {d, sums, cells}),
          maybe({d, 2 * sums}, true),
          random() % 2 == 0
              ? Tensor()
              : tensor_from(DType::Int32, {x[1]}, [&](const Dims&) { return random_int(random, 0, x[0]); }),
          maybe({d, x[1], cells}, true),
          maybe({d, x[1], cells}, lstm),
          maybe({d, 3 * cells}, lstm)};
}

TEST(Recurrent, MatchesTheFormulasWithWeightsAsInputsOrConstants) {
  Random random(1);
  for (int trial = 0; trial < 36; ++trial) {
    const Recurrent layer{static_cast<RecurrentCell>(trial % 3), static_cast<Direction>(trial / 3 % 3),
                          pick_one(random, {0.0F, 0.7F}), trial / 9 == 1, trial / 18 == 1};
    const std::vector<Tensor> operands = pick_operands(random, layer);
    const std::vector<Tensor> want = naive_outputs(layer, operands);
    expect_layer(layer, operands, want, 1e-5);

    const Graph graph = make_graph({operands[0]}, [&](GraphBuilder& builder, std::vector<ValueId> inputs) {
      for (std::size_t i = 1; i < operands.size(); ++i) {
        inputs.push_back(operands[i] ? builder.constant(operands[i]) : no_value);
      }
      return builder.add_multi(layer, inputs, 1);
    });
    const Outcome packed = run(graph, {operands[0]}, {.backend = backends().back(), .through_file = true}).value();
    EXPECT_TRUE(near(packed.outputs[0], want[0], 1e-5));
    EXPECT_EQ(packed.kernels, std::vector<std::string>{"Recurrent:gemm"});
  }
}

TEST(Recurrent, QuantizedWeightsStandForTheirRealValues) {
  Random random(2);
  for (int trial = 0; trial < 12; ++trial) {
    const Recurrent layer{RecurrentCell::Lstm, static_cast<Direction>(trial % 3)};
    const DType type = trial % 2 == 0 ? DType::Int8 : DType::UInt8;
    const double low = type == DType::Int8 ? -128 : 0;
    std::vector<Tensor> real = pick_operands(random, layer);
    std::vector<Tensor> quantized = real;
    const Shape by_row{2, layer.directions(), real[Recurrent::InputWeights].shape()[1]};
    const Tensor scales = random_tensor(random, by_row, DType::Float32, 0.001, 0.004);
    const Tensor zero_points = random_tensor(random, by_row, type, low, low + 255);
    for (const std::int64_t which : {0, 1}) {
      const auto input = static_cast<std::size_t>(Recurrent::InputWeights + which);
      quantized[input] = random_tensor(random, real[input].shape(), type, low, low + 255);
      real[input] = tensor_from(DType::Float32, real[input].shape(), [&](const Dims& at) {
        const Dims row{which, at[0], at[1]};
        return (element_at(quantized[input], at) - element_at(zero_points, row)) * element_at(scales, row);
      });
    }
    quantized.resize(Recurrent::WeightScales);
    quantized.insert(quantized.end(), {scales, zero_points});
    expect_layer(layer, quantized, naive_outputs(layer, real), 1e-5);
    quantized.pop_back();
    EXPECT_TRUE(fails_with(run_layer(layer, quantized), {"zero points"}));
  }
}

TEST(Recurrent, AppliesEachFunction) {
  const std::vector<std::pair<GateOp, Vector>> cases{
      {GateOp::Relu, {0, 3}},
      {GateOp::Affine, {0, 2.5}},
      {GateOp::LeakyRelu, {-1, 3}},
      {GateOp::ThresholdedRelu, {0, 3}},
      {GateOp::ScaledTanh, {std::tanh(-2) / 2, std::tanh(3) / 2}},
      {GateOp::HardSigmoid, {0, 1}},
      {GateOp::Elu, {std::expm1(-2) / 2, 3}},
      {GateOp::Softsign, {-2 / 3.0, 0.75}},
      {GateOp::Softplus, {std::log1p(std::exp(-2)), std::log1p(std::exp(3))}},
      {GateOp::Clamp, {0.5, 1}}};
  for (const auto& [op, want] : cases) {
    Recurrent layer{RecurrentCell::Plain};
    layer.functions[0] = {op, 0.5F, 1};
    expect_layer(layer, {floats({2, 1, 1}, {-2, 3}), floats({1, 1, 1}, {1}), floats({1, 1, 1}, {0})},
                 {floats({2, 1, 1, 1}, want)}, 1e-6);
  }
}

TEST(Recurrent, ALengthPastTheInputFailsTheRun) {
  const Tensor one = floats({1, 1, 1}, {1});
  EXPECT_TRUE(
      fails_with(run_layer(Recurrent{RecurrentCell::Plain}, {one, one, one, {}, ints({2})}), {"length 2", "1 steps"}));
}

}  // namespace inlay::test::recurrent
