// IntegerResize, bit for bit as TFLite's reference computes it: with weights of 10 bits for signed types, and in float
// for uint8.
#pragma once

#include <cmath>

#include "inlay/isa/levels.hpp"
#include "inlay/kernels/common/walk.hpp"
#include "inlay/layers/integer_maps.hpp"

namespace inlay {
namespace detail {

template <class V>
struct IntegerResizeKernel {
  struct Params {
    DType type;
    std::size_t images;
    std::size_t input_height;
    std::size_t input_width;
    std::size_t height;
    std::size_t width;
    std::size_t channels;
  };

  /// The table holds the Taps of each output row, then those of each column.
  [[gnu::cold]] static Status configure(const IntegerResize& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const Shape& y = setup.output().shape;
    p = {setup.type(0), x.count(0, 1), x.count(1, 2), x.count(2, 3), y.count(1, 2), y.count(2, 3), x.count(3)};
    INLAY_TRY_ASSIGN(Taps * taps, setup.allocate_table<Taps>(p.height + p.width));
    for (std::size_t axis = 1; axis <= 2; ++axis) {
      for (std::int64_t i = 0; i < y[axis]; ++i) {
        *taps++ = taps_of(layer.coordinates, p.type, x[axis], y[axis], i);
      }
    }
    if (has_vectors(p)) {
      setup.request_scratch(0, p.input_width * p.channels * sizeof(std::int32_t));
      setup.name_kernel("vector");
    }
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    parallel_pieces(io, p.images * p.height, 4 * p.width * p.channels,
                    [&](std::size_t line, std::size_t lines, std::size_t worker) {
                      for (; lines > 0; --lines, ++line) {
                        if (p.type == DType::Int16) {
                          resize_line<std::int16_t, 1>(p, io, line);
                        } else if (has_vectors(p)) {
                          resize_in_two_passes(p, io, line, io.worker_scratch<std::int32_t>(worker));
                        } else if (p.type == DType::Int8) {
                          resize_line<std::int8_t, 1>(p, io, line);
                        } else {
                          (p.channels >= block ? resize_line<std::uint8_t, block> : resize_line<std::uint8_t, 1>)(p, io,
                                                                                                                  line);
                        }
                      }
                    });
  }

 private:
  using I = typename IntegerIsa<V>::Integers;

  /// Loops of this fixed length are vectorised at -O2.
  static constexpr std::size_t block = integer_block;

  /// Two input cells, and the weight of the second in both forms. Before the first cell it is negative.
  struct Taps {
    std::uint32_t low;
    std::uint32_t high;
    std::int32_t weight;
    float real_weight;
  };

  /// Makes a compiler round these products before it adds them, whatever it may fuse elsewhere.
  template <class T>
  INLAY_FORCE_INLINE static void settle(T& products) {
    asm("" : "+m"(products));
  }

  [[gnu::cold]] static Taps taps_of(Coordinates coordinates, DType type, std::int64_t input, std::int64_t output,
                                    std::int64_t i) {
    const bool centred = coordinates == Coordinates::HalfPixel;
    const std::int64_t inset = coordinates == Coordinates::AlignCorners && output > 1 ? 1 : 0;
    const auto cell = [&](std::int64_t index) {
      return static_cast<std::uint32_t>(std::clamp<std::int64_t>(index, 0, input - 1));
    };
    if (type == DType::UInt8) {
      float x = (static_cast<float>(i) + (centred ? 0.5F : 0)) *
                (static_cast<float>(input - inset) / static_cast<float>(output - inset));
      settle(x);
      x -= centred ? 0.5F : 0;
      const std::uint32_t low = cell(static_cast<std::int64_t>(x));
      return {low, cell(static_cast<std::int64_t>(std::ceil(x))), 0, x - static_cast<float>(low)};
    }
    const std::int64_t step = (1024 * (input - inset) + (output - inset) / 2) / (output - inset);
    const std::int64_t x = i * step + (centred ? step / 2 - 512 : 0);
    return {cell(x / 1024), cell((x + 1023) / 1024), static_cast<std::int32_t>(x % 1024), 0};
  }

  static bool has_vectors(const Params& p) {
    return V::tiles.lanes > 1 && p.type == DType::Int8 && p.channels >= block;
  }

  /// Blends two input rows into `between`, and then its pixels. A last block that would not fit overlaps the one
  /// before.
  static void resize_in_two_passes(const Params& p, const Operands& io, std::size_t line, std::int32_t* between) {
    using Int = typename I::Int;
    const auto blend = [](Int a, Int b, std::int32_t weight) {
      return (a << 10) + I::multiply(b - a, I::splat(weight));
    };
    const Taps row = io.table<Taps>()[line % p.height];
    const std::size_t channels = p.channels;
    const std::size_t size = p.input_width * channels;
    const std::uint8_t* image = io.input<std::uint8_t>(0) + line / p.height * p.input_height * size;
    for (std::size_t next = 0; next < size; next += block) {
      const std::size_t first = std::min(next, size - block);
      const auto top = I::load_bytes(image + row.low * size + first, 0);
      const auto bottom = I::load_bytes(image + row.high * size + first, 0);
      INLAY_UNROLL
      for (std::size_t v = 0; v < block / I::lanes; ++v) {
        I::store(between + first + v * I::lanes, blend(top[v], bottom[v], row.weight));
      }
    }
    std::uint8_t* y = io.output<std::uint8_t>() + line * p.width * channels;
    for (const Taps column : std::span(io.table<Taps>() + p.height, p.width)) {
      for (std::size_t next = 0; next < channels; next += block) {
        const std::size_t first = std::min(next, channels - block);
        typename I::Block results;
        INLAY_UNROLL
        for (std::size_t v = 0; v < block / I::lanes; ++v) {
          const std::int32_t* from = between + first + v * I::lanes;
          const Int sum =
              blend(I::load(from + column.low * channels), I::load(from + column.high * channels), column.weight);
          results[v] = (sum + I::splat(1 << 19) + (sum >> 31)) >> 20;
        }
        I::store_bytes(y + first, results, {0, -128, 127, 0});
      }
      y += channels;
    }
  }

  template <class T, std::size_t Size>
  static void resize_line(const Params& p, const Operands& io, std::size_t line) {
    const Taps row = io.table<Taps>()[line % p.height];
    const Taps* columns = io.table<Taps>() + p.height;
    const std::size_t channels = p.channels;
    const T* top = io.input<T>(0) + (line / p.height * p.input_height + row.low) * p.input_width * channels;
    const T* bottom = io.input<T>(0) + (line / p.height * p.input_height + row.high) * p.input_width * channels;
    T* y = io.output<T>() + line * p.width * channels;
    for (const Taps* end = columns + p.width; columns < end; ++columns, y += channels) {
      const Taps column = *columns;
      for (std::size_t next = 0; next < channels; next += Size) {
        const std::size_t first = std::min(next, channels - Size);
        const std::size_t left = column.low * channels + first;
        const std::size_t right = column.high * channels + first;
        const std::array<T, Size> results =
            blend<T, Size>(row, column, {top + left, bottom + left, top + right, bottom + right});
        std::memcpy(y + first, results.data(), sizeof results);
      }
    }
  }

  template <class T, std::size_t Size>
  INLAY_FORCE_INLINE static std::array<T, Size> blend(const Taps& row, const Taps& column,
                                                      const std::array<const T*, 4>& x) {
    std::array<T, Size> results;
    if constexpr (std::is_signed_v<T>) {
      using Sum = std::conditional_t<sizeof(T) == 1, std::int32_t, std::int64_t>;
      for (std::size_t c = 0; c < Size; ++c) {
        const Sum left = x[0][c] * 1024 + (x[1][c] - x[0][c]) * row.weight;
        const Sum right = x[2][c] * 1024 + (x[3][c] - x[2][c]) * row.weight;
        const Sum sum = left * 1024 + (right - left) * column.weight;
        results[c] = static_cast<T>((sum + (1 << 19) - (sum < 0 ? 1 : 0)) >> 20);
      }
    } else {
      float terms[4 * Size];
      INLAY_UNROLL
      for (std::size_t i = 0; i < 4; ++i) {
        const float vertical = i % 2 == 1 ? row.real_weight : 1 - row.real_weight;
        const float horizontal = i >= 2 ? column.real_weight : 1 - column.real_weight;
        std::array<std::uint8_t, Size> bytes;
        std::memcpy(bytes.data(), x[i], Size);
        for (std::size_t c = 0; c < Size; ++c) {
          terms[i * Size + c] = static_cast<float>(bytes[c]) * vertical * horizontal;
        }
      }
      settle(terms);
      for (std::size_t c = 0; c < Size; ++c) {
        const float sum = terms[c] + terms[Size + c] + terms[2 * Size + c] + terms[3 * Size + c];
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): the sum is not negative
        results[c] = static_cast<T>(static_cast<std::int32_t>(sum + 0.5F));
      }
    }
    return results;
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerResize, Backend> : detail::IntegerResizeKernel<typename Backend::Vectors> {};

}  // namespace inlay
