#include "inlay/layers/selection.hpp"

#include "kernels/coordinates.hpp"

namespace inlay::test::selection {

Tensor index_rows(const Shape& shape, const std::vector<double>& elements) {
  return tensor_of(DType::Int64, shape, elements);
}

TEST(NonZero, ListsCoordinatesByAxis) {
  expect_layer(NonZero{}, {floats({2, 3}, {0, -1, 0, 2, -0.0, 3})}, {index_rows({2, 3}, {0, 1, 1, 1, 0, 2})});
  expect_layer(NonZero{}, {tensor_of(DType::Bool, {2}, {0, 0})}, {index_rows({1, 0}, {})});
  expect_layer(NonZero{}, {floats({0, 2}, {})}, {index_rows({2, 0}, {})});
}

TEST(Unique, SortsOrKeepsTheFirstOccurrences) {
  const Tensor x = floats({2, 3}, {2, -1, -1, 3, 0, 3});
  expect_layer(Unique{}, {x},
               {floats({4}, {-1, 0, 2, 3}), ints({1, 4, 0, 3}), ints({2, 0, 0, 3, 1, 3}), ints({2, 1, 1, 2})});
  expect_layer(Unique{.sorted = false}, {x},
               {floats({4}, {2, -1, 3, 0}), ints({0, 1, 3, 4}), ints({0, 1, 1, 2, 3, 2})});
  expect_layer(Unique{}, {floats({0}, {})}, {floats({0}, {}), ints({}), ints({}), ints({})});
}

TEST(Unique, ComparesSlicesAlongAnAxis) {
  expect_layer(
      Unique{true, -1}, {tensor_of(DType::Int8, {2, 4}, {1, 1, -2, 1, 5, 4, 9, 5})},
      {tensor_of(DType::Int8, {2, 3}, {-2, 1, 1, 9, 4, 5}), ints({2, 1, 0}), ints({2, 1, 0, 2}), ints({1, 1, 2})});
}

TEST(NonMaxSuppression, MatchesAGreedySearch) {
  Random random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const auto count = pick_one<std::int64_t>(random, {0, 1, 30, 150});
    const Tensor boxes = random_tensor(random, {2, count, 4}, DType::Float32, 0, 1);
    const Tensor scores = random_tensor(random, {2, 2, count});
    const std::int64_t most = trial % 2 == 0 ? 5 : 1000;
    const auto overlaps = [&](std::int64_t batch, std::int64_t a, std::int64_t b) {
      std::array<double, 3> areas{1, 1, 1};
      for (const std::int64_t axis : {0, 1}) {
        const auto [a0, a1] =
            std::minmax({element_at(boxes, {batch, a, axis}), element_at(boxes, {batch, a, axis + 2})});
        const auto [b0, b1] =
            std::minmax({element_at(boxes, {batch, b, axis}), element_at(boxes, {batch, b, axis + 2})});
        areas = {areas[0] * (a1 - a0), areas[1] * (b1 - b0),
                 areas[2] * std::max(std::min(a1, b1) - std::max(a0, b0), 0.0)};
      }
      return areas[2] / (areas[0] + areas[1] - areas[2]) > 0.25;
    };
    std::vector<double> want;
    for (std::int64_t row = 0; row < 4; ++row) {
      std::vector<std::pair<double, std::int64_t>> left;
      left.reserve(static_cast<std::size_t>(count));
      for (std::int64_t box = 0; box < count; ++box) {
        left.emplace_back(-element_at(scores, {row / 2, row % 2, box}), box);
      }
      std::sort(left.begin(), left.end());
      for (std::int64_t kept = 0; kept < most && !left.empty() && left[0].first < 0.5; ++kept) {
        const std::int64_t best = left[0].second;
        for (const std::int64_t index : {row / 2, row % 2, best}) {
          want.push_back(static_cast<double>(index));
        }
        std::erase_if(left, [&](const auto& other) { return overlaps(row / 2, best, other.second); });
      }
    }
    expect_layer(NonMaxSuppression{}, {boxes, scores, ints({most}), floats({}, {0.25}), floats({}, {-0.5})},
                 {index_rows({static_cast<std::int64_t>(want.size() / 3), 3}, want)});
  }
}

TEST(NonMaxSuppression, TakesCentresAndDefaults) {
  const Tensor boxes = floats({1, 3, 4}, {0, 0, 2, 2, 1.5, 0, 2, 2, 5, 5, 2, 2});
  const Tensor scores = floats({1, 1, 3}, {-2, -1, -3});
  expect_layer(NonMaxSuppression{true}, {boxes, scores, ints({9})}, {index_rows({2, 3}, {0, 0, 1, 0, 0, 2})});
  expect_layer(NonMaxSuppression{true}, {boxes, scores}, {index_rows({0, 3}, {})});
}

}  // namespace inlay::test::selection
