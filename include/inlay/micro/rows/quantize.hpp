// Between floats and bytes. Both functions do whole blocks, and return how many elements that was.
#pragma once

#include "inlay/micro/rows/requantize.hpp"

namespace inlay::detail {

template <class I>
std::size_t quantize_blocks(const float* input, std::size_t count, const IntegerOutput& output, bool to_even,
                            std::uint8_t* stored) {
  using V = typename I::Vectors;
  const auto narrowing = narrowing_of(output);
  const auto scale = V::splat(output.quantization.scale);
  // Growing a tie a little moves it away from zero.
  const auto nudge = V::splat(to_even ? 0 : 0x1p-16F);
  std::size_t done = 0;
  for (; done + integer_block <= count; done += integer_block) {
    typename I::Block block;
    INLAY_UNROLL
    for (std::size_t i = 0; i < integer_block; i += I::lanes) {
      const auto scaled = V::div(V::load(input + done + i), scale);
      const auto bounded = VectorMath<V>::clamp(V::if_nan(scaled, V::splat(0), scaled), V::splat(-512), V::splat(512));
      const auto nearest = I::round(bounded);
      const auto on_a_tie = V::if_less(V::abs(bounded - I::to_float(nearest)), V::splat(0.5F), V::splat(0), nudge);
      block[i / I::lanes] = I::round(V::fma(bounded, on_a_tie, bounded));
    }
    I::store_bytes(stored + done, block, narrowing);
  }
  return done;
}

template <class I>
std::size_t dequantize_blocks(const std::uint8_t* stored, std::size_t count, DType type, float scale,
                              std::int32_t zero_point, float* output) {
  using V = typename I::Vectors;
  const std::uint8_t flip = flip_of(type);
  std::size_t done = 0;
  for (; done + integer_block <= count; done += integer_block) {
    const auto block = I::load_bytes(stored + done, flip);
    INLAY_UNROLL
    for (std::size_t i = 0; i < block.size(); ++i) {
      V::store(output + done + i * I::lanes,
               I::to_float(I::add(block[i], I::splat(flip - zero_point))) * V::splat(scale));
    }
  }
  return done;
}

}  // namespace inlay::detail
