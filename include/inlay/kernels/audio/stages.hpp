// AudioStage: a plain loop for each AudioOp.
#pragma once

#include "inlay/core/fixed_point.hpp"
#include "inlay/kernels/audio/curves.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/audio.hpp"

namespace inlay {
namespace detail {

struct AudioStageKernel {
  struct Params {
    AudioOp op;
    bool in_float;
    bool clamps_noise;
    std::uint32_t shift;
    std::uint32_t factor_bits;
    std::uint32_t scale;
    /// Input 0 is `rows` of `length`. OverlapAdd's rows are `frames` of that.
    std::size_t rows;
    std::size_t frames;
    std::size_t length;
    std::size_t step;
    std::size_t first_bin;
    std::size_t last_bin;
    std::size_t channels;
    std::size_t weights;
  };

  [[gnu::cold]] static Status configure(const AudioStage& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const std::size_t last_axis = x.rank() - 1;
    const std::size_t row_axes = layer.op == AudioOp::OverlapAdd ? last_axis - 1 : last_axis;
    p = {.op = layer.op,
         .in_float = is_float(setup.type(0)),
         .clamps_noise = layer.clamps_noise,
         .shift = static_cast<std::uint32_t>(layer.shift),
         .factor_bits = static_cast<std::uint32_t>(layer.factor_bits),
         .scale = static_cast<std::uint32_t>(layer.scale),
         .rows = x.count(0, row_axes),
         .frames = x.count(row_axes, last_axis),
         .length = x.count(last_axis),
         .step = static_cast<std::size_t>(layer.step),
         .first_bin = static_cast<std::size_t>(layer.first),
         .last_bin = static_cast<std::size_t>(layer.last),
         .channels = setup.output().count(),
         .weights = layer.op == AudioOp::FilterBank ? setup.input(1).count() : 0};
    if (layer.op == AudioOp::Window || layer.op == AudioOp::AutoScale) {
      setup.allow_in_place(0);
    }
    if (layer.op == AudioOp::Log) {
      INLAY_TRY_ASSIGN(std::uint16_t* const table, setup.allocate_table<std::uint16_t>(log_table_size));
      write_log_table(table);
    }
    return {};
  }

  /// Inlined, so that a generated model links only its own stages.
  INLAY_FORCE_INLINE static Fault run(const Params& p, const Operands& io) {
    switch (p.op) {
      case AudioOp::Window: window(p, io); break;
      case AudioOp::AutoScale: auto_scale(p, io); break;
      case AudioOp::Energy: energy(p, io); break;
      case AudioOp::FilterBank: return filter_bank(p, io);
      case AudioOp::SquareRoot: return square_root(p, io);
      case AudioOp::SubtractNoise: subtract_noise(p, io); break;
      case AudioOp::GainControl: gain_control(p, io); break;
      case AudioOp::Log: log(p, io); break;
      case AudioOp::OverlapAdd: p.in_float ? overlap_add<float>(p, io) : overlap_add<std::int16_t>(p, io); break;
    }
    return {};
  }

 private:
  using Short = FixedPoint<std::int16_t>;

  static void window(const Params& p, const Operands& io) {
    const auto* x = io.input<std::int16_t>(0);
    const auto* weights = io.input<std::int16_t>(1);
    auto* y = io.output<std::int16_t>();
    for (std::size_t row = 0; row < p.rows; ++row, x += p.length, y += p.length) {
      for (std::size_t i = 0; i < p.length; ++i) {
        y[i] = Short::saturate(x[i] * weights[i] >> p.shift);
      }
    }
  }

  static void auto_scale(const Params& p, const Operands& io) {
    const auto* x = io.input<std::int16_t>(0);
    // As in TFLite Micro, the magnitude of -32768 wraps, so the search starts again after such a sample.
    std::int16_t peak = 0;
    for (std::size_t i = 0; i < p.length; ++i) {
      peak = x[i] > peak ? x[i] : Short::wrap(std::max<std::int32_t>(-x[i], peak));
    }
    const int bits = peak > 0 ? 14 - highest_bit(static_cast<std::uint32_t>(peak)) : 0;
    for (std::size_t i = 0; i < p.length; ++i) {
      io.output<std::int16_t>()[i] = Short::wrap(x[i] << bits);
    }
    *io.output<std::int32_t>(1) = bits;
  }

  static void energy(const Params& p, const Operands& io) {
    const auto* x = io.input<std::int16_t>(0);
    auto* y = io.output<std::uint32_t>();
    std::fill_n(y, p.first_bin, 0);
    for (std::size_t bin = p.first_bin; bin < p.last_bin; ++bin) {
      const std::int32_t real = x[2 * bin];
      const std::int32_t imaginary = x[2 * bin + 1];
      y[bin] = static_cast<std::uint32_t>(real * real) + static_cast<std::uint32_t>(imaginary * imaginary);
    }
    std::fill(y + p.last_bin, y + p.channels, 0);
  }

  static Fault filter_bank(const Params& p, const Operands& io) {
    const auto* band = io.input<std::uint32_t>(3);
    std::uint64_t rising = 0;
    for (std::size_t i = 0; i <= p.channels; ++i, band += 3) {
      const std::uint32_t first_bin = band[0];
      const std::uint32_t first_weight = band[1];
      const std::uint32_t width = band[2];
      if (std::uint64_t{first_bin} + width > p.length || std::uint64_t{first_weight} + width > p.weights) {
        return {"band {} lies outside the spectrum or the weights", static_cast<std::int64_t>(i)};
      }
      const std::uint32_t* energies = io.input<std::uint32_t>(0) + first_bin;
      std::uint64_t sum = std::exchange(rising, 0);
      for (std::size_t j = 0; j < width; ++j) {
        sum += static_cast<std::uint64_t>(std::int64_t{energies[j]} * io.input<std::int16_t>(1)[first_weight + j]);
        rising += static_cast<std::uint64_t>(std::int64_t{energies[j]} * io.input<std::int16_t>(2)[first_weight + j]);
      }
      if (i > 0) {
        io.output<std::uint64_t>()[i - 1] = sum;
      }
    }
    return {};
  }

  static Fault square_root(const Params& p, const Operands& io) {
    const std::int32_t bits = *io.input<std::int32_t>(1);
    if (bits < 0 || bits > 31) {
      return {"it cannot shift by {} bits, only by 0 to 31", bits};
    }
    for (std::size_t i = 0; i < p.length; ++i) {
      io.output<std::uint32_t>()[i] = nearest_root(io.input<std::uint64_t>(0)[i]) >> bits;
    }
    return {};
  }

  static void subtract_noise(const Params& p, const Operands& io) {
    const auto* factors = io.input<std::uint32_t>(2);
    const std::uint64_t least_share = factors[4];
    for (std::size_t i = 0; i < p.length; ++i) {
      const std::uint64_t new_share = factors[i % 2 * 2];
      const std::uint64_t old_share = factors[i % 2 * 2 + 1];
      const std::uint32_t signal = io.input<std::uint32_t>(0)[i];
      const std::uint32_t fine = signal << p.shift;
      const auto noise =
          static_cast<std::uint32_t>((fine * new_share + io.input<std::uint32_t>(1)[i] * old_share) >> p.factor_bits);
      const std::uint32_t taken = std::min(noise, fine);
      const auto least = static_cast<std::uint32_t>(signal * least_share >> p.factor_bits);
      io.output<std::uint32_t>()[i] = std::max((fine - taken) >> p.shift, least);
      io.output<std::uint32_t>(1)[i] = p.clamps_noise ? taken : noise;
    }
  }

  static void gain_control(const Params& p, const Operands& io) {
    for (std::size_t i = 0; i < p.length; ++i) {
      const auto gain =
          static_cast<std::uint32_t>(gain_for_noise(io.input<std::uint32_t>(1)[i], io.input<std::int16_t>(2)));
      const std::uint64_t ratio = std::uint64_t{io.input<std::uint32_t>(0)[i]} * gain >> p.shift;
      io.output<std::uint32_t>()[i] = compress_ratio(static_cast<std::uint32_t>(ratio));
    }
  }

  static void log(const Params& p, const Operands& io) {
    for (std::size_t i = 0; i < p.length; ++i) {
      const std::uint32_t x = std::max<std::uint32_t>(io.input<std::uint32_t>(0)[i] << p.shift, 1);
      const std::uint32_t scaled = (natural_log(x, io.table<std::uint16_t>()) * p.scale + (1 << 15)) >> 16;
      io.output<std::int16_t>()[i] = static_cast<std::int16_t>(std::min<std::uint32_t>(scaled, INT16_MAX));
    }
  }

  template <class T>
  static void overlap_add(const Params& p, const Operands& io) {
    const std::size_t overlap = p.length - p.step;
    const T* x = io.input<T>(0);
    T* y = io.output<T>();
    for (std::size_t row = 0; row < p.rows; ++row) {
      T* tail = io.output<T>(1) + row * overlap;
      std::copy_n(io.input<T>(1) + row * overlap, overlap, tail);
      for (std::size_t frame = 0; frame < p.frames; ++frame, x += p.length, y += p.step) {
        for (std::size_t i = 0; i < p.length; ++i) {
          (i < p.step ? y[i] : tail[i - p.step]) = mix(i < overlap ? tail[i] : T{}, x[i]);
        }
      }
    }
  }

  static float mix(float a, float b) { return a + b; }
  static std::int16_t mix(std::int16_t a, std::int16_t b) { return Short::saturate(a + b); }
};

}  // namespace detail

template <class Backend>
struct Kernel<AudioStage, Backend> : detail::AudioStageKernel {};

}  // namespace inlay
