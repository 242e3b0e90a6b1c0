// Instantiates the planner and the header writer, and finds targets by name.
#include "generator/generator.hpp"

#include "generator/targets.hpp"
#include "inlay/codegen/generate.hpp"
#include "inlay/compiled.hpp"

namespace inlay::tools {
namespace {

Result<const detail::GenerationTarget*> find_target(std::string_view name) {
  for (const detail::GenerationTarget& known : targets()) {
    if (known.name == name) {
      return &known;
    }
  }
  return detail::wrong_argument("there is no target '{}'", name);
}

}  // namespace

std::vector<std::string> generation_target_names() {
  std::vector<std::string> names;
  for (const detail::GenerationTarget& target : targets()) {
    names.emplace_back(target.name);
  }
  return names;
}

Result<detail::GeneratedHeader> generate_header(std::string_view target, Graph graph, const NetworkOptions& network,
                                                const detail::GenerateOptions& options) {
  INLAY_TRY_ASSIGN(const auto* known, find_target(target));
  return detail::generate_header(std::move(graph), *known, detail::compiled_kernels(), network, options);
}

Result<ArenaPlan> plan_target_arena(std::string_view target, Graph graph, const NetworkOptions& network) {
  INLAY_TRY_ASSIGN(const auto* known, find_target(target));
  INLAY_TRY_ASSIGN(const detail::StaticPlan planned,
                   detail::plan_for_target(std::move(graph), *known, detail::compiled_kernels(), network, true));
  ArenaPlan plan;
  const std::vector<std::size_t> before = list_steps(planned, plan);
  for (const detail::ArenaBlock& block : planned.blocks()) {
    plan.blocks.push_back({in_steps(block, before)});
  }
  const auto name_source = [&](ValueId id, const std::string& name) {
    ArenaPlan::Block& block = plan.blocks[planned.slot(id).block];
    block.name = name;
    block.contents.push_back(detail::format("{}: {}", name, planned.slot(id).info));
  };
  for (const Port& port : planned.graph().inputs) {
    name_source(port.value, port.name);
  }
  for (const State& state : planned.graph().states) {
    name_source(state.current, "state");
  }
  name_blocks(planned, std::vector<std::size_t>(planned.graph().nodes.size()), plan);
  std::erase_if(plan.blocks, [](const ArenaPlan::Block& block) { return block.place.bytes == 0; });
  plan.bytes = plan.context_bytes = planned.arena_bytes();
  return plan;
}

}  // namespace inlay::tools
