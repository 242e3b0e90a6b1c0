// Where a planner put each tensor and each step's scratch, and for how long. `Planned` is an Execution or a StaticPlan.
#pragma once

#include "inlay/plan/step.hpp"

namespace inlay::tools {

struct ArenaPlan {
  struct Step {
    /// The layer, or "chain of 3".
    std::string layers;
    std::string name;
    std::string kernel;
  };

  struct Block {
    /// Its first and last are indices into `steps`.
    detail::ArenaBlock place;
    bool is_scratch = false;
    std::string name{};
    /// The tensors that live in it, in turn or side by side, each with its type and shape.
    std::vector<std::string> contents{};
  };

  /// Those that run.
  std::vector<Step> steps;
  std::vector<Block> blocks;
  /// Where data decides a shape there are several arenas, which are stacked here.
  std::uint64_t bytes = 0;
  /// With the inputs, the state, and the arenas inside If and Loop.
  std::uint64_t context_bytes = 0;
};

/// Adds the steps that run. Returns, for each node and one more, how many of them come before it.
template <class Planned>
std::vector<std::size_t> list_steps(const Planned& planned, ArenaPlan& plan) {
  const Graph& graph = planned.program().graph;
  std::vector<std::size_t> before{0};
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (const detail::Step& step = planned.step(index); step.runs) {
      const char* layer = graph.nodes[index].op.traits().name;
      const std::string layers = step.chained == 0 ? layer : detail::format("chain of {}", step.chained + 1);
      plan.steps.push_back({layers, detail::node_name(graph, graph.nodes[index]), step.needs.name});
    }
    before.push_back(plan.steps.size());
  }
  return before;
}

/// `firsts` has, for each node, the index in plan.blocks of its segment's first block.
template <class Planned>
void name_blocks(const Planned& planned, const std::vector<std::size_t>& firsts, ArenaPlan& plan) {
  const Graph& graph = planned.program().graph;
  for (std::size_t index = 0; index < firsts.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (const std::size_t scratch = planned.step(index).scratch_block; scratch != detail::no_block) {
      ArenaPlan::Block& block = plan.blocks[firsts[index] + scratch];
      block.is_scratch = true;
      block.name = "scratch";
      block.contents = {"scratch of " + detail::node_name(graph, node)};
    }
    for (const ValueId id : node.outputs) {
      const detail::Slot& root = planned.slot(planned.slot(id).root);
      if (root.block != detail::no_block) {
        ArenaPlan::Block& block = plan.blocks[firsts[root.producer] + root.block];
        const std::string name = graph.values[id].name.empty() ? node.name : graph.values[id].name;
        block.name = planned.slot(id).root == id ? name : block.name;
        block.contents.push_back(detail::format("{}: {}", name, planned.slot(id).info));
      }
    }
  }
}

/// From nodes to the steps that run. `before` is from list_steps().
inline detail::ArenaBlock in_steps(detail::ArenaBlock block, const std::vector<std::size_t>& before) {
  const std::size_t last_step = std::max<std::size_t>(before.back(), 1) - 1;
  block.first = std::min(before[block.first], last_step);
  // An output's last node is the largest number there is.
  const std::size_t steps_alive = block.last < before.size() - 1 ? before[block.last + 1] : before.back();
  block.last = std::max(steps_alive, block.first + 1) - 1;
  return block;
}

}  // namespace inlay::tools
