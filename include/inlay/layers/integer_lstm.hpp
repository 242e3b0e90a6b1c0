// IntegerLstm: the LSTM of TFLite and NNAPI with int8 inputs and weights, and int16 gates and cell.
#pragma once

#include <array>

#include "inlay/core/layer.hpp"

namespace inlay {

/// The G gates are forget, cell, output and input. With three, the input gate is one minus the forget gate.
/// Inputs: x int8 [T, N, I], input weights int8 [G, H, I], recurrent weights int8 [G, H, O], biases int32 [G, H],
/// initial output int8 [N, O], initial cell int16 [N, H], factors float32 [4 * G + 2], peepholes int16 [G, H]?,
/// projection int8 [O, H]?, projection bias int32 [O]?, norm scales int16 [G, H]?.
/// Each gate has four factors: from its input, recurrent and peephole products to the gate's scale (2^-12, unless it is
/// normalised), and the scale of its norm scales. The last two lead from 2^-30 to the hidden scale, and from the
/// projection's product to the output's.
/// Outputs: every step's output [T, N, O], the last one [N, O], and the last cell [N, H].
struct IntegerLstm {
  static constexpr LayerTraits traits{
      .id = 68, .name = "IntegerLstm", .inputs = {7, 11}, .outputs = {3}, .shape_inputs = 1U << 6};

  enum Input : std::uint8_t {
    X,
    InputWeights,
    RecurrentWeights,
    Biases,
    InitialOutput,
    InitialCell,
    Factors,
    Peepholes,
    Projection,
    ProjectionBias,
    NormScales,
  };

  std::int64_t input_zero_point = 0;
  std::int64_t hidden_zero_point = 0;
  std::int64_t output_zero_point = 0;
  /// The cell's scale is 2^(cell_integer_bits - 15).
  std::int64_t cell_integer_bits = 4;
  /// Bounds on the stored integers. 0 means none.
  std::int64_t cell_clip = 0;
  std::int64_t projection_clip = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "input_zero_point", input_zero_point);
    field(2, "hidden_zero_point", hidden_zero_point);
    field(3, "output_zero_point", output_zero_point);
    field(4, "cell_integer_bits", cell_integer_bits);
    field(5, "cell_clip", cell_clip);
    field(6, "projection_clip", projection_clip);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    using enum DType;
    constexpr std::array types{Int8, Int8, Int8, Int32, Int8, Int16, Float32, Int16, Int8, Int32, Int16};
    for (std::size_t i = 0; i < types.size(); ++i) {
      INLAY_TRY(in.expect_type(i, roles[i], types[i]));
    }
    in.output(2).type = Int16;
    const auto [least, most] = std::minmax({input_zero_point, hidden_zero_point, output_zero_point});
    if (least < -128 || most > 127 || cell_clip < 0 || projection_clip < 0) {
      return detail::malformed("a zero point or a clip is out of range");
    }
    if (cell_integer_bits < 0 || cell_integer_bits > 6) {
      return detail::unsupported("the cell has {} integer bits, expected 0 to 6", cell_integer_bits);
    }
    return {};
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    for (std::size_t i = X; i <= RecurrentWeights; ++i) {
      INLAY_TRY(in.expect_rank(i, roles[i], 3, 3));
    }
    const Shape& x = in.shape(X);
    const std::int64_t gates = in.shape(InputWeights)[0] == 3 ? 3 : 4;
    const std::int64_t cells = in.shape(InputWeights)[1];
    const std::int64_t width = in.has(Projection) ? in.shape(RecurrentWeights)[2] : cells;
    const std::array<Shape, 11> expected{x,
                                         {gates, cells, x[2]},
                                         {gates, cells, width},
                                         {gates, cells},
                                         {x[1], width},
                                         {x[1], cells},
                                         {4 * gates + 2},
                                         {gates, cells},
                                         {width, cells},
                                         {width},
                                         {gates, cells}};
    for (std::size_t i = InputWeights; i < expected.size(); ++i) {
      INLAY_TRY(in.expect_shape(i, roles[i], expected[i]));
    }
    in.output(1).shape = expected[InitialOutput];
    in.output(2).shape = expected[InitialCell];
    return in.yield({x[0], x[1], width});
  }

 private:
  static constexpr std::array roles{"the input",           "the input weight tensor", "the recurrent weight tensor",
                                    "the bias tensor",     "the initial output",      "the initial cell",
                                    "the list of factors", "the peephole tensor",     "the projection",
                                    "the projection bias", "the norm scale tensor"};
};

}  // namespace inlay
