// The Fourier kernel. It computes in double, whatever the type, and in O(n log n) for every length.
#pragma once

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/numerical.hpp"

namespace inlay {
namespace detail {

/// Signals are arrays of doubles, with each real part before its imaginary one.
///
/// A length with small factors takes Stockham's algorithm, whose cost is the length times the sum of the factors. Any
/// other takes Bluestein's: with the chirp w[n] = root^(n * n / 2), the transform is w times the convolution of x * w
/// with conj(w), and that is done by transforms of a power of two.
struct FourierKernel {
  struct Params {
    DType type;
    std::size_t signals;
    std::size_t length;
    /// Of the transforms that are computed. Bluestein's are longer than the signal.
    std::size_t padded;
  };

  /// The table holds the roots of unity for `padded`, and for Bluestein the spectrum of conj(w), and then w.
  [[gnu::cold]] static Status configure(const Fourier& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const auto length = static_cast<std::size_t>(x[x.rank() - 2]);
    const std::size_t convolution = std::bit_ceil(2 * length - 1);
    const bool direct = cost_of(length) <= 3 * cost_of(convolution);
    p = {setup.type(0), x.count(0, x.rank() - 2), length, direct ? length : convolution};
    INLAY_TRY_ASSIGN(double* table, setup.allocate_table<double>(direct ? 2 * length : 6 * p.padded));
    const double turn = (layer.inverse ? 2 : -2) * std::numbers::pi;
    for (std::size_t k = 0; k < p.padded; ++k) {
      set_angle(table + 2 * k, turn * static_cast<double>(k) / static_cast<double>(p.padded));
    }
    if (!direct) {
      tabulate_chirp(p, turn, table);
    }
    setup.request_scratch(0, 4 * p.padded * sizeof(double));
    setup.name_kernel(direct ? "stockham" : "bluestein");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    io.parallel(p.signals, p.signals * p.padded * 64, [&](std::size_t number, std::size_t worker) {
      Halves halves{io.worker_scratch<double>(worker), io.worker_scratch<double>(worker) + 2 * p.padded};
      const auto first = static_cast<std::ptrdiff_t>(2 * number * p.length);
      load_elements(p.type, io.input(0), first, 1, 2 * p.length, halves.signal);
      if (p.padded == p.length) {
        transform(halves, io.table<double>(), p.length);
      } else {
        convolve_with_chirp(p, halves, io.table<double>());
      }
      store_elements(p.type, io.output(), first, 1, 2 * p.length, halves.signal);
    });
  }

 private:
  /// Each pass writes the spare half, and the two then change places.
  struct Halves {
    double* signal;
    double* spare;
  };

  static std::uint64_t cost_of(std::size_t length) {
    std::uint64_t factors = 0;
    std::size_t rest = length;
    for (std::size_t radix = 2; radix <= rest / radix; ++radix) {
      for (; rest % radix == 0; rest /= radix) {
        factors += radix;
      }
    }
    return (factors + rest) * length;
  }

  static void set_angle(double* number, double angle) {
    number[0] = std::cos(angle);
    number[1] = std::sin(angle);
  }

  /// x[k] *= y[k]
  [[gnu::noinline]] static void multiply(double* x, const double* y, std::size_t count) {
    for (; count > 0; --count, x += 2, y += 2) {
      const double real = x[0] * y[0] - x[1] * y[1];
      x[1] = x[0] * y[1] + x[1] * y[0];
      x[0] = real;
    }
  }

  [[gnu::cold]] static void tabulate_chirp(const Params& p, double turn, double* table) {
    double* spectrum = table + 2 * p.padded;
    double* chirp = spectrum + 2 * p.padded;
    const auto angle = [&](std::uint64_t n) {
      // The square is reduced as an integer, since a large angle would lose its last digits.
      const std::uint64_t period = 2 * std::uint64_t{p.length};
      return turn * static_cast<double>(n * n % period) / static_cast<double>(period);
    };
    std::fill_n(spectrum, 2 * p.padded, 0.0);
    for (std::size_t n = 0; n < p.length; ++n) {
      set_angle(spectrum + 2 * n, -angle(n));
      set_angle(spectrum + 2 * ((p.padded - n) % p.padded), -angle(n));
    }
    Halves halves{spectrum, chirp};
    transform(halves, table, p.padded);
    for (std::size_t i = 0; i < 2 * p.padded; ++i) {
      spectrum[i] = halves.signal[i] / static_cast<double>(p.padded);
    }
    for (std::size_t n = 0; n < p.length; ++n) {
      set_angle(chirp + 2 * n, angle(n));
    }
  }

  static void convolve_with_chirp(const Params& p, Halves& halves, const double* table) {
    const double* spectrum = table + 2 * p.padded;
    const double* chirp = spectrum + 2 * p.padded;
    multiply(halves.signal, chirp, p.length);
    std::fill(halves.signal + 2 * p.length, halves.signal + 2 * p.padded, 0.0);
    transform(halves, table, p.padded);
    multiply(halves.signal, spectrum, p.padded);
    // A second transform undoes the first, but leaves element n at -n.
    transform(halves, table, p.padded);
    for (std::size_t n = 0; n < p.length; ++n) {
      std::copy_n(halves.signal + 2 * ((p.padded - n) % p.padded), 2, halves.spare + 2 * n);
    }
    std::swap(halves.signal, halves.spare);
    multiply(halves.signal, chirp, p.length);
  }

  /// One pass for each prime factor.
  [[gnu::noinline]] static void transform(Halves& halves, const double* roots, std::size_t length) {
    for (std::size_t rest = length, radix = 2; rest > 1; ++radix) {
      for (; rest % radix == 0; rest /= radix) {
        combine(halves.signal, halves.spare, roots, length / rest, radix, rest / radix);
        std::swap(halves.signal, halves.spare);
      }
    }
  }

  /// `in` is [done, radix * rest]: each column is the transform of one decimated signal. `out` is [done * radix, rest].
  static void combine(const double* in, double* out, const double* roots, std::size_t done, std::size_t radix,
                      std::size_t rest) {
    const std::size_t length = done * radix * rest;
    for (std::size_t k = 0; k < done * radix; ++k, out += 2 * rest) {
      const double* source = in + 2 * (k % done) * radix * rest;
      std::copy_n(source, 2 * rest, out);
      for (std::size_t q = 1, root = 0; q < radix; ++q) {
        source += 2 * rest;
        root += k * rest;
        root -= root >= length ? length : 0;
        const double real = roots[2 * root];
        const double imaginary = roots[2 * root + 1];
        for (std::size_t j = 0; j < 2 * rest; j += 2) {
          out[j] += real * source[j] - imaginary * source[j + 1];
          out[j + 1] += real * source[j + 1] + imaginary * source[j];
        }
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Fourier, Backend> : detail::FourierKernel {};

}  // namespace inlay
