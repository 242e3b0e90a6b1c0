// IntegerLstm, bit for bit as TFLite's reference computes it.
#pragma once

#include "inlay/kernels/dispatch.hpp"
#include "inlay/layers/integer_lstm.hpp"

namespace inlay {
namespace detail {

template <class Backend>
struct IntegerLstmKernel {
  struct Params {
    IntegerLstm layer;
    std::array<FixedFactor, 18> factors;
    /// For each gate, what stands in for a variance of 0.
    std::array<std::int32_t, 4> least_variances;
    std::size_t steps;
    std::size_t batch;
    std::size_t depth;
    std::size_t gates;
    std::size_t cells;
    std::size_t width;
  };

  [[gnu::cold]] static Status configure(const IntegerLstm& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(IntegerLstm::X);
    const Shape& weights = setup.shape(IntegerLstm::RecurrentWeights);
    p = {layer,           {}, {}, x.count(0, 1), x.count(1, 2), x.count(2), weights.count(0, 1), weights.count(1, 2),
         weights.count(2)};
    for (std::size_t i = 0; i < 4 * p.gates + 2; ++i) {
      const auto factor = static_cast<float>(setup.real(IntegerLstm::Factors, i));
      if (!(factor >= 0 && factor < 0x1p18F)) {
        return malformed("factor {} is {}, which is out of range", i, factor);
      }
      p.factors[i] = FixedFactor::of(factor);
      if (i % 4 == 3) {
        p.factors[i].shift += 12;
        p.least_variances[i / 4] = std::max<int>(convert_element<std::int32_t>(10000 * factor), 1);
      }
    }
    setup.request_scratch((5 * round_up(p.cells, lstm_block) + p.depth + p.width) * sizeof(std::int16_t));
    return {};
  }

  [[gnu::noinline]] static void run(const Params& p, const Operands& io) {
    copy_bytes(io.output(1), io.input(IntegerLstm::InitialOutput), p.batch * p.width);
    copy_bytes(io.output(2), io.input(IntegerLstm::InitialCell), p.batch * p.cells * sizeof(std::int16_t));
    std::fill_n(io.scratch<std::int16_t>(), 5 * round_up(p.cells, lstm_block), 0);
    for (std::size_t row = 0; row < p.steps * p.batch; ++row) {
      std::int8_t* output = io.output<std::int8_t>(1) + row % p.batch * p.width;
      step(p, io, io.input<std::int8_t>(0) + row * p.depth, output,
           io.output<std::int16_t>(2) + row % p.batch * p.cells);
      std::copy_n(output, p.width, io.output<std::int8_t>() + row * p.width);
    }
  }

 private:
  using Short = FixedFunctions<std::int16_t>;
  using Long = FixedPoint<std::int32_t>;

  enum Gate : std::uint8_t { Forget, Cell, Output, Input };

  static std::int64_t clipped(std::int64_t x, std::int64_t bound) {
    return bound > 0 ? std::clamp(x, -bound, bound) : x;
  }

  static void centre(const std::int8_t* x, std::int64_t zero_point, std::size_t count, std::int16_t* centred) {
    for (std::size_t i = 0; i < count; ++i) {
      centred[i] = static_cast<std::int16_t>(x[i] - zero_point);
    }
  }

  static void normalize(const Params& p, std::size_t g, const std::int16_t* scales, const std::int32_t* biases,
                        std::int16_t* gate) {
    const auto count = static_cast<std::int64_t>(p.cells);
    std::int64_t sum = 0;
    std::int64_t squares = 0;
    for (std::size_t i = 0; i < p.cells; ++i) {
      sum += gate[i];
      squares += gate[i] * gate[i];
    }
    // The mean has 10 more fractional bits than the gate.
    const std::int64_t mean = sum * 1024 / count;
    const std::int32_t variance = Long::wrap((squares * ((1 << 20) / count) - mean * mean) / (1 << 20));
    const FixedFactor spread = inverse_root_of(variance < 1 ? p.least_variances[g] : variance);
    for (std::size_t i = 0; i < p.cells; ++i) {
      const std::int64_t scaled = std::int64_t{spread.times(Long::wrap(1024 * gate[i] - mean))} * scales[i] + biases[i];
      gate[i] = Short::saturate(p.factors[4 * g + 3].times(Long::wrap((scaled + (scaled > 0 ? 512 : -512)) / 1024)));
    }
  }

  /// `centred` holds the input and then the previous output.
  [[gnu::noinline]] static void open_gate(const Params& p, const Operands& io, std::size_t g,
                                          const std::int16_t* centred, const std::int16_t* cell, std::int16_t* gate) {
    const auto& micro = micro_kernels<Backend>(io);
    const auto* peepholes = io.input<std::int16_t>(IntegerLstm::Peepholes);
    const auto* norm_scales = io.input<std::int16_t>(IntegerLstm::NormScales);
    const auto* biases = io.input<std::int32_t>(IntegerLstm::Biases);
    const std::size_t row = g * p.cells;
    std::fill_n(gate, p.cells, 0);
    micro.add_gate_products({io.input<std::int8_t>(IntegerLstm::InputWeights) + row * p.depth, centred, p.cells,
                             p.depth, norm_scales != nullptr ? nullptr : biases + row, p.factors[4 * g]},
                            gate);
    micro.add_gate_products({io.input<std::int8_t>(IntegerLstm::RecurrentWeights) + row * p.width, centred + p.depth,
                             p.cells, p.width, nullptr, p.factors[4 * g + 1]},
                            gate);
    for (std::size_t i = 0; peepholes != nullptr && i < p.cells; ++i) {
      gate[i] = saturating_add(gate[i], p.factors[4 * g + 2].times(peepholes[row + i] * cell[i]));
    }
    if (norm_scales != nullptr && p.cells > 0) {
      normalize(p, g, norm_scales + g * p.cells, biases + g * p.cells, gate);
    }
    g == Cell ? micro.gate_tanh(gate, p.cells, 3) : micro.gate_sigmoid(gate, p.cells);
  }

  static void step(const Params& p, const Operands& io, const std::int8_t* x, std::int8_t* output, std::int16_t* cell) {
    const auto& micro = micro_kernels<Backend>(io);
    const IntegerLstm& layer = p.layer;
    const auto integer_bits = static_cast<int>(layer.cell_integer_bits);
    const auto gate = [&](std::size_t g) { return io.scratch<std::int16_t>() + g * round_up(p.cells, lstm_block); };
    const auto to_byte = [](std::int64_t value) { return std::clamp<std::int64_t>(value, -128, 127); };
    std::int16_t* hidden = gate(4);
    std::int16_t* centred = gate(5);
    centre(x, layer.input_zero_point, p.depth, centred);
    centre(output, layer.output_zero_point, p.width, centred + p.depth);
    for (std::size_t g = 0; g < p.gates; ++g) {
      if (g != Output) {
        open_gate(p, io, g, centred, cell, gate(g));
      }
    }
    for (std::size_t i = 0; i < p.cells; ++i) {
      const std::int32_t input = p.gates == 4 ? gate(Input)[i] : Short::most - gate(Forget)[i];
      const std::int16_t kept = Short::wrap(Long::shift_right(gate(Forget)[i] * cell[i], 15));
      const std::int16_t added = Short::wrap(Long::shift_right(input * gate(Cell)[i], 15 + integer_bits));
      hidden[i] = cell[i] = static_cast<std::int16_t>(clipped(saturating_add(kept, added), layer.cell_clip));
    }
    open_gate(p, io, Output, centred, cell, gate(Output));
    micro.gate_tanh(hidden, p.cells, integer_bits);
    const auto* projection = io.input<std::int8_t>(IntegerLstm::Projection);
    for (std::size_t i = 0; i < p.cells; ++i) {
      const std::int64_t stored =
          to_byte(p.factors[4 * p.gates].times(gate(Output)[i] * hidden[i]) + layer.hidden_zero_point);
      hidden[i] = static_cast<std::int16_t>(stored - layer.hidden_zero_point);
      if (projection == nullptr) {
        output[i] = static_cast<std::int8_t>(stored);
      }
    }
    if (projection != nullptr) {
      // A result that saturates in 16 bits does so in 8.
      std::fill_n(centred, p.width, 0);
      micro.add_gate_products({projection, hidden, p.width, p.cells,
                               io.input<std::int32_t>(IntegerLstm::ProjectionBias), p.factors[4 * p.gates + 1]},
                              centred);
      for (std::size_t i = 0; i < p.width; ++i) {
        output[i] =
            static_cast<std::int8_t>(clipped(to_byte(centred[i] + layer.output_zero_point), layer.projection_clip));
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerLstm, Backend> : detail::IntegerLstmKernel<Backend> {};

}  // namespace inlay
