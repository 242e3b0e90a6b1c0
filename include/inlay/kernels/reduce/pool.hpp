// The tuned Pool kernel. Vectors run across channels.
#pragma once

#include <limits>

#include "inlay/isa/portable/floats.hpp"
#include "inlay/kernels/reduce/pool_window.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Pool, Backend> {
  struct Params {
    detail::PoolWalk walk;
    PoolOp op;
  };

  [[gnu::cold]] static Status configure(const Pool& layer, Setup& setup, Params& params) {
    params = {detail::PoolWalk::configure(layer, setup), layer.op};
    setup.name_kernel("vector");
    setup.needs().bands = &params.walk.geometry;
    return setup.require_float32();
  }

  static void run(const Params& params, const Operands& io) {
    const std::size_t channels = params.walk.geometry.channels;
    params.walk.template run<float>(
        io, [&](const float* const* pixels, std::size_t count, std::int64_t divisor, float* output) {
          if (count == 0) {
            std::fill_n(output, channels, params.op == PoolOp::Max ? std::numeric_limits<float>::lowest() : 0);
          } else if (params.op == PoolOp::Max) {
            combine<true>(pixels, count, channels, 1, output);
          } else {
            combine<false>(pixels, count, channels, params.op == PoolOp::Average ? 1 / static_cast<float>(divisor) : 1,
                           output);
          }
        });
  }

 private:
  using V = typename Backend::Vectors;
  using Float = typename V::Float;

  template <bool Largest>
  [[gnu::flatten]] static void combine(const float* const* pixels, std::size_t count, std::size_t channels, float scale,
                                       float* output) {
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
};

}  // namespace inlay
