#include "inlay/layers/scatter.hpp"
#include "kernels/coordinates.hpp"

namespace inlay::test::gather {

Tensor pick_indices(Random& random, const Shape& shape, std::int64_t extent) {
  return tensor_from(pick_one(random, {DType::Int32, DType::Int64}), shape,
                     [&](const Dims&) { return random_int(random, -extent, extent - 1); });
}

std::int64_t wrapped(double index, std::int64_t extent) { return (static_cast<std::int64_t>(index) + extent) % extent; }

Dims part(const Dims& all, std::size_t first, std::size_t last = max_rank) {
  Dims some;
  some.append(all, first, last);
  return some;
}

Dims joined(std::initializer_list<Dims> lists) {
  Dims all;
  for (const Dims& list : lists) {
    all.append(list);
  }
  return all;
}

TEST(Gather, MatchesCoordinates) {
  Random random(1);
  for (int trial = 0; trial < 120; ++trial) {
    const Tensor x = pick_tensor(random, pick_shape(random, 1 + trial % 4, 600), pick_type(random));
    const Shape& s = x.shape();
    const std::size_t axis = pick_axis(random, s);
    const auto batch = static_cast<std::size_t>(random_int(random, 0, static_cast<std::int64_t>(axis)));
    const Shape picks = pick_shape(random, trial % 3, 20);
    const Tensor indices = pick_indices(random, joined({part(s, 0, batch), picks}), s[axis]);
    const Tensor want =
        tensor_from(x.type(), joined({part(s, 0, axis), picks, part(s, axis + 1)}), [&](const Dims& at) {
          const double index = element_at(indices, joined({part(at, 0, batch), part(at, axis, axis + picks.rank())}));
          return element_at(x, joined({part(at, 0, axis), {wrapped(index, s[axis])}, part(at, axis + picks.rank())}));
        });
    expect_layer(Gather{static_cast<std::int64_t>(axis), static_cast<std::int64_t>(batch)}, {x, indices}, {want});
  }
}

TEST(GatherAndScatterElements, MatchCoordinates) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const Tensor x =
        pick_tensor(random, pick_shape(random, 1 + trial % 3, 300), trial % 2 ? DType::Int32 : DType::Float64);
    const std::size_t axis = pick_axis(random, x.shape());
    Shape shape = x.shape();
    for (std::int64_t& extent : shape) {
      extent = random_int(random, 1, extent);
    }
    shape[axis] += 2;
    const Tensor indices = pick_indices(random, shape, x.shape()[axis]);
    const auto source = [&](Dims at) {
      at[axis] = wrapped(element_at(indices, at), x.shape()[axis]);
      return index_at(x.shape(), at);
    };
    const Tensor gathered = tensor_from(x.type(), shape, [&](const Dims& at) { return x.real(source(at)); });
    expect_layer(GatherElements{static_cast<std::int64_t>(axis)}, {x, indices}, {gathered});

    const auto op = static_cast<ScatterOp>(trial % 5);
    const Tensor updates = random_tensor(random, shape, x.type(), -2, 2);
    Tensor want = Tensor::copy(x.info(), x.bytes()).value();
    for (std::size_t i = 0; i < updates.size(); ++i) {
      const std::size_t target = source(coordinates_of(shape, i));
      const double a = want.real(target);
      const double b = updates.real(i);
      const std::array results{b, a + b, a * b, std::min(a, b), std::max(a, b)};
      detail::store_element(x.type(), want.mutable_data(), target, results[static_cast<std::size_t>(op)]);
    }
    expect_layer(ScatterElements{static_cast<std::int64_t>(axis), op}, {x, indices, updates}, {want});
  }
}

TEST(GatherNd, PicksSlicesWithinBatches) {
  const Tensor x = floats({2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  const auto tuples = [](const Shape& shape, const std::vector<double>& v) {
    return tensor_of(DType::Int64, shape, v);
  };
  expect_layer(GatherNd{}, {x, tuples({2, 2}, {0, 1, -1, 0})}, {floats({2, 2}, {2, 3, 4, 5})});
  expect_layer(GatherNd{1}, {x, tuples({2, 2, 2}, {1, 1, 0, 0, 0, 1, 1, 0})}, {floats({2, 2}, {3, 0, 5, 6})});
  expect_layer(GatherNd{}, {x, tuples({0}, {})}, {x});
}

TEST(ScatterNd, AppliesUpdatesInOrder) {
  const std::vector operands{floats({3, 2}, {0, 1, 2, 3, 4, 5}), tensor_of(DType::Int32, {2, 1}, {2, -1}),
                             floats({2, 2}, {10, 20, 30, 40})};
  expect_layer(ScatterNd{}, operands, {floats({3, 2}, {0, 1, 2, 3, 30, 40})});
  expect_layer(ScatterNd{ScatterOp::Add}, operands, {floats({3, 2}, {0, 1, 2, 3, 44, 65})});
  expect_layer(ScatterNd{}, {operands[0], tensor_of(DType::Int32, {0, 1}, {}), floats({0, 2}, {})}, {operands[0]});
}

TEST(Gather, AnIndexOutOfRangeFailsTheRun) {
  const Tensor x = floats({3}, {1, 2, 3});
  for (const std::int64_t index : {3, -4}) {
    const std::vector<std::string> words{"index " + std::to_string(index), "3 elements"};
    for (const Op& op : {Op(Gather{}), Op(GatherElements{}), Op(GatherNd{})}) {
      EXPECT_TRUE(fails_with(run_layer(op, {x, ints({index})}), words));
    }
    EXPECT_TRUE(fails_with(run_layer(ScatterElements{}, {x, ints({index}), floats({1}, {0})}), words));
    EXPECT_TRUE(fails_with(run_layer(ScatterNd{}, {x, ints({index}), floats({}, {0})}), words));
  }
  EXPECT_TRUE(fails_with(run_layer(Gather{}, {floats({0}, {}), ints({0})}), {"out of range"}));
}

}  // namespace inlay::test::gather
