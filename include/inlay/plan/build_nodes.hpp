// Fuses a program's graph, chooses its kernels and has them pack their weights.
#pragma once

#include "inlay/plan/pack_nodes.hpp"
#include "inlay/plan/weight_store.hpp"

namespace inlay::detail {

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

[[gnu::cold]] inline bool has_layer_named(const Graph& graph, const std::string& name) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    return has_name(graph, node, name) ||
           std::any_of(node.subgraphs.begin(), node.subgraphs.end(),
                       [&](const Graph& subgraph) { return has_layer_named(subgraph, name); });
  });
}

[[gnu::cold]] inline void fuse_unless_named(Fusion fusion, Graph& graph, std::span<const std::string> float32_layers) {
  Graph before = graph;
  fusion(graph);
  for (const std::string& name : float32_layers) {
    if (has_layer_named(before, name) && !has_layer_named(graph, name)) {
      graph = std::move(before);
      return;
    }
  }
}

inline void apply_fusions(Program& program, const KernelSet& kernels, std::span<const std::string> float32_layers) {
  for (const Fusion fusion : kernels.fusions) {
    if (program.environment.half_target && !float32_layers.empty()) {
      kernels.half.fuse_unless_named(fusion, program.graph, float32_layers);
    } else {
      fusion(program.graph);
    }
  }
}

[[gnu::cold]] inline void choose_kernel(const Program& program, const KernelSet& kernels, const Node& node,
                                        PackedNode& packed) {
  const auto is_half = [&](ValueId id) {
    return id != no_value && program.graph.values[id].info.type == DType::Float16;
  };
  if (program.environment.half_target && (is_half(node.input(0)) || is_half(node.outputs[0]))) {
    packed.kernel = kernels.half.kernels->find(node.op.traits().id);
  }
  packed.in_half = packed.kernel != nullptr;
  packed.kernel = packed.in_half ? packed.kernel : kernels.find(node.op.traits().id);
}

[[gnu::cold]] inline Status choose_kernels(Program& program, const KernelSet& kernels,
                                           std::span<const std::string> float32_layers) {
  const bool in_half = program.environment.half_target.has_value();
  if (program.environment.merge_steps) {
    apply_fusions(program, kernels, float32_layers);
  }
  INLAY_TRY(in_half && kernels.half.plan != nullptr ? kernels.half.plan(program.graph, float32_layers) : Status());
  program.schedule = make_schedule(program.graph);
  program.nodes = std::vector<PackedNode>(program.graph.nodes.size());
  for (std::size_t index = 0; index < program.nodes.size(); ++index) {
    Node& node = program.graph.nodes[index];
    PackedNode& packed = program.nodes[index];
    choose_kernel(program, kernels, node, packed);
    packed.subgraph_outputs = subgraph_outputs_of(node);
    packed.subprograms = std::vector<Program>(node.subgraphs.size());
    for (std::size_t i = 0; i < node.subgraphs.size(); ++i) {
      packed.subprograms[i].environment = program.environment;
      packed.subprograms[i].graph = std::move(node.subgraphs[i]);
      INLAY_TRY(choose_kernels(packed.subprograms[i], kernels, float32_layers));
    }
  }
  return {};
}

/// `program` comes with its environment and a verified graph, all of whose layers are in `kernels`.
[[gnu::cold]] inline Status build_nodes(Program& program, const KernelSet& kernels,
                                        std::span<const std::string> float32_layers, const WeightStore* store) {
  INLAY_TRY(choose_kernels(program, kernels, float32_layers));
  return store != nullptr ? store->pack(program) : NodePacker(program).pack();
}

}  // namespace inlay::detail
