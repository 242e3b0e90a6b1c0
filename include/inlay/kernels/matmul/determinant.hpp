// The Determinant kernel. It computes in double, whatever the type.
#pragma once

#include <cmath>

#include "inlay/kernels/kernel.hpp"
#include "inlay/kernels/matmul/fourier.hpp"  // Release 1.0.0 had both kernels here.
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

}  // namespace detail

template <class Backend>
struct Kernel<Determinant, Backend> : detail::DeterminantKernel {};

}  // namespace inlay
