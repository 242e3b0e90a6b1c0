// Float depthwise convolution of one output line. Vectors run across channels, and a tile of neighbouring pixels shares
// each input column that it loads.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "inlay/core/shape.hpp"
#include "inlay/micro/vector_math.hpp"
#include "inlay/target/tiles.hpp"

namespace inlay::detail {

inline constexpr std::size_t depthwise_pixels = 4;

/// Channels go in chunks of two vectors, then of one. The last chunk overlaps the one before rather than be partial,
/// unless there is not even one whole vector.
template <class Visitor>
constexpr void for_each_depthwise_chunk(std::size_t lanes, std::size_t channels, Visitor visit) {
  std::size_t first = 0;
  for (; first + 2 * lanes <= channels; first += 2 * lanes) {
    visit(first, 2 * lanes);
  }
  for (; first < channels; first += lanes) {
    visit(channels < lanes ? 0 : std::min(first, channels - lanes), lanes);
  }
}

constexpr std::size_t packed_depthwise_size(const GemmTile& tile, std::size_t channels, std::size_t taps) {
  return round_up(channels, tile.lanes) * (taps + 1);
}

/// From [channels, taps]. Each chunk of C channels is contiguous:
///
///     bias[0] .. bias[C-1] | w[0][0] .. w[C-1][0] | w[0][1] .. w[C-1][1] | ..
[[gnu::noinline]] inline void pack_depthwise(const GemmTile& tile, std::size_t channels, std::size_t taps,
                                             const float* weights, const float* bias, float* packed) {
  for_each_depthwise_chunk(tile.lanes, channels, [&](std::size_t first, std::size_t width) {
    std::fill_n(packed, width * (taps + 1), 0.0F);
    for (std::size_t i = 0; i < std::min(width, channels); ++i) {
      packed[i] = bias != nullptr ? bias[first + i] : 0;
      for (std::size_t tap = 0; tap < taps; ++tap) {
        packed[(tap + 1) * width + i] = weights[(first + i) * taps + tap];
      }
    }
    packed += width * (taps + 1);
  });
}

template <class Scalar>
struct DepthwiseLine {
  /// Kernel row r, padded input column c is at inputs[r * columns + c]. There are columns for whole tiles.
  const Scalar* const* inputs;
  std::size_t columns;
  std::size_t kernel_rows;
  std::size_t kernel_width;
  std::size_t stride;
  std::size_t dilation;
  std::size_t pixels;
  std::size_t channels;
  const Scalar* weights;
  Scalar* output;
  float low;
  float high;
};

template <class V>
class Depthwise {
 public:
  using Scalar = typename V::Scalar;
  using Line = DepthwiseLine<Scalar>;

  static void run(const Line& line) {
    if (line.channels < V::lanes) {
      return run_line<0, 0, true>(line);
    }
    const auto is = [&](std::size_t width, std::size_t stride) {
      return line.kernel_width == width && line.stride == stride && line.dilation == 1;
    };
    (is(5, 1) ? run_line<5, 1> : is(5, 2) ? run_line<5, 2> : run_line<0, 0>)(line);
  }

 private:
  using Float = typename V::Float;
  static constexpr std::size_t pixels = depthwise_pixels;

  /// A Width of 0 takes any window.
  template <std::size_t Width, std::size_t Stride, bool Partial = false>
  [[gnu::flatten]] static void run_line(const Line& original) {
    const Line line = original;
    const std::size_t taps = line.kernel_rows * line.kernel_width;
    for (std::size_t pixel = 0; pixel < line.pixels; pixel += pixels) {
      const Scalar* weights = line.weights;
      std::size_t channel = 0;
      if constexpr (!Partial) {
        for (; channel + 2 * V::lanes <= line.channels; channel += 2 * V::lanes, weights += 2 * V::lanes * (taps + 1)) {
          run_tile<2, Width, Stride, false>(line, pixel, channel, weights);
        }
      }
      for (; channel < line.channels; channel += V::lanes, weights += V::lanes * (taps + 1)) {
        run_tile<1, Width, Stride, Partial>(line, pixel, Partial ? 0 : std::min(channel, line.channels - V::lanes),
                                            weights);
      }
    }
  }

  template <std::size_t Vectors, std::size_t Width, std::size_t Stride, bool Partial>
  INLAY_FORCE_INLINE static void run_tile(const Line& line, std::size_t pixel, std::size_t channel,
                                          const Scalar* weights) {
    constexpr std::size_t chunk = Vectors * V::lanes;
    const auto load = [&](const Scalar* from) { return Partial ? V::load_part(from, line.channels) : V::load(from); };
    std::array<Float, pixels * Vectors> sums;
    INLAY_UNROLL
    for (std::size_t i = 0; i < pixels * Vectors; ++i) {
      sums[i] = V::load(weights + i % Vectors * V::lanes);
    }
    weights += chunk;

    const Scalar* const* inputs = line.inputs + pixel * line.stride;
    for (std::size_t row = 0; row < line.kernel_rows; ++row, inputs += line.columns) {
      if constexpr (Width == 0) {
        for (std::size_t tap = 0; tap < line.kernel_width; ++tap, weights += chunk) {
          INLAY_UNROLL
          for (std::size_t i = 0; i < pixels * Vectors; ++i) {
            const Scalar* input = inputs[i / Vectors * line.stride + tap * line.dilation] + channel;
            sums[i] = V::fma(load(input + i % Vectors * V::lanes), V::load(weights + i % Vectors * V::lanes), sums[i]);
          }
        }
      } else {
        add_row<Vectors, Width, Stride>(inputs, channel, weights, sums);
        weights += Width * chunk;
      }
    }

    const Float low = V::splat(line.low);
    const Float high = V::splat(line.high);
    const std::size_t count = line.pixels - pixel;
    INLAY_UNROLL
    for (std::size_t i = 0; i < pixels * Vectors; ++i) {
      if (i / Vectors < count) {
        const std::size_t at = (pixel + i / Vectors) * line.channels + channel + i % Vectors * V::lanes;
        const Float result = VectorMath<V>::clamp(sums[i], low, high);
        Partial ? V::store_part(line.output + at, result, line.channels) : V::store(line.output + at, result);
      }
    }
  }

  template <std::size_t Vectors, std::size_t Width, std::size_t Stride>
  INLAY_FORCE_INLINE static void add_row(const Scalar* const* inputs, std::size_t channel, const Scalar* weights,
                                         std::array<Float, pixels * Vectors>& sums) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      std::array<Float, Width> taps;
      INLAY_UNROLL
      for (std::size_t tap = 0; tap < Width; ++tap) {
        taps[tap] = V::load(weights + (tap * Vectors + v) * V::lanes);
      }
      INLAY_UNROLL
      for (std::size_t column = 0; column < (pixels - 1) * Stride + Width; ++column) {
        const Float input = V::load(inputs[column] + channel + v * V::lanes);
        INLAY_UNROLL
        for (std::size_t p = 0; p < pixels; ++p) {
          if (const std::size_t tap = column - p * Stride; tap < Width) {
            sums[p * Vectors + v] = V::fma(input, taps[tap], sums[p * Vectors + v]);
          }
        }
      }
    }
  }
};

}  // namespace inlay::detail
