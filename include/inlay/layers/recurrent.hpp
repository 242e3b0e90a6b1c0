// Recurrent: a plain RNN, a GRU or an LSTM over a whole sequence, with ONNX's layouts and formulas.
#pragma once

#include <array>

#include "inlay/core/layer.hpp"

namespace inlay {

/// The gates lie one after the other in each weight tensor.
enum class RecurrentCell : std::uint8_t {
  Plain,  ///< One gate.
  Gru,    ///< Update, reset, hidden.
  Lstm,   ///< Input, output, forget, cell.
};

constexpr const char* enum_names(RecurrentCell /*tag*/) { return "Plain Gru Lstm"; }

enum class Direction : std::uint8_t { Forward, Reverse, Bidirectional };

constexpr const char* enum_names(Direction /*tag*/) { return "Forward Reverse Bidirectional"; }

/// The numbers are stored in files: append only.
enum class GateOp : std::uint8_t {
  Default,  ///< Sigmoid as the first function of a GRU or an LSTM, and otherwise Tanh.
  Sigmoid,
  Tanh,
  Relu,
  Affine,           ///< alpha * x + beta
  LeakyRelu,        ///< x < 0 ? alpha * x : x
  ThresholdedRelu,  ///< x > alpha ? x : 0
  ScaledTanh,       ///< alpha * tanh(beta * x)
  HardSigmoid,      ///< alpha * x + beta, clamped to [0, 1]
  Elu,              ///< x < 0 ? alpha * (exp(x) - 1) : x
  Softsign,
  Softplus,
  Clamp,  ///< min(max(x, alpha), beta)
};

constexpr const char* enum_names(GateOp /*tag*/) {
  return "Default Sigmoid Tanh Relu Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus "
         "Clamp";
}

struct GateFunction {
  GateOp op = GateOp::Default;
  float alpha = 0;
  float beta = 0;
};

/// With T steps, D directions, G gates, H cells and O outputs (H, unless there is a projection):
/// Inputs: x [T, N, I], input weights [D, G * H, I], recurrent weights [D, G * H, O], biases [D, 2 * G * H]?,
/// lengths [N]?, initial output [D, N, O]?; and for an LSTM: initial cell [D, N, H]?, peepholes [D, 3 * H]?,
/// projection [D, O, H]?, projection bias [D, O]?, norm scales [D, G * H]?, weight scales [2, D, G * H]?,
/// weight zero points [2, D, G * H]?.
/// With norm scales, each gate is layer-normalised and scaled before its biases are added.
/// With the last two, the input weights and the recurrent weights are int8 or uint8, as the zero points are. A weight
/// stands for (weight - zero point) * scale, with those of the input weights first.
/// Outputs: every step's output [T, D, N, O], zero past a sequence's length; the last one [D, N, O]; and the last cell
/// [D, N, H] of an LSTM. The later outputs may be left off.
struct Recurrent {
  static constexpr LayerTraits traits{.id = 64, .name = "Recurrent", .inputs = {3, 13}, .outputs = {1, 3}};

  enum Input : std::uint8_t {
    X,
    InputWeights,
    RecurrentWeights,
    Biases,
    Lengths,
    InitialOutput,
    InitialCell,
    Peepholes,
    Projection,
    ProjectionBias,
    NormScales,
    WeightScales,
    WeightZeroPoints,
  };

  RecurrentCell cell = RecurrentCell::Lstm;
  Direction direction = Direction::Forward;
  /// Bounds the gates before their functions apply. For all three clips, 0 means none.
  float clip = 0;
  /// The LSTM's forget gate is one minus its input gate.
  bool input_forget = false;
  /// The GRU's reset gate applies after the recurrent weights instead of before them.
  bool linear_before_reset = false;
  /// f, g and h of the first direction, then those of the second. A GRU uses no h, and a plain cell only f.
  std::array<GateFunction, 6> functions{};
  float cell_clip = 0;
  float projection_clip = 0;
  float norm_epsilon = 1e-8F;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "cell", cell);
    field(2, "direction", direction);
    field(3, "clip", clip);
    field(4, "input_forget", input_forget);
    field(5, "linear_before_reset", linear_before_reset);
    field(6, "cell_clip", cell_clip);
    field(7, "projection_clip", projection_clip);
    field(8, "norm_epsilon", norm_epsilon);
    constexpr std::array names{"f",  "f_alpha",  "f_beta",  "g",  "g_alpha",  "g_beta",  "h",  "h_alpha",  "h_beta",
                               "f2", "f2_alpha", "f2_beta", "g2", "g2_alpha", "g2_beta", "h2", "h2_alpha", "h2_beta"};
    for (std::size_t i = 0; i < functions.size(); ++i) {
      const int id = 10 + 3 * static_cast<int>(i);
      field(id, names[3 * i], functions[i].op);
      field(id + 1, names[3 * i + 1], functions[i].alpha);
      field(id + 2, names[3 * i + 2], functions[i].beta);
    }
  }

  [[nodiscard]] constexpr std::int64_t directions() const { return direction == Direction::Bidirectional ? 2 : 1; }
  [[nodiscard]] constexpr std::int64_t gates() const {
    return cell == RecurrentCell::Lstm ? 4 : (cell == RecurrentCell::Gru ? 3 : 1);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(in.expect_float(X, "the input"));
    if (in.has(WeightScales) != in.has(WeightZeroPoints)) {
      return detail::malformed("quantized weights need both scales and zero points");
    }
    const DType bytes = in.type(InputWeights) == DType::UInt8 ? DType::UInt8 : DType::Int8;
    for (std::size_t i = InputWeights; i < in.input_count(); ++i) {
      const bool is_quantized = in.has(WeightScales) && (i <= RecurrentWeights || i == WeightZeroPoints);
      INLAY_TRY(i == Lengths ? in.expect_integer(i, roles[i])
                             : in.expect_type(i, roles[i], is_quantized ? bytes : in.type(X)));
      if (i >= InitialCell && in.has(i) && cell != RecurrentCell::Lstm) {
        return detail::malformed("only an LSTM takes {}", roles[i]);
      }
    }
    if (in.output_count() == 3 && cell != RecurrentCell::Lstm) {
      return detail::malformed("only an LSTM has a third output");
    }
    if (in.has(ProjectionBias) && !in.has(Projection)) {
      return detail::malformed("there is a projection bias, but no projection");
    }
    return clip >= 0 && cell_clip >= 0 && projection_clip >= 0 ? Status() : detail::malformed("a clip is negative");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    for (std::size_t i = X; i <= RecurrentWeights; ++i) {
      INLAY_TRY(in.expect_rank(i, roles[i], 3, 3));
    }
    const Shape& x = in.shape(X);
    const std::int64_t d = directions();
    const std::int64_t width = in.shape(RecurrentWeights)[2];
    const std::int64_t cells = in.has(Projection) ? in.shape(Projection).at_or(2, dynamic) : width;
    const auto times = [&](std::int64_t factor) { return detail::extent_product(cells, factor); };
    const std::array<Shape, 13> expected{x,
                                         {d, times(gates()), x[2]},
                                         {d, times(gates()), width},
                                         {d, times(2 * gates())},
                                         {x[1]},
                                         {d, x[1], width},
                                         {d, x[1], cells},
                                         {d, times(3)},
                                         {d, width, cells},
                                         {d, width},
                                         {d, times(gates())},
                                         {2, d, times(gates())},
                                         {2, d, times(gates())}};
    for (std::size_t i = InputWeights; i < expected.size(); ++i) {
      INLAY_TRY(in.expect_shape(i, roles[i], expected[i]));
    }
    for (std::size_t i = 1; i < in.output_count(); ++i) {
      in.output(i).shape = expected[i == 1 ? InitialOutput : InitialCell];
    }
    return in.yield({x[0], d, x[1], width});
  }

 private:
  static constexpr std::array roles{"the input",
                                    "the input weight tensor",
                                    "the recurrent weight tensor",
                                    "the bias tensor",
                                    "the list of lengths",
                                    "the initial output",
                                    "the initial cell",
                                    "the peephole tensor",
                                    "the projection",
                                    "the projection bias",
                                    "the norm scale tensor",
                                    "the weight scale tensor",
                                    "the weight zero point tensor"};
};

}  // namespace inlay
