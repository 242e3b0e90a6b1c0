// How CpuRef's kernels reach elements: one at a time, by their coordinates.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstring>

#include "inlay/backends/reference/policy.hpp"
#include "inlay/kernels/kernel.hpp"

namespace inlay::detail::reference {

inline Dims coordinates_of(std::size_t index, const Shape& shape) {
  Dims at = Dims::filled(shape.rank(), 0);
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    const auto extent = static_cast<std::size_t>(shape[axis]);
    at[axis] = static_cast<std::int64_t>(index % extent);
    index /= extent;
  }
  return at;
}

/// It broadcasts: `at` may have further axes in front, and an axis of one element repeats.
inline std::size_t index_of(const Dims& at, const Shape& shape) {
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    index = index * shape[axis] + (shape[axis] == 1 ? 0 : at[at.size() - shape.rank() + axis]);
  }
  return static_cast<std::size_t>(index);
}

/// A tensor that is read.
struct Source {
  const TensorInfo& info;
  const void* data;

  /// False for an optional input that is left out.
  explicit operator bool() const { return data != nullptr; }

  template <class Wide = double>
  [[nodiscard]] Wide get(std::size_t index) const {
    return load_element<Wide>(info.type, data, index);
  }
  template <class Wide = double>
  [[nodiscard]] Wide get(const Dims& at) const {
    return get<Wide>(index_of(at, info.shape));
  }
  [[nodiscard]] double get_or(std::size_t index, double absent) const { return data != nullptr ? get(index) : absent; }
};

/// A tensor that is written.
struct Sink {
  const TensorInfo& info;
  void* data;

  [[nodiscard]] std::size_t count() const { return info.count(); }
  [[nodiscard]] Dims coordinates(std::size_t index) const { return coordinates_of(index, info.shape); }

  template <class Wide>
  void set(std::size_t index, Wide value) const {
    store_element(info.type, data, index, value);
  }

  /// Keeps the bits, which a trip through another type would not do for a NaN.
  void copy(std::size_t index, const Source& from, std::size_t from_index) const {
    const std::size_t bytes = size_of(info.type);
    std::memcpy(static_cast<std::byte*>(data) + index * bytes,
                static_cast<const std::byte*>(from.data) + from_index * bytes, bytes);
  }
  void copy(std::size_t index, const Source& from, const Dims& at) const {
    copy(index, from, index_of(at, from.info.shape));
  }
};

/// One use of a layer with one output: its fields and its tensors.
template <class L>
struct Call {
  static constexpr std::size_t most_inputs = L::traits.inputs.most;

  struct Params {
    L layer;
    std::array<TensorInfo, most_inputs> inputs;
    TensorInfo output;
  };

  /// An input that is left out has no rank.
  static Params describe(const L& layer, const Setup& setup) {
    Params params{layer, {}, setup.output()};
    for (std::size_t i = 0; i < most_inputs; ++i) {
      params.inputs[i] = setup.has(i) ? setup.input(i) : TensorInfo{.shape = Shape::unranked()};
    }
    return params;
  }

  Call(const Params& params, const Operands& operands)
      : layer(params.layer), y{params.output, operands.output()}, io(operands), params_(params) {}

  [[nodiscard]] Source input(std::size_t i) const { return {params_.inputs[i], io.input(i)}; }
  [[nodiscard]] const Shape& shape(std::size_t i) const { return params_.inputs[i].shape; }

  /// The inputs as the layer's own shape rules take them, for lists of axes, bounds and sizes.
  template <class Reader>
  auto read(Reader reader) const {
    std::array<Operand, most_inputs> operands{};
    for (std::size_t i = 0; i < most_inputs; ++i) {
      if (params_.inputs[i].shape.ranked()) {
        operands[i] = {&params_.inputs[i], true, io.input(i)};
      }
    }
    return reader(Inputs(operands));
  }

  const L& layer;
  Sink y;
  const Operands& io;

 private:
  const Params& params_;
};

/// A kernel that is one function of a Call.
template <class L, auto Function>
struct Definition {
  using Params = typename Call<L>::Params;

  static Status configure(const L& layer, Setup& setup, Params& params) {
    params = Call<L>::describe(layer, setup);
    return {};
  }

  static auto run(const Params& params, const Operands& io) { return Function(Call<L>(params, io)); }
};

using Vector = Eigen::Map<const Eigen::VectorXf, Eigen::Unaligned, Eigen::InnerStride<>>;

/// A dot product in double. Unlike Eigen's matrix product, it never allocates.
[[gnu::noinline]] inline double dot(const float* a, std::size_t a_step, const float* b, std::size_t b_step,
                                    std::size_t count) {
  const auto size = static_cast<Eigen::Index>(count);
  const Vector left(a, size, Eigen::InnerStride<>(static_cast<Eigen::Index>(a_step)));
  const Vector right(b, size, Eigen::InnerStride<>(static_cast<Eigen::Index>(b_step)));
  return left.cast<double>().dot(right.cast<double>());
}

}  // namespace inlay::detail::reference
