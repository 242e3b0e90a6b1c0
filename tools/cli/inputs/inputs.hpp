// Reads the files that --input names, and opens the model to fit them.
#pragma once

#include <optional>

#include "inputs/picture_input.hpp"

namespace inlay::cli {

/// Files that one input takes in turn.
struct Series {
  std::string input;
  std::vector<std::string> files;
  /// What else their folders hold.
  std::vector<std::string> skipped;
  /// Set if any of the files is a picture.
  std::optional<PictureInput> pictures;

  /// Errors name the file.
  [[nodiscard]] Tensor read(const std::string& path) const;
};

struct ModelAndInputs {
  Model model;
  /// Of the inputs that were given one file.
  NamedTensors inputs;
  std::optional<Series> series;
};

/// Its shapes are not yet settled, so that the caller can add inputs.
ModelAndInputs open_with_inputs(const Arguments& arguments);

/// Settles the shapes. Those of the inputs override a Caffe model's, for which it may be loaded again.
void fit_model(ModelAndInputs& opened, const Arguments& arguments);

}  // namespace inlay::cli
