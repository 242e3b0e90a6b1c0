// Between floats and bytes. Both functions do whole blocks, and return how many elements that was.
#pragma once

#include "inlay/micro/rows/requantize.hpp"

namespace inlay::detail {

template <class I>
[[gnu::flatten]] std::size_t quantize_blocks(const float* input, std::size_t count, const IntegerOutput& output,
                                             bool to_even, std::uint8_t* stored) {
  using V = typename I::Vectors;
  const auto narrowing = narrowing_of(output);
  const auto scale = V::splat(output.quantization.scale);
  const auto map = [&](auto round) {
    for (std::size_t done = 0; done + integer_block <= count; done += integer_block) {
      typename I::Block block;
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_block; i += I::lanes) {
        const auto scaled = V::div(V::load(input + done + i), scale);
        block[i / I::lanes] = round(V::if_nan(scaled, V::splat(0), scaled));
      }
      I::store_bytes(stored + done, block, narrowing);
    }
  };
  if (to_even) {
    map([](auto scaled) { return round_saturating<I>(scaled); });
  } else {
    map([](auto scaled) {
      const auto bounded = VectorMath<V>::clamp(scaled, V::splat(-512), V::splat(512));
      const auto from_nearest = V::abs(bounded - I::to_float(I::round(bounded)));
      // Growing a tie a little moves it away from zero.
      return I::round(
          V::fma(bounded, V::if_less(from_nearest, V::splat(0.5F), V::splat(0), V::splat(0x1p-16F)), bounded));
    });
  }
  return count / integer_block * integer_block;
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
