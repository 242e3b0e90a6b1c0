// Turns one segment's steps into arena blocks: views, parts and in-place outputs share another value's block.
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
  /// Where in the root's memory it begins.
  std::size_t offset = 0;
  /// Whether it is some columns of the root, and so not contiguous.
  bool spaced = false;
  /// For a root in an arena: its block, and the first node that writes to it.
  std::size_t block = no_block;
  std::size_t producer = 0;
};

class Lifetimes {
 public:
  Lifetimes(const Schedule& schedule, const Segment& segment, std::span<Slot> slots)
      : schedule_(schedule), segment_(segment), slots_(slots) {}

  /// Gives the outputs of node `index` their memory, unless they were placed in a later value. `in_place` has a bit for
  /// each input that output 0 may overwrite. If it `splits`, the outputs are consecutive pieces of input 0.
  [[gnu::cold]] void add_outputs(const Node& node, std::size_t index, std::uint32_t in_place, bool splits) {
    const bool placed = slots_[node.outputs[0]].root != node.outputs[0];
    splits = splits && block_of(node.inputs[0]) != nullptr;
    ValueId shared = node.op.traits().view || splits ? node.inputs[0]
                     : placed                        ? no_value
                                                     : dying_input(node, index, in_place);
    std::size_t offset = 0;
    for (const ValueId id : node.outputs) {
      Slot& slot = slots_[id];
      if (shared != no_value) {
        slot.root = slots_[shared].root;
        slot.offset = slots_[shared].offset + std::exchange(offset, offset + slot.info.bytes());
        keep(shared, schedule_.last_use[id]);
        shared = splits ? shared : no_value;
      } else if (Slot& root = slots_[slot.root]; root.block == no_block) {
        root.block = add_block(root.info.bytes(), index, schedule_.last_use[slot.root]);
        root.producer = index;
      }
    }
  }

  /// Keeps a value's memory until node `last` at least.
  [[gnu::noinline]] void keep(ValueId id, std::size_t last) {
    if (ArenaBlock* block = block_of(id)) {
      block->last = std::max(block->last, last);
    }
  }

  [[gnu::noinline]] std::size_t add_block(std::uint64_t bytes, std::size_t first, std::size_t last) {
    blocks_.push_back({round_up(bytes, buffer_alignment), first, last});
    return blocks_.size() - 1;
  }

  /// Takes a value's block out of the arena.
  void leave_out(ValueId id) { block_of(id)->bytes = 0; }

  /// Returns the arena's size.
  std::uint64_t place() { return place_blocks(blocks_); }
  [[nodiscard]] std::size_t offset(std::size_t block) const { return static_cast<std::size_t>(blocks_[block].offset); }
  std::vector<ArenaBlock> take_blocks() { return std::move(blocks_); }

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
        safe = safe && (other_id == no_value || slots_[other_id].root != slots_[id].root ||
                        (allowed(other) && slots_[other_id].offset == slots_[id].offset &&
                         slots_[other_id].info.bytes() == slots_[id].info.bytes()));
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
