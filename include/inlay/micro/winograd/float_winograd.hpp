// Winograd's transforms for 3 x 3 windows. F(m, 3) makes an m x m tile of output from (m + 2)^2 products per pair of
// channels, where the direct method needs 9 m^2.
//
// F(2, 3) interpolates at 0, 1, -1 and infinity. F(4, 3) does at 0, +-a, +-b and infinity with a = 1 / sqrt(2) and
// b = sqrt(2), which rounds less than the usual 1 and 2 for the same work.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "inlay/isa/portable/vector_block.hpp"
#include "inlay/micro/gemm/float_panels.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

inline constexpr std::size_t max_winograd_points = 36;
inline constexpr float winograd_a = 0.707106781F;
inline constexpr float winograd_b = 1.414213562F;

/// From [outputs, 3, 3, channels]: for each of the (tile + 2)^2 points, a matrix as pack_gemm() lays it out, with a
/// bias of 0. A vector must have a multiple of four lanes.
[[gnu::noinline]] inline void pack_winograd(const GemmTile& gemm, std::size_t tile, std::size_t outputs,
                                            std::size_t channels, const float* weights, float* packed) {
  using Four = VectorBlock<float, 4>;
  // The row for a point p is (1, p, p^2), divided by the product of p's distances from the other finite points.
  constexpr float a = winograd_a;
  constexpr float b = winograd_b;
  static constexpr std::array<std::array<float, 3>, 10> rows{{{1, 0, 0},
                                                              {0.5F, 0.5F, 0.5F},
                                                              {0.5F, -0.5F, 0.5F},
                                                              {0, 0, 1},
                                                              {1, 0, 0},
                                                              {-2.0F / 3, -2 * a / 3, -1.0F / 3},
                                                              {-2.0F / 3, 2 * a / 3, -1.0F / 3},
                                                              {1.0F / 6, b / 6, 1.0F / 3},
                                                              {1.0F / 6, -b / 6, 1.0F / 3},
                                                              {0, 0, 1}}};
  const std::array<float, 3>* g = &rows[tile == 2 ? 0 : 4];
  const std::size_t side = tile + 2;
  const std::size_t matrix_size = packed_gemm_size(gemm, outputs, channels);
  for (std::size_t first = 0; first < outputs; first += gemm.nr()) {
    const std::size_t width = round_up(std::min(gemm.nr(), outputs - first), gemm.lanes);
    for (std::size_t k = 0; k <= channels; ++k) {
      for (std::size_t column = first; column < first + width; column += 4, packed += 4) {
        std::array<Four, 9> taps{};
        for (std::size_t tap = 0; k != 0 && column < outputs && tap < 9; ++tap) {
          const auto at = [&](std::size_t i) {
            return weights[(std::min(column + i, outputs - 1) * 9 + tap) * channels + k - 1];
          };
          taps[tap] = Four{at(0), at(1), at(2), at(3)};
        }
        for (std::size_t y = 0; y < side; ++y) {
          const Four left = g[y][0] * taps[0] + g[y][1] * taps[3] + g[y][2] * taps[6];
          const Four middle = g[y][0] * taps[1] + g[y][1] * taps[4] + g[y][2] * taps[7];
          const Four right = g[y][0] * taps[2] + g[y][1] * taps[5] + g[y][2] * taps[8];
          for (std::size_t x = 0; x < side; ++x) {
            const Four point = g[x][0] * left + g[x][1] * middle + g[x][2] * right;
            std::memcpy(packed + (y * side + x) * matrix_size, &point, sizeof point);
          }
        }
      }
    }
  }
}

template <class Scalar>
struct WinogradInput {
  /// The (tile + 2)^2 input pixels, row by row.
  std::array<const Scalar*, max_winograd_points> pixels;
  std::size_t channels;
  /// Point i goes to points + i * point_stride.
  Scalar* points;
  std::size_t point_stride;
};

/// One tile of output. Pixels outside the picture point at memory that may be overwritten.
template <class Scalar>
struct WinogradOutput {
  const Scalar* products;
  std::size_t point_stride;
  std::size_t channels;
  const Scalar* bias;
  std::array<Scalar*, 16> pixels;
  /// All null if there is none. They may be the pixels, if the channels fill whole vectors.
  std::array<const Scalar*, 16> residuals;
  float low;
  float high;
};

/// There is at least a vector of channels. The last vector overlaps the one before it rather than be partial.
template <class V, std::size_t Tile>
class Winograd {
 public:
  using Scalar = typename V::Scalar;

  [[gnu::noinline, gnu::flatten]] static void transform_input(const WinogradInput<Scalar>& tile) {
    INLAY_ASSERT(tile.channels >= V::lanes);
    const std::size_t channels = tile.channels;
    Scalar* const points = tile.points;
    const std::size_t point_stride = tile.point_stride;
    for (std::size_t next = 0; next < channels; next += V::lanes) {
      const std::size_t channel = std::min(next, channels - V::lanes);
      std::array<Line, side> rows;
      for (std::size_t y = 0; y < side; ++y) {
        spread([&](std::size_t x) { return V::load(tile.pixels[y * side + x] + channel); },
               [&](std::size_t x, Float point) { rows[y][x] = point; });
      }
      for (std::size_t x = 0; x < side; ++x) {
        spread([&](std::size_t y) { return rows[y][x]; },
               [&](std::size_t y, Float point) { V::store(points + (y * side + x) * point_stride + channel, point); });
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] static void transform_output(const WinogradOutput<Scalar>& tile) {
    const std::size_t stride = tile.point_stride;
    for (std::size_t next = 0; next < tile.channels; next += V::lanes) {
      const std::size_t channel = std::min(next, tile.channels - V::lanes);
      std::array<std::array<Float, Tile>, side> columns;
      const Scalar* products = tile.products + channel;
      for (std::size_t x = 0; x < side; ++x, products += stride) {
        gather([&](std::size_t y) { return V::load(products + y * side * stride); }, columns[x]);
      }
      const Float bias = V::load(tile.bias + channel);
      for (std::size_t y = 0; y < Tile; ++y) {
        std::array<Float, Tile> row;
        gather([&](std::size_t x) { return columns[x][y]; }, row);
        INLAY_UNROLL
        for (std::size_t x = 0; x < Tile; ++x) {
          row[x] = row[x] + bias;
        }
        if (tile.residuals[0] != nullptr) {
          INLAY_UNROLL
          for (std::size_t x = 0; x < Tile; ++x) {
            row[x] = row[x] + V::load(tile.residuals[y * Tile + x] + channel);
          }
        }
        VectorMath<V>::clamp_all(row, tile.low, tile.high);
        INLAY_UNROLL
        for (std::size_t x = 0; x < Tile; ++x) {
          V::store(tile.pixels[y * Tile + x] + channel, row[x]);
        }
      }
    }
  }

 private:
  using Float = typename V::Float;
  static constexpr std::size_t side = Tile + 2;
  using Line = std::array<Float, side>;

  /// x * factor + y
  static Float scaled(Float x, float factor, Float y) { return V::fma(x, V::splat(factor), y); }

  template <class Get, class Put>
  static void spread(Get get, Put put) {
    const Float d1 = get(1);
    const Float d2 = get(2);
    const Float d3 = get(3);
    if constexpr (Tile == 2) {
      put(0, get(0) - d2);
      put(1, d1 + d2);
      put(2, d2 - d1);
      put(3, d3 - d1);
    } else {
      const Float d4 = get(4);
      const Float even_a = scaled(d2, -2, d4);
      const Float odd_a = scaled(d1, -2, d3);
      const Float even_b = scaled(d2, -0.5F, d4);
      const Float odd_b = scaled(d1, -0.5F, d3);
      put(0, scaled(d2, -2.5F, get(0) + d4));
      put(1, scaled(odd_a, winograd_a, even_a));
      put(2, scaled(odd_a, -winograd_a, even_a));
      put(3, scaled(odd_b, winograd_b, even_b));
      put(4, scaled(odd_b, -winograd_b, even_b));
      put(5, scaled(d3, -2.5F, d1 + get(5)));
    }
  }

  template <class Get>
  static void gather(Get get, std::array<Float, Tile>& results) {
    const Float sum_a = get(1) + get(2);
    const Float difference_a = get(1) - get(2);
    if constexpr (Tile == 2) {
      results[0] = get(0) + sum_a;
      results[1] = difference_a + get(3);
    } else {
      const Float sum_b = get(3) + get(4);
      const Float difference_b = get(3) - get(4);
      results[0] = get(0) + sum_a + sum_b;
      results[1] = scaled(difference_a, winograd_a, difference_b * V::splat(winograd_b));
      results[2] = scaled(sum_a, 0.5F, sum_b + sum_b);
      results[3] = scaled(difference_a, winograd_a / 2, scaled(difference_b, winograd_b * 2, get(5)));
    }
  }
};

}  // namespace inlay::detail
