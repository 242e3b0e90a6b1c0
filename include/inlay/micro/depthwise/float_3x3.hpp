// Float depthwise convolution of a few output lines with a 3 x 3 window. The weights stay in registers while the window
// slides along, so each input is loaded once and goes into every sum that needs it.
#pragma once

#include "inlay/micro/depthwise/float_depthwise.hpp"

namespace inlay::detail {

inline constexpr std::size_t most_sliding_lines = 8;

/// There are at least two columns and a vector of channels, and at most one column of padding on either side.
template <class Scalar>
struct SlidingLines {
  /// Three input rows for each line. A row of padding is `zeros`, which holds one pixel.
  const Scalar* const* rows;
  const Scalar* zeros;
  std::size_t count;
  std::size_t columns;
  bool padded;
  std::size_t stride;
  std::size_t pixels;
  std::size_t channels;
  /// From pack_depthwise().
  const Scalar* weights;
  Scalar* output;
  float low;
  float high;
};

template <class V>
class Depthwise3x3 {
 public:
  using Scalar = typename V::Scalar;
  using Lines = SlidingLines<Scalar>;

  static void run(const Lines& lines) {
    const Scalar* weights = lines.weights;
    for_each_depthwise_chunk(V::lanes, lines.channels, [&](std::size_t channel, std::size_t width) {
      (width == V::lanes ? slide<1> : slide<2>)(lines, channel, weights);
      weights += 10 * width;
    });
  }

 private:
  using Float = typename V::Float;

  template <std::size_t Vectors>
  [[gnu::noinline, gnu::flatten]] static void slide(const Lines& lines, std::size_t channel, const Scalar* weights) {
    // With sixteen registers some of these stay in memory, as operands of the multiply-adds.
    std::array<std::array<Float, Vectors>, 10> packed;
    INLAY_UNROLL
    for (std::size_t i = 0; i < 10 * Vectors; ++i) {
      packed[i / Vectors][i % Vectors] = V::load(weights + i * V::lanes);
    }
    for (std::size_t line = 0; line < lines.count; ++line) {
      slide_line(lines, line, channel, packed);
    }
  }

  template <std::size_t Vectors>
  static void slide_line(const Lines& lines, std::size_t line, std::size_t channel,
                         const std::array<std::array<Float, Vectors>, 10>& packed) {
    using Chunk = std::array<Float, Vectors>;
    const std::size_t channels = lines.channels;
    std::array<const Scalar*, 3> rows;
    std::array<std::size_t, 3> pitches;
    INLAY_UNROLL
    for (std::size_t row = 0; row < 3; ++row) {
      rows[row] = lines.rows[3 * line + row] + channel;
      pitches[row] = lines.rows[3 * line + row] != lines.zeros ? channels : 0;
    }
    std::size_t columns_left = lines.columns;

    // Adds the next input column to each of `sums`, with the kernel column that is given beside it.
    const auto feed = [&](auto... sums) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < 3 * Vectors; ++i) {
        const std::size_t v = i % Vectors;
        const Float input = V::held(V::load(rows[i / Vectors] + v * V::lanes));
        (((*sums.first)[v] = V::fma(input, packed[1 + i / Vectors * 3 + sums.second][v], (*sums.first)[v])), ...);
      }
      INLAY_UNROLL
      for (std::size_t row = 0; row < 3; ++row) {
        rows[row] += pitches[row];
      }
      --columns_left;
    };
    const Float low = V::splat(lines.low);
    const Float high = V::splat(lines.high);
    Scalar* output = lines.output + line * lines.pixels * channels + channel;
    std::size_t done = 0;
    const auto emit = [&](const Chunk& sum) {
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        V::store(output + done + v * V::lanes, VectorMath<V>::clamp(sum[v], low, high));
      }
      done += channels;
    };

    // `oldest` has had its first kernel column, and `next` begins with the next input column.
    Chunk oldest = packed[0];
    Chunk next = packed[0];
    if (!lines.padded) {
      feed(std::pair(&oldest, 0));
    }
    if (lines.stride == 1) {
      feed(std::pair(&oldest, 1), std::pair(&next, 0));
      while (columns_left != 0) {
        Chunk fresh = packed[0];
        feed(std::pair(&oldest, 2), std::pair(&next, 1), std::pair(&fresh, 0));
        emit(oldest);
        oldest = next;
        next = fresh;
      }
    } else {
      while (columns_left >= 2) {
        next = packed[0];
        feed(std::pair(&oldest, 1));
        feed(std::pair(&oldest, 2), std::pair(&next, 0));
        emit(oldest);
        oldest = next;
      }
      if (columns_left != 0) {
        feed(std::pair(&oldest, 1));
      }
    }
    if (done != lines.pixels * channels) {
      emit(oldest);
    }
  }
};

}  // namespace inlay::detail
