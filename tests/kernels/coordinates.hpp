// Naive tensor arithmetic by coordinates, which the kernels under test never use.
#pragma once

#include <cstring>

#include "support/harness.hpp"

namespace inlay::test {

inline Dims coordinates_of(const Shape& shape, std::size_t index) {
  Dims at = shape;
  for (std::size_t axis = shape.rank(); axis-- > 0; index /= shape.count(axis, axis + 1)) {
    at[axis] = static_cast<std::int64_t>(index) % shape[axis];
  }
  return at;
}

/// Broadcasts: `at` may have more axes than the shape, and any coordinate where the extent is 1.
inline std::size_t index_at(const Shape& shape, const Dims& at) {
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    index = index * shape[axis] + (shape[axis] == 1 ? 0 : at[at.size() - shape.rank() + axis]);
  }
  return static_cast<std::size_t>(index);
}

inline double element_at(const Tensor& tensor, const Dims& at) { return tensor.real(index_at(tensor.shape(), at)); }

inline Tensor tensor_from(DType type, const Shape& shape, const std::function<double(Dims)>& element) {
  std::vector<double> elements(shape.count());
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = element(coordinates_of(shape, i));
  }
  return tensor_of(type, shape, elements);
}

template <class T>
T pick_one(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random_int(random, 0, static_cast<std::int64_t>(choices.size()) - 1)];
}

inline DType pick_type(Random& random) {
  return pick_one(random, {DType::Float32, DType::Float32, DType::Float32, DType::Float64, DType::Int8, DType::UInt8,
                           DType::Int16, DType::Int32, DType::Int64, DType::UInt64});
}

/// Extents at and around the vector sizes, with at most about `most` elements in all.
inline Shape pick_shape(Random& random, std::int64_t rank, std::int64_t most = 1500) {
  Shape shape;
  for (; rank > 0; --rank) {
    const auto extent = pick_one<std::int64_t>(random, {1, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 70});
    shape.push_back(shape.product() * extent <= most ? extent : random_int(random, 1, 2));
  }
  std::shuffle(shape.begin(), shape.end(), random);
  return shape;
}

inline Tensor pick_tensor(Random& random, const Shape& shape, DType type) {
  return random_tensor(random, shape, type, is_unsigned_integer(type) ? 0 : -100, 100);
}

inline std::size_t pick_axis(Random& random, const Shape& shape) {
  return static_cast<std::size_t>(random_int(random, 0, static_cast<std::int64_t>(shape.rank()) - 1));
}

inline Tensor list_of(std::span<const std::int64_t> items) { return ints({items.begin(), items.end()}); }

/// Checks that every tuned backend takes the named path.
inline void expect_tuned_path(const Op& op, const std::vector<Tensor>& operands, const std::string& kernel) {
  for (const std::string& backend : backends()) {
    if (backend != "ref" && (backend != "portable" || kernel != "Transpose:transpose")) {
      const Outcome outcome = run_layer(op, operands, {.backend = backend, .optimize = false}).value();
      EXPECT_EQ(outcome.kernels, std::vector{kernel}) << backend;
    }
  }
}

}  // namespace inlay::test
