#pragma once

/// Two upright bars in 28 x 28 pixels, which the example's model puts in class 1.
inline void draw_trousers(float* pixels) {
  for (int i = 0; i < 28 * 28; ++i) {
    const int column = i % 28;
    pixels[i] = (column >= 9 && column < 13) || (column >= 15 && column < 19) ? 0.8F : 0.0F;
  }
}
