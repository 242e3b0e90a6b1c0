// Decides which memory each tensor of a configured segment lives in, and for how long.
#pragma once

#include "inlay/plan/step.hpp"

namespace inlay::detail {

/// Has the steps before a Concat write straight into its output, so that it has nothing left to copy. Works backwards,
/// so that one Concat's output may itself lie in a later one's.
[[gnu::cold]] inline void place_joined_parts(const Program& program, const Segment& segment, std::span<Step> steps,
                                             std::span<Slot> slots) {
  for (std::size_t index = segment.last; index-- > segment.first;) {
    const std::size_t rows = steps[index].runs ? steps[index].needs.joined_rows : 0;
    if (rows == 0) {
      continue;
    }
    const Node& node = program.graph.nodes[index];
    const Slot& whole = slots[node.outputs[0]];
    std::size_t offset = whole.offset;
    for (const ValueId id : node.inputs) {
      Slot& part = slots[id];
      const std::size_t start = std::exchange(offset, offset + part.info.bytes() / rows);
      const std::size_t producer = program.schedule.producer[id];
      if (producer < segment.first || producer >= index || !program.schedule.feeds_only(id, index)) {
        continue;
      }
      Step& step = steps[producer];
      const Node& source = program.graph.nodes[producer];
      const bool can_be_spaced = step.chained == 0 && step.needs.output_row * rows == part.info.count();
      if (!step.runs || source.outputs.size() != 1 || source.op.traits().data_dependent || step.needs.split_rows != 0 ||
          (rows > 1 && !can_be_spaced)) {
        continue;
      }
      part.root = whole.root;
      part.offset = start;
      part.spaced = rows > 1;
      if (part.spaced) {
        step.operands.chosen.output_pitch = whole.info.count() / rows;
      }
    }
  }
}

/// Gives the tensors and the scratch of a segment's steps their blocks.
[[gnu::cold]] inline void find_lifetimes(const Program& program, const Segment& segment, std::span<Step> steps,
                                         std::span<const Slot> slots, MemoryPlan& memory) {
  for (std::size_t index = segment.first, end = index; index < segment.last; ++index) {
    const Node& node = program.graph.nodes[index];
    Step& step = steps[index];
    for (end = std::max(end, index); end + 1 < segment.last && steps[end + 1].chained != 0;) {
      ++end;
    }
    // A chain reads all its inputs while its last step runs, and has no tensors inside.
    if (end != index) {
      for (const ValueId id : node.inputs) {
        if (id != no_value) {
          memory.keep(id, end);
        }
      }
    } else if (program.schedule.early[node.outputs[0]] == 0 && !node.op.traits().data_dependent) {
      memory.add_outputs(
          node, index,
          {.in_place = step.needs.in_place, .splits = program.environment.merge_steps && step.needs.split_rows == 1});
      step.shares = slots[node.outputs[0]].root != node.outputs[0];
    }
    if (step.runs && step.scratch_bytes() != 0) {
      step.scratch_block = memory.add_block(step.scratch_bytes(), index, index);
    }
  }
}

/// Whether a value is the whole of a block of an arena.
inline bool fills_a_block(std::span<const Slot> slots, ValueId id) {
  const Slot& root = slots[slots[id].root];
  return root.block != no_block && root.info.bytes() == slots[id].info.bytes();
}

/// Points a node's outputs at their places in the values whose memory they share.
[[gnu::noinline]] inline void follow_roots(const Node& node, std::span<Slot> slots) {
  for (const ValueId id : node.outputs) {
    auto* root = static_cast<std::byte*>(slots[slots[id].root].data);
    slots[id].data = root != nullptr ? root + slots[id].offset : nullptr;
  }
}

/// Gives a segment's tensors and scratch their addresses, once their blocks are placed.
[[gnu::cold]] inline void point_into_arena(const Program& program, const Segment& segment, std::span<Step> steps,
                                           std::span<Slot> slots, std::span<const ArenaBlock> blocks,
                                           std::byte* arena) {
  for (std::size_t index = segment.first; index < segment.last; ++index) {
    const Node& node = program.graph.nodes[index];
    if (Step& step = steps[index]; step.scratch_block != no_block) {
      step.set_scratch(arena + blocks[step.scratch_block].offset);
    }
    for (const ValueId id : node.outputs) {
      if (Slot& root = slots[slots[id].root]; root.block != no_block && root.producer == index) {
        root.data = arena + blocks[root.block].offset;
      }
    }
    follow_roots(node, slots);
  }
}

}  // namespace inlay::detail
