#include "trial.hpp"

namespace inlay::test::opencl::layers {

using OpenClLayers = OnDevice;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

TEST_F(OpenClLayers, EveryUnaryFunction) {
  Trial t;
  const ValueId x = t.input(
      floats({16}, {-100, -20, -2.5, -1.5, -0.9, -0.5, -1e-4, 0, 1e-4, 0.3, 0.5, 1.5, 2.5, 20, 100, no_number}));
  for (auto op = UnaryOp::Identity; !to_string(op).empty(); op = static_cast<UnaryOp>(static_cast<int>(op) + 1)) {
    if (op != UnaryOp::Not) {
      t.add(Unary{op, 0.25F, 1.5F}, {x});
    }
  }
  t.add(Unary{UnaryOp::Sign}, {t.input({3})});
  t.check();
}

TEST_F(OpenClLayers, EveryBinaryOperationAndBroadcast) {
  Trial t;
  const ValueId a = t.input(floats({8, 1}, {-6, -0.5, 0, 0.7, 3, 21, infinity, no_number}));
  const ValueId b = t.input(floats({8}, {-3, -0.25, 0, 0.5, 2, 7, -infinity, no_number}));
  for (auto op = BinaryOp::Add; op <= BinaryOp::Atan2; op = static_cast<BinaryOp>(static_cast<int>(op) + 1)) {
    t.add(Binary{op}, {a, b});
  }
  t.add(Binary{BinaryOp::Mod, Unary::relu()}, {t.input({3, 1, 5}), t.constant({3, 1})});
  t.add(Binary{BinaryOp::Sub}, {t.input({4, 1, 3}), t.input({2, 1})});
  t.add(Binary{BinaryOp::Mul}, {t.input({2, 6}), t.input(Shape{})});
  t.add(Cast{DType::Float32}, {t.input({3, 4}, DType::UInt8)});
  t.add(Cast{DType::Float32}, {t.add(Cast{DType::Float16}, {t.input({5})})});
  t.check();
}

TEST_F(OpenClLayers, Pooling) {
  Trial t;
  for (std::int64_t n = 0; n < 6; ++n) {
    const std::size_t axes = static_cast<std::size_t>(n / 2 + 1);
    Pool layer{static_cast<PoolOp>(n % 3), {}, {}, static_cast<Overhang>(t.between(0, 2)), n > 2};
    Shape shape{2};
    for (std::size_t axis = 0; axis < axes; ++axis) {
      layer.kernel.push_back(t.between(1, 3));
      layer.window.strides.push_back(t.between(1, 3));
      layer.window.dilations.push_back(t.between(1, 2));
      layer.window.pads_begin.push_back(t.between(0, 2));
      layer.window.pads_end.push_back(t.between(0, 2));
      shape.push_back(t.between(5, 6));
    }
    shape.push_back(n % 2 == 0 ? 4 : 3);
    t.add(layer, {t.input(shape)});
    if (layer.op == PoolOp::Max) {
      const DType type = n == 0 ? DType::Int8 : DType::UInt8;
      t.add(IntegerPool{layer, {.output = {type, {}, 10, 120}}}, {t.input(shape, type)});
    }
  }
  t.check();
}

TEST_F(OpenClLayers, Reductions) {
  Trial t;
  const ValueId x = t.input({3, 4, 5, 8});
  for (const auto& [op, axes] : {std::pair(ReduceOp::Mean, Dims{1, 2}), std::pair(ReduceOp::Max, Dims{0, 2, 3}),
                                 std::pair(ReduceOp::Product, Dims{0})}) {
    t.add(Reduce{op, false}, {x, t.builder.ints(axes)});
  }
  t.add(Reduce{ReduceOp::Min}, {t.input(floats({2, 2}, {1, no_number, 2, -infinity})), t.builder.ints({1})});
  t.add(Reduce{ReduceOp::LogSumExp},
        {t.input(floats({3, 2}, {1000, 1001, -infinity, -infinity, 0, infinity})), t.builder.ints({1})});
  t.add(Reduce{ReduceOp::Sum}, {t.input(random_tensor(t.random, {2, 1301}, DType::Float32, 0, 1))});
  t.check();
}

TEST_F(OpenClLayers, RowsThatAGroupShares) {
  Trial t;
  t.add(Reduce{ReduceOp::Mean}, {t.input({1, 6, 7, 8}), t.builder.ints({1, 2})});
  t.add(Softmax{-1, false, 90}, {t.input({2, 260})});
  t.add(Softmax{-1, true, -2}, {t.input({3, 37})});
  t.add(LayerNorm{1}, {t.input({2, 4, 32}), t.constant({128}), t.input({128})});
  t.check({Pretend::BusyGpu, Pretend::IdleGpuWithTinyGroups});
}

TEST_F(OpenClLayers, ShortRows) {
  Trial t;
  t.add(Softmax{1}, {t.input({2, 3, 8})});
  t.add(Softmax{}, {t.input(floats({1, 4}, {-infinity, 0, 1, -1e30}))});
  t.add(LayerNorm{-1, 1e-3F, false}, {t.input({4, 5}), t.constant({5})});
  t.add(LayerNorm{}, {t.input({4, 1}), t.constant({1}), t.constant({1})});
  t.add(Lrn{1, 2, 0.3F}, {t.input({2, 3, 5})});
  t.check();
}

TEST_F(OpenClLayers, MovementIsExact) {
  Trial t;
  GraphBuilder& b = t.builder;
  const ValueId x = t.input({2, 4, 6, 8});
  t.add(Transpose{{0, 3, 1, 2}}, {x});
  t.add(Transpose{{2, 1, 0, 3}}, {x});
  t.add(Transpose{{1, 0}}, {t.input({3, 5}, DType::Int8)});
  t.add(Slice{}, {x, b.ints({1, 3}), b.ints({3, 7}), b.ints({1, 3})});
  t.add(Slice{}, {x, b.ints({-1, -2}), b.ints({-9, -9}), b.ints({2, 3}), b.ints({-2, -1})});
  t.add(Expand{}, {t.input({3, 1}, DType::Int32), b.ints({2, 3, 4})});
  t.add(Tile{}, {t.input({2, 3}), b.ints({2, 2})});
  t.add(DepthToSpace{2, true}, {x});
  t.add(SpaceToDepth{2}, {x});
  t.add(Split{3}, {x, b.ints({3, 0, 5})}, 3);
  t.add(Gather{2}, {x, b.ints({5, -6, 2})});
  t.add(Concat{-1}, {x, t.constant({2, 4, 6, 4}), x});
  std::vector<ValueId> parts;
  for (std::int64_t i = 0; i < 23; ++i) {
    parts.push_back(t.input({2, i % 4}, DType::UInt8));
  }
  t.add(Concat{1}, parts);
  t.add(Pad{}, {x, b.ints({0, 1, -2, 0, 0, 2, 1, 0}), b.scalar(0.5)});
  t.add(Pad{}, {t.input({3}, DType::Int8), b.ints({1, 2}), b.scalar(-7, DType::Int8)});
  for (const PadMode mode : {PadMode::Edge, PadMode::Reflect, PadMode::Symmetric, PadMode::Wrap}) {
    t.add(Pad{mode}, {t.input({4, 3}), b.ints({-1, 7, 2, 4})});
  }
  t.check({Pretend::BusyGpu}, 0);
}

TEST_F(OpenClLayers, Resizing) {
  Trial t;
  GraphBuilder& b = t.builder;
  t.add(Resize{Interpolation::Linear}, {t.input({2, 3, 4, 4}), no_value, b.ints({2, 7, 5, 4})});
  t.add(Resize{}, {t.input({1, 3, 4, 3}, DType::UInt8), no_value, b.ints({1, 6, 8, 3})});
  t.add(Resize{.interpolation = Interpolation::Cubic, .antialias = true},
        {t.input({2, 9, 2, 7}), no_value, b.ints({2, 4, 2, 9})});
  t.add(Resize{.interpolation = Interpolation::Linear, .coordinates = Coordinates::CropAndResize, .extrapolation = 9},
        {t.input({4, 4}), no_value, b.ints({3, 5}), b.constant(floats({4}, {0.2, -0.3, 1.4, 0.9}))});
  t.add(Resize{Interpolation::Linear}, {t.input({2, 2}), no_value, b.ints({2, 2})});
  t.check();
}

TEST_F(OpenClLayers, QuantizingIsExactBesideEveryTie) {
  Trial t;
  GraphBuilder& b = t.builder;
  for (int n = 0; n < 4; ++n) {
    const float scale = static_cast<float>(t.between(1, 1 << 24)) * 0x1p-27F;
    std::vector<double> reals{no_number, infinity, -infinity, 1e30};
    for (int step = -130; step < 130; ++step) {
      const float tie = (static_cast<float>(step) + 0.5F) * scale;
      reals.insert(reals.end(), {std::nextafter(tie, -1e9F), tie, std::nextafter(tie, 1e9F)});
    }
    reals.resize(reals.size() + n / 2);
    const DType type = std::array{DType::Int8, DType::UInt8, DType::Int16, DType::Int8}[n];
    const ValueId zero = b.scalar(type == DType::UInt8 ? 128 : -3, type);
    const ValueId x = t.input(floats({static_cast<std::int64_t>(reals.size())}, reals));
    const ValueId stored = t.add(Quantize{type, static_cast<Rounding>(n % 2)}, {x, b.scalar(scale), zero});
    t.add(Dequantize{}, {stored, b.scalar(scale), zero});
  }
  t.check({Pretend::BusyGpu}, 0);
}

TEST_F(OpenClLayers, IntegerElementwise) {
  Trial t;
  for (int n = 0; n < 3; ++n) {
    const DType type = n == 1 ? DType::UInt8 : DType::Int8;
    const IntegerOutput output{type, {n == 2 ? 3.0F : 0.3F, 9}, -100, 200, static_cast<Rounding>(n)};
    t.add(IntegerBinary{static_cast<BinaryOp>(n), {0.1F, 3}, {0.23F, 17}, output},
          {t.input({9, 8 - n}, type), t.input({8 - n}, type)});
  }
  t.add(Lookup{}, {t.input({5, 4}, DType::Int8), t.constant({256}, DType::UInt8)});
  t.check();
}

TEST_F(OpenClLayers, EmptyTensors) {
  Trial t;
  GraphBuilder& b = t.builder;
  const ValueId empty = t.input({2, 0, 4});
  t.add(Unary::relu(), {empty});
  t.add(Reduce{ReduceOp::Max}, {empty, b.ints({1})});
  t.add(Pad{}, {empty, b.ints({0, 1, 0, 0, 1, 0}), b.scalar(3)});
  t.add(Conv{{.pads_begin = {2}, .pads_end = {1}}}, {empty, t.constant({4, 2, 4}), t.constant({4})});
  t.add(MatMul{true}, {empty, t.constant({0, 3})});
  t.check();
}

}  // namespace inlay::test::opencl::layers
