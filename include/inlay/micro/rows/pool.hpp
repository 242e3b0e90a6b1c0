// Pooling of float pixels. Vectors run across channels.
#pragma once

#include <algorithm>

#include "inlay/isa/portable/floats.hpp"

namespace inlay::detail {

/// The maximum of at least one pixel, or their sum times `scale`.
template <class V, bool Largest>
[[gnu::flatten]] void pool_pixels(const float* const* pixels, std::size_t count, std::size_t channels, float scale,
                                  float* output) {
  using Float = typename V::Float;
  const auto merge = [](Float a, Float b) { return Largest ? V::max(a, b) : a + b; };
  const auto finish = [scale](Float a) { return Largest ? a : a * V::splat(scale); };
  constexpr std::size_t vectors = 4;
  std::size_t first = 0;
  for (; first + vectors * V::lanes <= channels; first += vectors * V::lanes) {
    std::array<Float, vectors> results;
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      results[v] = V::load(pixels[0] + first + v * V::lanes);
    }
    for (std::size_t i = 1; i < count; ++i) {
      INLAY_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) {
        results[v] = merge(results[v], V::load(pixels[i] + first + v * V::lanes));
      }
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      V::store(output + first + v * V::lanes, finish(results[v]));
    }
  }
  for (; first < channels; first += V::lanes) {
    // A last vector overlaps the one before it rather than be partial.
    first = channels >= V::lanes ? std::min(first, channels - V::lanes) : first;
    const std::size_t rest = channels - first;
    const auto load = [&](std::size_t i) {
      return rest < V::lanes ? V::load_part(pixels[i] + first, rest) : V::load(pixels[i] + first);
    };
    Float result = load(0);
    for (std::size_t i = 1; i < count; ++i) {
      result = merge(result, load(i));
    }
    rest < V::lanes ? V::store_part(output + first, finish(result), rest) : V::store(output + first, finish(result));
  }
}

}  // namespace inlay::detail
