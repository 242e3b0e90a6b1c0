// One line of a bilinear resize, bit for bit as TFLite's reference computes it: with weights of 10 bits for signed
// types, and in float for uint8.
#pragma once

#include <cstring>
#include <span>

#include "inlay/core/dtype.hpp"
#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

/// Two input cells, and the weight of the second in both forms. Before the first cell it is negative.
struct BilinearTaps {
  std::uint32_t low;
  std::uint32_t high;
  std::int32_t weight;
  float real_weight;
};

/// Makes a compiler round these products before it adds them, whatever it may fuse elsewhere.
template <class T>
INLAY_FORCE_INLINE void settle(T& products) {
  asm("" : "+m"(products));
}

struct BilinearLine {
  DType type;
  /// The two input rows.
  const void* top;
  const void* bottom;
  BilinearTaps row;
  std::span<const BilinearTaps> columns;
  std::size_t input_width;
  std::size_t channels;
  /// Room for one input row of int32, or null. It needs int8, and a block of channels.
  std::int32_t* between;
  void* output;
};

template <class I>
class IntegerBilinear {
 public:
  static void resize_line(const BilinearLine& line) {
    if (line.type == DType::Int16) {
      resize_directly<std::int16_t, 1>(line);
    } else if (line.type == DType::UInt8) {
      (line.channels >= block ? resize_directly<std::uint8_t, block> : resize_directly<std::uint8_t, 1>)(line);
    } else if (I::lanes > 1 && line.between != nullptr) {
      resize_in_two_passes(line);
    } else {
      resize_directly<std::int8_t, 1>(line);
    }
  }

 private:
  /// Loops of this fixed length are vectorised at -O2. A last block that would not fit overlaps the one before.
  static constexpr std::size_t block = integer_block;

  /// Blends the two rows, and then the pixels of that blend.
  static void resize_in_two_passes(const BilinearLine& original) {
    using Int = typename I::Int;
    const auto mix = [](Int a, Int b, std::int32_t weight) {
      return I::shift_up(a, 10) + I::multiply(b - a, I::splat(weight));
    };
    const BilinearLine line = original;
    const std::size_t channels = line.channels;
    const std::size_t size = line.input_width * channels;
    for (std::size_t next = 0; next < size; next += block) {
      const std::size_t first = std::min(next, size - block);
      const auto top = I::load_bytes(static_cast<const std::uint8_t*>(line.top) + first, 0);
      const auto bottom = I::load_bytes(static_cast<const std::uint8_t*>(line.bottom) + first, 0);
      INLAY_UNROLL
      for (std::size_t v = 0; v < block / I::lanes; ++v) {
        I::store(line.between + first + v * I::lanes, mix(top[v], bottom[v], line.row.weight));
      }
    }
    auto* y = static_cast<std::uint8_t*>(line.output);
    for (const BilinearTaps column : line.columns) {
      for (std::size_t next = 0; next < channels; next += block) {
        const std::size_t first = std::min(next, channels - block);
        typename I::Block results;
        INLAY_UNROLL
        for (std::size_t v = 0; v < block / I::lanes; ++v) {
          const std::int32_t* from = line.between + first + v * I::lanes;
          const Int sum =
              mix(I::load(from + column.low * channels), I::load(from + column.high * channels), column.weight);
          results[v] = I::shift_down(sum + I::splat(1 << 19) + I::shift_down(sum, 31), 20);
        }
        I::store_bytes(y + first, results, {0, -128, 127, 0});
      }
      y += channels;
    }
  }

  template <class T, std::size_t Size>
  static void resize_directly(const BilinearLine& line) {
    const BilinearTaps row = line.row;
    const std::size_t channels = line.channels;
    const auto* top = static_cast<const T*>(line.top);
    const auto* bottom = static_cast<const T*>(line.bottom);
    auto* y = static_cast<T*>(line.output);
    for (const BilinearTaps column : line.columns) {
      for (std::size_t next = 0; next < channels; next += Size) {
        const std::size_t first = std::min(next, channels - Size);
        const std::size_t left = column.low * channels + first;
        const std::size_t right = column.high * channels + first;
        const std::array<T, Size> results =
            blend<T, Size>(row, column, {top + left, bottom + left, top + right, bottom + right});
        std::memcpy(y + first, results.data(), sizeof results);
      }
      y += channels;
    }
  }

  template <class T, std::size_t Size>
  INLAY_FORCE_INLINE static std::array<T, Size> blend(const BilinearTaps& row, const BilinearTaps& column,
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

}  // namespace inlay::detail
