#include "inputs/saved.hpp"

#include <filesystem>
#include <set>

#include "inputs/files.hpp"
#include "reports/dump.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// Relative paths, without ".npy". A name with slashes that was saved as it is has become folders.
void list_arrays(const std::string& folder, const std::string& prefix, std::vector<std::string>& stems) {
  for (const std::string& name : list_folder(folder)) {
    const std::string path = path_in(folder, name);
    if (name.starts_with('.')) {
      continue;
    }
    if (is_folder(path) && !std::filesystem::is_symlink(path)) {
      list_arrays(path, prefix + name + '/', stems);
    } else if (name.ends_with(".npy")) {
      stems.push_back(prefix + name.substr(0, name.size() - 4));
    }
  }
}

/// What is left of a name however its punctuation was made fit for a file.
std::string words_of(const std::string& name) {
  std::string words;
  for (const char c : plain_name(name) + '_') {
    if (c != '_' || (!words.empty() && words.back() != '_')) {
      words += c;
    }
  }
  return words;
}

using TensorsByWords = std::map<std::string, std::vector<std::size_t>>;

/// TFLite's names are often too long for a file, so a long stem may be only the start of a name.
std::vector<std::size_t> tensors_called(const std::string& stem, const TensorsByWords& by_words) {
  constexpr std::size_t long_stem = 100;
  std::string words = words_of(stem);
  if (const auto whole = by_words.find(words); whole != by_words.end()) {
    return whole->second;
  }
  std::vector<std::size_t> found;
  if (stem.size() >= long_stem && !words.empty()) {
    words.pop_back();
    for (auto at = by_words.lower_bound(words); at != by_words.end() && at->first.starts_with(words); ++at) {
      found.insert(found.end(), at->second.begin(), at->second.end());
    }
  }
  return found;
}

}  // namespace

SavedTensors match_saved(const std::string& folder, const InnerTensors& tensors) {
  std::vector<std::string> stems;
  list_arrays(folder, "", stems);
  SavedTensors saved;
  std::set<std::string> taken;
  const auto take = [&](const std::string& file, std::optional<std::size_t> tensor, std::size_t trip = 0) {
    if (tensor && !taken.contains(file) && saved.paths.try_emplace({*tensor, trip}, path_in(folder, file)).second) {
      taken.insert(file);
    }
  };

  if (const auto dumped = read_dump_index(folder)) {
    // The index is JSON, and so has replaced what is not UTF-8.
    std::map<std::string, std::size_t> by_text;
    for (std::size_t i = 0; i < tensors.list().size(); ++i) {
      by_text.emplace(json_text(tensors.list()[i].name), i);
    }
    for (const DumpedFile& entry : *dumped) {
      const auto found = by_text.find(json_text(entry.tensor));
      if (found != by_text.end() && std::filesystem::exists(path_in(folder, entry.file))) {
        take(entry.file, found->second, entry.trip);
      }
    }
  }
  for (const std::string& stem : stems) {
    take(stem + ".npy", tensors.find(stem));
  }

  TensorsByWords by_words;
  for (std::size_t i = 0; i < tensors.list().size(); ++i) {
    by_words[words_of(tensors.list()[i].name)].push_back(i);
  }
  // The names of --output-dir. Inputs are the first tensors.
  for (std::size_t i = 0; i < tensors.list().size() && tensors.list()[i].is_input(); ++i) {
    by_words.try_emplace(detail::format("input_{}_", i), 1, i);
  }
  for (std::size_t i = 0; i < tensors.outputs().size(); ++i) {
    by_words.try_emplace(detail::format("output_{}_", i), 1, tensors.outputs()[i]);
  }
  for (const std::string& stem : stems) {
    const std::string file = stem + ".npy";
    std::vector<std::size_t> candidates = tensors_called(stem, by_words);
    std::erase_if(candidates, [&](std::size_t i) { return saved.paths.contains({i, 0}); });
    if (candidates.size() == 1) {
      take(file, candidates[0]);
    } else if (!candidates.empty() && !taken.contains(file)) {
      notice("'{}' could hold '{}' or '{}', so it is not used", file, tensors.list()[candidates[0]].name,
             tensors.list()[candidates[1]].name);
    }
    if (!taken.contains(file)) {
      saved.unmatched.push_back(path_in(folder, file));
    }
  }
  return saved;
}

}  // namespace inlay::cli
