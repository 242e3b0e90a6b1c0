// Turns pictures into what one of a model's inputs takes: its size, channels, layout, range and quantization.
#pragma once

#include "inputs/model.hpp"
#include "inputs/picture.hpp"

namespace inlay::cli {

class PictureInput {
 public:
  /// Refuses an input that cannot take a picture, or could in two ways. Says in a note what will be applied.
  PictureInput(const Model& model, const Port& port, const PictureOptions& options);

  /// A height or a width that is dynamic is each picture's own.
  [[nodiscard]] const Shape& shape() const { return info_.shape; }

  [[nodiscard]] Tensor tensor_of(const Picture& picture) const;

 private:
  void find_axes(const std::string& name, const std::string& layout);
  void choose_range(const std::string& name);
  [[nodiscard]] std::string description() const;

  TensorInfo info_;
  PictureOptions options_;
  /// The width's axis is the next.
  std::size_t height_axis_ = 0;
  std::size_t channels_ = 1;
  bool channels_last_ = false;
  /// Whether the pixels become the stored integers, and not real numbers to be quantized.
  bool stores_pixels_ = false;
};

}  // namespace inlay::cli
