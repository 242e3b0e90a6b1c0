// Execution: one caller's shapes, parameters and arenas for one Program, and the loop that runs its steps.
#pragma once

#include <atomic>
#include <vector>

#include "inlay/plan/segment_memory.hpp"
#include "inlay/runtime/budget.hpp"
#include "inlay/runtime/observer.hpp"
#include "inlay/runtime/plan_keeper.hpp"
#include "inlay/runtime/program.hpp"

namespace inlay::detail {

class Execution final : public DynamicOutputs {
 public:
  /// What an If or a Loop keeps between runs.
  struct Nested {
    std::vector<Execution> children;
    std::vector<Buffer> buffers;
  };

  [[gnu::cold]] explicit Execution(const Program& program, const std::shared_ptr<Budget>& shared = nullptr)
      : program_(&program),
        budget_(shared != nullptr ? shared : std::make_shared<Budget>(program.environment.limits)),
        slots_(make_slots(program.graph)),
        own_(slots_.size()),
        steps_(program.nodes.size()),
        nested_(steps_.size()),
        segments_(program.schedule.segments.size()) {
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      for (const Program& subprogram : program.nodes[index].subprograms) {
        nested_[index].children.emplace_back(subprogram, budget_);
      }
    }
  }

  [[gnu::cold, gnu::noinline]] Execution(Execution&&) = default;
  [[gnu::cold]] Execution& operator=(Execution&&) = default;
  [[gnu::cold]] ~Execution() = default;

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] Budget& budget() const { return *budget_; }
  [[nodiscard]] const Slot& slot(ValueId id) const { return slots_[id]; }
  [[nodiscard]] const Slot& output(std::size_t i) const { return slots_[graph().outputs[i].value]; }
  [[nodiscard]] const Step& step(std::size_t index) const { return steps_[index]; }

  /// The plan of a segment's arena, which Slot::block and Step::scratch_block index. Empty until it is configured.
  [[nodiscard]] std::span<const ArenaBlock> blocks(std::size_t segment) const { return segments_[segment].blocks; }

  /// Gives an input or a state its static shape and its memory, which is only read.
  void set_source(ValueId id, const Shape& shape, const void* data) {
    if (slots_[id].info.shape != shape) {
      slots_[id].info.shape = shape;
      note_change(id);
      configured_ = 0;
    }
    slots_[id].data = const_cast<void*>(data);
  }

  /// Has the next run compute a value at `data`, if it fills a block of an arena.
  /// Only for a program that is allocation-free and prepared.
  void redirect(ValueId id, void* data) {
    if (fills_a_block(slots_, id)) {
      slots_[slots_[id].root].data = data;
    }
  }

  [[gnu::cold]] void observe(Observer* observer, std::size_t depth = 0) {
    observer_ = observer;
    depth_ = depth;
    for (Nested& nested : nested_) {
      for (Execution& child : nested.children) {
        child.observe(observer, depth + 1);
      }
    }
  }

  /// Configures as much as the sources' shapes decide. With `outputs_elsewhere`, an output that could be redirected
  /// gets no room in the arena, and so must be redirected.
  Status prepare(bool outputs_elsewhere = false) {
    outputs_elsewhere_ = outputs_elsewhere;
    const bool possible = configured_ == 0 && program_->schedule.segments[0].triggers.empty();
    return possible ? configure(0) : Status();
  }

  /// `cancelled` may be null.
  [[gnu::noinline]] Status run(const std::atomic<bool>* cancelled = nullptr) {
    cancelled_ = cancelled;
    INLAY_TRY(check_cancelled());
    for (std::size_t s = 0; s < segments_.size(); ++s) {
      const Segment& segment = program_->schedule.segments[s];
      if (s >= configured_ || segments_[s].triggers_changed(segment, slots_)) {
        INLAY_TRY(configure(s));
      }
      for (std::size_t index = segment.first; index < segment.last; ++index) {
        if (steps_[index].shares) {
          follow_roots(graph().nodes[index], slots_);
        } else if (steps_[index].copies) {
          const Slot& viewed = slots_[graph().nodes[index].inputs[0]];
          copy_bytes(slots_[graph().nodes[index].outputs[0]].data, viewed.data, viewed.info.bytes());
        }
        running_segment_ = s;
        if (!steps_[index].runs) {
          continue;
        }
        INLAY_TRY(check_cancelled());
        if (const Status status = observer_ == nullptr ? run_step(index) : run_observed(index); !status) {
          return located(describe(graph(), graph().nodes[index]), status.error());
        }
      }
    }
    return {};
  }

  [[nodiscard, gnu::cold]] std::size_t memory_bytes() const {
    std::size_t bytes = 0;
    for (const SegmentMemory& segment : segments_) {
      bytes += segment.arena.size();
    }
    for (const Buffer& buffer : own_) {
      bytes += buffer.size();
    }
    for (const Nested& nested : nested_) {
      for (const Execution& child : nested.children) {
        bytes += child.memory_bytes();
      }
    }
    return bytes;
  }

  Status reserve(Buffer& buffer, std::uint64_t bytes) const {
    return budget_->reserve(buffer, bytes, program_->environment.allocator);
  }

  /// Hands over the memory of a value that is early or data-dependent.
  Buffer take(ValueId id) { return std::move(own_[id]); }

  /// The rest is for the kernel that is running.
  [[nodiscard]] const Node& running_node() const { return graph().nodes[running_]; }
  [[nodiscard]] const std::atomic<bool>* cancelled() const { return cancelled_; }
  Nested& running_nested() { return nested_[running_]; }

  Fault raise(Status status) override {
    raised_ = std::move(status);
    return {raised_ ? nullptr : ""};
  }

  Fault allocate(std::size_t output, const Shape& shape, void*& data) override {
    const ValueId id = running_node().outputs[output];
    if (slots_[id].info.shape != shape) {
      slots_[id].info.shape = shape;
      note_change(id);
      configured_ = std::min(configured_, running_segment_ + 1);
    }
    const Fault fault = raise(allocate_own(id));
    data = slots_[id].data;
    return fault;
  }

 private:
  friend class Refitter;

  [[nodiscard]] const Graph& graph() const { return program_->graph; }

  [[nodiscard]] Status check_cancelled() const {
    const bool stops = cancelled_ != nullptr && cancelled_->load(std::memory_order_relaxed);
    return stops ? fail(ErrorCode::Cancelled, "the run was cancelled") : Status();
  }

  [[gnu::cold]] Status allocate_own(ValueId id) {
    INLAY_TRY(check_shape(slots_[id].info.shape));
    INLAY_TRY(check_bytes(slots_[id].info, program_->environment.limits.tensor_bytes));
    const std::size_t bytes = slots_[id].info.bytes();
    const bool grows = own_[id].size() != 0 && bytes > own_[id].size();
    INLAY_TRY(reserve(own_[id], grows ? program_->environment.with_room(bytes) : bytes));
    slots_[id].data = own_[id].data();
    return {};
  }

  Status run_step(std::size_t index) {
    Step& step = steps_[index];
    for (std::size_t member = index - step.chained; member <= index; ++member) {
      steps_[member].look_up_operands(graph().nodes[member], slots_);
    }
    if (step.chained != 0) {
      segments_[running_segment_].chains[step.chain].run();
      return {};
    }
    running_ = index;
    step.operands.dynamic_outputs = this;
    const Fault fault = program_->nodes[index].kernel->run(step.params.data(), step.operands);
    if (!fault) {
      return {};
    }
    return raised_ ? wrong_argument(fault.pattern, fault.found, fault.expected) : std::exchange(raised_, {});
  }

  [[gnu::cold, gnu::noinline]] Status run_observed(std::size_t index) {
    const std::size_t chained = steps_[index].chained;
    const StepView view(graph(), std::span(graph().nodes).subspan(index - chained, chained + 1), slots_,
                        steps_[index].needs.name, depth_);
    observer_->before(view);
    INLAY_TRY(run_step(index));
    observer_->after(view);
    return {};
  }

  /// Evaluates a node that depends on constants and shapes alone.
  [[gnu::cold]] Status run_early(std::size_t index) {
    const Node& node = graph().nodes[index];
    Step& step = steps_[index];
    if (node.op.traits().view) {
      slots_[node.outputs[0]].data = slots_[node.inputs[0]].data;
      return {};
    }
    for (const ValueId id : node.outputs) {
      INLAY_TRY(allocate_own(id));
    }
    Buffer scratch;
    INLAY_TRY(reserve(scratch, step.scratch_bytes()));
    step.set_scratch(scratch.data());
    budget_->planned_bytes -= scratch.size();
    return std::exchange(step.runs, false) ? run_step(index) : Status();
  }

  void note_change(ValueId id) {
    if (keeper_ != nullptr) {
      keeper_->note_change(id);
    }
  }

  [[gnu::noinline]] Status configure_node(std::size_t index) {
    const Node& node = graph().nodes[index];
    budget_->planned_bytes -= steps_[index].table.size();
    Status status = configure_step(*program_, index, slots_, steps_[index], workspace_);
    budget_->planned_bytes += steps_[index].table.size();
    status = status ? budget_->check_room(0) : status;
    if (status && program_->schedule.early[node.outputs[0]] != 0) {
      status = run_early(index);
    }
    return status ? status : located(describe(graph(), node), status.error());
  }

  [[gnu::cold]] Status plan_anew(const Segment& segment, SegmentMemory& memory) {
    for (std::size_t index = segment.first; index < segment.last; ++index) {
      INLAY_TRY(configure_node(index));
    }
    // Their steps read this segment's values, which may all have changed.
    for (SegmentMemory& later : std::span(&memory, segments_.data() + segments_.size())) {
      later.has_plan = false;
    }
    return program_->environment.shares_memory ? share_arena(segment, memory) : keep_apart(segment, memory);
  }

  [[gnu::noinline]] Status configure(std::size_t s) {
    configured_ = s;
    const Segment& segment = program_->schedule.segments[s];
    SegmentMemory& memory = segments_[s];
    bool fits = false;
    if (const bool had_plan = std::exchange(memory.has_plan, false); keeper_ != nullptr) {
      INLAY_TRY_ASSIGN(fits, keeper_->refit(*this, s, had_plan));
    }
    INLAY_TRY(fits ? Status() : plan_anew(segment, memory));
    memory.has_plan = true;
    memory.note_triggers(segment, slots_);
    configured_ = s + 1;
    return {};
  }

  [[gnu::cold]] Status share_arena(const Segment& segment, SegmentMemory& memory) {
    INLAY_TRY(reserve(memory.arena, memory.plan(*program_, segment, steps_, slots_, outputs_elsewhere_)));
    point_into_arena(*program_, segment, steps_, slots_, memory.blocks, memory.arena.data());
    return {};
  }

  /// The reference's plan: every tensor has a buffer of its own, a view too, and the arena holds one step's scratch.
  [[gnu::cold]] Status keep_apart(const Segment& segment, SegmentMemory& memory) {
    for (std::size_t index = segment.first; index < segment.last; ++index) {
      const Node& node = graph().nodes[index];
      const bool computed = program_->schedule.early[node.outputs[0]] == 0;
      for (const ValueId id : node.outputs) {
        INLAY_TRY(computed && !node.op.traits().data_dependent ? allocate_own(id) : Status());
      }
      steps_[index].copies = computed && node.op.traits().view;
      INLAY_TRY(reserve(memory.arena, steps_[index].runs ? steps_[index].scratch_bytes() : 0));
    }
    for (std::size_t index = segment.first; index < segment.last; ++index) {
      if (steps_[index].runs) {
        steps_[index].set_scratch(memory.arena.data());
      }
    }
    return {};
  }

  const Program* program_;
  std::shared_ptr<Budget> budget_;
  std::vector<Slot> slots_;
  /// By value: memory outside the arenas, for early values and those of data_dependent layers.
  std::vector<Buffer> own_;
  std::unique_ptr<PlanKeeper> keeper_;
  StepWorkspace workspace_;
  std::vector<Step> steps_;
  std::vector<Nested> nested_;
  std::vector<SegmentMemory> segments_;
  /// The segments before this one match the present shapes.
  std::size_t configured_ = 0;
  bool outputs_elsewhere_ = false;
  std::size_t running_ = 0;
  std::size_t running_segment_ = 0;
  Status raised_;
  /// Valid during a run.
  const std::atomic<bool>* cancelled_ = nullptr;
  Observer* observer_ = nullptr;
  std::size_t depth_ = 0;
};

}  // namespace inlay::detail
