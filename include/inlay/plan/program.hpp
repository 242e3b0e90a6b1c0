// Program: a graph with its kernels chosen and its weights packed. Immutable once made, and shared by all contexts.
#pragma once

#include <memory>
#include <vector>

#include "inlay/core/limits.hpp"
#include "inlay/graph/verify.hpp"
#include "inlay/plan/kernel_set.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail {

struct Environment {
  Allocator allocator;
  Executor* executor;
  Limits limits;
  bool merge_steps = false;
  bool winograd = false;
  /// Whether tensors may share memory, or take turns with it.
  bool shares_memory = true;
};

struct Program;

/// What all contexts share of one node: its kernel and its packed weights.
struct PackedNode {
  const KernelEntry* kernel = nullptr;
  Buffer packed;
  std::uint32_t variant = 0;
  /// The node's subgraphs, which are moved here.
  std::vector<Program> subprograms;
  std::vector<TensorInfo> subgraph_outputs;
};

struct Program {
  Environment environment;
  /// Constants that only pack() read have lost their data.
  Graph graph;
  Schedule schedule;
  /// One for each node of the graph.
  std::vector<PackedNode> nodes;
  std::size_t weight_bytes = 0;
};

[[gnu::cold]] inline void list_missing_layers(const Graph& graph, const KernelSet& kernels, std::string& names) {
  for (const Node& node : graph.nodes) {
    if (kernels.find(node.op.traits().id) == nullptr) {
      if (const std::string name = format("'{}'", node.op.traits().name); names.find(name) == std::string::npos) {
        append_item(names, name);
      }
    }
    for (const Graph& subgraph : node.subgraphs) {
      list_missing_layers(subgraph, kernels, names);
    }
  }
}

/// Frees each constant as soon as its last reader has packed it, so that the weights are never held twice.
[[gnu::cold]] inline Status pack_nodes(Program& program) {
  Graph& graph = program.graph;
  std::vector<std::uint8_t> still_read(graph.values.size());
  for (const State& state : graph.states) {
    still_read[state.initial] = 1;
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    PackedNode& packed = program.nodes[index];
    const std::vector<Operand> operands = operands_of(graph, node);
    Packing packing(operands, {packed.packed, program.environment.allocator, program.environment.limits.weight_bytes},
                    program.environment.winograd);
    if (const Status status = packed.kernel->pack != nullptr ? packed.kernel->pack(node.op.layer(), packing) : Status();
        !status) {
      return located(describe(graph, node), status.error());
    }
    packed.variant = packing.variant();
    program.weight_bytes += packed.packed.size();
    INLAY_TRY(GraphSize{0, program.weight_bytes}.check(program.environment.limits));
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != no_value && (i >= 32 || ((packing.consumed() >> i) & 1U) == 0)) {
        still_read[node.inputs[i]] = 1;
      }
    }
    for (const ValueId id : node.inputs) {
      if (id != no_value && still_read[id] == 0 && program.schedule.last_use[id] == index) {
        graph.values[id].constant = {};
      }
    }
  }
  for (const Value& value : graph.values) {
    program.weight_bytes += value.constant ? value.info.bytes() : 0;
  }
  return {};
}

/// `program` comes with its environment and a verified graph, all of whose layers are in `kernels`.
[[gnu::cold]] inline Status build_nodes(Program& program, const KernelSet& kernels) {
  if (program.environment.merge_steps && kernels.fusion != nullptr) {
    kernels.fusion->apply(program.graph);
  }
  program.schedule = make_schedule(program.graph);
  program.nodes = std::vector<PackedNode>(program.graph.nodes.size());
  for (std::size_t index = 0; index < program.nodes.size(); ++index) {
    Node& node = program.graph.nodes[index];
    PackedNode& packed = program.nodes[index];
    packed.kernel = kernels.find(node.op.traits().id);
    packed.subgraph_outputs = subgraph_outputs_of(node);
    packed.subprograms = std::vector<Program>(node.subgraphs.size());
    for (std::size_t i = 0; i < node.subgraphs.size(); ++i) {
      packed.subprograms[i].environment = program.environment;
      packed.subprograms[i].graph = std::move(node.subgraphs[i]);
      INLAY_TRY(build_nodes(packed.subprograms[i], kernels));
      program.weight_bytes += packed.subprograms[i].weight_bytes;
    }
  }
  return pack_nodes(program);
}

}  // namespace inlay::detail
