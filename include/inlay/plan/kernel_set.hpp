// A backend's kernels as a table of function pointers, so that all code above it is compiled once.
#pragma once

#include <span>

#include "inlay/kernels/kernel.hpp"

namespace inlay {
struct Graph;
}  // namespace inlay

namespace inlay::detail {

struct KernelEntry {
  std::size_t params_size;
  /// Null if the kernel packs nothing.
  Status (*pack)(const void* layer, Packing&);
  Status (*configure)(const void* layer, Setup&, void* params);
  Fault (*run)(const void* params, const Operands&);
  /// Null for the network's. With its own, a kernel can keep an object with a destructor in its table.
  const Allocator* table_allocator = nullptr;
};

/// The layer that stands for a run of nodes on a device. It is never saved.
inline constexpr std::uint32_t device_layer_id = first_user_layer_id - 1;

/// A rewrite that the plan applies, and the layer that it brings in.
struct Fusion {
  void (*apply)(Graph&);
  std::uint32_t layer_id;
  KernelEntry kernel;
};

struct KernelSet {
  const char* backend;
  const char* (*missing_feature)();
  /// Entry i of each is for the same layer.
  std::span<const LayerType* const> layers;
  std::span<const KernelEntry> kernels;
  /// The kernel of device_layer_id, in a set that a device backend has extended.
  const KernelEntry* device_kernel = nullptr;
  const Fusion* fusion = nullptr;
  /// False for a reference, whose plan must have none of the tricks that it judges.
  bool tuned = true;

  [[nodiscard]] const KernelEntry* find(std::uint32_t layer_id) const {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (layers[i]->traits.id == layer_id) {
        return &kernels[i];
      }
    }
    if (fusion != nullptr && layer_id == fusion->layer_id) {
      return &fusion->kernel;
    }
    return layer_id == device_layer_id ? device_kernel : nullptr;
  }

  [[nodiscard]] Status check_processor() const {
    const char* missing = missing_feature();
    if (missing != nullptr) {
      return fail(ErrorCode::Device, "this build of the {} backend needs {}, which this processor lacks", backend,
                  missing);
    }
    return {};
  }
};

}  // namespace inlay::detail
