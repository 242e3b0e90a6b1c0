#include "reports/arena_plan.hpp"

#include "inlay/compiled.hpp"
#include "inlay/runtime/context.hpp"
#include "inputs/shapes.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// Adds the steps that run. Returns, for each node and one more, how many of them come before it.
std::vector<std::size_t> list_steps(const detail::Execution& execution, ArenaPlan& plan) {
  const Graph& graph = execution.program().graph;
  std::vector<std::size_t> before{0};
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (const detail::Step& step = execution.step(index); step.runs) {
      const char* layer = graph.nodes[index].op.traits().name;
      const std::string layers = step.chained == 0 ? layer : detail::format("chain of {}", step.chained + 1);
      plan.steps.push_back({layers, node_name(graph, graph.nodes[index]), step.needs.name});
    }
    before.push_back(plan.steps.size());
  }
  return before;
}

/// `firsts` has, for each node, the index in plan.blocks of its segment's first block.
void name_blocks(const detail::Execution& execution, const std::vector<std::size_t>& firsts, ArenaPlan& plan) {
  const Graph& graph = execution.program().graph;
  for (std::size_t index = 0; index < firsts.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (const std::size_t scratch = execution.step(index).scratch_block; scratch != detail::no_block) {
      ArenaPlan::Block& block = plan.blocks[firsts[index] + scratch];
      block.is_scratch = true;
      block.name = "scratch";
      block.contents = {"scratch of " + node_name(graph, node)};
    }
    for (const ValueId id : node.outputs) {
      const detail::Slot& root = execution.slot(execution.slot(id).root);
      if (root.block != detail::no_block) {
        ArenaPlan::Block& block = plan.blocks[firsts[root.producer] + root.block];
        const std::string name = graph.values[id].name.empty() ? node.name : graph.values[id].name;
        block.name = execution.slot(id).root == id ? name : block.name;
        block.contents.push_back(detail::format("{}: {}", name, execution.slot(id).info));
      }
    }
  }
}

}  // namespace

ArenaPlan plan_arena(Model model, const std::string& backend) {
  settle_shapes(model, {});
  Context context = create_network(backend, std::move(model.graph), model.options).value();
  const detail::Schedule& schedule = detail::internals(context).program().schedule;
  if (!schedule.allocation_free) {
    notice("data decides some shapes, so the picture shows a run on inputs of zeros");
    context.run().value();
  }
  const detail::Execution& execution = detail::internals(context).execution();
  ArenaPlan plan;
  const std::vector<std::size_t> before = list_steps(execution, plan);
  const std::size_t nodes = before.size() - 1;
  const std::size_t last_step = std::max<std::size_t>(plan.steps.size(), 1) - 1;
  std::vector<std::size_t> firsts;
  for (std::size_t s = 0; s < schedule.segments.size(); ++s) {
    firsts.resize(schedule.segments[s].last, plan.blocks.size());
    const std::uint64_t base = plan.bytes;
    for (detail::ArenaBlock place : execution.blocks(s)) {
      place.offset += base;
      place.first = std::min(before[place.first], last_step);
      place.last = std::max(before[std::min(place.last, nodes - 1) + 1], place.first + 1) - 1;
      plan.blocks.push_back({place});
      plan.bytes = std::max(plan.bytes, place.end());
    }
  }
  name_blocks(execution, firsts, plan);
  std::erase_if(plan.blocks, [](const ArenaPlan::Block& block) { return block.place.bytes == 0; });
  plan.context_bytes = context.arena_bytes();
  return plan;
}

}  // namespace inlay::cli
