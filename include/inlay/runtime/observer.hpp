// The hook around each step of a run, on which profiles, traces and tensor dumps are built.
#pragma once

#include <span>
#include <string_view>

#include "inlay/plan/memory_plan.hpp"

namespace inlay {

/// One of a step's inputs or outputs.
struct StepTensor {
  /// Empty if the model file has no tensor that this one equals.
  std::string_view name;
  TensorInfo info{};
  /// Null for an input that is left out, for weights that were packed, and for a tensor that is never held whole, which
  /// happens only with NetworkOptions::merge_steps.
  const void* data = nullptr;

  /// Borrows the data, as a view does.
  Result<Tensor> tensor() const {
    if (data == nullptr && (!info.shape.is_static() || info.count() != 0)) {
      return detail::wrong_argument("tensor '{}' has no data here: it is left out, packed, or inside merged steps",
                                    name);
    }
    return Tensor::borrow(info, {static_cast<const std::byte*>(data), info.bytes()});
  }
};

/// The step that is running. It and what it returns are valid during the call, and node() as long as the context.
class StepView {
 public:
  StepView(const Graph& graph, std::span<const Node> nodes, std::span<const detail::Slot> slots, const char* kernel,
           std::size_t depth)
      : graph_(graph), nodes_(nodes), node_(nodes.back()), slots_(slots), kernel_(kernel), depth_(depth) {}

  /// Its address tells the step from all others, and its `op` is the layer.
  [[nodiscard]] const Node& node() const { return node_; }

  /// node(), after any that run with it a band of lines at a time.
  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }

  /// The node's name, or else that of its first output.
  [[nodiscard]] std::string_view name() const { return node_.name.empty() ? output().name : node_.name; }

  /// The code path chosen for the present shapes.
  [[nodiscard]] const char* kernel() const { return kernel_; }

  /// How many If and Loop steps enclose this one.
  [[nodiscard]] std::size_t depth() const { return depth_; }

  /// Read inputs before the step, since an output may overwrite one, and outputs after it.
  [[nodiscard]] StepTensor input(std::size_t i = 0) const { return tensor(node_.input(i)); }
  [[nodiscard]] StepTensor output(std::size_t i = 0) const {
    return tensor(i < node_.outputs.size() ? node_.outputs[i] : no_value);
  }

  /// An input or an output of one of nodes().
  [[nodiscard]] StepTensor tensor(ValueId id) const {
    if (id == no_value) {
      return {};
    }
    return {graph_.values[id].name, slots_[id].info, slots_[id].spaced ? nullptr : slots_[id].data};
  }

 private:
  const Graph& graph_;
  std::span<const Node> nodes_;
  const Node& node_;
  std::span<const detail::Slot> slots_;
  const char* kernel_;
  std::size_t depth_;
};

/// See Context::observe. Calls come on the thread that calls run(), and must not use the context.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void before(const StepView& /*step*/) {}

  /// Not called for a step that fails.
  virtual void after(const StepView& /*step*/) {}
};

}  // namespace inlay
