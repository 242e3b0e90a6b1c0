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
    /// How many steps have run when it is made.
    std::size_t after;
  };

  [[gnu::cold]] static Result<StaticPlan> make(const StaticGraph& source, const GenerationTarget& target,
                                               const NetworkOptions& options) {
    StaticPlan plan(source, target);
    Graph graph = source.graph;
    plan.order_state_copies(graph);
    INLAY_TRY_ASSIGN(plan.program_, make_program(std::move(graph), *target.kernels, Level{*target.level}, options));
    INLAY_TRY(plan.configure());
    plan.schedule_state_updates();
    plan.plan_memory();
    return plan;
  }

  [[nodiscard]] const GenerationTarget& target() const { return *target_; }
  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] const Graph& graph() const { return program_->graph; }
  [[nodiscard]] const Step& step(std::size_t index) const { return steps_[index]; }
  [[nodiscard]] const Slot& slot(ValueId id) const { return slots_[id]; }
  [[nodiscard]] std::span<const ArenaBlock> blocks() const { return blocks_; }
  /// The arena is the scratch and then the state, if any. That begins with a word which tells whether it is intact.
  [[nodiscard]] std::uint64_t scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] std::uint64_t arena_bytes() const { return arena_bytes_; }
  /// Those after the same step are in order.
  [[nodiscard]] const std::vector<Copy>& copies() const { return copies_; }

  [[nodiscard]] bool in_arena(ValueId id) const { return block_of(id) != no_block; }
  [[nodiscard]] std::uint64_t offset(ValueId id) const { return blocks_[block_of(id)].offset + slots_[id].offset; }
  [[nodiscard]] bool in_state(ValueId id) const { return in_arena(id) && is_state_block(block_of(id)); }
  [[nodiscard]] bool may_fault(std::size_t index) const {
    const PackedNode& node = program_->nodes[index];
    return steps_[index].runs && target_->source_of(node.kernel, node.in_half).may_fault &&
           !steps_[index].needs.never_faults;
  }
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

  /// The states' blocks come first.
  [[nodiscard]] bool is_state_block(std::size_t block) const { return block < graph().states.size(); }

  /// The value behind any views.
  static ValueId viewed(const Graph& graph, ValueId id) {
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      id = node->op.traits().view && node->outputs[0] == id ? node->inputs[0] : id;
    }
    return id;
  }

  /// An old state that is also an output, or another state's next value, is put aside before.
  void order_state_copies(Graph& graph) {
    const auto put_aside = [&](ValueId& id) {
      const auto holds = [&](const State& state) { return state.current == viewed(graph, id); };
      if (std::any_of(graph.states.begin(), graph.states.end(), holds)) {
        const TensorInfo info = graph.values[id].info;
        copies_.push_back({add_value(graph, info), id, graph.nodes.size()});
        id = copies_.back().to;
      }
    };
    for (Port& port : graph.outputs) {
      put_aside(port.value);
    }
    for (State& state : graph.states) {
      put_aside(state.next);
    }
  }

  /// By value: the one that holds its bytes, behind any views and parts.
  [[nodiscard]] std::vector<ValueId> holders() const {
    std::vector<ValueId> holder(graph().values.size());
    std::iota(holder.begin(), holder.end(), ValueId{0});
    for (const Node& node : graph().nodes) {
      holder[node.outputs[0]] = node.op.traits().view ? node.inputs[0] : node.outputs[0];
    }
    for (const auto& [id, part] : parts_) {
      holder[id] = part.whole;
    }
    for (ValueId& id : holder) {
      while (holder[id] != id) {
        id = holder[id];
      }
    }
    return holder;
  }

  /// A state is updated as soon as its old value has been read and its new one is whole, so that the two seldom need
  /// room together. But a Fault must leave it as it was, so that waits for the last step that may have one.
  void schedule_state_updates() {
    const std::vector<ValueId> holder = holders();
    const auto among = [&](const std::vector<ValueId>& ids, ValueId id) {
      return std::count_if(ids.begin(), ids.end(),
                           [&](ValueId other) { return other != no_value && holder[other] == holder[id]; });
    };
    // Those that are put aside must come first.
    std::size_t safe_after = copies_.empty() ? 0 : steps_.size();
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      safe_after = may_fault(index) ? std::max(safe_after, index + 1) : safe_after;
    }
    std::vector<ValueId> results;
    for (const Port& port : graph().outputs) {
      results.push_back(port.value);
    }
    for (const State& state : graph().states) {
      results.push_back(state.next);
    }
    for (const State& state : graph().states) {
      std::size_t after = 0;
      for (std::size_t index = 0; index < steps_.size(); ++index) {
        const Node& node = graph().nodes[index];
        after = steps_[index].runs && (among(node.inputs, state.current) != 0 || among(node.outputs, state.next) != 0)
                    ? index + 1
                    : after;
      }
      if (after > safe_after && among(results, state.next) == 1 && updates_in_place(after - 1, state, holder)) {
        in_place_.emplace_back(holder[state.next], state.current);
      } else {
        copies_.push_back({state.current, state.next, std::max(after, safe_after)});
      }
    }
  }

  /// Whether the step may write the new value over the old one, which it reads only as input 0.
  [[nodiscard]] bool updates_in_place(std::size_t index, const State& state, const std::vector<ValueId>& holder) const {
    const Node& node = graph().nodes[index];
    const auto is_old = [&](ValueId id) { return id != no_value && holder[id] == state.current; };
    const std::size_t bytes = graph().values[state.current].info.bytes();
    return (steps_[index].needs.in_place & 1U) != 0 && node.outputs[0] == holder[state.next] &&
           is_old(node.inputs[0]) && std::none_of(node.inputs.begin() + 1, node.inputs.end(), is_old) &&
           graph().values[node.inputs[0]].info.bytes() == bytes &&
           graph().values[node.outputs[0]].info.bytes() == bytes;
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

  /// By value. A whole lives as long as its parts, and a copy belongs to the step after it.
  [[nodiscard]] std::vector<std::size_t> last_uses() const {
    std::vector<std::size_t> last(graph().values.size());
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      for (const ValueId id : graph().nodes[index].inputs) {
        if (id != no_value) {
          last[id] = index;
        }
      }
    }
    for (const Copy& copy : copies_) {
      last[copy.from] = std::max(last[copy.from], copy.after);
      last[copy.to] = steps_.size();
    }
    for (const Port& port : graph().outputs) {
      last[port.value] = steps_.size();
    }
    for (const State& state : graph().states) {
      last[state.current] = steps_.size();
    }
    // A part is newer than its whole.
    for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
      last[part->second.whole] = std::max(last[part->second.whole], last[part->first]);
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
    for (const State& state : graph().states) {
      memory.add_value(state.current, 0);
    }
    for (const auto& [next, current] : in_place_) {
      memory.add_alias(next, current, 0);
    }
    for (const Port& port : graph().inputs) {
      memory.add_value(port.value, 0);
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
    place_blocks_and_state();
  }

  void place_blocks_and_state() {
    const std::size_t states = graph().states.size();
    std::vector<Overlap> overlaps = overlaps_;
    for (Overlap& overlap : overlaps) {
      overlap = {overlap.output - states, overlap.input - states, overlap.lead};
    }
    scratch_bytes_ = TightArena(std::span(blocks_).subspan(states), overlaps).place();
    arena_bytes_ = scratch_bytes_ + (states != 0 ? target_->alignment : 0);
    for (ArenaBlock& block : std::span(blocks_).first(states)) {
      block.offset = std::exchange(arena_bytes_, arena_bytes_ + block.bytes);
    }
  }

  const GenerationTarget* target_;
  std::map<ValueId, Part> parts_;
  std::shared_ptr<const Program> program_;
  std::vector<Step> steps_;
  std::vector<Copy> copies_;
  /// Each is a value that is computed over a state, and that state.
  std::vector<std::pair<ValueId, ValueId>> in_place_;
  std::vector<Slot> slots_;
  std::vector<ArenaBlock> blocks_;
  std::vector<Overlap> overlaps_;
  std::uint64_t scratch_bytes_ = 0;
  std::uint64_t arena_bytes_ = 0;
};

}  // namespace inlay::detail
