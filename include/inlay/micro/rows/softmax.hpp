// Softmax of floats.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "inlay/layers/normalize.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// [extent, inner] floats, with the softmax along the first axis. The layer's scale is positive.
struct SoftmaxSlab {
  Softmax layer;
  std::size_t extent;
  std::size_t inner;
};

template <class V>
class VectorSoftmax {
 public:
  /// In place or not.
  static void run(const SoftmaxSlab& p, std::size_t slabs, const float* input, float* output) {
    if (V::lanes > 1 && p.inner == 1 && p.extent < short_row && slabs >= V::lanes) {
      return run_short_rows(p, slabs, input, output);
    }
    const std::size_t size = p.extent * p.inner;
    for (std::size_t i = 0; i < slabs; ++i, input += size, output += size) {
      (p.inner == 1 ? run_row : run_columns)(p, input, output);
    }
  }

 private:
  using Float = typename V::Float;
  using Math = VectorMath<V>;
  static constexpr std::size_t short_row = 8;

  /// A few classes for each of many pixels or boxes. The rows are turned into columns, so that they fill the lanes.
  static void run_short_rows(SoftmaxSlab p, std::size_t rows, const float* input, float* output) {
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

  [[gnu::noinline, gnu::flatten]] static void run_row(const SoftmaxSlab& p, const float* input, float* output) {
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
  [[gnu::noinline, gnu::flatten]] static void run_columns(const SoftmaxSlab& p, const float* input, float* output) {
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
};

}  // namespace inlay::detail
