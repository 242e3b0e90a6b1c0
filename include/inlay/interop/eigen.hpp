// Tensors as Eigen maps, and Eigen's objects as tensors. Nothing is copied, and element (i, j) stays element (i, j).
#pragma once

#include <Eigen/Core>
#include <type_traits>
#include <unsupported/Eigen/CXX11/Tensor>

#include "inlay/core/tensor_info.hpp"

namespace inlay {
namespace detail::eigen {

/// Eigen's own type for elements T, which is const if they are.
template <class T, class Plain>
using ConstLike = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;

template <class T>
using VectorMap = Eigen::Map<ConstLike<T, Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, 1>>>;

template <class T>
using MatrixMap =
    Eigen::Map<ConstLike<T, Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>>;

template <class T, int Rank>
using TensorMap = Eigen::TensorMap<ConstLike<T, Eigen::Tensor<std::remove_const_t<T>, Rank, Eigen::RowMajor>>>;

template <class T>
inline constexpr bool is_map = false;
template <class Plain, int Options, class Stride>
inline constexpr bool is_map<Eigen::Map<Plain, Options, Stride>> = true;
template <class Plain, int Options>
inline constexpr bool is_map<Eigen::TensorMap<Plain, Options>> = true;

/// Expressions and TensorRef are left out: their data() may be null.
template <class T>
inline constexpr bool is_tensor = false;
template <class T, int Rank, int Options, class Index>
inline constexpr bool is_tensor<Eigen::Tensor<T, Rank, Options, Index>> = true;
template <class T, class Sizes, int Options, class Index>
inline constexpr bool is_tensor<Eigen::TensorFixedSize<T, Sizes, Options, Index>> = true;
template <class Plain, int Options>
inline constexpr bool is_tensor<Eigen::TensorMap<Plain, Options>> = true;

/// A matrix or an array whose elements are in memory, perhaps with gaps.
template <class T>
concept StoredMatrix = requires(const T& matrix) {
  requires(T::Flags & Eigen::DirectAccessBit) != 0;
  matrix.rowStride();
};

template <class T>
constexpr bool is_row_major() {
  if constexpr (is_tensor<T>) {
    return T::NumIndices <= 1 || static_cast<int>(T::Layout) == Eigen::RowMajor;
  } else {
    return T::IsRowMajor || T::IsVectorAtCompileTime;
  }
}

template <class T>
constexpr bool check_element() {
  static_assert(Element<T> && std::is_arithmetic_v<T>, "inlay and Eigen share only float, double, integers and bool");
  return true;
}

template <class T>
Result<Shape> shape_of(const T& object) {
  Shape shape;
  if constexpr (is_tensor<T>) {
    for (int axis = 0; axis < static_cast<int>(T::NumIndices); ++axis) {
      shape.push_back(object.dimension(axis));
    }
  } else {
    shape = T::IsVectorAtCompileTime ? Shape{object.size()} : Shape{object.rows(), object.cols()};
    const bool has_gaps =
        (object.cols() > 1 && object.colStride() != 1) || (object.rows() > 1 && object.rowStride() != object.cols());
    if (has_gaps && object.size() != 0) {
      return wrong_argument("the Eigen object of shape {} is not contiguous: copy it into a matrix of its own", shape);
    }
  }
  INLAY_TRY(check_shape(shape));
  return shape;
}

/// `shape` with `rank` axes, by adding or dropping leading axes of extent 1.
inline Result<Shape> with_rank(const Shape& shape, std::size_t rank) {
  const std::size_t dropped = shape.rank() > rank ? shape.rank() - rank : 0;
  if (shape.product(0, dropped) != 1) {
    return wrong_argument("shape {} does not fit {} axes: only leading axes of extent 1 can be dropped", shape, rank);
  }
  Shape result = Dims::filled(rank + dropped - shape.rank(), 1);
  result.append(shape, dropped);
  return result;
}

/// Whether each axis of `whole` is a run of neighbouring axes of `parts`.
inline bool splits_into(const Shape& whole, const Shape& parts) {
  std::size_t used = 0;
  for (std::size_t axis = 1; axis <= whole.rank(); ++axis) {
    while (used < parts.rank() && parts.product(0, used) != whole.product(0, axis)) {
      ++used;
    }
    if (parts.product(0, used) != whole.product(0, axis)) {
      return false;
    }
  }
  return whole.product() == parts.product();
}

}  // namespace detail::eigen

/// All the elements in order, whatever the shape, as an Eigen::Map of a column vector.
template <class T>
detail::eigen::VectorMap<T> eigen_vector(const TensorView<T>& view) {
  static_assert(detail::eigen::check_element<T>());
  return {view.data(), static_cast<Eigen::Index>(view.size())};
}

/// The last two axes, as an Eigen::Map of a row-major matrix. Any axis before them must have extent 1.
template <class T>
Result<detail::eigen::MatrixMap<T>> eigen_matrix(const TensorView<T>& view) {
  static_assert(detail::eigen::check_element<T>());
  INLAY_TRY_ASSIGN(const Shape shape, detail::eigen::with_rank(view.shape(), 2));
  return detail::eigen::MatrixMap<T>(view.data(), static_cast<Eigen::Index>(shape[0]),
                                     static_cast<Eigen::Index>(shape[1]));
}

/// The last `Rank` axes, as an Eigen::TensorMap of a row-major tensor. Any axis before them must have extent 1.
template <int Rank, class T>
Result<detail::eigen::TensorMap<T, Rank>> eigen_tensor(const TensorView<T>& view) {
  static_assert(detail::eigen::check_element<T>());
  static_assert(Rank >= 0 && Rank <= static_cast<int>(max_rank), "a tensor has from 0 to max_rank axes");
  INLAY_TRY_ASSIGN(const Shape shape, detail::eigen::with_rank(view.shape(), Rank));
  Eigen::array<Eigen::Index, Rank> extents{};
  for (int axis = 0; axis < Rank; ++axis) {
    extents[axis] = static_cast<Eigen::Index>(shape[axis]);
  }
  return detail::eigen::TensorMap<T, Rank>(view.data(), extents);
}

/// A Result<TensorView> of an Eigen matrix, array, block, map or tensor, for Context::bind_input and bind_output. A
/// vector has one axis. The view lasts until the object is destroyed, resized, swapped or assigned a temporary matrix.
template <class Object>
auto view_of(Object&& object) {
  namespace eigen = detail::eigen;
  using Plain = std::remove_cvref_t<Object>;
  constexpr bool is_stored = eigen::is_tensor<Plain> || eigen::StoredMatrix<Plain>;
  static_assert(is_stored, "view_of needs elements in memory: evaluate the expression into an Eigen matrix or tensor");
  if constexpr (is_stored) {
    // A block does not tell whether the matrix behind it is a temporary, so only maps are trusted.
    static_assert(std::is_lvalue_reference_v<Object> || eigen::is_map<Plain>,
                  "view_of refuses a temporary, which the view would outlive: give the object or block a name");
    static_assert(eigen::is_row_major<Plain>(),
                  "view_of refuses column-major order, which inlay would read transposed: use Eigen::RowMajor");
    using T = std::remove_pointer_t<decltype(object.data())>;
    static_assert(eigen::check_element<T>());
    Result<Shape> shape = eigen::shape_of(object);
    return shape ? Result<TensorView<T>>(TensorView<T>(object.data(), *shape)) : Result<TensorView<T>>(shape.error());
  }
}

/// The same under `shape`, which may split the object's axes or join them. One that would need the elements in another
/// order, such as [3, 2] for a matrix of 2 by 3, is an error.
template <class Object>
auto view_of(Object&& object, const Shape& shape) -> decltype(view_of(std::forward<Object>(object))) {
  INLAY_TRY_ASSIGN(const auto view, view_of(std::forward<Object>(object)));
  using detail::eigen::splits_into;
  if (!shape.is_static() || !detail::check_shape(shape) ||
      !(splits_into(view.shape(), shape) || splits_into(shape, view.shape()))) {
    return detail::wrong_argument(
        "an Eigen object of shape {} cannot be viewed as {}: axes may only be split or joined", view.shape(), shape);
  }
  return TensorView(view.data(), shape);
}

}  // namespace inlay
