// What is known about a tensor apart from its data, and a typed view of that data.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <string>

#include "inlay/core/convert.hpp"
#include "inlay/core/quantization.hpp"
#include "inlay/core/shape.hpp"

namespace inlay {

struct TensorInfo {
  DType type = DType::Float32;
  Shape shape{};
  /// Set on bindings only. Inside a graph, Quantize and Dequantize layers say how integers are to be read.
  Quantization quantization{};

  /// These two need a static shape.
  [[nodiscard]] constexpr std::size_t count() const { return shape.count(); }
  [[nodiscard]] constexpr std::size_t bytes() const { return count() * size_of(type); }

  friend constexpr bool operator==(const TensorInfo&, const TensorInfo&) = default;
};

/// "float32[1, 10]"
[[gnu::cold, gnu::noinline]] inline std::string to_string(const TensorInfo& info) {
  return detail::format("{}{}", info.type, info.shape);
}

/// The stored integer for a real number, for an input whose info is quantized. Ties round away from zero, and the
/// result saturates.
template <std::integral Stored>
Stored quantize(float real, const TensorInfo& info) {
  const float steps = std::round(real / info.quantization.scale);
  return detail::convert_element<Stored>((std::isnan(steps) ? 0.0 : steps) + info.quantization.zero_point);
}

/// The real number that a stored integer stands for.
constexpr float dequantize(std::int64_t stored, const TensorInfo& info) {
  return static_cast<float>(stored - info.quantization.zero_point) * info.quantization.scale;
}

/// Contiguous row-major elements that someone else owns.
template <Element T>
class TensorView {
 public:
  using value_type = std::remove_const_t<T>;

  constexpr TensorView(T* data, const Shape& shape) : data_(data), size_(shape.count()), shape_(shape) {}

  constexpr operator TensorView<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data_, shape_};
  }

  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr const Shape& shape() const { return shape_; }
  [[nodiscard]] constexpr T* begin() const { return data_; }
  [[nodiscard]] constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_;
  std::size_t size_;
  Shape shape_;
};

}  // namespace inlay

/// So that a temporary view converts to std::span, and algorithms return its iterators.
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<inlay::TensorView<T>> = true;
