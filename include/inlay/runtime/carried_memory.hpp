// Where a context's carried tensors lie. One that grows in place has a single buffer. Any other has two, which change
// places after each run. A run that fails leaves it as it was, but for old entries that a CacheUpdate wrote over.
#pragma once

#include <vector>

#include "inlay/runtime/execution.hpp"
#include "inlay/runtime/region.hpp"

namespace inlay::detail {

class CarriedMemory {
 public:
  static constexpr std::size_t not_carried = ~std::size_t{0};

  [[gnu::cold]] explicit CarriedMemory(const Program& program) : program_(program), tensors_(program.carries.size()) {}

  /// The position of the input's Carry.
  [[nodiscard]] std::size_t find(std::size_t input) const {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      if (carry(i).input == input) {
        return i;
      }
    }
    return not_carried;
  }

  [[nodiscard]] Region stored(std::size_t i) const { return {tensors_[i].info, tensors_[i].current.data()}; }

  /// As callers see it.
  [[nodiscard]] Shape shape(std::size_t i) const {
    Shape shape = tensors_[i].info.shape;
    std::rotate(shape.begin(), shape.begin() + std::min<std::size_t>(1, shape.rank()),
                shape.begin() + std::min(carry(i).first_axis + 1, shape.rank()));
    return shape;
  }

  [[nodiscard]] Shape first_shape(std::size_t i) const {
    Shape shape = carry(i).declared;
    bool emptied = false;
    for (std::size_t axis = shape.rank(); axis-- > 0;) {
      shape[axis] = shape[axis] != dynamic ? shape[axis] : std::exchange(emptied, true) ? 1 : 0;
    }
    return shape;
  }

  /// Sets a tensor from the callers' layout, or to zeros. It cannot fail for first_shape(), after the first time.
  [[gnu::cold]] Status fill(std::size_t i, const Shape& shape, const void* contents) {
    Carried& tensor = tensors_[i];
    const TensorInfo info{port(i).info.type, permute(shape, carry(i).stored_order())};
    INLAY_TRY(make_room(i, tensor.current, info, 0));
    tensor.info = info;
    if (contents == nullptr) {
      std::memset(tensor.current.data(), 0, info.bytes());
      return {};
    }
    const std::size_t lines = shape.count(0, carry(i).first_axis);
    const std::size_t positions = info.shape.count(0, 1);
    const std::size_t bytes = shape.count(carry(i).first_axis + 1) * size_of(info.type);
    for (std::size_t piece = 0; bytes != 0 && piece < lines * positions; ++piece) {
      std::memcpy(tensor.current.data() + (piece % positions * lines + piece / positions) * bytes,
                  static_cast<const std::byte*>(contents) + piece * bytes, bytes);
    }
    return {};
  }

  /// Before a run whose shapes are known: has it compute each tensor where it will stay.
  [[gnu::noinline]] Status aim(Execution& execution) {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      INLAY_TRY_ASSIGN(void* const target, place(i, execution));
      execution.redirect(program_.graph.outputs[carry(i).output].value, target);
    }
    return {};
  }

  /// After a run, copies those that it computed elsewhere.
  [[gnu::noinline]] Status stage(const Execution& execution) {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      const Slot& next = execution.output(carry(i).output);
      Carried& tensor = tensors_[i];
      tensor.changes_places = !carry(i).in_place && next.data != tensor.current.data();
      INLAY_TRY_ASSIGN(void* const target, place(i, execution));
      if (next.data != target && next.data != tensor.current.data()) {
        copy_bytes(target, next.data, next.info.bytes());
      }
    }
    return {};
  }

  void commit(const Execution& execution) {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      tensors_[i].info.shape = execution.output(carry(i).output).info.shape;
      if (tensors_[i].changes_places) {
        std::swap(tensors_[i].current, tensors_[i].spare);
      }
    }
  }

  /// Frees what the tensors do not need at their present size.
  [[gnu::cold]] Status shrink() {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      Carried& tensor = tensors_[i];
      tensor.spare = {};
      INLAY_TRY(make_room(i, tensor.spare, tensor.info, 0));
      copy_bytes(tensor.spare.data(), tensor.current.data(), tensor.info.bytes());
      tensor.current = std::exchange(tensor.spare, {});
    }
    return {};
  }

  [[nodiscard]] std::size_t memory_bytes() const {
    std::size_t bytes = 0;
    for (const Carried& tensor : tensors_) {
      bytes += tensor.current.size() + tensor.spare.size();
    }
    return bytes;
  }

 private:
  struct Carried {
    TensorInfo info;
    Buffer current;
    Buffer spare;
    bool changes_places = false;
  };

  [[nodiscard]] const Carry& carry(std::size_t i) const { return program_.carries[i]; }
  [[nodiscard]] const Value& port(std::size_t i) const {
    return program_.graph.values[program_.graph.inputs[carry(i).input].value];
  }

  /// Where the run's result is to be.
  Result<void*> place(std::size_t i, const Execution& execution) {
    const TensorInfo& next = execution.output(carry(i).output).info;
    if (!next.shape.agrees_with(port(i).info.shape)) {
      return wrong_argument("output '{}' is {}, which input '{}' cannot take",
                            program_.graph.outputs[carry(i).output].name, next,
                            program_.graph.inputs[carry(i).input].name);
    }
    Carried& tensor = tensors_[i];
    Buffer& buffer = carry(i).in_place ? tensor.current : tensor.spare;
    if (buffer.size() == 0 || next.bytes() > buffer.size()) {
      INLAY_TRY(make_room(i, buffer, next, carry(i).in_place ? tensor.info.bytes() : 0));
    }
    return static_cast<void*>(buffer.data());
  }

  /// Keeps the first bytes. Every buffer can hold the tensor's first shape too.
  [[gnu::cold]] Status make_room(std::size_t i, Buffer& buffer, const TensorInfo& info, std::size_t kept) {
    const std::uint64_t needed =
        std::max({info.bytes(), TensorInfo{info.type, first_shape(i)}.bytes(), std::size_t{1}});
    if (needed <= buffer.size()) {
      return {};
    }
    Budget budget(program_.environment.limits);
    budget.source_bytes = memory_bytes() - buffer.size();
    std::uint64_t wanted = needed;
    if (!carry(i).declared.is_static() && info.bytes() != 0) {
      const std::uint64_t capacity = std::min<std::uint64_t>(program_.environment.carry_capacity, max_extent);
      const std::uint64_t position =
          carry(i).in_place ? std::min<std::uint64_t>(needed / info.shape.count(0, 1), max_extent) : 0;
      wanted = needed <= position * capacity ? position * capacity : 2 * needed;
    }
    Buffer larger;
    INLAY_TRY(budget.reserve(larger, budget.check_room(wanted) ? wanted : needed, program_.environment.allocator));
    copy_bytes(larger.data(), buffer.data(), kept);
    buffer = std::move(larger);
    return {};
  }

  const Program& program_;
  std::vector<Carried> tensors_;
};

}  // namespace inlay::detail
