// Which subgraph a caller means, and by which names. A signature is a subgraph with names of its own for the inputs
// and outputs.
#pragma once

#include <map>
#include <set>

#include "inlay/formats/tflite/model.hpp"
#include "inlay/graph/import_options.hpp"

namespace inlay::detail::tflite {

using Names = std::set<std::string, std::less<>>;

struct EntryPoint {
  /// By tensor.
  using Aliases = std::map<std::int32_t, std::string>;

  /// Empty for a first subgraph that has no signature.
  std::string key{};
  FlatTable subgraph{};
  /// What the signature calls them. Empty if the caller goes by the tensors' own names.
  Aliases inputs{};
  Aliases outputs{};

  [[nodiscard]] bool has_alias(std::string_view name) const {
    const auto is_it = [&](const auto& entry) { return entry.second == name; };
    return std::any_of(inputs.begin(), inputs.end(), is_it) || std::any_of(outputs.begin(), outputs.end(), is_it);
  }

  /// Those that none of its tensors has as its own.
  [[nodiscard]] Names strangers(Names names) const {
    for (const FlatTable tensor : subgraph.tables(SubgraphField::Tensors)) {
      names.erase(std::string(tensor.string(TensorField::Name)));
    }
    return names;
  }
};

/// Those of the first subgraph come first.
[[gnu::cold]] inline Result<std::vector<EntryPoint>> entry_points(const Model& model) {
  const auto aliases = [](const FlatTable& signature, int field) {
    EntryPoint::Aliases found;
    for (const FlatTable entry : signature.tables(field)) {
      found.emplace(entry.scalar<std::int32_t>(SignatureTensorField::Tensor), entry.string(SignatureTensorField::Name));
    }
    return found;
  };
  std::vector<EntryPoint> first;
  std::vector<EntryPoint> others;
  for (const FlatTable signature : model.signatures()) {
    const auto index = signature.scalar<std::uint32_t>(SignatureField::Subgraph);
    INLAY_TRY(model.check());
    INLAY_TRY_ASSIGN(const FlatTable subgraph, model.subgraph(index));
    (index == 0 ? first : others)
        .push_back({std::string(signature.string(SignatureField::Key)), subgraph,
                    aliases(signature, SignatureField::Inputs), aliases(signature, SignatureField::Outputs)});
  }
  if (first.empty()) {
    first.push_back({.subgraph = *model.subgraph(0)});
  }
  first.insert(first.end(), others.begin(), others.end());
  return first;
}

/// The signature that the options ask for, or else the first that has all the names which the caller has `used`.
[[gnu::cold]] inline Result<EntryPoint> choose_entry_point(const Model& model, const ImportOptions& options,
                                                           const Names& used) {
  INLAY_TRY_ASSIGN(std::vector<EntryPoint> all, entry_points(model));
  std::string keys;
  EntryPoint* chosen = nullptr;
  for (EntryPoint& entry : all) {
    INLAY_TRY(model.check());
    const Names strangers = entry.strangers(used);
    const bool knows_all =
        std::all_of(strangers.begin(), strangers.end(), [&](const std::string& name) { return entry.has_alias(name); });
    if (chosen == nullptr && (options.signature.empty() ? knows_all : entry.key == options.signature)) {
      chosen = &entry;
    }
    if (!entry.key.empty()) {
      append_item(keys, format("'{}'", entry.key));
    }
  }
  if (!options.signature.empty()) {
    return chosen != nullptr ? Result<EntryPoint>(*chosen)
                             : wrong_argument("the model has no signature '{}'; its signatures are: {}",
                                              options.signature, keys.empty() ? "none" : keys);
  }
  EntryPoint entry = chosen != nullptr ? *chosen : all.front();
  if (all.size() > 1) {
    note(options, format("the model has the signatures {}, and {} is loaded; --signature chooses another", keys,
                         entry.key.empty() ? "its first subgraph" : format("'{}'", entry.key)));
  }
  const Names strangers = entry.strangers(used);
  if (std::none_of(strangers.begin(), strangers.end(),
                   [&](const std::string& name) { return entry.has_alias(name); })) {
    entry.inputs.clear();
    entry.outputs.clear();
  }
  return entry;
}

}  // namespace inlay::detail::tflite
