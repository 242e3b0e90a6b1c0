// The kernels of Determinant and Fourier. Both compute in double, whatever the type.
#pragma once

#include <cmath>
#include <numbers>
#include <utility>

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/numerical.hpp"

namespace inlay {
namespace detail {

struct DeterminantKernel {
  struct Params {
    DType type;
    std::size_t matrices, size;
  };

  [[gnu::cold]] static Status configure(const Determinant& /*layer*/, Setup& setup, Params& p) {
    p = {setup.type(0), setup.output().count(), static_cast<std::size_t>(setup.shape(0).back())};
    setup.request_scratch(p.size * p.size * sizeof(double));
    return {};
  }

  /// Gaussian elimination with partial pivoting.
  static double eliminate(double* a, std::size_t n) {
    double determinant = 1;
    for (std::size_t k = 0; k < n && determinant != 0; ++k) {
      std::size_t pivot = k;
      for (std::size_t row = k + 1; row < n; ++row) {
        pivot = std::fabs(a[row * n + k]) > std::fabs(a[pivot * n + k]) ? row : pivot;
      }
      if (pivot != k) {
        std::swap_ranges(a + k * n, a + (k + 1) * n, a + pivot * n);
        determinant = -determinant;
      }
      determinant *= a[k * n + k];
      for (std::size_t row = k + 1; row < n && determinant != 0; ++row) {
        const double factor = a[row * n + k] / a[k * n + k];
        for (std::size_t column = k + 1; column < n; ++column) {
          a[row * n + column] -= factor * a[k * n + column];
        }
      }
    }
    return determinant;
  }

  static void run(const Params& p, const Operands& operands) {
    auto* matrix = operands.scratch<double>();
    const std::size_t cells = p.size * p.size;
    for (std::size_t i = 0; i < p.matrices; ++i) {
      load_elements(p.type, operands.input(0), static_cast<std::ptrdiff_t>(i * cells), 1, cells, matrix);
      store_element(p.type, operands.output(), i, eliminate(matrix, p.size));
    }
  }
};

/// Stockham's algorithm, one pass for each prime factor: the cost is the length times the sum of its factors.
struct FourierKernel {
  struct Params {
    DType type;
    std::size_t signals, length;
  };

  [[gnu::cold]] static Status configure(const Fourier& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    p = {setup.type(0), x.count(0, x.rank() - 2), static_cast<std::size_t>(x[x.rank() - 2])};
    INLAY_TRY_ASSIGN(double* roots, setup.allocate_table<double>(2 * p.length));
    for (std::size_t k = 0; k < p.length; ++k) {
      const double angle =
          (layer.inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(k) / static_cast<double>(p.length);
      roots[2 * k] = std::cos(angle);
      roots[2 * k + 1] = std::sin(angle);
    }
    setup.request_scratch(0, 4 * p.length * sizeof(double));
    return {};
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

  static void run(const Params& p, const Operands& operands) {
    operands.parallel(p.signals, p.signals * p.length * 64, [&](std::size_t signal, std::size_t worker) {
      auto* current = operands.worker_scratch<double>(worker);
      double* next = current + 2 * p.length;
      const auto first = static_cast<std::ptrdiff_t>(2 * signal * p.length);
      load_elements(p.type, operands.input(0), first, 1, 2 * p.length, current);
      for (std::size_t rest = p.length, radix = 2; rest > 1; ++radix) {
        for (; rest % radix == 0; rest /= radix) {
          combine(current, next, operands.table<double>(), p.length / rest, radix, rest / radix);
          std::swap(current, next);
        }
      }
      store_elements(p.type, operands.output(), first, 1, 2 * p.length, current);
    });
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Determinant, Backend> : detail::DeterminantKernel {};

template <class Backend>
struct Kernel<Fourier, Backend> : detail::FourierKernel {};

}  // namespace inlay
