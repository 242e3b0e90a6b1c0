// What `inlay compare` found, as text or JSON.
#pragma once

#include "reports/difference.hpp"
#include "reports/inner_tensors.hpp"

namespace inlay::cli {

struct Finding {
  InnerTensor tensor;
  std::size_t trip;
  Difference difference;
};

struct Comparison {
  /// The backend under test, and the other backend or the folder.
  std::string backend;
  std::string against;
  /// Writes of tensors other than inputs.
  std::size_t compared = 0;
  /// In the order in which the model computes them.
  std::vector<Finding> findings{};
  /// Whether the findings come from the fully optimised plan, after the run layer by layer had none.
  bool only_when_optimized = false;
  std::vector<std::string> unmatched_files{};
};

void print_comparison(const Comparison& comparison, bool json);

}  // namespace inlay::cli
