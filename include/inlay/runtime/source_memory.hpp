// Where a context's inputs and state lie: the memory that a run only reads, and that outlasts any plan.
#pragma once

#include <optional>
#include <vector>

#include "inlay/layers/random.hpp"
#include "inlay/runtime/output_memory.hpp"

namespace inlay::detail {

class SourceMemory {
 public:
  [[gnu::cold]] explicit SourceMemory(const Program& program)
      : program_(program), inputs_(program.graph.inputs.size()), states_(2 * program.graph.states.size()) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i].region.info = graph().values[graph().inputs[i].value].info;
    }
  }

  [[gnu::cold]] Status allocate_states() {
    for (std::size_t i = 0; i < states_.size(); ++i) {
      INLAY_TRY_ASSIGN(states_[i], allocate(graph().values[graph().states[i / 2].current].info.bytes(), 0));
    }
    reset_states();
    return {};
  }

  [[nodiscard]] const Region& input(std::size_t i) const { return inputs_[i].region; }
  [[nodiscard]] bool is_bound(std::size_t i) const {
    return inputs_[i].region.data != inputs_[i].own.data() || inputs_[i].feedback;
  }

  /// Gives an input its own memory, with a copy of `contents` or else with zeros. They may lie in that very memory.
  /// The size is exact, so that a shape that was too large leaves nothing behind. Only a decoder's has room to grow.
  [[gnu::noinline]] Status fill_input(std::size_t i, const TensorInfo& info, const void* contents) {
    Input& input = inputs_[i];
    Buffer replaced;
    const std::size_t bytes = std::max<std::size_t>(info.bytes(), 1);
    const auto roomy = static_cast<std::size_t>(program_.environment.with_room(bytes));
    if (bytes > input.own.size() || roomy < input.own.size()) {
      INLAY_TRY_ASSIGN(Buffer fitting, allocate(roomy, input.own.size()));
      replaced = std::exchange(input.own, std::move(fitting));
    }
    if (contents != nullptr) {
      std::memmove(input.own.data(), contents, info.bytes());
    } else {
      std::memset(input.own.data(), 0, info.bytes());
    }
    input.region = {info, input.own.data()};
    input.feedback.reset();
    return {};
  }

  /// A run overwrites its outputs' memory, so an input that is bound to that gets a copy of each result instead.
  [[gnu::noinline]] Status bind_input(std::size_t i, const Region& region, const OutputMemory& outputs) {
    Input& input = inputs_[i];
    if (const std::optional<OutputPart> part = outputs.part_at(region)) {
      INLAY_TRY(fill_input(i, region.info, part->has_values ? region.data : nullptr));
      input.feedback = part;
      input.outdated = false;
      return {};
    }
    const Region own{{DType::UInt8, {static_cast<std::int64_t>(input.own.size())}}, input.own.data()};
    if (region.info.shape != input.region.info.shape && !region.overlaps(own)) {
      input.own = {};
    }
    input.region = region;
    input.feedback.reset();
    return {};
  }

  /// For a carried input, whose memory is not kept here.
  void point_input(std::size_t i, const Region& region) { inputs_[i].region = region; }

  /// After a run, copies the results that inputs are bound to.
  [[gnu::noinline]] void feed_back(const OutputMemory& outputs) {
    for (Input& input : inputs_) {
      if (const std::optional<OutputPart>& part = input.feedback) {
        const Region result = *outputs.last(part->output);
        input.outdated = result.info.shape != part->shape;
        if (!input.outdated) {
          copy_bytes(input.own.data(), static_cast<std::byte*>(result.data) + part->offset, input.region.info.bytes());
        }
      }
    }
  }

  [[gnu::noinline]] Status check_feedback() const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (const std::optional<OutputPart>& part = inputs_[i].feedback; part && inputs_[i].outdated) {
        return wrong_argument("input '{}' is bound to output '{}', whose shape has changed: bind it again",
                              graph().inputs[i].name, graph().outputs[part->output].name);
      }
    }
    return {};
  }

  /// Every input must have a static shape by now.
  [[gnu::noinline]] void point(Execution& execution) const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      execution.set_source(graph().inputs[i].value, input(i).info.shape, input(i).data);
    }
    for (std::size_t i = 0; i < graph().states.size(); ++i) {
      const ValueId id = graph().states[i].current;
      execution.set_source(id, graph().values[id].info.shape, states_[2 * i + side_].data());
    }
  }

  void reset_states() {
    for (std::size_t i = 0; i < graph().states.size(); ++i) {
      const Tensor& initial = graph().values[graph().states[i].initial].constant;
      copy_bytes(states_[2 * i + side_].data(), initial.data(), initial.bytes().size());
    }
    if (seed_) {
      seed(*seed_);
    }
  }

  /// Starts each generator of random numbers from that seed, now and after each reset.
  [[gnu::cold]] void seed(std::uint64_t value) {
    seed_ = value;
    for (const Node& node : graph().nodes) {
      for (std::size_t i = 0; node.op.is<RandomNumbers>() && i < graph().states.size(); ++i) {
        if (const std::array<std::uint64_t, 2> generator{value, 0}; graph().states[i].current == node.inputs[0]) {
          std::memcpy(states_[2 * i + side_].data(), generator.data(), sizeof generator);
        }
      }
    }
  }

  /// Each state has two sides, because one state's next value may be another's current one, and a run may yet fail.
  Status stage_states(const Execution& execution) {
    for (std::size_t i = 0; i < graph().states.size(); ++i) {
      const Value& current = graph().values[graph().states[i].current];
      const Slot& next = execution.slot(graph().states[i].next);
      if (next.info.shape != current.info.shape) {
        return wrong_argument("state '{}' is {}, but is assigned {}", current.name, current.info, next.info);
      }
      copy_bytes(states_[2 * i + 1 - side_].data(), next.data, next.info.bytes());
    }
    return {};
  }

  void commit_states() { side_ = 1 - side_; }

  [[nodiscard, gnu::noinline]] std::size_t memory_bytes() const {
    std::size_t bytes = 0;
    for (const Input& input : inputs_) {
      bytes += input.own.size();
    }
    for (const Buffer& state : states_) {
      bytes += state.size();
    }
    return bytes;
  }

 private:
  struct Input {
    Buffer own;
    Region region;
    /// What it is bound to, if that is an output, and whether the output has since changed its shape.
    std::optional<OutputPart> feedback;
    bool outdated = false;
  };

  [[nodiscard]] const Graph& graph() const { return program_.graph; }

  /// The plan's memory is not counted here, since new shapes get a new plan, which counts this.
  [[gnu::noinline]] Result<Buffer> allocate(std::size_t bytes, std::size_t replaced_bytes) const {
    Budget budget(program_.environment.limits);
    budget.source_bytes = memory_bytes() - replaced_bytes;
    Buffer buffer;
    INLAY_TRY(budget.reserve(buffer, bytes, program_.environment.allocator));
    return buffer;
  }

  const Program& program_;
  std::vector<Input> inputs_;
  std::vector<Buffer> states_;
  std::size_t side_ = 0;
  std::optional<std::uint64_t> seed_;
};

}  // namespace inlay::detail
