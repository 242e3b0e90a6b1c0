// The weights of a BlockDense, in panels of 16 output columns. The last one is padded. Each is contiguous:
//
//     16 biases | block 0 | block 1 | ..
//     a block:    16 scales | 16 zero points, if any | 16 words | 16 words | ..
//
// A word is 32 bits of one column, so a vector of any length holds whole columns. It has four steps of K in 8 bits. In
// 4 bits it has eight: the low halves of its bytes are steps 0 to 3, and the high halves steps 4 to 7. So a mask, and a
// shift and a mask, each give the operand of a dot product of bytes.
#pragma once

#include <cstring>

#include "inlay/core/shape.hpp"
#include "inlay/isa/portable/integers.hpp"
#include "inlay/micro/gemm/prefetch.hpp"

namespace inlay::detail {

inline constexpr std::size_t block_panel_width = integer_block;
inline constexpr std::size_t word_row_bytes = block_panel_width * sizeof(std::int32_t);

struct BlockLayout {
  std::size_t bits = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  /// The steps of one block.
  std::size_t block = 0;
  /// 0 if they are all half the range.
  std::size_t zero_point_bytes = 0;

  [[nodiscard]] constexpr std::size_t blocks() const { return divide_up(depth, block); }
  [[nodiscard]] constexpr std::size_t word_steps() const { return 32 / bits; }
  [[nodiscard]] constexpr std::size_t block_words() const { return divide_up(block, word_steps()); }
  [[nodiscard]] constexpr std::size_t words_offset() const { return word_row_bytes + zero_point_bytes; }
  [[nodiscard]] constexpr std::size_t block_bytes() const { return words_offset() + block_words() * word_row_bytes; }
  [[nodiscard]] constexpr std::size_t panel_bytes() const { return word_row_bytes + blocks() * block_bytes(); }
  [[nodiscard]] constexpr std::size_t panels() const { return divide_up(columns, block_panel_width); }
};

/// Which of a word's steps its field holds. Fields count from the lowest bits.
constexpr std::size_t step_of_field(std::size_t bits, std::size_t field) {
  return bits == 8 ? field : field / 2 + field % 2 * 4;
}

/// Some rows by some panels of the output.
struct BlockTask {
  const std::byte* panels;
  std::size_t rows;
  std::size_t columns;
  float* output;
  std::size_t output_stride;
};

/// One row of a panel, as floats in the vectors of `I`.
template <class I>
struct PanelRow {
  using V = typename I::Vectors;
  static constexpr std::size_t vectors = block_panel_width / I::lanes;

  std::array<typename V::Float, vectors> values;

  INLAY_FORCE_INLINE static PanelRow load(const std::byte* from) {
    PanelRow row;
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      row.values[v] = V::load(reinterpret_cast<const float*>(from) + v * I::lanes);
    }
    return row;
  }

  INLAY_FORCE_INLINE static PanelRow zero_points(const BlockLayout& layout, const std::byte* block) {
    PanelRow row;
    if (layout.zero_point_bytes == 0) {
      row.values.fill(V::splat(layout.bits == 4 ? 8 : 128));
      return row;
    }
    const auto less_128 = I::load_bytes(reinterpret_cast<const std::uint8_t*>(block + word_row_bytes), 0x80);
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      row.values[v] = I::to_float(less_128[v]) + V::splat(128);
    }
    return row;
  }

  INLAY_FORCE_INLINE void store(float* to, std::size_t count) const {
    std::array<float, block_panel_width> part;
    float* whole = count >= block_panel_width ? to : part.data();
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      V::store(whole + v * I::lanes, values[v]);
    }
    if (whole != to) {
      std::memcpy(to, whole, count * sizeof(float));
    }
  }
};

}  // namespace inlay::detail
