// MemoryPlan: which values share memory, and from which step to which each block of it is alive. Network, generated
// models and devices each give the blocks their places in their own way.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "inlay/graph/graph.hpp"
#include "inlay/plan/arena.hpp"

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
  /// For a root: whether its block is left out of the arena, since each run is told where it lies.
  bool elsewhere = false;
};

/// What a step's kernel allows of its outputs.
struct Sharing {
  /// Bit i: output 0 may overwrite input i.
  std::uint32_t in_place = 0;
  /// The outputs are consecutive pieces of input 0.
  bool splits = false;
};

/// Steps are added in order.
class MemoryPlan {
 public:
  /// `last_use` is by value. Blocks from before `first_step` are another plan's, and are never reused.
  MemoryPlan(std::span<Slot> slots, std::span<const std::size_t> last_use, std::size_t alignment,
             std::size_t first_step = 0)
      : slots_(slots), last_use_(last_use), alignment_(alignment), first_step_(first_step) {}

  /// Gives a value a block from `step` on, unless the memory that it lives in has one.
  [[gnu::noinline]] void add_value(ValueId id, std::size_t step) {
    if (Slot& root = slots_[slots_[id].root]; root.block == no_block) {
      root.block = add_block(root.info.bytes(), step, last_use_[slots_[id].root]);
      root.producer = step;
    }
  }

  /// Puts a value inside another.
  [[gnu::noinline]] void add_alias(ValueId id, ValueId whole, std::size_t offset) {
    slots_[id].root = slots_[whole].root;
    slots_[id].offset = slots_[whole].offset + offset;
    keep(whole, last_use_[id]);
  }

  /// Gives the outputs of a step their memory, unless they are aliases already.
  [[gnu::cold]] void add_outputs(const Node& node, std::size_t step, const Sharing& sharing) {
    const ValueId first = node.outputs[0];
    if (node.op.traits().view || (sharing.splits && block_of(node.inputs[0]) != nullptr)) {
      std::size_t offset = 0;
      for (const ValueId id : node.outputs) {
        add_alias(id, node.inputs[0], std::exchange(offset, offset + slots_[id].info.bytes()));
      }
      return;
    }
    for (std::size_t i = 0; i < node.inputs.size() && slots_[first].root == first; ++i) {
      if (is_spent(node, step, i, sharing.in_place) && bytes(node.inputs[i]) == bytes(first)) {
        add_alias(first, node.inputs[i], 0);
      }
    }

    for (const ValueId id : node.outputs) {
      add_value(id, step);
    }
  }

  /// After add_outputs(): how output 0 may overlap input 0, given a kernel that needs it to start `lead` bytes earlier.
  std::optional<Overlap> allowed_overlap(const Node& node, std::size_t step, std::size_t lead) {
    const ValueId output = node.outputs[0];
    if (slots_[output].root != output || lead >= bytes(output) || !is_spent(node, step, 0, 1)) {
      return std::nullopt;
    }
    return Overlap{block(output), block(node.inputs[0]), round_up(lead, alignment_)};
  }

  /// Keeps a value's memory until step `last` at least.
  [[gnu::noinline]] void keep(ValueId id, std::size_t last) {
    if (ArenaBlock* found = block_of(id)) {
      found->last = std::max(found->last, last);
    }
  }

  [[gnu::noinline]] std::size_t add_block(std::uint64_t size, std::size_t first, std::size_t last) {
    blocks_.push_back({round_up(size, alignment_), first, std::max(first, last)});
    return blocks_.size() - 1;
  }

  /// Takes a value's block out of the arena.
  void leave_out(ValueId id) {
    block_of(id)->bytes = 0;
    slots_[slots_[id].root].elsewhere = true;
  }

  /// In the order of their first steps.
  std::vector<ArenaBlock>& blocks() { return blocks_; }

 private:
  [[nodiscard]] std::size_t bytes(ValueId id) const { return slots_[id].info.bytes(); }
  [[nodiscard]] std::size_t block(ValueId id) const { return slots_[slots_[id].root].block; }

  /// Null for memory that is not this plan's to reuse.
  ArenaBlock* block_of(ValueId id) {
    const Slot& root = slots_[slots_[id].root];
    return root.block != no_block && root.producer >= first_step_ ? &blocks_[root.block] : nullptr;
  }

  /// Whether input i is all of a block that no later step reads, and this one only as the inputs whose bits are
  /// `allowed`.
  bool is_spent(const Node& node, std::size_t step, std::size_t i, std::uint32_t allowed) {
    const ValueId id = node.inputs[i];
    if (id == no_value || block_of(id) == nullptr || block_of(id)->last != step) {
      return false;
    }
    // The same memory may also be an input that the kernel needs intact, as in conv(x) + x.
    const ValueId root = slots_[id].root;
    for (std::size_t other = 0; other < node.inputs.size(); ++other) {
      const bool is_allowed = other < 32 && ((allowed >> other) & 1U) != 0;
      if (const ValueId input = node.inputs[other];
          input != no_value && slots_[input].root == root && (!is_allowed || bytes(input) != bytes(root))) {
        return false;
      }
    }
    return true;
  }

  std::span<Slot> slots_;
  std::span<const std::size_t> last_use_;
  std::size_t alignment_;
  std::size_t first_step_;
  std::vector<ArenaBlock> blocks_;
};

/// Each value in memory of its own, which only a constant has so far.
[[gnu::cold]] inline std::vector<Slot> make_slots(const Graph& graph) {
  std::vector<Slot> slots(graph.values.size());
  for (ValueId id = 0; id < slots.size(); ++id) {
    slots[id] = {graph.values[id].info, const_cast<void*>(graph.values[id].constant.data()), id};
  }
  return slots;
}

}  // namespace inlay::detail
