// Gives one step new shapes, and keeps the memory that was planned for its old ones if they still fit. From one token
// to the next, a decoder changes the shapes of a few steps among thousands.
#pragma once

#include "inlay/plan/step.hpp"

namespace inlay::detail {

/// What the memory plan decided for a step with one output. Configuring forgets that.
class PlannedPlace {
 public:
  PlannedPlace(const Node& node, const Step& step, std::span<const Slot> slots)
      : node_(node),
        output_(slots[node.outputs[0]]),
        runs_(step.runs),
        shares_(step.shares),
        in_place_(step.needs.in_place),
        scratch_block_(step.scratch_block),
        scratch_(step.operands.shared_scratch) {}

  /// Whether the step's memory depends on no other step's sizes, as it does in a chain, a Concat or a Split.
  [[nodiscard]] static bool stands_alone(const Node& node, const Step& step, std::span<const Slot> slots) {
    const ValueId id = node.outputs[0];
    const auto shares_root = [&](ValueId input) { return input != no_value && slots[input].root == slots[id].root; };
    const bool lies_on_an_input = std::any_of(node.inputs.begin(), node.inputs.end(), shares_root);
    const bool is_own = slots[id].root == id;
    return node.outputs.size() == 1 && !node.op.traits().data_dependent && step.chained == 0 &&
           (is_own != lies_on_an_input) && (is_own || step.needs.joined_rows == 0) && step.needs.split_rows == 0;
  }

  /// After the step is configured again. False if it no longer fits, and then the whole segment needs a new plan.
  [[nodiscard]] bool restore(Step& step, std::span<Slot> slots, std::span<const ArenaBlock> blocks) const {
    Slot& output = slots[node_.outputs[0]];
    const TensorInfo info = std::exchange(output, output_).info;
    output.info = info;
    step.shares = shares_;
    step.scratch_block = scratch_block_;
    if (step.runs != runs_ || step.needs.in_place != in_place_ ||
        (runs_ && step.scratch_bytes() > (scratch_block_ != no_block ? blocks[scratch_block_].bytes : 0))) {
      return false;
    }
    if (scratch_block_ != no_block) {
      step.set_scratch(scratch_);
    }
    if (node_.op.traits().view) {
      return true;
    }
    if (shares_) {
      return info.bytes() == slots[output.root].info.bytes();
    }
    return output.elsewhere || info.bytes() <= blocks[output.block].bytes;
  }

 private:
  const Node& node_;
  Slot output_;
  bool runs_;
  bool shares_;
  std::uint32_t in_place_;
  std::size_t scratch_block_;
  std::byte* scratch_;
};

}  // namespace inlay::detail
