// Plans a run's tensors into a few buffers that they take turns to use.
//
// Whole buffers, unlike offsets into one, meet every device's alignment, keep each allocation as small as one tensor,
// and let kernels declare that their arguments do not overlap.
#pragma once

#include <map>
#include <numeric>
#include <vector>

#include "inlay/plan/memory_plan.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail::opencl {

struct ArenaPlan {
  static constexpr std::size_t no_buffer = ~std::size_t{0};

  /// By value. A constant has no buffer here.
  std::vector<std::size_t> buffer_of;
  std::vector<DType> stored_as;
  std::vector<std::size_t> buffer_bytes;

  /// `graph` has static shapes. Its inputs and outputs keep their types under `half_storage`.
  ArenaPlan(const Graph& graph, bool half_storage) : buffer_of(graph.values.size(), no_buffer) {
    const Schedule schedule = make_schedule(graph);
    std::vector<Slot> slots = make_slots(graph);
    MemoryPlan plan(slots, schedule.last_use, 1);
    for (const Port& port : graph.inputs) {
      plan.add_value(port.value, 0);
    }
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      plan.add_outputs(graph.nodes[index], index, {});
    }

    std::vector<ArenaBlock>& blocks = plan.blocks();
    for (const Slot& slot : slots) {
      const std::size_t block = slots[slot.root].block;
      const bool inner =
          block != no_block && block >= graph.inputs.size() && blocks[block].last != Schedule::after_the_run;
      const bool halves = half_storage && inner && slot.info.type == DType::Float32;
      stored_as.push_back(halves ? DType::Float16 : slot.info.type);
      if (halves) {
        blocks[block].bytes = slot.info.bytes() / 2;
      }
    }
    const std::vector<std::size_t> buffers = place(blocks);
    for (ValueId id = 0; id < slots.size(); ++id) {
      if (const std::size_t block = slots[slots[id].root].block; block != no_block) {
        buffer_of[id] = buffers[block];
      }
    }
  }

  [[nodiscard]] std::uint64_t bytes() const {
    return std::accumulate(buffer_bytes.begin(), buffer_bytes.end(), std::uint64_t{0});
  }

 private:
  /// Returns each block's buffer.
  std::vector<std::size_t> place(std::span<const ArenaBlock> blocks) {
    std::vector<std::size_t> buffers;
    std::multimap<std::size_t, std::size_t> busy_until;
    for (const ArenaBlock& block : blocks) {
      while (!busy_until.empty() && busy_until.begin()->first < block.first) {
        const std::size_t buffer = busy_until.extract(busy_until.begin()).mapped();
        free_.emplace(buffer_bytes[buffer], buffer);
      }
      buffers.push_back(take(static_cast<std::size_t>(block.bytes)));
      busy_until.emplace(block.last, buffers.back());
    }
    return buffers;
  }

  /// The smallest free buffer that is large enough, else the largest one grown, else a new one.
  std::size_t take(std::size_t bytes) {
    if (free_.empty()) {
      buffer_bytes.push_back(bytes);
      return buffer_bytes.size() - 1;
    }
    const auto fitting = free_.lower_bound(bytes);
    const std::size_t buffer = free_.extract(fitting != free_.end() ? fitting : std::prev(fitting)).mapped();
    buffer_bytes[buffer] = std::max(buffer_bytes[buffer], bytes);
    return buffer;
  }

  /// Buffers by size.
  std::multimap<std::size_t, std::size_t> free_;
};

}  // namespace inlay::detail::opencl
