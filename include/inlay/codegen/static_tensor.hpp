// A generated model's inputs and outputs, which have their extents in their types.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "inlay/core/tensor_info.hpp"

namespace inlay {

/// Contiguous row-major elements that someone else owns.
template <Element T, std::size_t... Extents>
class StaticTensor {
 public:
  using value_type = std::remove_const_t<T>;
  static constexpr std::array<std::size_t, sizeof...(Extents)> shape{Extents...};

  constexpr explicit StaticTensor(T* data, Quantization quantization = {}) : data_(data), quantization_(quantization) {}

  template <class Other, std::size_t... Others>
  constexpr StaticTensor(const StaticTensor<Other, Others...>& other)
      : data_(static_cast<T*>(static_cast<Untyped*>(other.data()))), quantization_(other.quantization()) {
    check<Other, (Others * ... * 1)>();
    static_assert(std::is_same_v<std::index_sequence<Extents...>, std::index_sequence<Others...>>,
                  "wrong shape: the two tensors have different extents");
  }

  [[nodiscard]] static constexpr std::size_t size() { return (Extents * ... * 1); }
  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr T* begin() const { return data_; }
  [[nodiscard]] constexpr T* end() const { return data_ + size(); }
  [[nodiscard]] constexpr Quantization quantization() const { return quantization_; }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }

  /// Each copies exactly size() elements of exactly this type.
  template <class Other, std::size_t Count>
  void assign(const std::array<Other, Count>& from) const {
    copy<Count>(from.data());
  }
  template <class Other, std::size_t Count>
  void assign(const Other (&from)[Count]) const {
    copy<Count>(from);
  }
  template <class Other, std::size_t... Others>
  void assign(const StaticTensor<Other, Others...>& from) const {
    copy<size()>(StaticTensor<const T, Extents...>(from).data());
  }

 private:
  using Untyped = std::conditional_t<std::is_const_v<T>, const void, void>;

  template <class Other, std::size_t Count>
  static constexpr void check() {
    static_assert(std::is_same_v<value_type, std::remove_const_t<Other>>,
                  "wrong type: the data's elements are not of the tensor's type");
    static_assert(Count == size(), "wrong shape: the data does not have as many elements as the tensor");
  }

  template <std::size_t Count, class Other>
  void copy(const Other* from) const {
    static_assert(!std::is_const_v<T>, "an output is read-only");
    check<Other, Count>();
    if constexpr (Count != 0) {
      std::memmove(const_cast<value_type*>(data_), from, Count * sizeof(T));
    }
  }

  T* data_;
  Quantization quantization_;
};

}  // namespace inlay

template <class T, std::size_t... Extents>
inline constexpr bool std::ranges::enable_borrowed_range<inlay::StaticTensor<T, Extents...>> = true;
