// A picture for the examples to classify, so that they need no image library.
#pragma once

#include <cstddef>
#include <span>

/// Two upright bars in 28 by 28 pixels. The model takes them for trousers, which are class 1.
inline void draw_trousers(std::span<float> pixels) {
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const std::size_t column = i % 28;
    pixels[i] = (column >= 9 && column < 13) || (column >= 15 && column < 19) ? 0.8F : 0;
  }
}
