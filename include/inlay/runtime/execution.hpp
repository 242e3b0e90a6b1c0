// Execution: one caller's shapes, parameters and arenas for one Program, and the loop that runs its steps.
#pragma once

#include <cstring>
#include <vector>

#include "inlay/runtime/chain.hpp"
#include "inlay/runtime/observer.hpp"
#include "inlay/runtime/step_memory.hpp"

namespace inlay::detail {

class Execution final : public DynamicOutputs {
 public:
  /// What an If or a Loop keeps between runs.
  struct Nested {
    std::vector<Execution> children;
    std::vector<Buffer> buffers;
  };

  /// What an execution and those nested in it have used up of the limits.
  struct Spent {
    std::uint64_t bytes = 0;
    std::int64_t trips = 0;
    std::size_t open_loops = 0;
  };

  [[gnu::cold]] explicit Execution(const Program& program, std::shared_ptr<Spent> spent = std::make_shared<Spent>())
      : program_(&program),
        spent_(std::move(spent)),
        slots_(program.graph.values.size()),
        own_(slots_.size()),
        steps_(program.steps.size()),
        nested_(steps_.size()),
        segments_(program.schedule.segments.size()) {
    for (ValueId id = 0; id < slots_.size(); ++id) {
      const Value& value = program.graph.values[id];
      slots_[id] = {value.info, const_cast<void*>(value.constant.data()), id};
    }
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      for (const Program& subprogram : program.steps[index].subprograms) {
        nested_[index].children.emplace_back(subprogram, spent_);
      }
    }
  }

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] Spent& spent() const { return *spent_; }
  [[nodiscard]] const Slot& slot(ValueId id) const { return slots_[id]; }
  [[nodiscard]] const Slot& output(std::size_t i) const { return slots_[graph().outputs[i].value]; }
  [[nodiscard]] const Step& step(std::size_t index) const { return steps_[index]; }

  /// The plan of a segment's arena, which Slot::block and Step::scratch_block index. Empty until it is configured.
  [[nodiscard]] std::span<const ArenaBlock> blocks(std::size_t segment) const { return segments_[segment].blocks; }

  /// Gives an input or a state its static shape and its memory, which is only read.
  void set_source(ValueId id, const Shape& shape, const void* data) {
    if (slots_[id].info.shape != shape) {
      slots_[id].info.shape = shape;
      configured_ = 0;
    }
    slots_[id].data = const_cast<void*>(data);
  }

  /// Has the next run compute a value at `data`, if it fills a block of an arena. Null means back in the arena.
  /// Only for a program that is allocation-free and prepared.
  void redirect(ValueId id, void* data) {
    if (Slot& root = slots_[slots_[id].root]; root.block != no_block && root.info.bytes() == slots_[id].info.bytes()) {
      root.data = data != nullptr ? data : root.home;
    }
  }

  void observe(Observer* observer, std::size_t depth = 0) {
    observer_ = observer;
    depth_ = depth;
    for (Nested& nested : nested_) {
      for (Execution& child : nested.children) {
        child.observe(observer, depth + 1);
      }
    }
  }

  /// Configures as much as the sources' shapes decide.
  Status prepare() {
    const bool possible = configured_ == 0 && program_->schedule.segments[0].triggers.empty();
    return possible ? configure(0) : Status();
  }

  [[gnu::noinline]] Status run() {
    for (std::size_t s = 0; s < segments_.size(); ++s) {
      const Segment& segment = program_->schedule.segments[s];
      if (s >= configured_ || triggers_changed(s)) {
        INLAY_TRY(configure(s));
      }
      for (std::size_t index = segment.first; index < segment.last; ++index) {
        if (steps_[index].shares) {
          follow_roots(graph().nodes[index]);
        }
        running_segment_ = s;
        if (!steps_[index].runs) {
          continue;
        }
        if (const Status status = observer_ == nullptr ? run_step(index) : run_observed(index); !status) {
          return located(describe(graph(), graph().nodes[index]), status.error());
        }
      }
    }
    return {};
  }

  [[nodiscard]] std::size_t memory_bytes() const {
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

  /// Buffer::reserve, within the limit on all that the context holds.
  [[gnu::noinline]] Status reserve(Buffer& buffer, std::uint64_t bytes) const {
    if (const std::size_t held = buffer.size(); bytes > held) {
      INLAY_TRY(check_room(bytes - held));
      INLAY_TRY(buffer.reserve(static_cast<std::size_t>(bytes), program_->environment.allocator));
      spent_->bytes += bytes - held;
    }
    return {};
  }

  /// Hands over the memory of a value that is early or data-dependent.
  Buffer take(ValueId id) { return std::move(own_[id]); }

  /// The rest is for the kernel that is running.
  [[nodiscard]] const Node& running_node() const { return graph().nodes[running_]; }
  Nested& running_nested() { return nested_[running_]; }

  /// Carries a full error through a kernel's Fault.
  Fault raise(Status status) {
    raised_ = std::move(status);
    return {raised_ ? nullptr : ""};
  }

  Fault allocate(std::size_t output, const Shape& shape, void*& data) override {
    const ValueId id = running_node().outputs[output];
    if (slots_[id].info.shape != shape) {
      slots_[id].info.shape = shape;
      configured_ = std::min(configured_, running_segment_ + 1);
    }
    const Fault fault = raise(allocate_own(id));
    data = slots_[id].data;
    return fault;
  }

 private:
  struct SegmentMemory {
    Buffer arena;
    std::vector<ArenaBlock> blocks;
    /// The triggers' bytes when the segment was configured.
    std::vector<std::byte> triggers;
  };

  [[nodiscard]] const Graph& graph() const { return program_->graph; }

  [[gnu::noinline]] Status check_room(std::uint64_t more) const {
    const std::uint64_t limit = std::min<std::uint64_t>(program_->environment.limits.arena_bytes, SIZE_MAX / 2);
    if (more > limit || spent_->bytes > limit - more) {
      return over_limit("{} bytes of memory exceed the limit of {}", spent_->bytes + more, limit);
    }
    return {};
  }

  Status allocate_own(ValueId id) {
    INLAY_TRY(check_shape(slots_[id].info.shape));
    INLAY_TRY(check_bytes(slots_[id].info, program_->environment.limits.tensor_bytes));
    INLAY_TRY(reserve(own_[id], slots_[id].info.bytes()));
    slots_[id].data = own_[id].data();
    return {};
  }

  [[nodiscard]] bool triggers_changed(std::size_t s) const {
    const std::byte* before = segments_[s].triggers.data();
    for (const ValueId id : program_->schedule.segments[s].triggers) {
      const std::size_t bytes = slots_[id].info.bytes();
      if (bytes != 0 && std::memcmp(before, slots_[id].data, bytes) != 0) {
        return true;
      }
      before += bytes;
    }
    return false;
  }

  [[gnu::noinline]] void follow_roots(const Node& node) {
    for (const ValueId id : node.outputs) {
      slots_[id].data = static_cast<std::byte*>(slots_[slots_[id].root].data) + slots_[id].offset;
    }
  }

  Status run_step(std::size_t index) {
    Step& step = steps_[index];
    for (std::size_t member = index - step.chained; member <= index; ++member) {
      steps_[member].look_up_operands(graph().nodes[member], slots_);
    }
    if (step.chained != 0) {
      Chain(*program_, steps_, slots_, index).run();
      return {};
    }
    running_ = index;
    step.operands.dynamic_outputs = this;
    const Fault fault = program_->steps[index].kernel->run(step.params.data(), step.operands);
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
    spent_->bytes -= scratch.size();
    return std::exchange(step.runs, false) ? run_step(index) : Status();
  }

  [[gnu::cold]] Status configure(std::size_t s) {
    configured_ = s;
    const Segment& segment = program_->schedule.segments[s];
    for (std::size_t index = segment.first; index < segment.last; ++index) {
      const Node& node = graph().nodes[index];
      spent_->bytes -= steps_[index].table.size();
      Status status = configure_step(*program_, index, slots_, steps_[index]);
      spent_->bytes += steps_[index].table.size();
      status = status ? check_room(0) : status;
      if (status && program_->schedule.early[node.outputs[0]] != 0) {
        status = run_early(index);
      }
      if (!status) {
        return located(describe(graph(), node), status.error());
      }
    }
    if (program_->environment.merge_steps) {
      Chain::plan(*program_, segment, steps_, slots_);
      place_joined_parts(*program_, segment, steps_, slots_);
    }

    Lifetimes lifetimes(program_->schedule, segment, slots_);
    find_lifetimes(*program_, segment, steps_, slots_, lifetimes);
    SegmentMemory& memory = segments_[s];
    INLAY_TRY(reserve(memory.arena, lifetimes.place()));
    for (std::size_t index = segment.first; index < segment.last; ++index) {
      Step& step = steps_[index];
      if (step.scratch_block != no_block) {
        step.set_scratch(memory.arena.data() + lifetimes.offset(step.scratch_block));
      }
      for (const ValueId id : graph().nodes[index].outputs) {
        if (Slot& root = slots_[slots_[id].root]; root.block != no_block && root.producer == index) {
          root.data = root.home = memory.arena.data() + lifetimes.offset(root.block);
        }
      }
      follow_roots(graph().nodes[index]);
    }
    memory.blocks = lifetimes.take_blocks();
    memory.triggers.clear();
    for (const ValueId id : segment.triggers) {
      const std::size_t used = memory.triggers.size();
      memory.triggers.resize(used + slots_[id].info.bytes());
      copy_bytes(memory.triggers.data() + used, slots_[id].data, slots_[id].info.bytes());
    }
    configured_ = s + 1;
    return {};
  }

  const Program* program_;
  std::shared_ptr<Spent> spent_;
  std::vector<Slot> slots_;
  /// By value: memory outside the arenas, for early values and those of data_dependent layers.
  std::vector<Buffer> own_;
  std::vector<Step> steps_;
  std::vector<Nested> nested_;
  std::vector<SegmentMemory> segments_;
  /// The segments before this one match the present shapes.
  std::size_t configured_ = 0;
  std::size_t running_ = 0;
  std::size_t running_segment_ = 0;
  Status raised_;
  Observer* observer_ = nullptr;
  std::size_t depth_ = 0;
};

}  // namespace inlay::detail
