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

  [[gnu::cold]] static Result<StaticPlan> make(const StaticGraph& source, const Target& target,
                                               const NetworkOptions& options) {
    StaticPlan plan(source, target);
    Graph graph = source.graph;
    plan.order_state_copies(graph);
    INLAY_TRY_ASSIGN(plan.program_, make_program(std::move(graph), *target.kernels, options));
    INLAY_TRY(plan.configure());
    plan.find_last_uses();
    plan.assign_blocks();
    plan.arena_bytes_ = TightArena(plan.blocks_, plan.overlaps_).place();
    return plan;
  }

  [[nodiscard]] const Target& target() const { return *target_; }
  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] const Graph& graph() const { return program_->graph; }
  [[nodiscard]] const Step& step(std::size_t index) const { return steps_[index]; }
  [[nodiscard]] std::uint64_t arena_bytes() const { return arena_bytes_; }
  /// What follows the last step, in order.
  [[nodiscard]] const std::vector<Copy>& copies() const { return copies_; }

  [[nodiscard]] bool in_arena(ValueId id) const { return block_of_[resolve(id).whole] != no_block; }
  [[nodiscard]] std::uint64_t offset(ValueId id) const {
    const Part part = resolve(id);
    return blocks_[block_of_[part.whole]].offset + part.offset;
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
    const ValueId input = resolve(graph().nodes[first].inputs[0]).whole;
    const ValueId output = resolve(graph().nodes[last].outputs[0]).whole;
    std::uint64_t bytes = graph().values[input].info.bytes() + graph().values[output].info.bytes();
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      const bool other = i != block_of_[input] && i != block_of_[output];
      bytes += other && blocks_[i].first <= first && last < blocks_[i].last ? blocks_[i].bytes : 0;
    }
    return bytes;
  }

 private:
  StaticPlan(const StaticGraph& source, const Target& target) : target_(&target), parts_(source.parts) {
    for (const Node& node : source.graph.nodes) {
      if (node.op.traits().view) {
        parts_[node.outputs[0]] = {node.inputs[0], 0};
      }
    }
  }

  [[nodiscard]] Part resolve(ValueId id) const {
    Part part{id, 0};
    for (auto found = parts_.find(id); found != parts_.end(); found = parts_.find(part.whole)) {
      part = {found->second.whole, part.offset + found->second.offset};
    }
    return part;
  }

  /// State is updated last. An old value that is also an output, or another state's next value, is put aside before.
  void order_state_copies(Graph& graph) {
    const auto put_aside = [&](ValueId& id) {
      const auto holds = [&](const State& state) { return state.current == resolve(id).whole; };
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
    std::vector<Slot> slots;
    for (const Value& value : graph().values) {
      slots.push_back({value.info, const_cast<void*>(value.constant.data())});
    }
    steps_ = std::vector<Step>(graph().nodes.size());
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const Node& node = graph().nodes[index];
      if (const Status status = configure_step(*program_, index, slots, steps_[index]); !status) {
        return located(describe(graph(), node), status.error());
      }
      if (const ValueId id = node.outputs[0]; slots[id].info.shape != graph().values[id].info.shape) {
        return malformed("{} gives {}, but {} was planned", describe(graph(), node), slots[id].info,
                         graph().values[id].info);
      }
    }
    return {};
  }

  void find_last_uses() {
    last_use_.resize(graph().values.size());
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      for (const auto* ids : {&graph().nodes[index].inputs, &graph().nodes[index].outputs}) {
        for (const ValueId id : *ids) {
          if (id != no_value && steps_[index].runs) {
            last_use_[resolve(id).whole] = index;
          }
        }
      }
    }
    for (const Port& port : graph().outputs) {
      last_use_[resolve(port.value).whole] = steps_.size();
    }
    for (const Copy& copy : copies_) {
      last_use_[copy.to] = last_use_[resolve(copy.from).whole] = steps_.size();
    }
  }

  std::size_t add_block(std::uint64_t bytes, std::size_t first, std::size_t last) {
    blocks_.push_back({round_up(bytes, target_->alignment), first, std::max(first, last)});
    return blocks_.size() - 1;
  }

  void give_block(ValueId id, std::size_t first) {
    if (const ValueId whole = resolve(id).whole; block_of_[whole] == no_block) {
      block_of_[whole] = add_block(graph().values[whole].info.bytes(), first, last_use_[whole]);
    }
  }

  void assign_blocks() {
    block_of_.assign(graph().values.size(), no_block);
    for (const Port& port : graph().inputs) {
      give_block(port.value, 0);
    }
    for (const State& state : graph().states) {
      give_block(state.current, 0);
    }
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      assign_outputs(index);
      if (const std::size_t bytes = steps_[index].needs.exact_scratch; bytes != 0) {
        steps_[index].scratch_block = add_block(bytes, index, index);
      }
    }
    for (const Copy& copy : copies_) {
      give_block(copy.to, steps_.size());
    }
  }

  void assign_outputs(std::size_t index) {
    const Node& node = graph().nodes[index];
    const KernelNeeds& needs = steps_[index].needs;
    const ValueId output = node.outputs[0];
    const bool stands_alone = steps_[index].runs && resolve(output).whole == output;
    for (std::size_t i = 0; stands_alone && i < std::min<std::size_t>(node.inputs.size(), 32); ++i) {
      if (const std::size_t block = spent_block(index, i, needs.in_place);
          block != no_block && graph().values[node.inputs[i]].info.bytes() == graph().values[output].info.bytes()) {
        block_of_[output] = block;
        blocks_[block].last = last_use_[output];
        break;
      }
    }
    const bool fresh = stands_alone && block_of_[output] == no_block;
    for (const ValueId id : node.outputs) {
      give_block(id, index);
    }
    if (fresh && needs.overlap_lead < graph().values[output].info.bytes()) {
      if (const std::size_t block = spent_block(index, 0, 1); block != no_block) {
        overlaps_.push_back({block_of_[output], block, round_up(needs.overlap_lead, target_->alignment)});
      }
    }
  }

  /// The block that input i fills, if no later step reads it, and this one only as the inputs whose bits are `allowed`.
  [[nodiscard]] std::size_t spent_block(std::size_t index, std::size_t i, std::uint32_t allowed) const {
    const std::vector<ValueId>& inputs = graph().nodes[index].inputs;
    if (inputs[i] == no_value) {
      return no_block;
    }
    const ValueId whole = resolve(inputs[i]).whole;
    const std::size_t block = block_of_[whole];
    bool spent = block != no_block && blocks_[block].last == index;
    for (std::size_t other = 0; other < inputs.size(); ++other) {
      if (inputs[other] != no_value && resolve(inputs[other]).whole == whole) {
        spent = spent && other < 32 && ((allowed >> other) & 1U) != 0 &&
                graph().values[inputs[other]].info.bytes() == graph().values[whole].info.bytes();
      }
    }
    return spent ? block : no_block;
  }

  const Target* target_;
  std::map<ValueId, Part> parts_;
  std::shared_ptr<const Program> program_;
  std::vector<Step> steps_;
  std::vector<Copy> copies_;
  /// These two are by value, and for wholes only.
  std::vector<std::size_t> last_use_;
  std::vector<std::size_t> block_of_;
  std::vector<ArenaBlock> blocks_;
  std::vector<Overlap> overlaps_;
  std::uint64_t arena_bytes_ = 0;
};

}  // namespace inlay::detail
