// The contract between the backend and an operator, which turns one layer into kernels.
#pragma once

#include "inlay/devices/opencl/kernels/source.hpp"
#include "inlay/passes/rewriter.hpp"

namespace inlay::detail::opencl {

struct Capabilities {
  /// Chooses tiles for many small threads, and otherwise for a few with wide vectors.
  bool is_gpu = true;
  bool has_int64 = true;
  std::int64_t compute_units = 1;
  std::uint64_t largest_buffer = 0;
  std::size_t largest_group = 1;
};

/// Kernels index with 32 bits, and need some room above the last element. A dynamic shape fits until it is known.
inline bool fits_device(const Capabilities& device, const TensorInfo& info) {
  return !info.shape.is_static() || (info.shape.product() <= 1 << 29 && info.bytes() <= device.largest_buffer);
}

/// A node in its graph. Shapes may be dynamic.
class Site : public Inputs {
 public:
  Site(std::span<const Operand> operands, const Graph& in_graph, const Node& at_node, const Capabilities& on_device)
      : Inputs(operands), graph(in_graph), node(at_node), device(on_device) {}

  template <class L>
  [[nodiscard]] const L& layer() const {
    return *static_cast<const L*>(node.op.layer());
  }
  [[nodiscard]] const TensorInfo& output(std::size_t i = 0) const { return graph.values[node.outputs[i]].info; }

  const Graph& graph;
  const Node& node;
  const Capabilities& device;
};

/// A site with static shapes and an output that is not empty, and the kernels made for it.
class Lowering : public Site {
 public:
  Lowering(const Site& site, std::span<const DType> stored_as, std::span<const DType> packed_types)
      : Site(site), stored_as_(stored_as), packed_types_(packed_types) {}

  [[nodiscard]] Memory source(std::size_t i) const { return value(node.inputs[i]); }
  [[nodiscard]] Memory target(std::size_t i = 0) const { return value(node.outputs[i]); }
  [[nodiscard]] Memory packed(std::size_t i) const { return {Memory::Kind::Packed, i, packed_types_[i]}; }

  Result<Memory> table(Result<Tensor> contents) {
    INLAY_TRY_ASSIGN(tables.emplace_back(), std::move(contents));
    return Memory{Memory::Kind::Table, tables.size() - 1, tables.back().type()};
  }

  Status launch(KernelSource kernel) {
    kernels.push_back(std::move(kernel));
    return {};
  }

  std::vector<KernelSource> kernels;
  std::vector<Tensor> tables;

 private:
  [[nodiscard]] Memory value(ValueId id) const { return {Memory::Kind::Value, id, stored_as_[id]}; }

  std::span<const DType> stored_as_;
  std::span<const DType> packed_types_;
};

struct PackOptions {
  bool half_storage;
  /// The CPU's kernels.
  const Evaluator& host;
};

struct Operator {
  std::uint32_t layer_id;
  /// Why the device cannot run this node, or nothing. The host's inputs are known by now.
  std::string (*refusal)(const Site&);
  Status (*lower)(Lowering&);
  /// Bit i: input i must be a constant, and only the host reads it. A layer's shape inputs are such anyway.
  std::uint32_t host_inputs = 0;
  /// Once per network. If there is one, `lower` cannot read the elements of the host's inputs.
  Result<std::vector<Tensor>> (*pack)(const Site&, const PackOptions&) = nullptr;
};

inline std::string refuse_type(DType type, bool accepted) {
  return accepted ? "" : format("it has no kernel for {}", type);
}

inline std::string only_float32(const Site& site) { return refuse_type(site.type(0), site.type(0) == DType::Float32); }

/// For layers that only move elements. Types of 64 bits are optional in OpenCL, and no kernel writes bfloat16.
inline std::string only_narrow_types(const Site& site) {
  return refuse_type(site.type(0), size_of(site.type(0)) <= 4 && site.type(0) != DType::BFloat16);
}

/// Four elements at a time, if runs of `length` hold whole vectors.
constexpr std::int64_t width_for(std::int64_t length) { return length % 4 == 0 ? 4 : 1; }

}  // namespace inlay::detail::opencl
