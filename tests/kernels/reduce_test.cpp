#include "inlay/layers/reduce.hpp"

#include <cmath>

#include "inlay/layers/normalize.hpp"
#include "kernels/coordinates.hpp"

namespace inlay::test::reduce {

constexpr double infinity = std::numeric_limits<double>::infinity();

double reduced(ReduceOp op, const std::vector<double>& values) {
  double total = op == ReduceOp::Product ? 1 : 0;
  for (const double value : values) {
    total = op == ReduceOp::Product ? total * value : total + (op == ReduceOp::LogSumExp ? std::exp(value) : value);
  }
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  const std::array results{total, total / static_cast<double>(values.size()), total, *least, *most, std::log(total)};
  return results[static_cast<std::size_t>(op)];
}

void expect_reduction(ReduceOp op, const Tensor& x, const Dims& axes) {
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) {
    shape[static_cast<std::size_t>(axis)] = 1;
  }
  std::vector<std::vector<double>> groups(shape.count());
  for (std::size_t i = 0; i < x.size(); ++i) {
    groups[index_at(shape, coordinates_of(x.shape(), i))].push_back(x.real(i));
  }
  const Tensor want =
      tensor_from(x.type(), shape, [&](const Dims& at) { return reduced(op, groups[index_at(shape, at)]); });
  expect_layer(Reduce{op, true, false}, {x, list_of(axes)}, {want}, is_float(x.type()) ? 2e-5 : 0);
}

TEST(Reduce, MatchesALoopOverAnyAxes) {
  Random random(1);
  for (int trial = 0; trial < 240; ++trial) {
    const auto op = static_cast<ReduceOp>(trial % 6);
    const bool integers = trial % 7 == 0 && op != ReduceOp::LogSumExp && op != ReduceOp::Product;
    const Shape shape = pick_shape(random, trial % 5);
    Dims axes;
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      if (random() % 2 == 0) {
        axes.push_back(static_cast<std::int64_t>(axis));
      }
    }
    expect_reduction(op, integers ? pick_tensor(random, shape, DType::Int32) : random_tensor(random, shape), axes);
  }
}

TEST(Reduce, HandlesLongRowsAndWideColumns) {
  Random random(2);
  for (const ReduceOp op : {ReduceOp::Mean, ReduceOp::Min}) {
    expect_reduction(op, random_tensor(random, {2, 8300}), {1});
    expect_reduction(op, random_tensor(random, {2, 5, 1030}), {1});
    expect_reduction(op, random_tensor(random, {519, 9}), {0});
    expect_tuned_path(Reduce{op}, {random_tensor(random, {3, 9}), ints({1})}, "Reduce:rows");
    expect_tuned_path(Reduce{op}, {random_tensor(random, {3, 9}), ints({0})}, "Reduce:columns");
  }
}

TEST(Reduce, NanWinsWhereverItIs) {
  for (const ReduceOp op : {ReduceOp::Min, ReduceOp::Max}) {
    const Tensor x = tensor_from(DType::Float32, {43, 43}, [](const Dims& at) { return at[0] == at[1] ? NAN : 1.0; });
    for (const std::int64_t axis : {0, 1}) {
      expect_layer(Reduce{op, false}, {x, ints({axis})}, {floats({43}, std::vector<double>(43, NAN))});
    }
  }
}

TEST(Reduce, AnEmptySetGivesTheIdentity) {
  const auto expect = [](ReduceOp op, DType type, double want) {
    expect_layer(Reduce{op, false}, {tensor_of(type, {1, 0}, {}), ints({1})}, {tensor_of(type, {1}, {want})});
  };
  expect(ReduceOp::Sum, DType::Float32, 0);
  expect(ReduceOp::Product, DType::Int32, 1);
  expect(ReduceOp::Min, DType::Float32, infinity);
  expect(ReduceOp::Min, DType::Int8, 127);
  expect(ReduceOp::Max, DType::Bool, 0);
  expect(ReduceOp::LogSumExp, DType::Float32, -infinity);
}

TEST(Reduce, LogSumExpDoesNotOverflow) {
  expect_layer(Reduce{ReduceOp::LogSumExp, false}, {floats({2, 2}, {1000, -infinity, -infinity, -infinity}), ints({1})},
               {floats({2}, {1000, -infinity})});
}

/// The lane through `at`.
std::vector<double> lane_of(const Tensor& x, Dims at, std::size_t axis) {
  std::vector<double> lane;
  for (at[axis] = 0; at[axis] < x.shape()[axis]; ++at[axis]) {
    lane.push_back(element_at(x, at));
  }
  return lane;
}

TEST(TopKAndArgReduce, MatchAStableSort) {
  Random random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const DType type = pick_type(random);
    const Tensor x = tensor_from(type, pick_shape(random, 1 + trial % 3, 200), [&](const Dims&) {
      return random_int(random, is_unsigned_integer(type) ? 0 : -4, 4);
    });
    const std::size_t axis = pick_axis(random, x.shape());
    const auto signed_axis = static_cast<std::int64_t>(axis);
    const bool largest = trial % 2 == 0;
    bool last = false;
    const auto ranked = [&](const Dims& at) {
      const std::vector<double> lane = lane_of(x, at, axis);
      std::vector<std::pair<double, std::int64_t>> order;
      order.reserve(lane.size());
      for (const double value : lane) {
        order.emplace_back(largest ? -value : value, (last ? -1 : 1) * std::ssize(order));
      }
      std::sort(order.begin(), order.end());
      return static_cast<std::size_t>(std::abs(order[static_cast<std::size_t>(at[axis])].second));
    };
    Shape shape = x.shape();
    shape[axis] = random_int(random, 0, shape[axis]);
    const Tensor values = tensor_from(type, shape, [&](const Dims& at) { return lane_of(x, at, axis)[ranked(at)]; });
    expect_layer(TopK{signed_axis, largest}, {x, ints({shape[axis]})},
                 {values, tensor_from(DType::Int64, shape, ranked)});
    shape[axis] = 1;
    last = trial % 4 < 2;
    expect_layer(ArgReduce{signed_axis, true, largest, last}, {x}, {tensor_from(DType::Int64, shape, ranked)});
  }
}

TEST(Accumulate, MatchesALoop) {
  Random random(4);
  for (int trial = 0; trial < 32; ++trial) {
    const Accumulate layer{(trial & 1) != 0, (trial & 2) != 0, (trial & 4) != 0};
    const Tensor x = random_tensor(random, pick_shape(random, 1 + trial % 3, 200));
    const std::size_t axis = pick_axis(random, x.shape());
    const Tensor want = tensor_from(x.type(), x.shape(), [&](const Dims& at) {
      std::vector<double> lane = lane_of(x, at, axis);
      const auto here = lane.begin() + at[axis];
      *here = layer.exclusive ? (layer.product ? 1 : 0) : *here;
      return reduced(layer.product ? ReduceOp::Product : ReduceOp::Sum,
                     layer.reverse ? std::vector(here, lane.end()) : std::vector(lane.begin(), here + 1));
    });
    expect_layer(layer, {x, ints({static_cast<std::int64_t>(axis)})}, {want}, 1e-5);
  }
}

TEST(Lrn, MatchesItsFormula) {
  Random random(5);
  for (int trial = 0; trial < 30; ++trial) {
    const Lrn layer{random_int(random, 0, 3), random_int(random, 0, 3), 0.3F, pick_one(random, {0.75F, 0.5F, 1.2F}), 2};
    const Tensor x = random_tensor(random, pick_shape(random, 2, 200));
    const Tensor want = tensor_from(x.type(), x.shape(), [&](const Dims& at) {
      double sum = 0;
      for (std::int64_t c = at[1] - layer.before; c <= at[1] + layer.after; ++c) {
        sum += c >= 0 && c < x.shape()[1] ? std::pow(element_at(x, {at[0], c}), 2) : 0;
      }
      return element_at(x, at) / std::pow(layer.bias + layer.alpha * sum, layer.beta);
    });
    expect_layer(layer, {x}, {want}, 1e-6);
  }
  expect_tuned_path(Lrn{}, {floats({1}, {1})}, "Lrn:roots");
}

}  // namespace inlay::test::reduce
