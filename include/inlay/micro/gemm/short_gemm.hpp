// The float32 GEMM on weights that are stored as float16 or bfloat16. The panels are those of float_panels.hpp, with a
// bias in float32. One row is bound by memory, and widens them in registers. More rows would repeat that work for each
// tile, so they share a widened copy of one panel at a time. The results are those of float32 weights, to the bit.
#pragma once

#include "inlay/core/dtype.hpp"
#include "inlay/micro/gemm/float_gemm.hpp"

namespace inlay::detail {

template <class Short>
struct ShortPanels {
  using Weight = Short;

  template <class V>
  INLAY_FORCE_INLINE static typename V::Float load(const Weight* weights) {
    return V::load_short(weights);
  }
};

/// A multiple of a float's size, so that another matrix may follow.
constexpr std::size_t short_panels_bytes(const GemmTile& tile, std::size_t columns, std::size_t depth) {
  return round_up(round_up(columns, tile.lanes) * (sizeof(float) + depth * sizeof(Half)), sizeof(float));
}

constexpr std::size_t widened_panel_bytes(const GemmTile& tile, std::size_t columns, std::size_t depth) {
  return packed_gemm_size(tile, std::min(columns, tile.nr()), depth) * sizeof(float);
}

template <class V>
class ShortGemm {
 public:
  /// `scratch` has widened_panel_bytes().
  static void multiply(const GemmBlock<float>& block, DType weights, float* scratch) {
    weights == DType::Float16 ? multiply_as<Half>(block, scratch) : multiply_as<BFloat16>(block, scratch);
  }

 private:
  template <class Short>
  static void multiply_as(const GemmBlock<float>& block, float* scratch) {
    using Stored = Gemm<V, ShortPanels<Short>>;
    const std::size_t depth = block.segments * block.segment_depth;
    GemmBlock<float> part = block;
    part.panels = scratch;
    part.first_column = 0;
    for (std::size_t column = block.rows == 1 ? Stored::multiply_row(block) : 0; column < block.columns;
         column += V::tile.nr()) {
      part.columns = std::min(V::tile.nr(), block.columns - column);
      part.output = block.output + column;
      part.residual = block.residual != nullptr ? block.residual + column : nullptr;
      part.next_panel = widen<Short>(Stored::panel_at(block, column), round_up(part.columns, V::lanes), depth, scratch);
      Gemm<V>::multiply(part);
    }
  }

  /// Returns the panel's end.
  template <class Short>
  static const void* widen(const std::byte* panel, std::size_t width, std::size_t depth, float* to) {
    const auto* bias = reinterpret_cast<const float*>(panel);
    const auto* weights = reinterpret_cast<const Short*>(bias + width);
    to = std::copy_n(bias, width, to);
    const std::size_t count = width * depth;
    for (std::size_t i = 0; i < count; i += V::lanes) {
      V::store(to + i, V::load_short(weights + i));
    }
    return weights + count;
  }
};

}  // namespace inlay::detail
