// Finds out which of a model's tensors the files of a folder hold.
#pragma once

#include "reports/inner_tensors.hpp"

namespace inlay::cli {

struct SavedTensors {
  std::map<Write, std::string> paths;
  /// The .npy files that belong to no tensor, or to one that has a file already.
  std::vector<std::string> unmatched;
};

/// Goes by a dump's index, and otherwise by the files' names.
SavedTensors match_saved(const std::string& folder, const InnerTensors& tensors);

}  // namespace inlay::cli
