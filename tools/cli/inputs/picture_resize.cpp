#include <algorithm>
#include <cmath>

#include "inputs/picture.hpp"

namespace inlay::cli {
namespace {

/// The old pixels that make one new pixel, along one axis.
struct Taps {
  std::size_t first;
  std::vector<float> weights;
};

/// Each new pixel covers `step` old ones, and the new axis is centred on the old one.
std::vector<Taps> triangle_taps(std::size_t old_size, std::size_t new_size, double step) {
  const auto old_extent = static_cast<double>(old_size);
  const double margin = (old_extent - step * static_cast<double>(new_size)) / 2;
  const double radius = std::max(step, 1.0);
  std::vector<Taps> all(new_size);
  for (std::size_t i = 0; i < new_size; ++i) {
    const double centre = margin + (static_cast<double>(i) + 0.5) * step;
    Taps& taps = all[i];
    taps.first = static_cast<std::size_t>(std::max(centre - radius + 0.5, 0.0));
    const auto end = static_cast<std::size_t>(std::min(centre + radius + 0.5, old_extent));
    float sum = 0;
    for (std::size_t at = taps.first; at < end; ++at) {
      const double distance = std::abs(static_cast<double>(at) + 0.5 - centre);
      sum += taps.weights.emplace_back(static_cast<float>(1 - distance / radius));
    }
    for (float& weight : taps.weights) {
      weight /= sum;
    }
  }
  return all;
}

/// Filters a line of items, each of `size` numbers, and adds the new line to `to`.
void apply_taps(const std::vector<Taps>& all, const float* from, std::size_t size, float* to) {
  for (const Taps& taps : all) {
    for (std::size_t k = 0; k < taps.weights.size(); ++k) {
      for (std::size_t i = 0; i < size; ++i) {
        to[i] += taps.weights[k] * from[(taps.first + k) * size + i];
      }
    }
    to += size;
  }
}

}  // namespace

std::vector<float> resized(const Picture& picture, std::size_t height, std::size_t width, std::size_t channels,
                           bool crop) {
  double step_x = static_cast<double>(picture.width()) / static_cast<double>(width);
  double step_y = static_cast<double>(picture.height()) / static_cast<double>(height);
  if (crop) {
    step_x = step_y = std::min(step_x, step_y);
  }
  const std::vector<Taps> across = triangle_taps(picture.width(), width, step_x);
  const std::size_t line = width * channels;
  std::vector<float> row(picture.width() * channels);
  std::vector<float> narrowed(picture.height() * line);
  for (std::size_t y = 0; y < picture.height(); ++y) {
    picture.read_row(y, channels, row.data());
    apply_taps(across, row.data(), channels, &narrowed[y * line]);
  }
  std::vector<float> pixels(height * line);
  apply_taps(triangle_taps(picture.height(), height, step_y), narrowed.data(), line, pixels.data());
  return pixels;
}

}  // namespace inlay::cli
