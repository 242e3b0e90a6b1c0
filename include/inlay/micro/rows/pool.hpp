// Pooling of float pixels. Vectors run across channels.
#pragma once

#include <algorithm>

#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// What a pool keeps for one vector of channels.
template <class V, bool Largest>
struct Pooled {
  using Float = typename V::Float;
  Float value;

  void start(Float x) { value = x; }
  void add(Float x) { value = Largest ? V::max(value, x) : value + x; }
  [[nodiscard]] Float finish(float scale) const { return Largest ? value : value * V::splat(scale); }
};

/// A sum of float16 could overflow where the average does not.
template <class V>
  requires in_half<V>
struct Pooled<V, false> {
  using Float = typename V::Float;
  typename V::Total total;

  void start(Float x) {
    total = typename V::Total{};
    add(x);
  }
  void add(Float x) { V::add_to(total, x); }
  [[nodiscard]] Float finish(float scale) const { return V::scaled(total, scale); }
};

/// The maximum of at least one pixel, or their sum times `scale`.
template <class V, bool Largest, class Scalar = typename V::Scalar>
[[gnu::flatten]] void pool_pixels(const Scalar* const* pixels, std::size_t count, std::size_t channels, float scale,
                                  Scalar* output) {
  constexpr std::size_t vectors = 4;
  std::size_t first = 0;
  for (; first + vectors * V::lanes <= channels; first += vectors * V::lanes) {
    std::array<Pooled<V, Largest>, vectors> results;
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      results[v].start(V::load(pixels[0] + first + v * V::lanes));
    }
    for (std::size_t i = 1; i < count; ++i) {
      INLAY_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) {
        results[v].add(V::load(pixels[i] + first + v * V::lanes));
      }
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      V::store(output + first + v * V::lanes, results[v].finish(scale));
    }
  }
  for (; first < channels; first += V::lanes) {
    // A last vector overlaps the one before it rather than be partial.
    first = channels >= V::lanes ? std::min(first, channels - V::lanes) : first;
    const std::size_t rest = channels - first;
    const auto load = [&](std::size_t i) {
      return rest < V::lanes ? V::load_part(pixels[i] + first, rest) : V::load(pixels[i] + first);
    };
    Pooled<V, Largest> pooled;
    pooled.start(load(0));
    for (std::size_t i = 1; i < count; ++i) {
      pooled.add(load(i));
    }
    const typename V::Float result = pooled.finish(scale);
    rest < V::lanes ? V::store_part(output + first, result, rest) : V::store(output + first, result);
  }
}

}  // namespace inlay::detail
