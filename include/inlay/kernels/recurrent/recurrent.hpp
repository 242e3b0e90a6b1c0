// Recurrent, in float32. One product takes all steps' inputs at once; only the recurrent weights wait for each step.
#pragma once

#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/kernels/recurrent/cell.hpp"

namespace inlay {
namespace detail {

/// The weight matrices of one direction, and where they lie once packed.
struct RecurrentMatrices {
  /// A GRU's hidden gate has recurrent weights of its own, since the reset gate comes between.
  enum Role : std::uint8_t { Input, Feedback, Hidden, Projection };

  struct Matrix {
    std::size_t input = 0;
    /// In floats: its start in that input, the distance to the next direction's, and its start when packed.
    std::size_t start = 0;
    std::size_t pitch = 0;
    std::size_t packed = 0;
    std::size_t columns = 0;
    std::size_t depth = 0;
  };

  GemmTile tile{};
  std::array<Matrix, 4> matrices{};
  std::size_t directions = 1;
  /// Floats for each direction.
  std::size_t packed_size = 0;
  /// Of the input weights and the recurrent weights, which are widened as they are packed.
  DType weight_type = DType::Float32;

  [[gnu::cold, gnu::noinline]] static RecurrentMatrices of(const Recurrent& layer, const Inputs& in,
                                                           const GemmTile& tile) {
    RecurrentMatrices result{.tile = tile,
                             .directions = static_cast<std::size_t>(layer.directions()),
                             .weight_type = in.type(Recurrent::InputWeights)};
    const auto add = [&](Role role, std::size_t input, std::size_t first, std::size_t columns) {
      const std::size_t depth = in.shape(input).count(2);
      result.matrices[role] = {input, first * depth, in.shape(input).count(1), result.packed_size, columns, depth};
      result.packed_size += packed_gemm_size(tile, columns, depth);
    };
    const std::size_t sums = in.shape(Recurrent::InputWeights).count(1, 2);
    const std::size_t hidden = layer.cell == RecurrentCell::Gru ? sums / 3 : 0;
    add(Input, Recurrent::InputWeights, 0, sums);
    add(Feedback, Recurrent::RecurrentWeights, 0, sums - hidden);
    add(Hidden, Recurrent::RecurrentWeights, sums - hidden, hidden);
    if (in.has(Recurrent::Projection)) {
      add(Projection, Recurrent::Projection, 0, in.shape(Recurrent::Projection).count(1, 2));
    }
    return result;
  }

  [[gnu::noinline]] void pack(const void* const* inputs, float* packed) const {
    for (std::size_t direction = 0; direction < directions; ++direction, packed += packed_size) {
      for (const Matrix& m : matrices) {
        if (weight_type != DType::Float32 && m.input != Recurrent::Projection && m.columns != 0) {
          pack_quantized(inputs, m, direction, packed + m.packed);
          continue;
        }
        const float* weights = static_cast<const float*>(inputs[m.input]) + m.start + direction * m.pitch;
        pack_gemm<float>(tile, m.columns, m.depth, {weights, m.depth, 1}, packed + m.packed);
      }
    }
  }

 private:
  /// Only an LSTM has such weights, so the matrix is all of its input's rows for that direction.
  [[gnu::cold]] void pack_quantized(const void* const* inputs, const Matrix& m, std::size_t direction,
                                    float* packed) const {
    std::fill_n(packed, packed_gemm_size(tile, m.columns, m.depth), 0.0F);
    const std::size_t first_row = ((m.input - Recurrent::InputWeights) * directions + direction) * m.columns;
    for (std::size_t column = 0; column < m.columns; ++column) {
      const float scale = static_cast<const float*>(inputs[Recurrent::WeightScales])[first_row + column];
      const auto zero_point =
          load_element<std::int64_t>(weight_type, inputs[Recurrent::WeightZeroPoints], first_row + column);
      const PanelColumn place = PanelColumn::of<float>(tile, m.columns, m.depth, column);
      for (std::size_t k = 0; k < m.depth; ++k) {
        const auto weight =
            load_element<std::int64_t>(weight_type, inputs[m.input], direction * m.pitch + column * m.depth + k);
        packed[place.first + k * place.stride] = static_cast<float>(weight - zero_point) * scale;
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Recurrent, Backend> {
  struct Params {
    Recurrent layer;
    detail::RecurrentMatrices weights;
    DType length_type;
    bool prepacked;
    std::size_t outputs;
    std::size_t steps;
    std::size_t batch;
    std::size_t cells;
    std::size_t width;
    /// Of all gates.
    std::size_t sums;
    /// By role. A product that is left out has no rows.
    std::array<detail::Blocking, 4> blockings{};
  };

  [[gnu::cold]] static Status pack(const Recurrent& layer, Packing& packing) {
    if (packing.type(0) != DType::Float32 || !packing.known(Recurrent::InputWeights) ||
        !packing.known(Recurrent::RecurrentWeights) || !packing.absent_or_known(Recurrent::Projection) ||
        !packing.absent_or_known(Recurrent::WeightScales) || !packing.absent_or_known(Recurrent::WeightZeroPoints) ||
        !shapes_fit_packing(packing)) {
      return {};
    }
    const Matrices weights = Matrices::of(layer, packing, packing.target().floats);
    std::array<const void*, Recurrent::traits.inputs.most> inputs{};
    std::uint32_t sources = 0;
    for (const Recurrent::Input input : {Recurrent::InputWeights, Recurrent::RecurrentWeights, Recurrent::Projection,
                                         Recurrent::WeightScales, Recurrent::WeightZeroPoints}) {
      if (packing.has(input)) {
        inputs[input] = packing.data(input);
        sources |= 1U << input;
      }
    }
    const std::size_t bytes = weights.directions * weights.packed_size * sizeof(float);
    return packing.pack_as(
        detail::PackedLayout::of(detail::PackedFormat::RecurrentPanels, weights.tile, sources, bytes),
        [&](std::byte* packed) { weights.pack(inputs.data(), reinterpret_cast<float*>(packed)); });
  }

  [[gnu::cold]] static Status configure(const Recurrent& layer, Setup& setup, Params& p) {
    INLAY_TRY(setup.require_float32());
    const Shape& y = setup.output().shape;
    const std::size_t sums = setup.shape(Recurrent::InputWeights).count(1, 2);
    p = {layer,
         Matrices::of(layer, setup, setup.target().floats),
         setup.has(Recurrent::Lengths) ? setup.type(Recurrent::Lengths) : DType::Int64,
         setup.packed() != nullptr,
         setup.output_count(),
         y.count(0, 1),
         y.count(2, 3),
         sums / static_cast<std::size_t>(layer.gates()),
         y.count(3),
         sums};
    const auto most_rows = static_cast<std::uint64_t>(detail::max_elements) / std::max<std::size_t>(sums, 1);
    if (sums == 0 || p.width == 0 || std::uint64_t{p.steps} * p.batch > most_rows) {
      return detail::unsupported("{} steps of {} sequences with {} cells are not supported", p.steps, p.batch, p.cells);
    }
    for (std::size_t role = 0; role < p.blockings.size(); ++role) {
      const Matrices::Matrix& m = p.weights.matrices[role];
      if (const std::size_t rows = p.batch * (role == Matrices::Input ? p.steps : 1); rows != 0 && m.columns != 0) {
        p.blockings[role] = detail::Blocking::of(setup.target(), rows, m.columns, m.depth);
      }
    }
    const std::size_t packed = !p.prepacked ? p.weights.directions * p.weights.packed_size : 0;
    setup.request_scratch((packed + p.steps * p.batch * sums + p.batch * (2 * p.width + 3 * p.cells)) * sizeof(float));
    setup.name_kernel("gemm");
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    for (std::size_t n = 0; n < p.batch; ++n) {
      if (const std::int64_t steps = length(p, io, n); steps < 0 || steps > static_cast<std::int64_t>(p.steps)) {
        return {"a sequence has length {}, but the input has {} steps", steps, static_cast<std::int64_t>(p.steps)};
      }
    }
    const float* packed = io.packed<float>();
    auto* scratch = io.scratch<float>();
    if (!p.prepacked) {
      p.weights.pack(io.inputs, scratch);
      packed = std::exchange(scratch, scratch + p.weights.directions * p.weights.packed_size);
    }
    for (std::size_t direction = 0; direction < p.weights.directions; ++direction) {
      Pass(p, io, direction, packed, scratch).run();
    }
    return {};
  }

 private:
  using Micro = detail::MicroKernelsOf<Backend>;
  using Matrices = detail::RecurrentMatrices;
  using Math = detail::RecurrentMath<Micro>;

  /// The shape rule, which vouches for the weights, is skipped while any input's rank is unknown.
  static bool shapes_fit_packing(const Inputs& in) {
    for (std::size_t i = 0; i < in.input_count(); ++i) {
      if (in.has(i) && !in.shape(i).ranked()) {
        return false;
      }
    }
    return true;
  }

  static std::int64_t length(const Params& p, const Operands& io, std::size_t n) {
    const void* lengths = io.input(Recurrent::Lengths);
    return lengths != nullptr ? detail::load_element<std::int64_t>(p.length_type, lengths, n)
                              : static_cast<std::int64_t>(p.steps);
  }

  /// One direction. Every sequence takes every step, and the result is dropped where it is past its length.
  class Pass {
   public:
    Pass(const Params& p, const Operands& io, std::size_t direction, const float* packed, float* scratch)
        : p_(p),
          io_(io),
          direction_(direction),
          packed_(packed),
          math_{detail::micro_kernels<Backend>(io),
                p.layer,
                direction,
                p.cells,
                share(Recurrent::Biases, 2 * p.sums),
                share(Recurrent::Peepholes, 3 * p.cells),
                share(Recurrent::NormScales, p.sums)},
          output_(scratch),
          projected_(output_ + p.batch * p.width),
          cell_(projected_ + p.batch * p.width),
          before_(cell_ + p.batch * p.cells),
          after_(before_ + p.batch * p.cells),
          sums_(after_ + p.batch * p.cells) {}

    void run() const {
      initialise(output_, Recurrent::InitialOutput, p_.batch * p_.width);
      initialise(cell_, Recurrent::InitialCell, p_.batch * p_.cells);
      multiply(Matrices::Input, io_.input<float>(0), sums_, p_.sums, false);
      const bool backwards = direction_ == 1 || p_.layer.direction == Direction::Reverse;
      for (std::size_t i = 0; i < p_.steps; ++i) {
        step(backwards ? p_.steps - 1 - i : i);
      }
      for (std::size_t i = 1; i < p_.outputs; ++i) {
        const std::size_t size = p_.batch * (i == 1 ? p_.width : p_.cells);
        std::copy_n(i == 1 ? output_ : cell_, size, io_.output<float>(i) + direction_ * size);
      }
    }

   private:
    /// This direction's part of an optional input.
    [[nodiscard]] const float* share(std::size_t input, std::size_t size) const {
      return io_.input(input) != nullptr ? io_.input<float>(input) + direction_ * size : nullptr;
    }

    void initialise(float* state, std::size_t input, std::size_t size) const {
      const float* initial = share(input, size);
      initial != nullptr ? std::copy_n(initial, size, state) : std::fill_n(state, size, 0.0F);
    }

    [[gnu::noinline]] void multiply(Matrices::Role role, const float* x, float* y, std::size_t stride,
                                    bool adds) const {
      const Matrices::Matrix& m = p_.weights.matrices[role];
      if (p_.blockings[role].rows != 0) {
        const float* weights = packed_ + direction_ * p_.weights.packed_size + m.packed;
        detail::multiply(math_.micro, p_.blockings[role], {x, m.depth, weights, y, stride, adds ? y : nullptr, stride},
                         io_);
      }
    }

    void step(std::size_t time) const {
      const std::size_t cells = p_.cells;
      const bool projects = p_.weights.matrices[Matrices::Projection].columns > 0;
      const auto active = [&](std::size_t n) { return static_cast<std::int64_t>(time) < length(p_, io_, n); };
      float* sums = sums_ + time * p_.batch * p_.sums;
      multiply(Matrices::Feedback, output_, sums, p_.sums, true);
      if (p_.layer.cell == RecurrentCell::Gru) {
        for (std::size_t n = 0; n < p_.batch; ++n) {
          math_.gru_gates(sums + n * p_.sums);
          math_.micro.multiply_rows(before_ + n * cells, cells, output_ + n * cells, sums + n * p_.sums + cells);
        }
        multiply(Matrices::Hidden, p_.layer.linear_before_reset ? output_ : before_, after_, cells, false);
      }
      for (std::size_t n = 0; n < p_.batch; ++n, sums += p_.sums) {
        if (!active(n)) {
          std::fill_n(before_ + n * cells, cells, 0.0F);
        } else if (p_.layer.cell == RecurrentCell::Lstm) {
          math_.lstm_step(sums, cell_ + n * cells, (projects ? before_ : output_) + n * cells);
        } else if (p_.layer.cell == RecurrentCell::Gru) {
          math_.gru_step(sums, after_ + n * cells, output_ + n * cells);
        } else {
          math_.plain_step(sums, output_ + n * cells);
        }
      }
      if (projects) {
        multiply(Matrices::Projection, before_, projected_, p_.width, false);
      }
      for (std::size_t n = 0; n < p_.batch; ++n) {
        float* y = io_.output<float>() + ((time * p_.weights.directions + direction_) * p_.batch + n) * p_.width;
        if (!active(n)) {
          std::fill_n(y, p_.width, 0.0F);
          continue;
        }
        if (projects) {
          finish_projection(projected_ + n * p_.width, output_ + n * p_.width);
        }
        std::copy_n(output_ + n * p_.width, p_.width, y);
      }
    }

    void finish_projection(float* projected, float* output) const {
      if (const float* bias = share(Recurrent::ProjectionBias, p_.width)) {
        math_.micro.add_rows(projected, p_.width, projected, bias);
      }
      math_.clip(p_.layer.projection_clip, projected, p_.width);
      std::copy_n(projected, p_.width, output);
    }

    const Params& p_;
    const Operands& io_;
    std::size_t direction_;
    const float* packed_;
    Math math_;
    float* output_;
    float* projected_;
    float* cell_;
    /// The input of the hidden gate's product or of the projection, and the result of the former.
    float* before_;
    float* after_;
    float* sums_;
  };
};

}  // namespace inlay
