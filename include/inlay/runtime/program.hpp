// Program: a graph with its kernels chosen and its weights packed. Immutable once made, and shared by all contexts.
#pragma once

#include <memory>
#include <vector>

#include "inlay/graph/verify.hpp"
#include "inlay/plan/schedule.hpp"
#include "inlay/runtime/kernel_set.hpp"
#include "inlay/runtime/options.hpp"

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

struct Program {
  struct Step {
    const KernelEntry* kernel = nullptr;
    Buffer packed;
    std::uint32_t variant = 0;
    /// The node's subgraphs, which are moved here.
    std::vector<Program> subprograms;
    std::vector<TensorInfo> subgraph_outputs;
  };

  Environment environment;
  /// Constants that only pack() read have lost their data.
  Graph graph;
  Schedule schedule;
  /// One for each node.
  std::vector<Step> steps;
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
[[gnu::cold]] inline Status pack_steps(Program& program) {
  Graph& graph = program.graph;
  std::vector<std::uint8_t> still_read(graph.values.size());
  for (const State& state : graph.states) {
    still_read[state.initial] = 1;
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    Program::Step& step = program.steps[index];
    const std::vector<Operand> operands = operands_of(graph, node);
    Packing packing(operands, {step.packed, program.environment.allocator, program.environment.limits.weight_bytes},
                    program.environment.winograd);
    if (const Status status = step.kernel->pack != nullptr ? step.kernel->pack(node.op.layer(), packing) : Status();
        !status) {
      return located(describe(graph, node), status.error());
    }
    step.variant = packing.variant();
    program.weight_bytes += step.packed.size();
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
[[gnu::cold]] inline Status build_steps(Program& program, const KernelSet& kernels) {
  if (program.environment.merge_steps && kernels.fusion != nullptr) {
    kernels.fusion->apply(program.graph);
  }
  program.schedule = make_schedule(program.graph);
  program.steps = std::vector<Program::Step>(program.graph.nodes.size());
  for (std::size_t index = 0; index < program.steps.size(); ++index) {
    Node& node = program.graph.nodes[index];
    Program::Step& step = program.steps[index];
    step.kernel = kernels.find(node.op.traits().id);
    step.subgraph_outputs = subgraph_outputs_of(node);
    step.subprograms = std::vector<Program>(node.subgraphs.size());
    for (std::size_t i = 0; i < node.subgraphs.size(); ++i) {
      step.subprograms[i].environment = program.environment;
      step.subprograms[i].graph = std::move(node.subgraphs[i]);
      INLAY_TRY(build_steps(step.subprograms[i], kernels));
      program.weight_bytes += step.subprograms[i].weight_bytes;
    }
  }
  return pack_steps(program);
}

[[gnu::cold]] inline Result<std::shared_ptr<const Program>> make_program(Graph graph, const KernelSet& kernels,
                                                                         const NetworkOptions& options) {
  INLAY_TRY(kernels.check_processor());
  std::string missing;
  list_missing_layers(graph, kernels, missing);
  if (!missing.empty()) {
    return fail(ErrorCode::NotInLayerList, "the model needs layers that are not in the layer list: {}", missing);
  }
  auto program = std::make_shared<Program>();
  program->environment = {options.allocator, options.executor, options.limits, options.merge_steps && kernels.tuned,
                          options.winograd,  kernels.tuned};
  program->graph = std::move(graph);
  INLAY_TRY(build_steps(*program, kernels));
  return std::shared_ptr<const Program>(std::move(program));
}

}  // namespace inlay::detail
