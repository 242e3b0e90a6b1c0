// Reads the files that --input names, and opens the model to fit them.
#pragma once

#include <optional>

#include "inlay/runtime/binding.hpp"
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
  [[nodiscard]] std::size_t picture_count() const;
};

/// Each path is a file, or a folder of them.
Series list_series(const std::vector<std::string>& paths);

/// Without a name, it is the one input that the arguments do not name.
const Port& find_input(const Graph& graph, const std::string& name, const Arguments& arguments);

/// NumPy's default types are float64 and int64, so those are narrowed where no value overflows. Any other difference
/// is left for the context to refuse.
Tensor narrowed(const Tensor& given, const Binding& input);

void check_picture_flags(const Arguments& arguments, bool has_pictures);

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
