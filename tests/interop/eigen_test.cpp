#include "inlay/interop/eigen.hpp"

#include <numeric>

#include "support/harness.hpp"

namespace inlay::test::eigen_views {

using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

std::vector<float> counting(std::size_t count) {
  std::vector<float> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  return numbers;
}

/// The view must be the object's own memory, with element (i, j) where inlay looks for it.
template <class Matrix>
void expect_in_place(Matrix& matrix, const Shape& shape) {
  const auto view = view_of(matrix);
  ASSERT_TRUE(succeeds(view));
  EXPECT_EQ(view->shape(), shape);
  for (Eigen::Index i = 0; i < matrix.size(); ++i) {
    EXPECT_EQ(&(*view)[i], &matrix.coeffRef(i / matrix.cols(), i % matrix.cols()));
  }
}

TEST(EigenViews, MapsShareTheTensorsMemory) {
  std::vector<float> numbers = counting(24);
  const TensorView<float> view(numbers.data(), {1, 2, 3, 4});
  EXPECT_EQ(eigen_vector(view).data(), numbers.data());
  EXPECT_EQ(eigen_vector(view).sum(), 276);

  auto tensor = eigen_tensor<3>(view).value();
  EXPECT_EQ(tensor.data(), numbers.data());
  EXPECT_EQ(tensor(1, 0, 2), 14);
  tensor(0, 2, 1) = -1;
  EXPECT_EQ(numbers[9], -1);
  EXPECT_EQ(eigen_tensor<5>(view).value()(0, 0, 1, 2, 3), 23);
  EXPECT_EQ(eigen_tensor<0>(TensorView<float>(&numbers[5], {1, 1})).value()(), 5);
}

TEST(EigenViews, AssigningAColumnMajorMatrixKeepsItsRows) {
  std::vector<std::int8_t> numbers(6);
  const Eigen::Matrix<std::int8_t, 2, 3> columns{{1, 2, 3}, {4, 5, 6}};
  eigen_matrix(TensorView<std::int8_t>(numbers.data(), {1, 1, 2, 3})).value() = columns;
  EXPECT_EQ(numbers, (std::vector<std::int8_t>{1, 2, 3, 4, 5, 6}));
}

TEST(EigenViews, ConstTensorsGiveConstMaps) {
  const Tensor tensor = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto view = tensor.view<float>().value();
  auto matrix = eigen_matrix(view).value();
  static_assert(std::is_same_v<decltype(matrix), Eigen::Map<const Rows>>);
  static_assert(std::is_same_v<decltype(eigen_vector(view).data()), const float*>);
  static_assert(std::is_same_v<decltype(eigen_tensor<2>(view)->data()), const float*>);
  EXPECT_EQ(matrix.data(), tensor.data());
  EXPECT_EQ(matrix(1, 0), 4);
  EXPECT_EQ(eigen_tensor<2>(view).value()(0, 2), 3);
}

TEST(EigenViews, OnlyLeadingOnesAreDropped) {
  std::vector<float> numbers(6);
  EXPECT_TRUE(fails_with(eigen_matrix(TensorView<float>(numbers.data(), {2, 3, 1})), {"[2, 3, 1]", "2 axes"}));
  EXPECT_TRUE(fails_with(eigen_matrix(TensorView<float>(numbers.data(), {0, 2, 3})), {"[0, 2, 3]"}));
  EXPECT_TRUE(fails_with(eigen_tensor<1>(TensorView<float>(numbers.data(), {2, 3})), {"[2, 3]"}));
  EXPECT_EQ(eigen_matrix(TensorView<float>(numbers.data(), {6}))->rows(), 1);
}

TEST(EigenViews, ViewsEachKindOfMatrix) {
  Rows rows = Rows::Zero(2, 3);
  Eigen::MatrixXd columns = Eigen::MatrixXd::Zero(2, 3);
  Eigen::Array<int, 2, 2, Eigen::RowMajor> array = Eigen::Array22i::Zero();
  Eigen::VectorXf vector = Eigen::VectorXf::Zero(5);
  Eigen::Ref<Rows> reference = rows;
  auto transposed = columns.transpose();
  auto column = columns.col(1);
  auto row = rows.row(1);
  auto segment = vector.segment(1, 3);
  Rows empty(0, 3);
  expect_in_place(rows, {2, 3});
  expect_in_place(array, {2, 2});
  expect_in_place(vector, {5});
  expect_in_place(reference, {2, 3});
  expect_in_place(transposed, {3, 2});
  expect_in_place(column, {2});
  expect_in_place(row, {3});
  expect_in_place(segment, {3});
  expect_in_place(empty, {0, 3});
  EXPECT_EQ(view_of(Eigen::Map<Rows>(rows.data(), 3, 2))->data(), rows.data());
  static_assert(std::is_same_v<decltype(view_of(std::as_const(rows))), Result<TensorView<const float>>>);
}

TEST(EigenViews, EveryBlockIsInPlaceOrRefused) {
  Rows matrix = Rows::Zero(3, 4);
  for (int height = 1; height <= 3; ++height) {
    for (int width = 1; width <= 4; ++width) {
      auto block = matrix.bottomRightCorner(height, width);
      if (height == 1 || width == 4) {
        expect_in_place(block, {height, width});
      } else {
        EXPECT_TRUE(fails_with(view_of(block), {"not contiguous"}));
      }
    }
  }
}

TEST(EigenViews, RefusesStrides) {
  Rows rows = Rows::Zero(3, 3);
  Eigen::MatrixXf columns = Eigen::MatrixXf::Zero(3, 3);
  auto column = rows.col(0);
  auto row = columns.row(0);
  auto diagonal = rows.diagonal();
  EXPECT_TRUE(fails_with(view_of(column), {"[3]", "not contiguous"}));
  EXPECT_TRUE(fails_with(view_of(row), {"not contiguous"}));
  EXPECT_TRUE(fails_with(view_of(diagonal, {1, 3}), {"not contiguous"}));
  EXPECT_TRUE(fails_with(view_of(Eigen::Map<Eigen::VectorXf, 0, Eigen::InnerStride<2>>(rows.data(), 4)), {"[4]"}));
  EXPECT_TRUE(fails_with(view_of(Eigen::Map<Rows, 0, Eigen::OuterStride<>>(rows.data(), 2, 2, {1})), {"[2, 2]"}));
}

TEST(EigenViews, ViewsEachKindOfTensor) {
  Eigen::Tensor<float, 3, Eigen::RowMajor> tensor(2, 3, 4);
  const auto view = view_of(tensor).value();
  EXPECT_EQ(view.shape(), (Shape{2, 3, 4}));
  EXPECT_EQ(&view[14], &tensor(1, 0, 2));
  EXPECT_EQ(view_of(eigen_tensor<4>(view).value())->shape(), (Shape{1, 2, 3, 4}));

  Eigen::TensorFixedSize<std::uint8_t, Eigen::Sizes<2, 3>, Eigen::RowMajor> fixed;
  EXPECT_EQ(view_of(fixed)->shape(), (Shape{2, 3}));
  EXPECT_EQ(&view_of(fixed).value()[3], &fixed(1, 0));

  const Eigen::Tensor<std::int64_t, 1> line(7);
  EXPECT_EQ(view_of(line)->data(), line.data());
  Eigen::Tensor<float, 9, Eigen::RowMajor> deep(1, 1, 1, 1, 1, 1, 1, 1, 1);
  EXPECT_TRUE(fails_with(view_of(deep), {"more than 8 axes"}));
}

TEST(EigenViews, AShapeMaySplitOrJoinAxesButNotMoveThem) {
  Rows matrix = Rows::Zero(6, 4);
  for (const Shape& shape : {Shape{1, 6, 4, 1}, Shape{2, 3, 4}, Shape{6, 2, 2}, Shape{24}, Shape{1, 24}}) {
    const auto view = view_of(matrix, shape);
    ASSERT_TRUE(succeeds(view));
    EXPECT_EQ(view->data(), matrix.data());
    EXPECT_EQ(view->shape(), shape);
  }
  for (const Shape& shape : {Shape{4, 6}, Shape{1, 4, 2, 3}, Shape{6, 5}, Shape{6}, Shape{}, Shape{dynamic, 4},
                             Shape{-6, -4}, Shape::unranked()}) {
    EXPECT_TRUE(fails_with(view_of(matrix, shape), {"[6, 4]", to_string(shape)}));
  }
}

}  // namespace inlay::test::eigen_views
