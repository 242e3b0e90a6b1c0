// The samples that --calibration names.
#pragma once

#include "inlay/quantize/options.hpp"
#include "inputs/inputs.hpp"

namespace inlay::cli {

class CalibrationFiles {
 public:
  /// Each input has a folder of files, which pair up in the order of their names, or one file for all the samples.
  /// One folder that holds a folder or a file for each input stands for all of those.
  CalibrationFiles(const Model& model, const Arguments& arguments);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] CalibrationSample read(std::size_t index) const;

 private:
  struct Input {
    Series series;
    Binding binding;
  };

  std::vector<Input> inputs_;
  std::size_t count_ = 1;
};

}  // namespace inlay::cli
