// Context: the inputs, outputs, state and working memory of one caller. Contexts of one network may run at once.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "inlay/runtime/context_interface.hpp"

namespace inlay {

namespace detail {
struct ContextAccess;
}

/// A run's outputs, and views of them, stay as they are until the next run() or prepare(), whatever is done to inputs.
/// Beyond that, a view lasts until its own tensor changes shape or is bound. If !allocation_free(), views of outputs
/// last only until the next run() or prepare().
class Context {
 public:
  explicit Context(std::unique_ptr<detail::ContextInterface> impl) : impl_(std::move(impl)) {}

  [[nodiscard]] std::span<const Binding> inputs() const { return impl_->inputs(); }
  [[nodiscard]] std::span<const Binding> outputs() const { return impl_->outputs(); }

  /// The input's own memory, to be filled. It starts as zeros, and runs leave it as it is.
  template <Element T>
  Result<TensorView<T>> input(Key key) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_input(key));
    INLAY_TRY_ASSIGN(void* data, impl_->input_data(index, dtype_of<T>));
    return TensorView<T>(static_cast<T*>(data), inputs()[index].info.shape);
  }

  /// The last run's result, or else the memory that the next run fills. After reshape() it has the next run's shape.
  template <Element T>
  Result<TensorView<const T>> output(Key key) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_output(key));
    INLAY_TRY_ASSIGN(const detail::Region region, impl_->output_view(index, dtype_of<T>));
    return TensorView<const T>(static_cast<const T*>(region.data), region.info.shape);
  }

  /// Copies a tensor in. Its shape sets any dynamic extents.
  Status set_input(Key key, const Tensor& tensor) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_input(key));
    return impl_->copy_input(index, tensor);
  }

  /// An output of any type: the last run's, after reshape() too. The tensor borrows its data, as a view does.
  Result<Tensor> output_tensor(Key key) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_output(key));
    INLAY_TRY_ASSIGN(const detail::Region region, impl_->output(index));
    const TensorInfo info{region.info.type, region.info.shape, outputs()[index].info.quantization};
    return Tensor::borrow(info, {static_cast<const std::byte*>(region.data), info.bytes()});
  }

  /// Has runs read the caller's memory, with no copy, until the input is unbound, set or reshaped.
  template <Element T>
  Status bind_input(Key key, const TensorView<T>& view) {
    return bind_input(key, {dtype_of<T>, view.shape()}, view.data());
  }

  Status bind_input(Key key, const TensorInfo& info, const void* data) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_input(key));
    return impl_->bind_input(index, info, data);
  }

  /// Gives a bound input its own memory again, zeroed.
  Status unbind_input(Key key) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_input(key));
    const Shape shape = inputs()[index].info.shape;
    return shape.is_static() ? impl_->reshape(index, shape) : Status();
  }

  /// Has runs write to the caller's memory, which may also be bound to an input. A result of another shape fails the
  /// run.
  template <Element T>
    requires(!std::is_const_v<T>)
  Status bind_output(Key key, const TensorView<T>& view) {
    return bind_output(key, {dtype_of<T>, view.shape()}, view.data());
  }

  Status bind_output(Key key, const TensorInfo& info, void* data) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_output(key));
    return impl_->bind_output(index, info, data);
  }

  /// Gives the output its own memory again.
  Status unbind_output(Key key) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_output(key));
    impl_->unbind_output(index);
    return {};
  }

  /// Sets an input's dynamic extents. Planning waits for the next prepare(), output() or run(), so that several inputs
  /// can change together.
  Status reshape(Key key, const Shape& shape) {
    INLAY_TRY_ASSIGN(const std::size_t index, find_input(key));
    return impl_->reshape(index, shape);
  }

  /// Plans and allocates for the present shapes now, which the next run would do otherwise.
  Status prepare() { return impl_->prepare(); }

  /// One inference. After an error the context is still usable, and its state is unchanged.
  Status run() { return impl_->run(nullptr); }

  /// As run(), but fails with ErrorCode::Cancelled at the next layer once any thread sets the flag. It never clears it.
  Status run_unless(const std::atomic<bool>& cancelled) { return impl_->run(&cancelled); }

  /// Returns state and carried inputs to their start.
  void reset() { impl_->reset(); }

  /// Starts the model's random numbers again from this seed, now and after each reset(). The first seed is 0.
  void seed(std::uint64_t value) { impl_->seed(value); }

  /// Frees what earlier shapes needed, such as a long prompt. Outputs and their views go too, and the next run plans
  /// again. Inputs, bindings, state and carried tensors stay.
  Status release_memory() { return impl_->release_memory(); }

  /// Whether run() never allocates once prepared. False where data decides a shape.
  [[nodiscard]] bool allocation_free() const { return impl_->facts().allocation_free; }

  /// The feature level that it runs at, such as "neon-dot".
  [[nodiscard]] const char* target() const { return impl_->facts().target; }

  /// Float32 where NetworkOptions asked for float16 but the processor or the backend has no such arithmetic.
  [[nodiscard]] Precision precision() const { return impl_->facts().precision; }

  /// This context's tensors: inputs, outputs, inner ones, scratch and state.
  [[nodiscard]] std::size_t arena_bytes() const { return impl_->memory_bytes(); }

  /// Constants and packed weights, which all contexts share.
  [[nodiscard]] std::size_t weight_bytes() const { return impl_->facts().weight_bytes; }

  /// The layers that have been planned so far, in order. Those that cost nothing at run time are left out.
  [[nodiscard]] std::vector<StepInfo> steps() const {
    std::vector<StepInfo> steps;
    for (std::size_t node = 0; node < impl_->node_count(); ++node) {
      if (StepInfo step = impl_->step(node); step.kernel != nullptr) {
        steps.push_back(std::move(step));
      }
    }
    return steps;
  }

  /// Has this context's runs call `observer` around each step, those inside If and Loop too. Null stops that.
  /// runtime/profile.hpp has one that times them.
  void observe(Observer* observer) { impl_->observe(observer); }

  /// Another context on the same weights, for another thread. It may outlive this one.
  Result<Context> make_context() const {
    INLAY_TRY_ASSIGN(auto impl, impl_->sibling());
    return Context(std::move(impl));
  }

 private:
  friend detail::ContextAccess;

  Result<std::size_t> find_input(Key key) const { return key.find(inputs(), "input"); }
  Result<std::size_t> find_output(Key key) const { return key.find(outputs(), "output"); }

  std::unique_ptr<detail::ContextInterface> impl_;
};

struct detail::ContextAccess {
  static const ContextInterface& impl(const Context& context) { return *context.impl_; }
};

}  // namespace inlay
