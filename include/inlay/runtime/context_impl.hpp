// What stands behind a Context: it checks the caller's arguments, and decides when to plan.
#pragma once

#include <memory>
#include <vector>

#include "inlay/runtime/context_interface.hpp"
#include "inlay/runtime/source_memory.hpp"

namespace inlay::detail {

class ContextImpl : public ContextInterface {
 public:
  [[gnu::cold]] explicit ContextImpl(std::shared_ptr<const Program> program)
      : program_(std::move(program)),
        execution_(*program_),
        sources_(*program_),
        results_(*program_),
        inputs_(bindings_of(graph().inputs)),
        outputs_(bindings_of(std::span(graph().outputs).first(program_->listed_outputs()))) {}

  [[gnu::cold]] ~ContextImpl() override = default;

  [[gnu::cold]] static Result<std::unique_ptr<ContextInterface>> create(std::shared_ptr<const Program> program) {
    if (const auto create_carrying = program->create_context) {
      return create_carrying(std::move(program));
    }
    std::unique_ptr<ContextInterface> impl(new ContextImpl(std::move(program)));
    INLAY_TRY(static_cast<ContextImpl&>(*impl).start());
    return impl;
  }

  [[gnu::cold]] Result<std::unique_ptr<ContextInterface>> sibling() const override { return create(program_); }

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] const Execution& execution() const { return execution_; }
  [[nodiscard]] std::span<const Binding> inputs() const override { return inputs_; }
  [[nodiscard]] std::span<const Binding> outputs() const override { return outputs_; }

  [[nodiscard]] Facts facts() const override {
    return {allocation_free(), program_->environment.level.target.name, program_->weight_bytes,
            program_->environment.half_target ? Precision::Float16 : Precision::Float32};
  }

  [[gnu::cold, gnu::noinline]] Status reshape(std::size_t i, const Shape& shape) override {
    const TensorInfo info{inputs_[i].info.type, shape};
    INLAY_TRY(check_fit("input", graph().inputs[i], info));
    if (shape != inputs_[i].info.shape || sources_.is_bound(i) || sources_.input(i).data == nullptr) {
      INLAY_TRY(sources_.fill_input(i, info, nullptr));
      reshaped_ = note_shape(i) || reshaped_;
    }
    return {};
  }

  Result<void*> input_data(std::size_t i, DType type) override {
    INLAY_TRY(check_type("input", inputs_[i], type));
    INLAY_TRY(check_settled(i));
    if (sources_.is_bound(i)) {
      return wrong_argument("input '{}' is bound to the caller's memory: call unbind_input() first", inputs_[i].name);
    }
    return sources_.input(i).data;
  }

  /// The last run's output or, without one, the memory of the next run's.
  [[gnu::noinline]] Result<Region> output(std::size_t i) override {
    if (results_.has_result(i)) {
      return results_.last(i);
    }
    INLAY_TRY(plan());
    if (!allocation_free()) {
      return wrong_argument(
          "output '{}' does not exist before a successful run, since data decides shapes in this model",
          outputs_[i].name);
    }
    return results_.next(i);
  }

  /// Programs take their views again after reshape(), to keep them for the runs that follow.
  Result<Region> output_view(std::size_t i, DType type) override {
    INLAY_TRY(check_type("output", outputs_[i], type));
    return reshaped_ && allocation_free() && plan() ? results_.next(i) : output(i);
  }

  Status copy_input(std::size_t i, const Tensor& tensor) override {
    if (!tensor) {
      return wrong_argument("the tensor for input '{}' has no data", inputs_[i].name);
    }
    INLAY_TRY(check_fit("input", graph().inputs[i], tensor.info()));
    INLAY_TRY(sources_.fill_input(i, {tensor.type(), tensor.shape()}, tensor.data()));
    note_shape(i);
    return {};
  }

  Status bind_input(std::size_t i, const TensorInfo& info, const void* data) override {
    INLAY_TRY(check_buffer("input", graph().inputs[i], info, data));
    INLAY_TRY(sources_.bind_input(i, {info, const_cast<void*>(data)}, results_));
    note_shape(i);
    return {};
  }

  Status bind_output(std::size_t i, const TensorInfo& info, void* data) override {
    INLAY_TRY(check_buffer("output", graph().outputs[i], info, data));
    results_.bind(i, {info, data});
    return {};
  }

  void unbind_output(std::size_t i) override { results_.bind(i, {}); }

  Status prepare() override {
    if (shapes_changed_) {
      forget_results();
    }
    return plan();
  }

  Status run(const std::atomic<bool>* cancelled) override {
    INLAY_TRY(begin_run());
    INLAY_TRY(run_steps(cancelled));
    return end_run();
  }

  void observe(Observer* observer) override { execution_.observe(observer_ = observer); }
  void seed(std::uint64_t value) override { sources_.seed(value); }

  void reset() override { sources_.reset_states(); }

  [[gnu::cold]] Status release_memory() override {
    results_.release();
    renew_execution();
    planned_ = false;
    return {};
  }

  [[nodiscard]] std::size_t memory_bytes() const override {
    return execution_.memory_bytes() + sources_.memory_bytes() + carried_bytes_ + results_.memory_bytes();
  }

  [[nodiscard]] std::size_t node_count() const override { return graph().nodes.size(); }

  [[nodiscard, gnu::cold]] StepInfo step(std::size_t index) const override {
    const Node& node = graph().nodes[index];
    return {node.name, node.op.traits().name,
            execution_.step(index).runs ? execution_.step(index).needs.name : nullptr};
  }

 protected:
  [[nodiscard]] const Graph& graph() const { return program_->graph; }
  [[nodiscard]] bool allocation_free() const { return program_->schedule.allocation_free; }
  [[nodiscard]] const TensorInfo& declared(const Port& port) const { return graph().values[port.value].info; }

  [[nodiscard, gnu::cold, gnu::noinline]] std::vector<Binding> bindings_of(std::span<const Port> ports) const {
    std::vector<Binding> bindings(ports.size());
    for (std::size_t i = 0; i < ports.size(); ++i) {
      const Port& port = ports[i];
      bindings[i] = {port.name, port.id, {declared(port).type, declared(port).shape, port.quantization}};
    }
    return bindings;
  }

  [[gnu::cold]] Status start() {
    INLAY_TRY(sources_.allocate_states());
    bool settled = true;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Shape shape = graph().inputs[i].initial_shape.value_or(inputs_[i].info.shape);
      settled = settled && shape.is_static();
      INLAY_TRY(shape.is_static() ? reshape(i, shape) : Status());
    }
    return settled ? plan() : Status();
  }

  Status begin_run() {
    INLAY_TRY(sources_.check_feedback());
    forget_results();
    return plan();
  }

  Status run_steps(const std::atomic<bool>* cancelled) {
    sources_.point(execution_);
    if (allocation_free()) {
      INLAY_TRY(results_.aim(execution_));
      INLAY_TRY(execution_.run(cancelled));
    } else {
      INLAY_TRY(within_budget(&ContextImpl::run_and_place, cancelled));
    }
    return sources_.stage_states(execution_);
  }

  /// State changes only after all that can fail.
  Status end_run() {
    INLAY_TRY(results_.deliver(execution_));
    sources_.commit_states();
    sources_.feed_back(results_);
    return {};
  }

  [[gnu::cold]] void renew_execution() {
    execution_ = Execution(*program_);
    execution_.observe(observer_);
  }

  /// Returns whether the input's shape has changed.
  [[gnu::noinline]] bool note_shape(std::size_t i) {
    if (sources_.input(i).info.shape == inputs_[i].info.shape) {
      return false;
    }
    inputs_[i].info.shape = sources_.input(i).info.shape;
    if (std::exchange(planned_, false)) {
      show_output_shapes(false);
    }
    return shapes_changed_ = true;
  }

  void forget_results() {
    results_.forget_results();
    shapes_changed_ = reshaped_ = false;
  }

  /// Where data decides shapes, results lie in the plan's memory, and must have been forgotten.
  [[gnu::noinline]] Status plan() {
    if (!planned_) {
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        INLAY_TRY(check_settled(i));
      }
      INLAY_TRY(within_budget(&ContextImpl::prepare_and_place));
      planned_ = true;
    }
    return {};
  }

  Status prepare_and_place(const std::atomic<bool>* /*cancelled*/) {
    INLAY_TRY(execution_.prepare(results_.outside_arena()));
    return allocation_free() ? place_outputs() : Status();
  }

  Status run_and_place(const std::atomic<bool>* cancelled) {
    INLAY_TRY(execution_.run(cancelled));
    return place_outputs();
  }

  Status place_outputs() {
    INLAY_TRY(results_.place(execution_));
    show_output_shapes(true);
    return {};
  }

  /// An execution keeps the memory of earlier shapes, to use again. That must never be why these are refused, so a
  /// refusal frees it, and one by the limit is tried once more.
  [[gnu::noinline]] Status within_budget(Status (ContextImpl::*work)(const std::atomic<bool>*),
                                         const std::atomic<bool>* cancelled = nullptr) {
    for (bool first = true;; first = false) {
      sources_.point(execution_);
      execution_.budget().source_bytes = sources_.memory_bytes() + carried_bytes_;
      Status status = (this->*work)(cancelled);
      if (status || status.error().code() != ErrorCode::OverLimit) {
        return status;
      }
      const bool again = first && execution_.budget().exhausted;
      renew_execution();
      if (!again) {
        return status;
      }
    }
  }

  void show_output_shapes(bool computed) {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i].info.shape = (computed ? execution_.output(i).info : declared(graph().outputs[i])).shape;
    }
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

  Status check_fit(const char* kind, const Port& port, const TensorInfo& given) const {
    return check_fit(kind, port.name, declared(port), given);
  }

  [[gnu::noinline]] static Status check_fit(const char* kind, const std::string& name, const TensorInfo& declared,
                                            const TensorInfo& given) {
    if (given.type != declared.type || !given.shape.is_static() || !given.shape.agrees_with(declared.shape)) {
      return wrong_argument("{} '{}' is {}, but was given {}", kind, name, declared, given);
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

  std::shared_ptr<const Program> program_;
  Execution execution_;
  SourceMemory sources_;
  OutputMemory results_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
  /// What a CarryingContext holds besides.
  std::size_t carried_bytes_ = 0;
  Observer* observer_ = nullptr;
  /// Whether the plan is for the inputs' present shapes.
  bool planned_ = false;
  /// Whether a shape has changed since the last run, and whether reshape() changed one.
  bool shapes_changed_ = false;
  bool reshaped_ = false;
};

}  // namespace inlay::detail
