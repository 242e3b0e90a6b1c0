// RealFourier. Pairs of samples are taken as complex numbers, so a transform of half the length does the work, and one
// more pass tells the even samples' spectrum from the odd ones'. All of it happens in the output, with no scratch.
#pragma once

#include <numbers>

#include "inlay/kernels/audio/butterflies.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/audio.hpp"

namespace inlay {
namespace detail {

struct RealFourierKernel {
  /// The table holds `pairs` twiddles, pairs / 2 + 1 more for the last pass, and a uint16 for each pair: its place.
  struct Params {
    DType type;
    bool inverse;
    std::size_t rows;
    std::size_t input_length;
    std::size_t pairs;
    /// How many passes have each radix. They run in this order.
    std::size_t fives;
    std::size_t threes;
    std::size_t twos;
    std::size_t fours;

    [[nodiscard]] std::size_t twiddle_parts() const { return 2 * (pairs + pairs / 2 + 1); }
  };

  [[gnu::cold]] static Status configure(const RealFourier& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    p = {};
    p.type = setup.type(0);
    p.inverse = layer.inverse;
    p.rows = x.count(0, x.rank() - 1);
    p.input_length = x.count(x.rank() - 1);
    p.pairs = static_cast<std::size_t>(layer.length / 2);
    const std::size_t twiddle_bytes = p.twiddle_parts() * size_of(p.type);
    INLAY_TRY_ASSIGN(std::byte* const table,
                     setup.allocate_table<std::byte>(twiddle_bytes + p.pairs * sizeof(std::uint16_t)));
    write_twiddles(p, table);
    plan_passes(p, reinterpret_cast<std::uint16_t*>(table + twiddle_bytes));
    return {};
  }

  /// Inlined down to the passes, so that a generated model links only those of its type and length.
  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    switch (p.type) {
      case DType::Int16: return transform_rows<std::int16_t>(p, io);
      case DType::Int32: return transform_rows<std::int32_t>(p, io);
      default: return transform_rows<float>(p, io);
    }
  }

 private:
  [[gnu::cold]] static void write_twiddles(const Params& p, void* table) {
    const auto pairs = static_cast<double>(p.pairs);
    for (std::size_t part = 0; part < p.twiddle_parts(); ++part) {
      const std::size_t index = part / 2;
      const auto k = static_cast<double>(index < p.pairs ? index : index - p.pairs);
      const double angle = index < p.pairs ? 2 * std::numbers::pi * k / pairs : std::numbers::pi * (k / pairs + 0.5);
      const double real = part % 2 == 0 ? std::cos(angle) : std::sin(p.inverse ? angle : -angle);
      const double most = p.type == DType::Int16 ? INT16_MAX : INT32_MAX;
      store_element(p.type, table, part, p.type == DType::Float32 ? real : std::floor(0.5 + most * real));
    }
  }

  /// A pair's place is its index with the digits reversed, where the lowest digit has the last pass's radix.
  [[gnu::cold]] static void plan_passes(Params& p, std::uint16_t* places) {
    std::size_t rest = p.pairs;
    std::size_t placed = 1;
    places[0] = 0;
    const auto take = [&](std::size_t radix) {
      std::size_t passes = 0;
      for (; rest % radix == 0; ++passes, placed *= radix) {
        rest /= radix;
        for (std::size_t i = placed; i < placed * radix; ++i) {
          places[i] = static_cast<std::uint16_t>(places[i - placed] + rest);
        }
      }
      return passes;
    };
    p.fours = take(4);
    p.twos = take(2);
    p.threes = take(3);
    p.fives = take(5);
  }

  template <class T>
  INLAY_FORCE_INLINE static void transform_rows(const Params& p, const Operands& io) {
    const T* twiddles = io.table<T>();
    const T* last_twiddles = twiddles + 2 * p.pairs;
    const auto* places = reinterpret_cast<const std::uint16_t*>(twiddles + p.twiddle_parts());
    for (std::size_t row = 0; row < p.rows; ++row) {
      const T* x = io.input<T>(0) + row * p.input_length;
      T* y = io.output<T>() + row * 2 * (p.inverse ? p.pairs : p.pairs + 1);
      if (p.inverse) {
        merge_spectra(x, last_twiddles, places, p.pairs, y);
      } else {
        place_samples(x, p.input_length, places, p.pairs, y);
      }
      Butterflies<T> passes{y, twiddles, p.pairs};
      for (std::size_t i = 0; i < p.fives; ++i) {
        passes.join_fives();
      }
      for (std::size_t i = 0; i < p.threes; ++i) {
        passes.join_threes();
      }
      if (p.twos != 0) {
        passes.join_twos();
      }
      for (std::size_t i = 0; i < p.fours; ++i) {
        passes.join_fours(p.inverse);
      }
      if (!p.inverse) {
        split_spectra(last_twiddles, p.pairs, y);
      } else if constexpr (std::is_same_v<T, float>) {
        for (std::size_t i = 0; i < 2 * p.pairs; ++i) {
          y[i] /= static_cast<float>(2 * p.pairs);
        }
      }
    }
  }

  template <class T>
  static void place_samples(const T* x, std::size_t count, const std::uint16_t* places, std::size_t pairs, T* y) {
    for (std::size_t i = 0; i < pairs; ++i) {
      const Phasor<T> pair{{2 * i < count ? x[2 * i] : T{}}, {2 * i + 1 < count ? x[2 * i + 1] : T{}}};
      pair.store(y, places[i]);
    }
  }

  template <class T>
  [[gnu::noinline, gnu::flatten]] static void split_spectra(const T* twiddles, std::size_t pairs, T* y) {
    using Number = Phasor<T>;
    using Part = Sample<T>;
    using Wide = typename Part::Wide;
    const Number ends = Number::load(y, 0).shrunk(2);
    Number{ends.real + ends.imaginary, {}}.store(y, 0);
    Number{ends.real - ends.imaginary, {}}.store(y, pairs);
    for (std::size_t k = 1; k <= pairs / 2; ++k) {
      const Number low = Number::load(y, k).shrunk(2);
      const Number high = Number::load(y, pairs - k).conjugate().shrunk(2);
      const Number even = low + high;
      const Number odd = (low - high) * Number::load(twiddles, k);
      const Wide even_real = even.real.raw;
      const Wide odd_imaginary = odd.imaginary.raw;
      Number{Part::half(even_real + odd.real.raw), Part::half(odd_imaginary + even.imaginary.raw)}.store(y, k);
      Number{Part::half(even_real - odd.real.raw), Part::half(odd_imaginary - even.imaginary.raw)}.store(y, pairs - k);
    }
  }

  template <class T>
  [[gnu::noinline, gnu::flatten]] static void merge_spectra(const T* x, const T* twiddles, const std::uint16_t* places,
                                                            std::size_t pairs, T* y) {
    using Number = Phasor<T>;
    const Sample<T> lowest = Number::load(x, 0).real;
    const Sample<T> highest = Number::load(x, pairs).real;
    Number{lowest + highest, lowest - highest}.shrunk(2).store(y, 0);
    for (std::size_t k = 1; k <= pairs / 2; ++k) {
      const Number low = Number::load(x, k).shrunk(2);
      const Number high = Number::load(x, pairs - k).conjugate().shrunk(2);
      const Number even = low + high;
      const Number odd = (low - high) * Number::load(twiddles, k);
      (even + odd).store(y, places[k]);
      (even - odd).conjugate().store(y, places[pairs - k]);
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<RealFourier, Backend> : detail::RealFourierKernel {};

}  // namespace inlay
