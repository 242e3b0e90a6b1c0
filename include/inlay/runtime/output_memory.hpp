// Where a context's outputs lie, so that a run's results last until the next run whatever happens to the inputs.
//
// An output stays where the plan computed it only if that memory is stable. One that is just an input or a state, and
// any output of a model that may be planned again between runs, has a buffer of its own. A run computes straight into
// that buffer, or into the caller's, where it can.
#pragma once

#include <optional>
#include <vector>

#include "inlay/runtime/execution.hpp"
#include "inlay/runtime/region.hpp"

namespace inlay::detail {

/// Where a tensor begins within an output of some shape.
struct OutputPart {
  std::size_t output;
  Shape shape;
  std::size_t offset;
  /// False before the run that first writes there.
  bool has_values;
};

class OutputMemory {
 public:
  [[gnu::cold]] explicit OutputMemory(const Program& program) : program_(program), outputs_(program.listed_outputs()) {
    for (const Port& port : program.graph.inputs) {
      outside_arena_ |= program.schedule.allocation_free && !program.graph.values[port.value].info.shape.is_static();
    }
  }

  /// Whether every output has a buffer of its own, and so needs no room in the arena.
  [[nodiscard]] bool outside_arena() const { return outside_arena_; }

  [[nodiscard]] bool has_result(std::size_t i) const { return outputs_[i].has_result; }

  /// Where the last run left an output, and where the next will put it. Both fail if it is bound to another shape.
  [[nodiscard]] Result<Region> last(std::size_t i) const { return unless_bound(i, outputs_[i].last); }
  [[nodiscard]] Result<Region> next(std::size_t i) const { return unless_bound(i, outputs_[i].next); }

  /// An empty region unbinds. Runs may have computed the output in the caller's memory alone, so its result is gone.
  void bind(std::size_t i, const Region& region) {
    Output& output = outputs_[i];
    if (program_.schedule.allocation_free && (output.bound.data != nullptr || region.data != nullptr)) {
      output.has_result = false;
    }
    output.bound = region;
  }

  /// Empty unless the tensor lies in the context's own memory for an output.
  [[nodiscard]] std::optional<OutputPart> part_at(const Region& tensor) const {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const bool in_result = has_result(i) && outputs_[i].last.overlaps(tensor);
      const Region& whole = in_result ? outputs_[i].last : outputs_[i].next;
      if (whole.overlaps(tensor) && whole.begin() <= tensor.begin() && tensor.end() <= whole.end()) {
        return OutputPart{i, whole.info.shape, tensor.begin() - whole.begin(), in_result};
      }
    }
    return std::nullopt;
  }

  [[gnu::noinline]] void forget_results() {
    for (Output& output : outputs_) {
      output.has_result = false;
      output.outgrown = {};
      output.next.data = program_.schedule.allocation_free ? output.next.data : nullptr;
    }
  }

  /// Before a new plan. Bindings stay.
  [[gnu::cold]] void release() {
    for (Output& output : outputs_) {
      output = {.own = {}, .outgrown = {}, .last = {}, .next = {}, .bound = output.bound};
    }
  }

  /// Finds each output its place, once `execution` knows the shapes.
  [[gnu::cold, gnu::noinline]] Status place(Execution& execution) {
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      bytes += needs_buffer(execution.output(i)) ? execution.output(i).info.bytes() : 0;
    }
    INLAY_TRY(execution.budget().check_room(bytes));
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const Slot& computed = execution.output(i);
      Output& output = outputs_[i];
      output.next = {computed.info, needs_buffer(computed) ? nullptr : computed.data};
      if (needs_buffer(computed)) {
        INLAY_TRY(fit_buffer(output));
      }
    }
    return {};
  }

  /// Before a run whose shapes are known: has it compute each output where it is wanted.
  [[gnu::noinline]] Status aim(Execution& execution) {
    INLAY_TRY(check_bindings(execution));
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      Output& output = outputs_[i];
      const bool bound = output.bound.data != nullptr;
      // In the arena, other outputs may be views of this one, and must find it there.
      const bool moves = outside_arena_ || (bound && !shares_memory(execution, i));
      output.target = bound && moves && !overlaps_an_input(execution, output.bound) ? output.bound.data : nullptr;
      execution.redirect(program_.graph.outputs[i].value, output.first_stop());
    }
    return {};
  }

  /// After a run. The caller's memory may also be an input's, and so is written only once all outputs are safe.
  [[gnu::noinline]] Status deliver(const Execution& execution) {
    INLAY_TRY(program_.schedule.allocation_free ? Status() : check_bindings(execution));
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (const Slot& computed = execution.output(i); computed.data != outputs_[i].first_stop()) {
        copy_bytes(outputs_[i].first_stop(), computed.data, computed.info.bytes());
      }
    }
    for (Output& output : outputs_) {
      if (output.bound.data != nullptr && output.bound.data != output.first_stop()) {
        copy_bytes(output.bound.data, output.first_stop(), output.bound.info.bytes());
      }
      output.last = output.next;
      output.has_result = true;
    }
    return {};
  }

  [[nodiscard]] std::size_t memory_bytes() const {
    std::size_t bytes = 0;
    for (const Output& output : outputs_) {
      bytes += output.own.size() + output.outgrown.size();
    }
    return bytes;
  }

 private:
  struct Output {
    Buffer own;
    /// The buffer of the last result, once a plan for another shape has replaced it.
    Buffer outgrown;
    /// Its place in the context's memory: in the last run, and in the present plan.
    Region last;
    Region next;
    Region bound;
    /// The caller's memory, if this run may write there at any time.
    void* target = nullptr;
    bool has_result = false;

    [[nodiscard]] void* first_stop() const { return target != nullptr ? target : next.data; }
  };

  [[nodiscard]] const std::string& name(std::size_t i) const { return program_.graph.outputs[i].name; }

  [[nodiscard]] bool needs_buffer(const Slot& computed) const {
    const Schedule& schedule = program_.schedule;
    const bool is_input_or_state =
        schedule.producer[computed.root] == Schedule::after_the_run && schedule.early[computed.root] == 0;
    return outside_arena_ || is_input_or_state;
  }

  /// An output keeps its address for as long as it keeps its shape, and a result is never written over or freed.
  Status fit_buffer(Output& output) const {
    if (output.has_result && output.last.data == output.own.data()) {
      output.outgrown = std::move(output.own);
    }
    const std::size_t bytes = std::max<std::size_t>(output.next.info.bytes(), 1);
    if (output.has_result && output.last.info.shape == output.next.info.shape) {
      output.own = std::move(output.outgrown);
    } else if (output.own.size() != bytes) {
      output.own = {};
      INLAY_TRY(output.own.reserve(bytes, program_.environment.allocator));
    }
    output.next.data = output.own.data();
    return {};
  }

  [[nodiscard, gnu::noinline]] Result<Region> unless_bound(std::size_t i, const Region& own) const {
    const Region& bound = outputs_[i].bound;
    if (bound.data != nullptr && bound.info.shape != own.info.shape) {
      return wrong_argument("output '{}' is {}, but is bound to {}", name(i), own.info, bound.info);
    }
    return bound.data != nullptr ? bound : own;
  }

  [[nodiscard]] bool shares_memory(const Execution& execution, std::size_t i) const {
    for (std::size_t other = 0; other < outputs_.size(); ++other) {
      if (other != i && execution.output(other).root == execution.output(i).root) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool overlaps_an_input(const Execution& execution, const Region& region) const {
    return std::any_of(program_.graph.inputs.begin(), program_.graph.inputs.end(), [&](const Port& port) {
      return region.overlaps({execution.slot(port.value).info, execution.slot(port.value).data});
    });
  }

  /// Two outputs may have one address only if they are the same bytes.
  Status check_bindings(const Execution& execution) const {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const Region& bound = outputs_[i].bound;
      if (bound.data == nullptr) {
        continue;
      }
      INLAY_TRY(next(i));
      for (std::size_t other = 0; other < outputs_.size(); ++other) {
        const Region& theirs = outputs_[other].bound.data != nullptr ? outputs_[other].bound : outputs_[other].next;
        const bool same_bytes = bound.data == theirs.data && execution.output(i).root == execution.output(other).root &&
                                execution.output(i).offset == execution.output(other).offset;
        if (!same_bytes && bound.overlaps(theirs)) {
          return wrong_argument("the memory bound to output '{}' also holds output '{}'", name(i), name(other));
        }
      }
    }
    return {};
  }

  const Program& program_;
  std::vector<Output> outputs_;
  bool outside_arena_ = false;
};

}  // namespace inlay::detail
