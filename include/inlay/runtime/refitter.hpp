// Keeps a plan when shapes change, if they still fit it. That suits a decoder, where each token changes a few steps
// among thousands. Other networks gain more from a plan for their new shapes.
#pragma once

#include <numeric>

#include "inlay/plan/refit.hpp"
#include "inlay/runtime/execution.hpp"

namespace inlay::detail {

class Refitter final : public PlanKeeper {
 public:
  /// Gives one to the execution, and to each that is nested in it.
  static void attach_to(Execution& execution) {
    if (execution.keeper_ == nullptr && execution.program().environment.shares_memory) {
      attach(execution);
    }
  }

  void note_change(ValueId id) override {
    for (std::uint32_t i = first_reader_[id]; i < first_reader_[id + 1]; ++i) {
      is_stale_[readers_[i]] = 1;
    }
  }

  Result<bool> refit(Execution& execution, std::size_t s, bool has_plan) override {
    const Segment& segment = execution.program().schedule.segments[s];
    for (const ValueId id : segment.triggers) {
      note_change(id);
    }
    bool fits = has_plan;
    for (std::size_t index = segment.first; index < segment.last; ++index) {
      if (std::exchange(is_stale_[index], 0) != 0 && fits) {
        const bool is_early = execution.program().schedule.early[execution.graph().nodes[index].outputs[0]] != 0;
        INLAY_TRY_ASSIGN(fits, is_early ? refit_early(execution, index) : refit_step(execution, s, index));
      }
    }
    return fits;
  }

 private:
  [[gnu::cold]] explicit Refitter(const Program& program)
      : first_reader_(program.graph.values.size() + 1), is_stale_(program.graph.nodes.size()) {
    // Each begins at its end, and moves back as its readers are filled in.
    std::partial_sum(program.schedule.readers.begin(), program.schedule.readers.end(), first_reader_.begin());
    first_reader_.back() = first_reader_[first_reader_.size() - 2];
    readers_ = std::vector<std::uint32_t>(first_reader_.back());
    for (std::uint32_t index = 0; index < is_stale_.size(); ++index) {
      for (const ValueId id : program.graph.nodes[index].inputs) {
        if (id != no_value) {
          readers_[--first_reader_[id]] = index;
        }
      }
    }
  }

  [[gnu::cold]] static void attach(Execution& execution) {
    execution.keeper_.reset(new Refitter(execution.program()));
    // Nobody has noted what changed in these.
    for (std::size_t s = execution.configured_; s < execution.segments_.size(); ++s) {
      execution.segments_[s].has_plan = false;
    }
    for (Execution::Nested& nested : execution.nested_) {
      std::for_each(nested.children.begin(), nested.children.end(), attach);
    }
  }

  Result<bool> refit_step(Execution& execution, std::size_t segment, std::size_t index) {
    const Node& node = execution.graph().nodes[index];
    Step& step = execution.steps_[index];
    if (!PlannedPlace::stands_alone(node, step, execution.slots_)) {
      return false;
    }
    const Shape before = execution.slot(node.outputs[0]).info.shape;
    const PlannedPlace place(node, step, execution.slots_);
    INLAY_TRY(execution.configure_node(index));
    if (execution.slot(node.outputs[0]).info.shape != before) {
      note_change(node.outputs[0]);
    }
    return place.restore(step, execution.slots_, execution.blocks(segment));
  }

  /// An early value has memory of its own, so it always fits. It counts as changed unless it is a short one with the
  /// same elements, as most extents are.
  Result<bool> refit_early(Execution& execution, std::size_t index) {
    const Node& node = execution.graph().nodes[index];
    const Slot& output = execution.slot(node.outputs[0]);
    const Slot before = output;
    std::array<std::byte, 64> elements;
    const bool is_short = node.outputs.size() == 1 && !node.op.traits().view && before.info.bytes() <= elements.size();
    copy_bytes(elements.data(), before.data, is_short ? before.info.bytes() : 0);
    INLAY_TRY(execution.configure_node(index));
    if (!is_short || output.info != before.info ||
        !std::equal(elements.begin(), elements.begin() + before.info.bytes(), static_cast<std::byte*>(output.data))) {
      std::for_each(node.outputs.begin(), node.outputs.end(), [&](ValueId id) { note_change(id); });
    }
    return true;
  }

  /// The nodes that read value i are readers_[first_reader_[i], first_reader_[i + 1]). The weights push everything else
  /// out of the cache with each token, so even a look at every node would cost a hundredth of its time.
  std::vector<std::uint32_t> first_reader_;
  std::vector<std::uint32_t> readers_;
  /// By node.
  std::vector<std::uint8_t> is_stale_;
};

}  // namespace inlay::detail
