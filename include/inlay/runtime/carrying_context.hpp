// The context of a network that carries outputs. A program holds this code only if its layer list has CacheUpdate.
#pragma once

#include "inlay/plan/build_nodes.hpp"
#include "inlay/plan/cache_layout.hpp"
#include "inlay/runtime/carried_memory.hpp"
#include "inlay/runtime/context_impl.hpp"
#include "inlay/runtime/refitter.hpp"

namespace inlay::detail {

class CarryingContext final : public ContextImpl {
 public:
  /// In place of build_nodes().
  [[gnu::cold]] static Status build(Program& program, const KernelSet& kernels, const NetworkOptions& options) {
    INLAY_TRY_ASSIGN(program.carries, resolve_carries(program.graph, options.carry));
    program.environment.carry_capacity = std::max<std::size_t>(options.carry_capacity, 1);
    program.create_context = &create;
    if (program.environment.merge_steps && kernels.find(Transpose::traits.id) != nullptr) {
      // Only attention that has been found can follow a new layout.
      apply_fusions(program, kernels, options.float32_layers);
      for (Carry& carry : program.carries) {
        CacheLayout(program.graph, carry).put_positions_first();
      }
      INLAY_TRY(verify(program.graph, program.environment.limits));
    }
    INLAY_TRY(build_nodes(program, kernels, options.float32_layers, options.weight_cache));
    for (Carry& carry : program.carries) {
      carry.in_place = program.schedule.allocation_free && program.environment.shares_memory &&
                       CacheLayout(program.graph, carry).grows_in_place();
    }
    return {};
  }

  [[gnu::cold]] Status reshape(std::size_t i, const Shape& shape) override {
    if (!is_carried(i)) {
      return ContextImpl::reshape(i, shape);
    }
    return shape == inputs_[i].info.shape ? Status() : fill(i, {inputs_[i].info.type, shape}, nullptr);
  }

  Result<void*> input_data(std::size_t i, DType type) override {
    INLAY_TRY(check_not_carried(i));
    return ContextImpl::input_data(i, type);
  }

  Status copy_input(std::size_t i, const Tensor& tensor) override {
    return is_carried(i) && tensor ? fill(i, tensor.info(), tensor.data()) : ContextImpl::copy_input(i, tensor);
  }

  Status bind_input(std::size_t i, const TensorInfo& info, const void* data) override {
    INLAY_TRY(check_not_carried(i));
    return ContextImpl::bind_input(i, info, data);
  }

  Status run(const std::atomic<bool>* cancelled) override {
    Refitter::attach_to(execution_);
    INLAY_TRY(begin_run());
    const Status aimed = allocation_free() ? carried_.aim(execution_) : Status();
    // Even if that failed, some may have moved.
    point_at_carried();
    INLAY_TRY(aimed);
    INLAY_TRY(run_steps(cancelled));
    INLAY_TRY(carried_.stage(execution_));
    INLAY_TRY(end_run());
    carried_.commit(execution_);
    point_at_carried();
    return {};
  }

  void reset() override {
    ContextImpl::reset();
    // It allocated when the context started.
    static_cast<void>(restart());
  }

  [[gnu::cold]] Status release_memory() override {
    INLAY_TRY(ContextImpl::release_memory());
    Status status = carried_.shrink();
    point_at_carried();
    return status;
  }

 private:
  explicit CarryingContext(std::shared_ptr<const Program> shared)
      : ContextImpl(std::move(shared)), carried_(program()) {}

  [[gnu::cold]] static Result<std::unique_ptr<ContextInterface>> create(std::shared_ptr<const Program> shared) {
    std::unique_ptr<CarryingContext> context(new CarryingContext(std::move(shared)));
    INLAY_TRY(context->restart());
    INLAY_TRY(context->start());
    return std::unique_ptr<ContextInterface>(std::move(context));
  }

  [[nodiscard]] bool is_carried(std::size_t input) const { return carried_.find(input) != CarriedMemory::not_carried; }

  Status check_not_carried(std::size_t input) const {
    return is_carried(input)
               ? wrong_argument("input '{}' is carried, so only set_input() can give it values", inputs_[input].name)
               : Status();
  }

  [[gnu::cold]] Status restart() {
    for (std::size_t i = 0; i < program().carries.size(); ++i) {
      INLAY_TRY(carried_.fill(i, carried_.first_shape(i), nullptr));
    }
    point_at_carried();
    return {};
  }

  [[gnu::cold]] Status fill(std::size_t input, const TensorInfo& given, const void* contents) {
    const std::size_t i = carried_.find(input);
    INLAY_TRY(
        check_fit("input", inputs_[input].name, {inputs_[input].info.type, program().carries[i].declared}, given));
    INLAY_TRY(carried_.fill(i, given.shape, contents));
    point_at_carried();
    return {};
  }

  /// After anything that may have moved or resized a carried tensor.
  [[gnu::noinline]] void point_at_carried() {
    for (std::size_t i = 0; i < program().carries.size(); ++i) {
      const std::size_t input = program().carries[i].input;
      sources_.point_input(input, carried_.stored(i));
      if (const Shape shape = carried_.shape(i); shape != inputs_[input].info.shape) {
        inputs_[input].info.shape = shape;
        planned_ = false;
        shapes_changed_ = true;
      }
    }
    carried_bytes_ = carried_.memory_bytes();
  }

  CarriedMemory carried_;
};

}  // namespace inlay::detail
