// Random graphs give the same results with the passes on and off, on every backend, and through a file.
#include "inlay/layers/binary.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/resize.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/transpose.hpp"
#include "support/harness.hpp"

namespace inlay::test::random_graph {

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Tensor input = {};

  Graph generate() {
    input = random_tensor(random_, {between(1, 2), between(1, 6), between(1, 5), between(2, 5)});
    values_ = {b_.input("x", input.info())};
    for (std::int64_t count = between(3, 16); count > 0; --count) {
      const ValueId value = grow(chance(4) ? any_value() : values_.back());
      if (const Shape shape = b_.shape(value); shape.rank() > 0 && shape.rank() < 6 && shape.count() < 3000) {
        values_.push_back(value);
      }
    }
    b_.output("last", values_.back());
    b_.output("other", any_value());
    return b_.build().value();
  }

 private:
  std::int64_t between(std::int64_t low, std::int64_t high) { return random_int(random_, low, high); }
  bool chance(std::int64_t one_in) { return between(1, one_in) == 1; }
  ValueId any_value() { return values_[random_() % values_.size()]; }
  ValueId weights(const Shape& shape) { return b_.constant(random_tensor(random_, shape, DType::Float32, -0.6, 0.6)); }

  ValueId same_shape_as(ValueId x) {
    const ValueId other = any_value();
    return b_.shape(other) == b_.shape(x) ? other : x;
  }

  ValueId spatial(ValueId x, const Shape& shape) {
    const std::size_t rank = shape.rank();
    if (rank < 3) {
      return x;
    }
    const bool channels_first = !chance(4);
    const std::int64_t channels = channels_first ? shape[1] : shape.back();
    const Window window{.strides = Dims::filled(rank - 2, chance(4) ? 2 : 1),
                        .pads_begin = Dims::filled(rank - 2, 1),
                        .pads_end = Dims::filled(rank - 2, 1)};
    const bool depthwise = chance(4);
    Shape kernel{depthwise || chance(2) ? channels : between(1, 6)};
    kernel.append(Dims::filled(rank - 2, 3));
    kernel.push_back(depthwise ? 1 : channels);
    x = channels_first ? b_.add(Transpose::to_channels_last(rank), {x}) : x;
    x = chance(4) ? b_.add(Pool{chance(2) ? PoolOp::Max : PoolOp::Average, Dims::filled(rank - 2, 3), window,
                                Overhang::Drop, chance(2)},
                           {x})
                  : b_.add(Conv{window, depthwise ? channels : 1},
                           {x, weights(kernel), chance(2) ? weights({kernel[0]}) : no_value});
    return channels_first ? b_.add(Transpose::to_channels_first(rank), {x}) : x;
  }

  ValueId with_constant(ValueId x, const Shape& shape) {
    Shape broadcast;
    broadcast.append(shape, static_cast<std::size_t>(between(0, static_cast<std::int64_t>(shape.rank()))));
    for (std::int64_t& extent : broadcast) {
      extent = chance(3) ? extent : 1;
    }
    const auto op = static_cast<BinaryOp>(between(0, static_cast<int>(BinaryOp::Prelu)));
    const ValueId constant = b_.constant(random_tensor(random_, broadcast, DType::Float32, 0.5, 1.5));
    return op == BinaryOp::Div || chance(2) ? b_.add(Binary{op}, {x, constant}) : b_.add(Binary{op}, {constant, x});
  }

  ValueId shuffled(ValueId x, const Shape& shape) {
    Dims order = detail::axis_range(0, shape.rank());
    for (std::size_t i = 1; i < order.size(); ++i) {
      std::swap(order[i], order[random_() % (i + 1)]);
    }
    return b_.add(Transpose{order}, {x});
  }

  /// Merges the axis into the next one, or splits a factor off it.
  ValueId reshaped(ValueId x, const Shape& shape, std::size_t axis) {
    const bool merge = axis + 1 < shape.rank() && chance(2);
    const std::int64_t factor = shape[axis] % 2 == 0 ? 2 : shape[axis] % 3 == 0 ? 3 : 1;
    Dims target;
    target.append(shape, 0, axis);
    target.append(merge ? Dims{-1} : Dims{factor, -1});
    target.append(shape, axis + (merge ? 2 : 1));
    return b_.add(Reshape{}, {x, b_.ints(target)});
  }

  ValueId grow(ValueId x) {
    const Shape shape = b_.shape(x);
    const std::size_t index = random_() % shape.rank();
    const std::int64_t axis =
        static_cast<std::int64_t>(index) - (chance(2) ? static_cast<std::int64_t>(shape.rank()) : 0);
    switch (between(0, 21)) {
      case 0:
      case 1:
      case 2:
      case 3: return spatial(x, shape);
      case 4:
      case 5:
      case 6: return with_constant(x, shape);
      case 7:
      case 8: return b_.add(Binary{chance(3) ? BinaryOp::Sub : BinaryOp::Add}, {x, same_shape_as(x)});
      case 9: return b_.add(chance(2) ? Unary::relu() : Unary{UnaryOp::Tanh}, {x});
      case 10: return b_.add(Binary{BinaryOp::Mul}, {x, b_.add(Unary{UnaryOp::Sigmoid}, {same_shape_as(x)})});
      case 11: return shuffled(x, shape);
      case 12:
      case 13: return reshaped(x, shape, index);
      case 14: return b_.add(Concat{axis}, {x, same_shape_as(x)});
      case 15:
        return b_.add(Pad{chance(3) ? PadMode::Edge : PadMode::Constant},
                      {x, b_.ints({between(0, 2), between(0, 1)}), no_value, b_.ints({axis})});
      case 16: return b_.add(Reduce{chance(2) ? ReduceOp::Mean : ReduceOp::Max, chance(2)}, {x, b_.ints({axis})});
      case 17: return b_.add(Softmax{axis}, {x});
      case 18: return b_.add(MatMul{}, {x, weights({shape.back(), chance(2) ? shape.back() : between(1, 5)})});
      case 19:
        return shape[index] > 1 && chance(2)
                   ? b_.add_multi(Split{axis}, {x}, 2)[1]
                   : b_.add(Slice{}, {x, b_.ints({-1}), b_.ints({-99}), b_.ints({axis}), b_.ints({-between(1, 2)})});
      case 20: return b_.add(Gather{axis}, {x, chance(2) ? b_.scalar(-1, DType::Int64) : b_.ints({0, -1})});
      default:
        return chance(2) ? b_.add(Resize{.interpolation = Interpolation::Linear, .axes = {axis}},
                                  {x, b_.constant<float>({1}, {2})})
                         : b_.add(Reshape{}, {b_.add(Flatten{0}, {x}), b_.add(ShapeOf{}, {x})});
    }
  }

  Random random_;
  GraphBuilder b_;
  std::vector<ValueId> values_;
};

TEST(RandomGraphs, PassesAndBackendsKeepTheResult) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    Generator generator(seed);
    Graph graph = generator.generate();
    const Outcome want = run(graph, {generator.input}, {.optimize = false}).value();
    if (seed % 3 == 0) {
      graph.values[graph.inputs[0].value].info.shape[seed / 3 % 4] = dynamic;
    }
    for (const std::string& backend : backends()) {
      for (const bool optimize : {false, true}) {
        const Result<Outcome> got = run(graph, {generator.input},
                                        {.backend = backend,
                                         .optimize = optimize,
                                         .through_file = seed % 2 == 0,
                                         .runs = 2,
                                         .bind_outputs = seed / 2 % 2 == 0});
        ASSERT_TRUE(succeeds(got)) << "seed " << seed;
        for (std::size_t i = 0; i < want.outputs.size(); ++i) {
          ASSERT_TRUE(near(got->outputs[i], want.outputs[i], 2e-5 * std::max(largest_magnitude(want.outputs[i]), 1.0)))
              << "seed " << seed << " on " << backend << (optimize ? ", optimised" : "");
        }
      }
    }
  }
}

}  // namespace inlay::test::random_graph
