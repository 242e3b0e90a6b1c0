// One segment's arena, its plan, and what that plan was made for.
#pragma once

#include <cstring>
#include <vector>

#include "inlay/plan/chain.hpp"
#include "inlay/plan/step_memory.hpp"

namespace inlay::detail {

struct SegmentMemory {
  Buffer arena;
  std::vector<ArenaBlock> blocks;
  std::vector<Chain> chains;
  /// The triggers' bytes when the segment was configured.
  std::vector<std::byte> triggers;
  bool has_plan = false;

  /// For configured steps. Returns the bytes that the arena needs. With `outputs_elsewhere`, an output that fills a
  /// block gets no room in it.
  [[gnu::cold]] std::uint64_t plan(const Program& program, const Segment& segment, std::span<Step> steps,
                                   std::span<Slot> slots, bool outputs_elsewhere) {
    if (program.environment.merge_steps) {
      chains = Chain::plan(program, segment, steps, slots);
      // Where a cache's new entries go changes with each run.
      for (const Carry& carry : program.carries) {
        if (carry.in_place) {
          steps[program.schedule.producer[program.graph.outputs[carry.output].value]].needs.joined_rows = 0;
        }
      }
      place_joined_parts(program, segment, steps, slots);
    }
    MemoryPlan memory(slots, program.schedule.last_use, buffer_alignment, segment.first);
    find_lifetimes(program, segment, steps, slots, memory);
    for (const Port& port : program.graph.outputs) {
      if (outputs_elsewhere && fills_a_block(slots, port.value)) {
        memory.leave_out(port.value);
      }
    }
    blocks = std::move(memory.blocks());
    for (ArenaBlock& block : blocks) {
      block.bytes = program.environment.with_room(block.bytes);
    }
    return place_blocks(blocks);
  }

  void note_triggers(const Segment& segment, std::span<const Slot> slots) {
    triggers.clear();
    for (const ValueId id : segment.triggers) {
      const std::size_t used = triggers.size();
      triggers.resize(used + slots[id].info.bytes());
      copy_bytes(triggers.data() + used, slots[id].data, slots[id].info.bytes());
    }
  }

  [[nodiscard]] bool triggers_changed(const Segment& segment, std::span<const Slot> slots) const {
    const std::byte* before = triggers.data();
    for (const ValueId id : segment.triggers) {
      const std::size_t bytes = slots[id].info.bytes();
      if (bytes != 0 && std::memcmp(before, slots[id].data, bytes) != 0) {
        return true;
      }
      before += bytes;
    }
    return false;
  }
};

}  // namespace inlay::detail
