// Decodes PNG and JPEG files, and resizes them.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace inlay::cli {

bool is_picture(std::string_view file);

/// Whether the file is a JPEG that stops before its end. Recent versions of stb_image make up the rest.
bool is_cut_jpeg(std::string_view file);

/// The EXIF orientation of a PNG or JPEG file: 1, which is upright, to 8.
int exif_orientation(std::string_view file);

/// A picture as a viewer shows it: upright, and on white where it is transparent.
class Picture {
 public:
  explicit Picture(std::string_view file);

  [[nodiscard]] std::size_t width() const { return is_sideways() ? stored_height_ : stored_width_; }
  [[nodiscard]] std::size_t height() const { return is_sideways() ? stored_width_ : stored_height_; }
  [[nodiscard]] int orientation() const { return orientation_; }
  [[nodiscard]] bool has_transparency() const;

  /// Writes width() pixels of one channel (grey) or three (red, green, blue), from 0 to 255.
  void read_row(std::size_t y, std::size_t channels, float* row) const;

 private:
  [[nodiscard]] bool is_sideways() const { return orientation_ >= 5; }

  /// Red, green, blue and alpha.
  std::unique_ptr<std::uint16_t[], void (*)(void*)> stored_;
  std::size_t stored_width_ = 0;
  std::size_t stored_height_ = 0;
  int orientation_;
};

/// Pixels in the order [height, width, channels]. The filter is bilinear, and widens when shrinking so that every pixel
/// counts. With `crop`, the picture is first cut about its centre to the new proportions.
std::vector<float> resized(const Picture& picture, std::size_t height, std::size_t width, std::size_t channels,
                           bool crop);

}  // namespace inlay::cli
