// Turns one segment's steps into arena blocks: views and in-place outputs share their source's block.
#pragma once

#include <span>
#include <vector>

#include "inlay/plan/arena.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail {

inline constexpr std::size_t no_block = ~std::size_t{0};

/// A value in one execution.
struct Slot {
  TensorInfo info{};
  void* data = nullptr;
  /// The value whose memory this one lives in; itself if it shares nobody's.
  ValueId root = no_value;
  /// For a root in an arena: its block, the node that makes it, and its address there.
  std::size_t block = no_block;
  std::size_t producer = 0;
  void* home = nullptr;
};

class Lifetimes {
 public:
  Lifetimes(const Schedule& schedule, const Segment& segment, std::span<Slot> slots)
      : schedule_(schedule), segment_(segment), slots_(slots) {}

  /// Gives the outputs of node `index` their memory. `in_place` has a bit for each input that output 0 may overwrite.
  /// Returns the input that output 0 shares memory with, or no_value.
  [[gnu::cold]] ValueId add_outputs(const Node& node, std::size_t index, std::uint32_t in_place) {
    const ValueId shared = node.op.traits().view ? node.inputs[0] : dying_input(node, index, in_place);
    for (const ValueId id : node.outputs) {
      Slot& slot = slots_[id];
      if (shared != no_value && id == node.outputs[0]) {
        slot.root = slots_[shared].root;
        if (ArenaBlock* block = block_of(shared)) {
          block->last = std::max(block->last, schedule_.last_use[id]);
        }
      } else {
        slot.block = add_block(slot.info.bytes(), index, schedule_.last_use[id]);
        slot.producer = index;
      }
    }
    return shared;
  }

  [[gnu::noinline]] std::size_t add_block(std::uint64_t bytes, std::size_t first, std::size_t last) {
    blocks_.push_back({round_up(bytes, buffer_alignment), first, last});
    return blocks_.size() - 1;
  }

  /// Returns the arena's size.
  std::uint64_t place() { return place_blocks(blocks_); }
  [[nodiscard]] std::size_t offset(std::size_t block) const { return static_cast<std::size_t>(blocks_[block].offset); }

 private:
  /// Null for memory that is not this segment's to reuse.
  ArenaBlock* block_of(ValueId id) {
    const Slot& root = slots_[slots_[id].root];
    return root.block != no_block && root.producer >= segment_.first ? &blocks_[root.block] : nullptr;
  }

  ValueId dying_input(const Node& node, std::size_t index, std::uint32_t in_place) {
    const auto allowed = [&](std::size_t i) { return i < 32 && ((in_place >> i) & 1U) != 0; };
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (!allowed(i) || id == no_value || block_of(id) == nullptr || block_of(id)->last != index ||
          slots_[id].info.bytes() != slots_[node.outputs[0]].info.bytes()) {
        continue;
      }
      // The same memory may also be an input that the kernel needs intact, as in conv(x) + x.
      bool safe = true;
      for (std::size_t other = 0; other < node.inputs.size(); ++other) {
        const ValueId other_id = node.inputs[other];
        safe = safe && (allowed(other) || other_id == no_value || slots_[other_id].root != slots_[id].root);
      }
      if (safe) {
        return id;
      }
    }
    return no_value;
  }

  const Schedule& schedule_;
  const Segment& segment_;
  std::span<Slot> slots_;
  std::vector<ArenaBlock> blocks_;
};

}  // namespace inlay::detail
