// The Softmax kernel.
#pragma once

#include <cmath>
#include <limits>

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Softmax, Backend> {
  struct Params {
    Softmax layer;
    DType type;
    std::size_t outer;
    std::size_t extent;
    std::size_t inner;
    bool vectorised;
  };

  [[gnu::cold]] static Status configure(const Softmax& layer, Setup& setup, Params& p) {
    const Shape& shape = setup.shape(0);
    const std::size_t axis = detail::wrap_axis(layer.axis, shape.rank());
    p = {layer,
         setup.type(0),
         shape.count(0, axis),
         shape.count(axis, axis + 1),
         shape.count(axis + 1),
         setup.type(0) == DType::Float32 && layer.scale > 0};
    setup.allow_in_place(0);
    setup.name_kernel(p.vectorised ? "vector" : "plain");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if (!p.vectorised) {
      return run_plain(p, io);
    }
    const std::size_t slab = p.extent * p.inner;
    const std::size_t slabs_per_task = detail::divide_up<std::size_t>(4096, slab);
    io.parallel(detail::divide_up(p.outer, slabs_per_task), std::uint64_t{16} * p.outer * slab,
                [&](std::size_t task, std::size_t /*worker*/) {
                  const std::size_t first = task * slabs_per_task;
                  const std::size_t count = std::min(slabs_per_task, p.outer - first);
                  const float* input = io.input<float>(0) + first * slab;
                  float* output = io.output<float>() + first * slab;
                  if (V::lanes > 1 && p.inner == 1 && p.extent < short_row && count >= V::lanes) {
                    return run_short_rows(p, count, input, output);
                  }
                  for (std::size_t i = 0; i < count; ++i, input += slab, output += slab) {
                    p.inner == 1 ? run_row(p, input, output) : run_columns(p, input, output);
                  }
                });
  }

 private:
  using V = typename Backend::Vectors;
  using Float = typename V::Float;
  using Math = detail::VectorMath<V>;
  static constexpr std::size_t short_row = 8;

  /// A few classes for each of many pixels or boxes. The rows are turned into columns, so that they fill the lanes.
  static void run_short_rows(Params p, std::size_t rows, const float* input, float* output) {
    p.inner = 32;
    std::array<float, 32 * short_row> columns{};
    for (std::size_t first = 0; first < rows; first += p.inner) {
      const std::size_t count = std::min(p.inner, rows - first);
      for (std::size_t k = 0; k < p.extent; ++k) {
        for (std::size_t i = 0; i < count; ++i) {
          columns[k * p.inner + i] = input[(first + i) * p.extent + k];
        }
      }
      run_columns(p, columns.data(), columns.data());
      for (std::size_t k = 0; k < p.extent; ++k) {
        for (std::size_t i = 0; i < count; ++i) {
          output[(first + i) * p.extent + k] = columns[k * p.inner + i];
        }
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] static void run_row(const Params& p, const float* input, float* output) {
    const std::size_t rest = p.extent % V::lanes;
    const std::size_t whole = p.extent - rest;
    const Float scale = V::splat(p.layer.scale);
    // The lanes past the end hold minus infinity, which adds nothing to the maximum or to the sum.
    Float last = V::splat(-std::numeric_limits<float>::infinity());
    if (rest != 0) {
      last = Math::first_lanes(rest, V::load_part(input + whole, rest), last);
    }

    Float largest = last;
    for (std::size_t i = 0; i < whole; i += V::lanes) {
      largest = V::max(largest, V::load(input + i));
    }
    largest = V::splat(V::largest(largest));
    Float sums = V::splat(0);
    const bool log = p.layer.log;
    const auto exponentiate = [&](Float x) {
      const Float shifted = (x - largest) * scale;
      const Float power = Math::exp(shifted);
      sums = sums + power;
      return log ? shifted : power;
    };
    for (std::size_t i = 0; i < whole; i += V::lanes) {
      V::store(output + i, exponentiate(V::load(input + i)));
    }
    last = rest != 0 ? exponentiate(last) : last;

    const float sum = V::sum(sums);
    const Float factor = V::splat(log ? 1 : 1 / sum);
    const Float term = V::splat(log ? -std::log(sum) : 0);
    for (std::size_t i = 0; i < whole; i += V::lanes) {
      V::store(output + i, V::fma(V::load(output + i), factor, term));
    }
    if (rest != 0) {
      V::store_part(output + whole, V::fma(last, factor, term), rest);
    }
  }

  /// Each lane is a softmax of its own.
  [[gnu::noinline, gnu::flatten]] static void run_columns(const Params& p, const float* input, float* output) {
    const std::size_t end = p.extent * p.inner;
    for (std::size_t column = 0; column < p.inner; column += V::lanes) {
      const std::size_t count = std::min(V::lanes, p.inner - column);
      const auto load = [&](const float* from) { return count < V::lanes ? V::load_part(from, count) : V::load(from); };
      const auto store = [&](float* to, Float x) { count < V::lanes ? V::store_part(to, x, count) : V::store(to, x); };
      Float largest = load(input + column);
      for (std::size_t i = column; i < end; i += p.inner) {
        largest = V::max(largest, load(input + i));
      }
      Float sums = V::splat(0);
      for (std::size_t i = column; i < end; i += p.inner) {
        const Float shifted = (load(input + i) - largest) * V::splat(p.layer.scale);
        const Float power = Math::exp(shifted);
        sums = sums + power;
        store(output + i, p.layer.log ? shifted : power);
      }
      std::array<float, V::lanes> terms{};
      if (p.layer.log) {
        V::store(terms.data(), sums);
        std::transform(terms.begin(), terms.end(), terms.begin(), [](float sum) { return -std::log(sum); });
      }
      const Float factor = p.layer.log ? V::splat(1) : V::div(V::splat(1), sums);
      for (std::size_t i = column; i < end; i += p.inner) {
        store(output + i, V::fma(load(output + i), factor, V::load(terms.data())));
      }
    }
  }

  [[gnu::cold]] static void run_plain(const Params& p, const Operands& io) {
    for (std::size_t line = 0; line < p.outer * p.inner; ++line) {
      const auto place = [&](std::size_t i) { return (line / p.inner * p.extent + i) * p.inner + line % p.inner; };
      const auto scaled = [&](std::size_t i) {
        return p.layer.scale * detail::load_element<double>(p.type, io.input(0), place(i));
      };
      double largest = scaled(0);
      for (std::size_t i = 0; i < p.extent; ++i) {
        largest = std::max(largest, scaled(i));
      }
      double sum = 0;
      for (std::size_t i = 0; i < p.extent; ++i) {
        sum += std::exp(scaled(i) - largest);
      }
      for (std::size_t i = 0; i < p.extent; ++i) {
        const double shifted = scaled(i) - largest;
        detail::store_element(p.type, io.output(), place(i),
                              p.layer.log ? shifted - std::log(sum) : std::exp(shifted) / sum);
      }
    }
  }
};

}  // namespace inlay
