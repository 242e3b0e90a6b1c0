// What stands behind a Context: the memory of inputs and state, the caller's own buffers, and the checks on them.
#pragma once

#include <memory>
#include <vector>

#include "inlay/runtime/binding.hpp"
#include "inlay/runtime/execution.hpp"

namespace inlay::detail {

/// What leads to the planner is virtual, so that only the file which makes a network compiles it.
class Caller {
 public:
  [[gnu::cold]] explicit Caller(std::shared_ptr<const Program> program)
      : program_(std::move(program)),
        execution_(*program_),
        input_memory_(graph().inputs.size()),
        bound_outputs_(graph().outputs.size()),
        state_memory_(2 * graph().states.size()) {}

  [[gnu::cold]] virtual ~Caller() = default;

  [[gnu::cold]] static Result<std::unique_ptr<Caller>> create(std::shared_ptr<const Program> program) {
    auto caller = std::make_unique<Caller>(std::move(program));
    INLAY_TRY(caller->start());
    return caller;
  }

  [[gnu::cold]] virtual Result<std::unique_ptr<Caller>> sibling() const { return create(program_); }

  [[nodiscard]] const std::shared_ptr<const Program>& program() const { return program_; }
  [[nodiscard]] const Execution& execution() const { return execution_; }
  [[nodiscard]] std::span<const Binding> inputs() const { return inputs_; }
  [[nodiscard]] std::span<const Binding> outputs() const { return outputs_; }

  [[gnu::cold, gnu::noinline]] Status reshape(std::size_t i, const Shape& shape) {
    const TensorInfo info{inputs_[i].info.type, shape};
    INLAY_TRY(check_fit("input", graph().inputs[i], info));
    const bool kept = shape == inputs_[i].info.shape && input_slot(i).data == input_memory_[i].data() &&
                      input_slot(i).data != nullptr;
    if (!kept) {
      INLAY_TRY(execution_.reserve(input_memory_[i], std::max<std::size_t>(info.bytes(), 1)));
      std::memset(input_memory_[i].data(), 0, info.bytes());
      point_input(i, shape, input_memory_[i].data());
    }
    return {};
  }

  [[gnu::noinline]] Result<void*> input_data(std::size_t i, DType type) {
    INLAY_TRY(check_type("input", inputs_[i], type));
    INLAY_TRY(check_settled(i));
    if (input_slot(i).data != input_memory_[i].data()) {
      return wrong_argument("input '{}' is bound to the caller's memory: call unbind_input() first", inputs_[i].name);
    }
    return input_slot(i).data;
  }

  [[gnu::noinline]] Result<const void*> output_data(std::size_t i, DType type) {
    INLAY_TRY(check_type("output", outputs_[i], type));
    INLAY_TRY(prepare());
    if (!program_->schedule.allocation_free && !has_results_) {
      return wrong_argument(
          "output '{}' does not exist before a successful run, since data decides shapes in this model",
          outputs_[i].name);
    }
    const Slot& bound = bound_outputs_[i];
    if (bound.data != nullptr) {
      INLAY_TRY(check_bound_shape(i));
    }
    return static_cast<const void*>(bound.data != nullptr ? bound.data
                                                          : execution_.slot(execution_.output(i).root).data);
  }

  [[gnu::noinline]] Status copy_input(std::size_t i, const Tensor& tensor) {
    if (!tensor) {
      return wrong_argument("the tensor for input '{}' has no data", inputs_[i].name);
    }
    INLAY_TRY(check_fit("input", graph().inputs[i], tensor.info()));
    INLAY_TRY(reshape(i, tensor.shape()));
    std::memmove(input_memory_[i].data(), tensor.data(), tensor.bytes().size());
    return {};
  }

  [[gnu::noinline]] Status bind_input(std::size_t i, const TensorInfo& info, const void* data) {
    INLAY_TRY(check_buffer("input", graph().inputs[i], info, data));
    point_input(i, info.shape, data);
    return {};
  }

  [[gnu::noinline]] Status bind_output(std::size_t i, const TensorInfo& info, void* data) {
    INLAY_TRY(check_buffer("output", graph().outputs[i], info, data));
    unbind_output(i);
    bound_outputs_[i] = {info, data};
    return {};
  }

  void unbind_output(std::size_t i) {
    bound_outputs_[i] = {};
    execution_.redirect(graph().outputs[i].value, nullptr);
  }

  [[gnu::noinline]] virtual Status prepare() {
    if (!prepared_) {
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        INLAY_TRY(check_settled(i));
      }
      INLAY_TRY(execution_.prepare());
      show_output_shapes(program_->schedule.allocation_free);
      prepared_ = true;
    }
    return {};
  }

  [[gnu::noinline]] virtual Status run() {
    INLAY_TRY(prepare());
    has_results_ = false;
    point_states();
    const bool shapes_are_known = program_->schedule.allocation_free;
    for (std::size_t i = 0; shapes_are_known && i < outputs_.size(); ++i) {
      if (const Slot& bound = bound_outputs_[i]; bound.data != nullptr) {
        INLAY_TRY(check_bound_shape(i));
        execution_.redirect(graph().outputs[i].value, overlaps_an_input(bound) ? nullptr : bound.data);
      }
    }
    INLAY_TRY(execution_.run());
    if (!shapes_are_known) {
      show_output_shapes(true);
    }
    INLAY_TRY(stage_states());
    INLAY_TRY(deliver_outputs());
    state_side_ = 1 - state_side_;
    has_results_ = true;
    return {};
  }

  void observe(Observer* observer) { execution_.observe(observer); }

  void reset() {
    for (std::size_t i = 0; i < graph().states.size(); ++i) {
      const Tensor& initial = graph().values[graph().states[i].initial].constant;
      copy_bytes(state_memory_[2 * i + state_side_].data(), initial.data(), initial.bytes().size());
    }
  }

  [[nodiscard]] std::size_t memory_bytes() const {
    std::size_t bytes = execution_.memory_bytes();
    for (const auto* buffers : {&input_memory_, &state_memory_}) {
      for (const Buffer& buffer : *buffers) {
        bytes += buffer.size();
      }
    }
    return bytes;
  }

  [[nodiscard]] std::vector<StepInfo> steps() const {
    std::vector<StepInfo> steps;
    for (std::size_t index = 0; index < graph().nodes.size(); ++index) {
      if (const Step& step = execution_.step(index); step.runs) {
        steps.push_back({graph().nodes[index].name, graph().nodes[index].op.traits().name, step.needs.name});
      }
    }
    return steps;
  }

 private:
  [[nodiscard]] const Graph& graph() const { return program_->graph; }
  [[nodiscard]] const TensorInfo& declared(const Port& port) const { return graph().values[port.value].info; }
  [[nodiscard]] const Slot& input_slot(std::size_t i) const { return execution_.slot(graph().inputs[i].value); }

  [[gnu::cold]] Status start() {
    for (const auto& [ports, bindings] :
         {std::pair(&graph().inputs, &inputs_), std::pair(&graph().outputs, &outputs_)}) {
      for (const Port& port : *ports) {
        bindings->push_back({port.name, port.id, {declared(port).type, declared(port).shape, port.quantization}});
      }
    }
    for (std::size_t i = 0; i < state_memory_.size(); ++i) {
      INLAY_TRY(execution_.reserve(state_memory_[i], graph().values[graph().states[i / 2].current].info.bytes()));
    }
    reset();
    point_states();
    bool settled = true;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Shape shape = graph().inputs[i].initial_shape.value_or(inputs_[i].info.shape);
      settled = settled && shape.is_static();
      INLAY_TRY(shape.is_static() ? reshape(i, shape) : Status());
    }
    return settled ? prepare() : Status();
  }

  [[gnu::noinline]] static Status check_type(const char* kind, const Binding& binding, DType type) {
    if (type != binding.info.type) {
      return wrong_argument("{} '{}' holds {}, not {}", kind, binding.name, binding.info.type, type);
    }
    return {};
  }

  [[gnu::noinline]] Status check_settled(std::size_t i) const {
    if (!inputs_[i].info.shape.is_static()) {
      return wrong_argument("input '{}' has the dynamic shape {}: call reshape() first", inputs_[i].name,
                            inputs_[i].info.shape);
    }
    return {};
  }

  [[gnu::noinline]] Status check_fit(const char* kind, const Port& port, const TensorInfo& given) const {
    if (given.type != declared(port).type || !given.shape.is_static() ||
        !given.shape.agrees_with(declared(port).shape)) {
      return wrong_argument("{} '{}' is {}, but was given {}", kind, port.name, declared(port), given);
    }
    return check_shape(given.shape);
  }

  Status check_buffer(const char* kind, const Port& port, const TensorInfo& info, const void* data) const {
    INLAY_TRY(check_fit(kind, port, info));
    if ((data == nullptr && info.count() != 0) || reinterpret_cast<std::uintptr_t>(data) % size_of(info.type) != 0) {
      return wrong_argument("the memory for {} '{}' is null, or not aligned for {}", kind, port.name, info.type);
    }
    return {};
  }

  [[gnu::noinline]] Status check_bound_shape(std::size_t i) const {
    if (bound_outputs_[i].info.shape != outputs_[i].info.shape) {
      return wrong_argument("output '{}' is {}, but is bound to {}", outputs_[i].name, outputs_[i].info,
                            bound_outputs_[i].info);
    }
    return {};
  }

  void point_input(std::size_t i, const Shape& shape, const void* data) {
    if (shape != inputs_[i].info.shape) {
      inputs_[i].info.shape = shape;
      prepared_ = has_results_ = false;
      show_output_shapes(false);
    }
    execution_.set_source(graph().inputs[i].value, shape, data);
  }

  void point_states() {
    for (std::size_t i = 0; i < graph().states.size(); ++i) {
      const ValueId id = graph().states[i].current;
      execution_.set_source(id, graph().values[id].info.shape, state_memory_[2 * i + state_side_].data());
    }
  }

  void show_output_shapes(bool computed) {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i].info.shape = (computed ? execution_.output(i).info : declared(graph().outputs[i])).shape;
    }
  }

  static bool overlap(const Slot& a, const Slot& b) {
    const auto address = [](const Slot& slot) { return reinterpret_cast<std::uintptr_t>(slot.data); };
    return address(a) < address(b) + b.info.bytes() && address(b) < address(a) + a.info.bytes();
  }

  [[nodiscard]] bool overlaps_an_input(const Slot& bound) const {
    return std::any_of(graph().inputs.begin(), graph().inputs.end(),
                       [&](const Port& port) { return overlap(execution_.slot(port.value), bound); });
  }

  /// An output that is just an input lives in that input's memory, which a bound output must then leave alone.
  Status check_spares_other_outputs(std::size_t i) const {
    for (std::size_t other = 0; other < outputs_.size(); ++other) {
      if (overlap(bound_outputs_[i], execution_.output(other))) {
        return wrong_argument("the memory bound to output '{}' also holds output '{}'", outputs_[i].name,
                              outputs_[other].name);
      }
    }
    return {};
  }

  /// Each state has two sides, because one state's next value may be another's current one.
  Status stage_states() {
    for (std::size_t i = 0; i < graph().states.size(); ++i) {
      const Value& current = graph().values[graph().states[i].current];
      const Slot& next = execution_.slot(graph().states[i].next);
      if (next.info.shape != current.info.shape) {
        return wrong_argument("state '{}' is {}, but is assigned {}", current.name, current.info, next.info);
      }
      copy_bytes(state_memory_[2 * i + 1 - state_side_].data(), next.data, next.info.bytes());
    }
    return {};
  }

  Status deliver_outputs() {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (const Slot& bound = bound_outputs_[i]; bound.data != nullptr && bound.data != execution_.output(i).data) {
        INLAY_TRY(check_bound_shape(i));
        INLAY_TRY(check_spares_other_outputs(i));
        copy_bytes(bound.data, execution_.output(i).data, bound.info.bytes());
      }
    }
    return {};
  }

  std::shared_ptr<const Program> program_;
  Execution execution_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
  std::vector<Buffer> input_memory_;
  std::vector<Slot> bound_outputs_;
  std::vector<Buffer> state_memory_;
  std::size_t state_side_ = 0;
  bool prepared_ = false;
  bool has_results_ = false;
};

}  // namespace inlay::detail
