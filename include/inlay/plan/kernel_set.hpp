// A backend's kernels as a table of function pointers, so that all code above it is compiled once.
#pragma once

#include <span>
#include <string_view>

#include "inlay/kernels/kernel.hpp"
#include "inlay/target/processor.hpp"

namespace inlay {
struct Graph;
struct NetworkOptions;
}  // namespace inlay

namespace inlay::detail {

struct KernelEntry {
  std::size_t params_size;
  /// Null if the kernel packs nothing.
  Status (*pack)(const void* layer, Packing&);
  Status (*configure)(const void* layer, Setup&, void* params);
  Fault (*run)(const void* params, const Operands&);
  /// For a kernel that sets KernelNeeds::rows.
  void (*run_rows)(const void* params, const RowBand&, const Operands&) = nullptr;
};

/// A rewrite that the plan applies, and that is never saved.
using Fusion = void (*)(Graph&);

struct KernelSet;
struct Program;

/// What a backend with float16 arithmetic adds.
struct HalfSupport {
  /// Null where graphs come with their layers in float16 already.
  Status (*plan)(Graph&, std::span<const std::string> float32_layers) = nullptr;
  /// For the nodes that read or write float16. One that is not here only moves its elements.
  const KernelSet* kernels = nullptr;
  /// Applies a fusion, unless it would swallow one of those layers. It copies the graph, which takes much code.
  void (*fuse_unless_named)(Fusion, Graph&, std::span<const std::string> float32_layers) = nullptr;
};

/// The level that a network runs at.
struct Level {
  Target target;
  LevelIndex index = 0;
};

struct KernelSet {
  const char* backend;
  /// Slowest first.
  std::span<const Target* const> (*targets)();
  /// What the compiler's flags let all its code use.
  Features assumed;
  /// The layers that a file may hold. Entry i of each is for the same layer.
  std::span<const LayerType* const> layers;
  std::span<const KernelEntry> kernels;
  /// Where the search for a kernel goes on.
  const KernelSet* next = nullptr;
  std::span<const Fusion> fusions{};
  /// False for a reference, whose plan must have none of the tricks that it judges.
  bool tuned = true;
  HalfSupport half{};
  /// Builds a program that carries outputs. Null if the layer list leaves that code out.
  Status (*build_carrying)(Program&, const KernelSet&, const NetworkOptions&) = nullptr;

  [[nodiscard]] const KernelEntry* find(std::uint32_t layer_id) const {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (layers[i]->traits.id == layer_id) {
        return &kernels[i];
      }
    }
    return next != nullptr ? next->find(layer_id) : nullptr;
  }

  [[nodiscard]] Features missing_features(const Target& target) const {
    return (target.needs | assumed) & ~processor_features(assumed);
  }

  [[nodiscard]] bool suits_this_processor(const Target& target) const {
    return target.suits == 0 || (target.suits & ~processor_features(assumed)) == 0;
  }

  /// On this processor.
  [[nodiscard]] bool computes_in_half(const Target& target) const {
    return half.kernels != nullptr && target.halves && (target.half_needs & ~processor_features(assumed)) == 0;
  }

  /// The level of that name, or else the fastest that this processor runs.
  [[nodiscard, gnu::cold, gnu::noinline]] Result<Level> choose_level(std::string_view name) const {
    const std::span<const Target* const> all = targets();
    Features missing = 0;
    for (std::size_t index = all.size(); index-- > 0;) {
      if (name.empty() ? suits_this_processor(*all[index]) : name == all[index]->name) {
        missing = missing_features(*all[index]);
        if (missing == 0) {
          return Level{*all[index], index};
        }
      }
    }
    if (missing != 0) {
      const std::string what =
          name.empty() ? format("this build of the {} backend", backend) : format("the target {}", name);
      return fail(ErrorCode::Device, "{} needs {}, which this processor lacks", what, feature_name(missing));
    }
    std::string names;
    for (const Target* target : all) {
      append_item(names, target->name);
    }
    return fail(ErrorCode::Device, "the {} backend has no target '{}'; it has {}", backend, name, names);
  }
};

}  // namespace inlay::detail
