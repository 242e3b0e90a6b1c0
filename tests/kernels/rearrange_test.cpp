#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/transpose.hpp"
#include "kernels/coordinates.hpp"

namespace inlay::test::rearrange {

Tensor transposed(const Tensor& x, const Dims& order) {
  return tensor_from(x.type(), detail::permute(x.shape(), order), [&](const Dims& at) {
    return element_at(x, detail::permute(at, detail::inverse_permutation(order)));
  });
}

TEST(Transpose, MatchesCoordinates) {
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const Tensor x = pick_tensor(random, pick_shape(random, trial % 6), pick_type(random));
    Dims order = detail::axis_range(0, x.shape().rank());
    std::shuffle(order.begin(), order.end(), random);
    expect_layer(Transpose{order}, {x}, {transposed(x, order)});
  }
}

TEST(Transpose, HasVectorPathsForEveryPairOfSides) {
  Random random(2);
  for (const std::int64_t narrow : {2, 3, 4, 8, 9, 33}) {
    for (const std::int64_t wide : {8, 9, 31, 41}) {
      for (const Shape& shape : {Shape{2, narrow, wide}, Shape{2, wide, narrow}}) {
        const Tensor x = random_tensor(random, shape);
        expect_layer(Transpose{{0, 2, 1}}, {x}, {transposed(x, {0, 2, 1})});
        expect_tuned_path(Transpose{{0, 2, 1}}, {x}, "Transpose:transpose");
      }
    }
  }
}

TEST(Transpose, MergesThreePlanesOfBytes) {
  Random random(10);
  for (const std::int64_t pixels : {2, 31, 32, 33, 70}) {
    const Tensor x = pick_tensor(random, {2, 3, pixels}, DType::Int8);
    expect_layer(Transpose{{0, 2, 1}}, {x}, {transposed(x, {0, 2, 1})});
  }
}

TEST(Transpose, ThreadsShareALargePlane) {
  Random random(3);
  for (const Shape& shape : {Shape{3, 30011}, Shape{30011, 3}, Shape{251, 301}, Shape{5, 15013}}) {
    const Tensor x = random_tensor(random, shape);
    const Outcome got = run_layer(Transpose{}, {x}, {.backend = backends().back(), .threads = 2}).value();
    EXPECT_TRUE(near(got.outputs[0], transposed(x, {1, 0})));
  }
}

TEST(Slice, MatchesCoordinates) {
  Random random(4);
  for (int trial = 0; trial < 120; ++trial) {
    const Tensor x = pick_tensor(random, pick_shape(random, 1 + trial % 4), pick_type(random));
    Dims starts;
    Dims ends;
    Dims steps;
    Shape shape;
    for (const std::int64_t extent : x.shape()) {
      steps.push_back(pick_one<std::int64_t>(random, {1, 1, 1, 2, -1, -3}));
      starts.push_back(random_int(random, 0, 1) * random_int(random, 0, extent - 1));
      ends.push_back(steps.back() > 0 ? extent : -extent - 1);
      shape.push_back((steps.back() > 0 ? extent - 1 - starts.back() : -starts.back()) / steps.back() + 1);
    }
    const Tensor want = tensor_from(x.type(), shape, [&](Dims at) {
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        at[axis] = starts[axis] + at[axis] * steps[axis];
      }
      return element_at(x, at);
    });
    expect_layer(Slice{}, {x, list_of(starts), list_of(ends), {}, list_of(steps)}, {want});
  }
}

TEST(ExpandAndTile, MatchCoordinates) {
  Random random(5);
  for (int trial = 0; trial < 80; ++trial) {
    const Shape target = pick_shape(random, trial % 5);
    Shape source;
    Dims repeats;
    for (const std::int64_t extent : target) {
      source.push_back(random_int(random, 0, 1) == 0 ? 1 : extent);
      repeats.push_back(random_int(random, trial % 9 == 0 ? 0 : 1, 2));
    }
    const Tensor x = pick_tensor(random, source, pick_type(random));
    expect_layer(Expand{}, {x, list_of(target)},
                 {tensor_from(x.type(), target, [&](const Dims& at) { return element_at(x, at); })});
    Shape tiled = source;
    std::transform(source.begin(), source.end(), repeats.begin(), tiled.begin(), std::multiplies());
    const Tensor want = tensor_from(x.type(), tiled, [&](Dims at) {
      std::transform(at.begin(), at.end(), source.begin(), at.begin(), std::modulus());
      return element_at(x, at);
    });
    expect_layer(Tile{}, {x, list_of(repeats)}, {want});
  }
  expect_layer(Expand{}, {floats({}, {1.5}), ints({5003})}, {floats({5003}, std::vector(5003, 1.5))});
}

TEST(DepthToSpace, MatchesCoordinatesAndSpaceToDepthUndoesIt) {
  Random random(6);
  for (int trial = 0; trial < 30; ++trial) {
    const DepthToSpace layer{random_int(random, 1, 3), trial % 2 == 0};
    const std::int64_t b = layer.block;
    const Shape s = pick_shape(random, 4, 200);
    const Tensor x = pick_tensor(random, {s[0], s[1], s[2], s[3] * b * b}, pick_type(random));
    const Tensor want = tensor_from(x.type(), {s[0], s[1] * b, s[2] * b, s[3]}, [&](const Dims& at) {
      const std::int64_t cell = at[1] % b * b + at[2] % b;
      return element_at(
          x, {at[0], at[1] / b, at[2] / b, layer.channels_outer ? at[3] * b * b + cell : cell * s[3] + at[3]});
    });
    expect_layer(layer, {x}, {want});
    if (!layer.channels_outer) {
      expect_layer(SpaceToDepth{b}, {want}, {x});
    }
  }
}

TEST(ConcatAndSplit, UndoEachOther) {
  Random random(7);
  for (int trial = 0; trial < 80; ++trial) {
    const Tensor whole =
        pick_tensor(random, pick_shape(random, 1 + trial % 4, trial < 70 ? 1500 : 20000), pick_type(random));
    const std::size_t axis = pick_axis(random, whole.shape());
    std::vector<Tensor> parts;
    std::vector<std::int64_t> sizes;
    for (std::int64_t start = 0; start < whole.shape()[axis]; start += sizes.back()) {
      Shape shape = whole.shape();
      shape[axis] = sizes.emplace_back(random_int(random, 0, shape[axis] - start));
      parts.push_back(tensor_from(whole.type(), shape, [&](Dims at) {
        at[axis] += start;
        return element_at(whole, at);
      }));
    }
    expect_layer(Concat{static_cast<std::int64_t>(axis)}, parts, {whole});
    expect_layer(Split{static_cast<std::int64_t>(axis)}, {whole, ints(sizes)}, parts);
  }
}

/// Walks back into [0, count) one reflection or period at a time.
std::int64_t padding_source(PadMode mode, std::int64_t cell, std::int64_t count) {
  while (cell < 0 || cell >= count) {
    const std::int64_t edge = cell < 0 ? 0 : count - 1;
    const std::int64_t outward = cell < 0 ? -1 : 1;
    if (mode == PadMode::Edge || count == 1) {
      return edge;
    }
    cell =
        mode == PadMode::Wrap ? cell - outward * count : 2 * edge - cell + (mode == PadMode::Symmetric ? outward : 0);
  }
  return cell;
}

TEST(Pad, MatchesCoordinates) {
  Random random(8);
  for (int trial = 0; trial < 150; ++trial) {
    const auto mode = static_cast<PadMode>(trial % 5);
    const Tensor x = pick_tensor(random, pick_shape(random, trial % 4, 200), pick_type(random));
    const std::size_t rank = x.shape().rank();
    std::vector<std::int64_t> pads(2 * rank);
    Shape shape = x.shape();
    for (std::size_t i = 0; i < pads.size(); ++i) {
      pads[i] = random_int(random, 0, 1) * random_int(random, x.shape()[i % rank] > 2 ? -1 : 0, 5);
      shape[i % rank] += pads[i];
    }
    const double value = trial % 2 * 7;
    const Tensor want = tensor_from(x.type(), shape, [&](Dims at) {
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::int64_t cropped = std::max<std::int64_t>(-pads[axis], 0);
        const std::int64_t count = x.shape()[axis] - cropped + std::min<std::int64_t>(pads[rank + axis], 0);
        const std::int64_t cell = at[axis] - pads[axis] - cropped;
        if (mode == PadMode::Constant && (cell < 0 || cell >= count)) {
          return value;
        }
        at[axis] = cropped + padding_source(mode, cell, count);
      }
      return element_at(x, at);
    });
    expect_layer(Pad{mode}, {x, ints(pads), value == 0 ? Tensor() : tensor_of(x.type(), {}, {value})}, {want});
  }
}

TEST(Pad, FillsWhenNothingOfTheInputIsLeft) {
  expect_layer(Pad{}, {floats({0}, {}), ints({1, 1}), floats({}, {4})}, {floats({2}, {4, 4})});
  expect_layer(Pad{}, {floats({2}, {1, 2}), ints({-3, 3})}, {floats({2}, {0, 0})});
}

TEST(Select, Broadcasts) {
  Random random(9);
  for (int trial = 0; trial < 60; ++trial) {
    const Shape shape = pick_shape(random, trial % 5);
    std::array<Shape, 3> shapes{shape, shape, shape};
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      shapes[static_cast<std::size_t>(random_int(random, 0, 2))][axis] = 1;
    }
    const Tensor condition = tensor_from(DType::Bool, shapes[0], [&](const Dims&) { return random() % 2; });
    const Tensor yes = pick_tensor(random, shapes[1], pick_type(random));
    const Tensor no = pick_tensor(random, shapes[2], yes.type());
    const auto chosen = [&](const Dims& at) { return element_at(element_at(condition, at) != 0 ? yes : no, at); };
    expect_layer(Select{}, {condition, yes, no}, {tensor_from(yes.type(), shape, chosen)});
  }
}

TEST(Cast, WidensEveryByte) {
  for (const DType type : {DType::UInt8, DType::Int8}) {
    for (const std::int64_t count : {1, 31, 32, 33, 256, 8200}) {
      const auto value = [&](const Dims& at) { return at[0] % 256 - (type == DType::Int8 ? 128 : 0); };
      expect_layer(Cast{}, {tensor_from(type, {count}, value)}, {tensor_from(DType::Float32, {count}, value)});
    }
    expect_tuned_path(Cast{}, {tensor_of(type, {1}, {1})}, "Cast:bytes");
  }
}

TEST(Cast, ConvertsWholeBlocksAsItDoesSingleElements) {
  std::vector<double> given{std::nan(""), HUGE_VAL, -HUGE_VAL, 32767.5, 32768, -32768.5, -1e9, -1.9, 2.9};
  std::vector<double> expected{0, 32767, -32768, 32767, 32767, -32768, -32768, -1, 2};
  given.resize(65, -255);
  expected.resize(65, -255);
  expect_layer(Cast{DType::Int16}, {floats({65}, given)}, {tensor_of(DType::Int16, {65}, expected)});
  expect_layer(Cast{}, {tensor_of(DType::Int32, {65}, expected)}, {floats({65}, expected)});
}

TEST(Cast, WidensEveryHalf) {
  std::vector<Half> halves(65536);
  std::vector<double> expected(halves.size());
  for (std::size_t i = 0; i < halves.size(); ++i) {
    halves[i].bits = static_cast<std::uint16_t>(i);
    expected[i] = static_cast<float>(halves[i]);
  }
  expect_layer(Cast{}, {Tensor::of({65536}, halves).value()}, {floats({65536}, expected)});
}

TEST(Cast, SaturatesOrKeepsTheBits) {
  expect_layer(Cast{DType::Int8}, {floats({3}, {-1e9, -2.9, 300})}, {tensor_of(DType::Int8, {3}, {-128, -2, 127})});
  expect_layer(Cast{DType::Int32, true}, {floats({}, {1})}, {tensor_of(DType::Int32, {}, {0x3f800000})});
}

TEST(Range, StepsEitherWay) {
  expect_layer(Range{}, {ints({5}), ints({-2}), ints({-3})}, {ints({5, 2, -1})});
  expect_layer(Range{}, {floats({}, {1}), floats({}, {2}), floats({}, {0.25})}, {floats({4}, {1, 1.25, 1.5, 1.75})});
  expect_layer(Range{}, {ints({5}), ints({2}), ints({1})}, {ints({})});
}

}  // namespace inlay::test::rearrange
