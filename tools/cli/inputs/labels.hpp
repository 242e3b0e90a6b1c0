// The best classes of a model's scores, by name.
#pragma once

#include <string>
#include <vector>

#include "inlay/core/tensor.hpp"
#include "inlay/runtime/binding.hpp"

namespace inlay::cli {

struct RankedClass {
  std::size_t index;
  std::string label;
  /// Dequantized, but otherwise as the model gives it.
  double score;
};

class Labels {
 public:
  /// One label a line. With an empty path, each class is called by its number.
  explicit Labels(std::string path);

  /// Whether the output is one row of scores, or one for each of a batch, with a score for each label.
  [[nodiscard]] bool fit(const Binding& output) const;

  /// Refuses outputs of which none fits.
  void check(std::span<const Binding> outputs) const;

  /// The best `count` classes of each row of an output that fits.
  [[nodiscard]] std::vector<std::vector<RankedClass>> best(const Binding& output, const Tensor& scores,
                                                           std::size_t count) const;

 private:
  std::string path_;
  /// A blank line may be a class without a name, or nothing. The number of classes decides.
  std::vector<std::string> lines_;
  std::vector<std::string> names_;
};

}  // namespace inlay::cli
