// StaticPlan: a graph packed and configured for a target, with a place in one small arena for all that a run writes.
#pragma once

#include "inlay/codegen/static_graph.hpp"
#include "inlay/codegen/target.hpp"
#include "inlay/plan/tight_arena.hpp"

namespace inlay::detail {

class StaticPlan {
 public:
  struct Copy {
    ValueId to;
    ValueId from;
  };

  [[gnu::cold]] static Result<StaticPlan> make(const StaticGraph& source, const GenerationTarget& target,
                                               const NetworkOptions& options) {
    StaticPlan plan(source, target);
    Graph graph = source.graph;
    plan.order_state_copies(graph);
    INLAY_TRY_ASSIGN(plan.program_, make_program(std::move(graph), *target.kernels, Level{*target.level}, options));
    INLAY_TRY(plan.configure());
    plan.plan_memory();
    return plan;
  }

  [[nodiscard]] const GenerationTarget& target() const { return *target_; }
  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] const Graph& graph() const { return program_->graph; }
  [[nodiscard]] const Step& step(std::size_t index) const { return steps_[index]; }
  [[nodiscard]] std::uint64_t arena_bytes() const { return arena_bytes_; }
  /// What follows the last step, in order.
  [[nodiscard]] const std::vector<Copy>& copies() const { return copies_; }

  [[nodiscard]] bool in_arena(ValueId id) const { return block_of(id) != no_block; }
  [[nodiscard]] std::uint64_t offset(ValueId id) const { return blocks_[block_of(id)].offset + slots_[id].offset; }
  [[nodiscard]] std::uint64_t scratch_offset(std::size_t index) const {
    return blocks_[steps_[index].scratch_block].offset;
  }

  /// The least arena that step `index` needs, however its blocks are placed.
  [[nodiscard]] std::uint64_t live_bytes(std::size_t index) const {
    std::uint64_t bytes = 0;
    for (const ArenaBlock& block : blocks_) {
      bytes += block.first <= index && index <= block.last ? block.bytes : 0;
    }
    for (const Overlap& overlap : overlaps_) {
      const ArenaBlock& output = blocks_[overlap.output];
      if (output.first == index && overlap.lead < output.bytes) {
        bytes -= std::min(output.bytes - overlap.lead, blocks_[overlap.input].bytes);
      }
    }
    return bytes;
  }

  /// What would be alive throughout steps [first, last] if they were one: all but the tensors between them.
  [[nodiscard]] std::uint64_t bytes_across(std::size_t first, std::size_t last) const {
    const ValueId input = slots_[graph().nodes[first].inputs[0]].root;
    const ValueId output = slots_[graph().nodes[last].outputs[0]].root;
    std::uint64_t bytes = graph().values[input].info.bytes() + graph().values[output].info.bytes();
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      const bool other = i != block_of(input) && i != block_of(output);
      bytes += other && blocks_[i].first <= first && last < blocks_[i].last ? blocks_[i].bytes : 0;
    }
    return bytes;
  }

 private:
  StaticPlan(const StaticGraph& source, const GenerationTarget& target) : target_(&target), parts_(source.parts) {}

  [[nodiscard]] std::size_t block_of(ValueId id) const { return slots_[slots_[id].root].block; }

  /// The value behind any views.
  static ValueId viewed(const Graph& graph, ValueId id) {
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      id = node->op.traits().view && node->outputs[0] == id ? node->inputs[0] : id;
    }
    return id;
  }

  /// State is updated last. An old value that is also an output, or another state's next value, is put aside before.
  void order_state_copies(Graph& graph) {
    const auto put_aside = [&](ValueId& id) {
      const auto holds = [&](const State& state) { return state.current == viewed(graph, id); };
      if (std::any_of(graph.states.begin(), graph.states.end(), holds)) {
        const TensorInfo info = graph.values[id].info;
        copies_.push_back({add_value(graph, info), id});
        id = copies_.back().to;
      }
    };
    for (Port& port : graph.outputs) {
      put_aside(port.value);
    }
    for (State& state : graph.states) {
      put_aside(state.next);
    }
    for (const State& state : graph.states) {
      copies_.push_back({state.current, state.next});
    }
  }

  Status configure() {
    slots_ = make_slots(graph());
    steps_ = std::vector<Step>(graph().nodes.size());
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const Node& node = graph().nodes[index];
      StepWorkspace workspace;
      if (const Status status = configure_step(*program_, index, slots_, steps_[index], workspace); !status) {
        return located(describe(graph(), node), status.error());
      }
      if (const ValueId id = node.outputs[0]; slots_[id].info.shape != graph().values[id].info.shape) {
        return malformed("{} gives {}, but {} was planned", describe(graph(), node), slots_[id].info,
                         graph().values[id].info);
      }
    }
    return {};
  }

  /// By value. A whole lives as long as its parts, and the copies are one step after the last.
  [[nodiscard]] std::vector<std::size_t> last_uses() const {
    std::vector<std::size_t> last = program_->schedule.last_use;
    for (const Copy& copy : copies_) {
      last[copy.to] = last[copy.from] = steps_.size();
    }
    // A part is newer than its whole.
    for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
      last[part->second.whole] = std::max(last[part->second.whole], last[part->first]);
    }
    for (std::size_t& step : last) {
      step = std::min(step, steps_.size());
    }
    return last;
  }

  void place_part(MemoryPlan& memory, ValueId id) const {
    if (const auto part = parts_.find(id); part != parts_.end()) {
      place_part(memory, part->second.whole);
      memory.add_alias(id, part->second.whole, part->second.offset);
    }
  }

  void plan_memory() {
    const std::vector<std::size_t> last = last_uses();
    MemoryPlan memory(slots_, last, target_->alignment);
    for (const Port& port : graph().inputs) {
      memory.add_value(port.value, 0);
    }
    for (const State& state : graph().states) {
      memory.add_value(state.current, 0);
    }
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const Node& node = graph().nodes[index];
      const KernelNeeds& needs = steps_[index].needs;
      for (const ValueId id : node.inputs) {
        place_part(memory, id);
      }
      place_part(memory, node.outputs[0]);
      memory.add_outputs(node, index, {.in_place = needs.in_place});
      if (const std::optional<Overlap> overlap = memory.allowed_overlap(node, index, needs.overlap_lead)) {
        overlaps_.push_back(*overlap);
      }
      if (needs.exact_scratch != 0) {
        steps_[index].scratch_block = memory.add_block(needs.exact_scratch, index, index);
      }
    }
    // Outputs and next states may be parts that no step reads.
    for (const auto& [id, part] : parts_) {
      place_part(memory, id);
    }
    for (const Copy& copy : copies_) {
      memory.add_value(copy.to, steps_.size());
    }
    blocks_ = std::move(memory.blocks());

    arena_bytes_ = TightArena(blocks_, overlaps_).place();
  }

  const GenerationTarget* target_;
  std::map<ValueId, Part> parts_;
  std::shared_ptr<const Program> program_;
  std::vector<Step> steps_;
  std::vector<Copy> copies_;
  std::vector<Slot> slots_;
  std::vector<ArenaBlock> blocks_;
  std::vector<Overlap> overlaps_;
  std::uint64_t arena_bytes_ = 0;
};

}  // namespace inlay::detail
