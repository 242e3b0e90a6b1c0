// A folder of a model's inner tensors: `run --dump` writes one, and `compare --saved` reads one.
#pragma once

#include "reports/inner_tensors.hpp"

namespace inlay::cli {

inline constexpr const char* dump_index_name = "index.json";

/// Runs once, and writes each tensor and an index. After a failed run, the folder holds what came before the failure.
void dump_run(const InnerTensors& tensors, Context& context, const NamedTensors& inputs, const std::string& folder);

struct DumpedFile {
  /// A plain name inside the folder.
  std::string file;
  std::string tensor;
  std::size_t trip;
};

/// Nothing if the folder has no index that dump_run() wrote.
std::optional<std::vector<DumpedFile>> read_dump_index(const std::string& folder);

/// The text with '_' in place of all but ASCII letters and digits.
std::string plain_name(std::string text);

}  // namespace inlay::cli
