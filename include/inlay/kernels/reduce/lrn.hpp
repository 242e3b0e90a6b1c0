// Lrn.
#pragma once

#include <cmath>

#include "inlay/kernels/common/walk.hpp"
#include "inlay/kernels/dispatch.hpp"
#include "inlay/layers/normalize.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Lrn, Backend> {
  struct Params {
    /// With its window cut down to the channels.
    Lrn layer;
    DType type;
    std::size_t pixels;
    std::size_t channels;
  };

  [[gnu::cold]] static Status configure(const Lrn& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    p = {layer, setup.type(0), x.count(0, x.rank() - 1), x.count(x.rank() - 1)};
    p.layer.before = std::min(layer.before, x.back() - 1);
    p.layer.after = std::min(layer.after, x.back() - 1);
    setup.request_scratch(0, 2 * p.channels * sizeof(double));
    if (by_roots(p)) {
      setup.name_kernel("roots");
    }
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    detail::parallel_pieces(io, p.pixels, 16 * p.channels,
                            [&](std::size_t first, std::size_t count, std::size_t worker) {
                              for (std::size_t at = first * p.channels; count-- > 0; at += p.channels) {
                                if (by_roots(p)) {
                                  tuned_pixel(p, io, at, io.worker_scratch<float>(worker));
                                } else {
                                  plain_pixel(p, io, at, io.worker_scratch<double>(worker));
                                }
                              }
                            });
  }

 private:
  /// The two exponents that models use need no pow().
  static bool by_roots(const Params& p) {
    return p.type == DType::Float32 && (p.layer.beta == 0.75F || p.layer.beta == 0.5F);
  }

  static void tuned_pixel(const Params& p, const Operands& io, std::size_t first, float* padded) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    const float* x = io.input<float>(0) + first;
    float* y = io.output<float>() + first;
    const auto before = static_cast<std::size_t>(p.layer.before);
    const auto after = static_cast<std::size_t>(p.layer.after);
    std::fill_n(padded, before, 0.0F);
    micro.multiply_rows(padded + before, p.channels, x, x);
    std::fill_n(padded + before + p.channels, after, 0.0F);
    const float* sums = padded;
    for (std::size_t shift = 1; shift <= before + after; ++shift, sums = y) {
      micro.add_rows(y, p.channels, sums, padded + shift);
    }
    micro.divide_by_response(p.layer, x, sums, y, p.channels);
  }

  static void plain_pixel(const Params& p, const Operands& io, std::size_t first, double* x) {
    detail::load_elements(p.type, io.input(0), static_cast<std::ptrdiff_t>(first), 1, p.channels, x);
    for (std::size_t c = 0; c < p.channels; ++c) {
      const std::size_t end = std::min(c + static_cast<std::size_t>(p.layer.after) + 1, p.channels);
      double sum = 0;
      for (std::size_t i = c - std::min(c, static_cast<std::size_t>(p.layer.before)); i < end; ++i) {
        sum += x[i] * x[i];
      }
      const double divisor = std::pow(p.layer.bias + p.layer.alpha * sum, p.layer.beta);
      detail::store_element(p.type, io.output(), first + c, x[c] / divisor);
    }
  }
};

}  // namespace inlay
