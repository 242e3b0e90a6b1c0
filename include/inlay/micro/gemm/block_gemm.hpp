// BlockDense on floats. One row is bound by memory, and widens the weights in registers. More rows share a widened copy
// of a few columns at a time, which the float GEMM multiplies.
#pragma once

#include <numeric>

#include "inlay/micro/gemm/block_panels.hpp"

namespace inlay::detail {

/// A field is masked where it lies in its word, which spares a shift, and the input is divided to match. Only the
/// highest is shifted down, since it holds the sign.
constexpr bool is_highest_field(std::size_t bits, std::size_t field) { return (field + 1) * bits == 32; }

/// For each block: an element for each field of each word, and then minus the sum of the block's inputs.
constexpr std::size_t field_row_size(const BlockLayout& layout) {
  return layout.blocks() * (layout.block_words() * layout.word_steps() + 1);
}

template <class I>
class BlockGemm {
 public:
  /// Writes field_row_size() floats.
  static void arrange_row(const BlockLayout& layout, const float* input, float* fields) {
    layout.bits == 4 ? arrange<4>(layout, input, fields) : arrange<8>(layout, input, fields);
  }

  static void multiply_row(const BlockLayout& layout, const float* fields, const BlockTask& task) {
    const std::byte* panel = task.panels;
    for (std::size_t column = 0; column < task.columns; column += block_panel_width, panel += layout.panel_bytes()) {
      const Row totals = layout.bits == 4 ? row_totals<4>(layout, fields, panel) : row_totals<8>(layout, fields, panel);
      totals.store(task.output + column, task.columns - column);
    }
  }

  /// Writes the bias and then each step, `pitch` floats apart, of the vector that begins at a column of the panel.
  static void widen(const BlockLayout& layout, const std::byte* panel, std::size_t column, float* to,
                    std::size_t pitch) {
    const std::size_t v = column / I::lanes;
    V::store(to, Row::load(panel).values[v]);
    (layout.bits == 4 ? widen_steps<4> : widen_steps<8>)(layout, panel + word_row_bytes, v, to + pitch, pitch);
  }

 private:
  using V = typename I::Vectors;
  using Float = typename V::Float;
  using Row = PanelRow<I>;

  INLAY_FORCE_INLINE static auto load_words(const std::byte* words, std::size_t v) {
    return I::load(reinterpret_cast<const std::int32_t*>(words) + v * I::lanes);
  }

  template <std::size_t Bits>
  static void arrange(const BlockLayout& layout, const float* input, float* fields) {
    constexpr std::size_t steps = 32 / Bits;
    for (std::size_t first = 0; first < layout.depth; first += layout.block) {
      const std::size_t count = std::min(layout.block, layout.depth - first);
      std::array<float, steps> sums{};
      for (std::size_t k = 0; k < layout.block; k += steps) {
        INLAY_UNROLL
        for (std::size_t field = 0; field < steps; ++field) {
          const std::size_t step = k + step_of_field(Bits, field);
          const float x = step < count ? input[first + step] : 0;
          sums[field] += x;
          *fields++ = is_highest_field(Bits, field) ? x : x / static_cast<float>(1U << (Bits * field));
        }
      }
      *fields++ = -std::accumulate(sums.begin(), sums.end(), 0.0F);
    }
  }

  template <std::size_t Bits>
  [[gnu::noinline]] static Row row_totals(const BlockLayout& layout, const float* fields, const std::byte* panel) {
    // Eight sums hide the latency of a multiply-add.
    constexpr std::size_t ways = std::clamp<std::size_t>(8 / Row::vectors, 1, 4);
    constexpr std::int32_t mask = (1 << Bits) - 1;
    const std::size_t words = layout.block_words();
    Row totals = Row::load(panel);
    panel += word_row_bytes;
    for (std::size_t blocks = layout.blocks(); blocks > 0; --blocks) {
      const std::byte* block = std::exchange(panel, panel + layout.words_offset());
      std::array<Float, ways * Row::vectors> sums;
      sums.fill(V::splat(0));
      for (std::size_t word = 0; word < words; ++word, panel += word_row_bytes) {
        fetch_ahead_of(panel);
        INLAY_UNROLL
        for (std::size_t field = 0; field < 32 / Bits; ++field) {
          const Float x = V::splat(*fields++);
          INLAY_UNROLL
          for (std::size_t v = 0; v < Row::vectors; ++v) {
            const auto bits = is_highest_field(Bits, field) ? I::shift_down_unsigned(load_words(panel, v), 32 - Bits)
                                                            : load_words(panel, v) & I::splat(mask << (Bits * field));
            Float& sum = sums[field % ways * Row::vectors + v];
            sum = V::fma(I::to_float(bits), x, sum);
          }
        }
      }
      const Float negated_inputs = V::splat(*fields++);
      const Row scales = Row::load(block);
      const Row zero_points = Row::zero_points(layout, block);
      INLAY_UNROLL
      for (std::size_t v = 0; v < Row::vectors; ++v) {
        INLAY_UNROLL
        for (std::size_t way = 1; way < ways; ++way) {
          sums[v] = sums[v] + sums[way * Row::vectors + v];
        }
        totals.values[v] =
            V::fma(V::fma(zero_points.values[v], negated_inputs, sums[v]), scales.values[v], totals.values[v]);
      }
    }
    return totals;
  }

  template <std::size_t Bits>
  static void widen_steps(const BlockLayout& original, const std::byte* block, std::size_t v, float* to,
                          std::size_t pitch) {
    const BlockLayout layout = original;
    for (std::size_t first = 0; first < layout.depth; first += layout.block, block += layout.block_bytes()) {
      const Float scale = Row::load(block).values[v];
      const Float zero_point = Row::zero_points(layout, block).values[v];
      const std::size_t end = std::min(first + layout.block, layout.depth);
      const std::byte* words = block + layout.words_offset();
      for (std::size_t k = first; k < end; k += 32 / Bits, words += word_row_bytes) {
        const auto word = load_words(words, v);
        INLAY_UNROLL
        for (std::size_t field = 0; field < 32 / Bits; ++field) {
          if (const std::size_t step = k + step_of_field(Bits, field); step < end) {
            const auto weight = I::shift_down(word, static_cast<int>(Bits * field)) & I::splat((1 << Bits) - 1);
            V::store(to + step * pitch, (I::to_float(weight) - zero_point) * scale);
          }
        }
      }
    }
  }
};

}  // namespace inlay::detail
