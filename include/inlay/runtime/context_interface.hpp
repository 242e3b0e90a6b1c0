// What a Context calls. It is abstract so that a file which only uses a network compiles none of the planner.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "inlay/core/tensor.hpp"
#include "inlay/plan/precision.hpp"
#include "inlay/runtime/binding.hpp"
#include "inlay/runtime/region.hpp"

namespace inlay {

class Observer;

namespace detail {

/// Context documents each of these. Inputs and outputs are given by a position that has been checked.
class ContextInterface {
 public:
  /// What the program says of itself.
  struct Facts {
    bool allocation_free;
    const char* target;
    std::size_t weight_bytes;
    Precision precision;
  };

  virtual ~ContextInterface() = default;

  [[nodiscard]] virtual Facts facts() const = 0;
  [[nodiscard]] virtual std::span<const Binding> inputs() const = 0;
  [[nodiscard]] virtual std::span<const Binding> outputs() const = 0;
  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  [[nodiscard]] virtual std::size_t node_count() const = 0;
  /// Its kernel is null if the node does not run.
  [[nodiscard]] virtual StepInfo step(std::size_t node) const = 0;
  virtual Result<std::unique_ptr<ContextInterface>> sibling() const = 0;

  virtual Status reshape(std::size_t input, const Shape& shape) = 0;
  virtual Result<void*> input_data(std::size_t input, DType type) = 0;
  virtual Status copy_input(std::size_t input, const Tensor& tensor) = 0;
  virtual Status bind_input(std::size_t input, const TensorInfo& info, const void* data) = 0;

  virtual Result<Region> output(std::size_t output) = 0;
  virtual Result<Region> output_view(std::size_t output, DType type) = 0;
  virtual Status bind_output(std::size_t output, const TensorInfo& info, void* data) = 0;
  virtual void unbind_output(std::size_t output) = 0;

  virtual Status prepare() = 0;
  virtual Status run(const std::atomic<bool>* cancelled) = 0;
  virtual void reset() = 0;
  virtual void seed(std::uint64_t value) = 0;
  virtual Status release_memory() = 0;
  virtual void observe(Observer* observer) = 0;
};

}  // namespace detail
}  // namespace inlay
