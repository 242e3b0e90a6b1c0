// Tensor: data with its type and shape. Copies share the data, which is written only before it is shared.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "inlay/core/convert.hpp"
#include "inlay/core/memory.hpp"
#include "inlay/core/tensor_info.hpp"

namespace inlay {

class Tensor {
 public:
  /// No tensor at all: converts to false.
  Tensor() = default;

  /// Uninitialised elements, to be filled through mutable_data().
  [[gnu::noinline]] static Result<Tensor> allocate(const TensorInfo& info, const Allocator& allocator = {}) {
    INLAY_TRY(check_static(info.shape));
    auto buffer = std::make_shared<detail::Buffer>();
    INLAY_TRY(buffer->reserve(std::max<std::size_t>(info.bytes(), 1), allocator));
    const void* data = buffer->data();
    return Tensor(info, data, std::move(buffer));
  }

  /// Copies `bytes`, which need no alignment.
  [[gnu::noinline]] static Result<Tensor> copy(const TensorInfo& info, std::span<const std::byte> bytes,
                                               const Allocator& allocator = {}) {
    INLAY_TRY(check_size(info, bytes.size()));
    INLAY_TRY_ASSIGN(Tensor tensor, allocate(info, allocator));
    detail::copy_bytes(tensor.mutable_data(), bytes.data(), bytes.size());
    return tensor;
  }

  template <Element T>
  static Result<Tensor> of(const Shape& shape, std::span<const T> elements) {
    return copy({dtype_of<T>, shape}, std::as_bytes(elements));
  }

  template <Element T>
  static Result<Tensor> of(const Shape& shape, const std::vector<T>& elements) {
    return of(shape, std::span<const T>(elements));
  }

  /// Uses `bytes` in place. They must be aligned for the type, and outlive every copy unless `owner` keeps them alive.
  static Result<Tensor> borrow(const TensorInfo& info, std::span<const std::byte> bytes,
                               const std::shared_ptr<const void>& owner = nullptr) {
    INLAY_TRY(check_size(info, bytes.size()));
    if (bytes.empty()) {
      return allocate(info);
    }
    if (reinterpret_cast<std::uintptr_t>(bytes.data()) % size_of(info.type) != 0) {
      return detail::wrong_argument("the data of {} is not aligned to {} bytes", info, size_of(info.type));
    }
    return Tensor(info, bytes.data(), owner);
  }

  explicit operator bool() const { return data_ != nullptr; }
  [[nodiscard]] const TensorInfo& info() const { return info_; }
  [[nodiscard]] DType type() const { return info_.type; }
  [[nodiscard]] const Shape& shape() const { return info_.shape; }
  [[nodiscard]] std::size_t size() const { return info_.count(); }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {data<std::byte>(), info_.bytes()}; }

  /// These two do not check T.
  template <class T = void>
  [[nodiscard]] const T* data() const {
    return static_cast<const T*>(data_);
  }
  template <class T = void>
  T* mutable_data() {
    return const_cast<T*>(data<T>());
  }

  template <Element T>
  Result<TensorView<const T>> view() const {
    if (dtype_of<T> != type()) {
      return detail::wrong_argument("the tensor holds {}, not {}", type(), dtype_of<T>);
    }
    return TensorView<const T>(data<T>(), shape());
  }

  /// One element of any type, converted.
  [[nodiscard]] double real(std::size_t index) const { return detail::load_element<double>(type(), data_, index); }
  [[nodiscard]] std::int64_t integer(std::size_t index) const {
    return detail::load_element<std::int64_t>(type(), data_, index);
  }

  /// The same data under another shape with as many elements.
  Result<Tensor> reshaped(const Shape& shape) const { return borrow({type(), shape}, bytes(), owner_); }

  /// Floats saturate into integers; integers wrap into narrower ones.
  Result<Tensor> converted(DType to) const {
    if (to == type()) {
      return *this;
    }
    INLAY_TRY_ASSIGN(Tensor result, allocate({to, shape()}));
    detail::convert_elements(type(), data_, to, result.mutable_data(), size());
    return result;
  }

 private:
  Tensor(const TensorInfo& info, const void* data, std::shared_ptr<const void> owner)
      : info_(info), data_(data), owner_(std::move(owner)) {}

  [[gnu::noinline]] static Status check_static(const Shape& shape) {
    if (!shape.is_static()) {
      return detail::wrong_argument("a tensor with data needs a static shape, not {}", shape);
    }
    return detail::check_shape(shape);
  }

  [[gnu::noinline]] static Status check_size(const TensorInfo& info, std::size_t bytes) {
    INLAY_TRY(check_static(info.shape));
    if (bytes != info.bytes()) {
      return detail::malformed("{} needs {} bytes of data, but has {}", info, info.bytes(), bytes);
    }
    return {};
  }

  TensorInfo info_;
  const void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

}  // namespace inlay
