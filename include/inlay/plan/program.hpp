// Program: a graph with its kernels chosen and its weights packed. Immutable once made, and shared by all contexts.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "inlay/core/limits.hpp"
#include "inlay/graph/verify.hpp"
#include "inlay/plan/carry.hpp"
#include "inlay/plan/kernel_set.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail {

struct Environment {
  Level level;
  Allocator allocator;
  Executor* executor;
  Limits limits;
  bool merge_steps = false;
  bool winograd = false;
  /// Whether tensors may share memory, or take turns with it.
  bool shares_memory = true;
  /// What the layers in float16 are planned for, if the network has that precision.
  std::optional<Target> half_target{};
  /// NetworkOptions::carry_capacity. It is 0 if nothing is carried, and no memory then has room to grow.
  std::size_t carry_capacity = 0;

  /// What to reserve for so many bytes. A decoder's masks and scores grow a little with each token.
  [[nodiscard]] std::uint64_t with_room(std::uint64_t bytes) const {
    return carry_capacity == 0 || bytes == 0
               ? bytes
               : bytes +
                     std::clamp<std::uint64_t>(round_up<std::uint64_t>(bytes, buffer_alignment), 4 << 10, 256 << 10);
  }
};

class ContextInterface;
struct Program;

/// What all contexts share of one node: its kernel and its packed weights.
struct PackedNode {
  const KernelEntry* kernel = nullptr;
  /// Whether that is one of HalfSupport's.
  bool in_half = false;
  PackedWeights packed;
  /// Empty where it borrows the bytes of an earlier node or of a WeightCache.
  Buffer packed_memory;
  /// The node's subgraphs, which are moved here.
  std::vector<Program> subprograms;
  std::vector<TensorInfo> subgraph_outputs;
};

struct Program {
  /// Keeps alive what its layers point to.
  std::shared_ptr<const void> owner;
  /// The files of a WeightCache that its nodes borrow from.
  std::shared_ptr<const void> mapped_weights;
  Environment environment;
  /// Constants that only pack() read have lost their data.
  Graph graph;
  Schedule schedule;
  /// One for each node of the graph.
  std::vector<PackedNode> nodes;
  /// With those of its subprograms, whose own count stays 0.
  std::size_t weight_bytes = 0;
  std::vector<Carry> carries;
  /// Null unless it has carries.
  Result<std::unique_ptr<ContextInterface>> (*create_context)(std::shared_ptr<const Program>) = nullptr;

  /// Those that are not carried.
  [[nodiscard]] std::size_t listed_outputs() const { return graph.outputs.size() - carries.size(); }

  [[nodiscard]] const Target& target_of(std::size_t node) const {
    return nodes[node].in_half && environment.half_target ? *environment.half_target : environment.level.target;
  }
};

}  // namespace inlay::detail
