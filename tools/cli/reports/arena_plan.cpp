#include "reports/arena_plan.hpp"

#include "inlay/compiled.hpp"
#include "inlay/runtime/context.hpp"
#include "inputs/shapes.hpp"
#include "reports/output.hpp"

namespace inlay::cli {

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
  std::vector<std::size_t> firsts;
  for (std::size_t s = 0; s < schedule.segments.size(); ++s) {
    firsts.resize(schedule.segments[s].last, plan.blocks.size());
    const std::uint64_t base = plan.bytes;
    for (detail::ArenaBlock place : execution.blocks(s)) {
      place.offset += base;
      plan.blocks.push_back({tools::in_steps(place, before)});
      plan.bytes = std::max(plan.bytes, place.end());
    }
  }
  name_blocks(execution, firsts, plan);
  std::erase_if(plan.blocks, [](const ArenaPlan::Block& block) { return block.place.bytes == 0; });
  plan.context_bytes = context.arena_bytes();
  return plan;
}

}  // namespace inlay::cli
