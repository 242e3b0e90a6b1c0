#include "inputs/picture.hpp"

#include <stb_image.h>

#include <array>
#include <climits>

#include "inlay/core/result.hpp"

namespace inlay::cli {

bool is_picture(std::string_view file) { return file.starts_with("\x89PNG") || file.starts_with("\xff\xd8\xff"); }

Picture::Picture(std::string_view file) : stored_(nullptr, stbi_image_free), orientation_(exif_orientation(file)) {
  // Decoding takes 12 bytes a pixel, and a small file can claim any size.
  constexpr std::int64_t most_pixels = 1 << 27;
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const auto size = static_cast<int>(std::min<std::size_t>(file.size(), INT_MAX));
  int width = 0;
  int height = 0;
  int channels = 0;
  if (stbi_info_from_memory(bytes, size, &width, &height, &channels) != 0 &&
      std::int64_t{width} * height > most_pixels) {
    throw Error(ErrorCode::OverLimit,
                detail::format("the picture's {} x {} pixels exceed the limit of {}", width, height, most_pixels));
  }
  stored_.reset(stbi_load_16_from_memory(bytes, size, &width, &height, &channels, 4));
  if (!stored_ || is_cut_jpeg(file)) {
    throw Error(ErrorCode::Malformed,
                "the picture is cut short, damaged, or a rare JPEG (12-bit, lossless or arithmetic)");
  }
  stored_width_ = static_cast<std::size_t>(width);
  stored_height_ = static_cast<std::size_t>(height);
}

bool Picture::has_transparency() const {
  for (std::size_t i = 0; i < stored_width_ * stored_height_; ++i) {
    if (stored_[4 * i + 3] != UINT16_MAX) {
      return true;
    }
  }
  return false;
}

void Picture::read_row(std::size_t y, std::size_t channels, float* row) const {
  const bool mirrors_columns = orientation_ == 2 || orientation_ == 3 || orientation_ >= 7;
  const bool mirrors_rows = orientation_ == 3 || orientation_ == 4 || orientation_ == 6 || orientation_ == 7;
  for (std::size_t x = 0; x < width(); ++x) {
    const std::size_t column = is_sideways() ? y : x;
    const std::size_t line = is_sideways() ? x : y;
    const std::uint16_t* pixel = &stored_[4 * ((mirrors_rows ? stored_height_ - 1 - line : line) * stored_width_ +
                                               (mirrors_columns ? stored_width_ - 1 - column : column))];
    const float opacity = static_cast<float>(pixel[3]) / UINT16_MAX;
    const auto shown = [&](std::size_t c) {
      return static_cast<float>(pixel[c]) / 257 * opacity + 255 * (1 - opacity);
    };
    const std::array<float, 3> colour{shown(0), shown(1), shown(2)};
    if (channels == 3) {
      std::copy(colour.begin(), colour.end(), row + 3 * x);
    } else {
      // The luma of ITU-R BT.601, in a form that leaves a grey pixel exactly as it is.
      row[x] = colour[1] + 0.299F * (colour[0] - colour[1]) + 0.114F * (colour[2] - colour[1]);
    }
  }
}

}  // namespace inlay::cli
