#include "trial.hpp"

namespace inlay::test::opencl::products {

using OpenClProducts = OnDevice;

struct Problem {
  Window window{};
  std::int64_t groups = 1;
  Shape input{};
  Shape weights{};
};

/// Case n takes its channels from a list that has each kind of tile, and the rest by chance.
Problem random_problem(Trial& t, std::size_t n) {
  // Groups, and the input and output channels of one.
  constexpr std::array<std::array<std::int64_t, 3>, 9> channels{
      {{1, 8, 64}, {1, 3, 8}, {1, 5, 7}, {8, 1, 1}, {3, 1, 1}, {2, 4, 6}, {3, 1, 2}, {1, 4, 1}, {2, 2, 20}}};
  const auto [groups, inputs, outputs] = channels[n % channels.size()];
  Problem p{.groups = groups, .input = {t.between(1, 2)}, .weights = {groups * outputs}};
  for (std::int64_t axis = 0, axes = t.one_of({1, 2, 2, 3}); axis < axes; ++axis) {
    const std::int64_t kernel = t.between(1, axes == 3 ? 2 : 3);
    p.window.strides.push_back(t.one_of({1, 1, 2, 3}));
    p.window.dilations.push_back(t.one_of({1, 1, 2}));
    p.window.pads_begin.push_back(t.between(0, 1));
    p.window.pads_end.push_back(t.between(0, 1));
    p.input.push_back((kernel - 1) * p.window.dilations.back() + t.between(3, axes == 1 ? 12 : 6 - axes));
    p.weights.push_back(kernel);
  }
  p.window.padding = static_cast<Padding>(t.one_of({0, 0, 1, 2}));
  p.input.push_back(groups * inputs);
  p.weights.push_back(inputs);
  return p;
}

void add_convolution(Trial& t, std::size_t n) {
  const Problem p = random_problem(t, n);
  const Conv layer{p.window, p.groups, n % 2 == 0 ? Unary::relu() : Unary{}};
  const Shape output =
      detail::windowed_shape(p.window, p.input, detail::kernel_extents(p.weights), p.weights[0]).value();
  t.add(layer, {t.input(p.input), t.constant(p.weights), n % 4 == 1 ? no_value : t.constant({p.weights[0]}),
                n % 3 != 1 ? t.input(output) : no_value});
}

TEST_F(OpenClProducts, ConvolutionOfEveryKind) {
  Trial t;
  for (std::size_t n = 0; n < 9; ++n) {
    add_convolution(t, n);
  }
  t.add(Conv{.activation = {UnaryOp::HardSwish}}, {t.input({1, 3, 3, 12}), t.constant({16, 1, 1, 12})});
  t.check({Pretend::BusyGpu, Pretend::Cpu});
}

TEST_F(OpenClProducts, WeightsInSixteenBits) {
  Trial t;
  for (std::size_t n = 0; n < 6; ++n) {
    const Problem p = random_problem(t, n / 2 * 2 + n / 4);
    t.add(Conv{p.window, p.groups},
          {t.input(p.input), t.constant(p.weights, n % 2 == 0 ? DType::Float16 : DType::BFloat16)});
  }
  t.add(Dense{}, {t.input({1, 40}), t.constant({9, 40}, DType::BFloat16)});
  t.add(Cast{}, {t.input({3, 4}, DType::BFloat16)});
  t.check({Pretend::BusyGpu, Pretend::Cpu});
}

TEST_F(OpenClProducts, TransposedConvolution) {
  Trial t;
  for (std::size_t n = 1; n < 6; ++n) {
    const Problem p = random_problem(t, n);
    const Dims extra = Dims::filled(p.input.rank() - 2, t.between(0, 1));
    t.add(ConvTranspose{p.window, p.groups, extra, {}, Unary::relu()},
          {t.input(p.input), t.constant(p.weights), t.constant({p.weights[0]})});
  }
  t.check();
}

TEST_F(OpenClProducts, DenseAndMatMul) {
  Trial t;
  t.add(Dense{{UnaryOp::Gelu}}, {t.input({5, 12}), t.constant({16, 12}), t.constant({16}), t.input({5, 16})});
  t.add(Dense{}, {t.input({7}), t.constant({3, 7})});
  t.add(MatMul{}, {t.input({2, 1, 5, 8}), t.input({3, 8, 16})});
  t.add(MatMul{false, true}, {t.input({2, 7, 4}), t.input({2, 9, 4})});
  t.add(MatMul{true, false}, {t.input({3, 5}), t.constant({2, 3, 6})});
  t.add(MatMul{true, true}, {t.input({8, 3}), t.input({8, 8})});
  t.add(MatMul{}, {t.input({8}), t.input({2, 8, 3})});
  t.add(MatMul{}, {t.input({3, 4}), t.input({4})});
  t.check({Pretend::BusyGpu, Pretend::Cpu});
}

TEST_F(OpenClProducts, IntegersGiveTheSameBits) {
  Trial t;
  for (std::size_t n = 0; n < 12; ++n) {
    const Problem p = random_problem(t, n);
    const DType type = n % 2 == 0 ? DType::Int8 : DType::UInt8;
    const std::int64_t middle = type == DType::Int8 ? 0 : 128;
    const IntegerOutput output{n == 7 ? DType::Int32 : (n == 5 ? DType::Int16 : type),
                               {0.5F, middle + t.between(-20, 20)},
                               middle - t.one_of({100, 1000}),
                               1000,
                               static_cast<Rounding>((n + n / 3) % 3)};
    const IntegerProduct product{{0.5F, middle + t.between(-20, 20)}, middle + t.between(0, 3), output};
    // A power of two makes ties common.
    const Tensor scales =
        n % 4 == 0 ? floats({1}, {0x1p-8}) : random_tensor(t.random, {p.weights[0]}, DType::Float32, 1e-3, 4e-3);
    const std::vector<ValueId> rest{t.constant({p.weights[0]}, DType::Int32), t.builder.constant(scales)};
    if (n < 9) {
      t.add(IntegerConv{p.window, p.groups, product},
            {t.input(p.input, type), t.constant(p.weights, type), rest[0], rest[1]});
    } else {
      t.add(IntegerDense{product}, {t.input({33, 8}, type), t.constant({p.weights[0], 8}, type), rest[0], rest[1]});
    }
  }
  t.check();
}

TEST_F(OpenClProducts, IntegerSumsRoundTiesAndWrapAsOnTheCpu) {
  Trial t;
  const Tensor biases =
      tensor_of(DType::Int32, {16}, {0, 0, 0, 0, 1, -1, 2, -2, 0x1p31 - 1, -0x1p31, 0x1p30, 0, 0, 5, 0, 0});
  const Tensor scales =
      floats({16}, {0.5, 0.25, 0.125, 0.375, 1, 1.5, 3, 0.75, 0x1p-25, 0x1p-25, 4, 0, 1e-12, 1e4, 0.1, 0.3});
  for (const Rounding rounding : {Rounding::NearestEven, Rounding::FixedDouble, Rounding::FixedSingle}) {
    t.add(IntegerDense{{.output = {.rounding = rounding}}},
          {t.input({40, 1}, DType::Int8), t.builder.constant({16, 1}, std::vector<std::int8_t>(16, 1)),
           t.builder.constant(biases), t.builder.constant(scales)});
  }
  t.check({Pretend::IdleGpuWithTinyGroups, Pretend::Cpu});
}

TEST_F(OpenClProducts, IntegerMatMulGivesTheBitsOfTheCpu) {
  Trial t;
  for (const Rounding rounding : {Rounding::NearestEven, Rounding::FixedDouble, Rounding::FixedSingle}) {
    for (const bool transposed : {false, true}) {
      const std::int64_t depth = t.one_of({5, 8});
      const std::int64_t columns = t.one_of({1, 7, 16});
      t.add(IntegerMatMul{transposed, {0.5F, 100}, {0.03F, -9}, {DType::Int8, {5, 3}, -100, 127, rounding}},
            {t.input({2, 5, depth}, DType::UInt8),
             t.input(transposed ? Shape{columns, depth} : Shape{2, depth, columns}, DType::Int8)});
    }
  }
  t.check();
}

TEST_F(OpenClProducts, HalfStorageStaysWithinItsPrecision) {
  Trial t;
  GraphBuilder& b = t.builder;
  const Window same{.padding = Padding::SameUpper};
  const ValueId x = b.add(Conv{same}, {t.input({1, 4, 5, 3}), t.constant({8, 3, 3, 3})});
  const ValueId y = b.add(Conv{same, 8}, {x, t.constant({8, 3, 3, 1}), t.constant({8}), x});
  const ValueId z = b.add(Softmax{}, {b.add(Dense{}, {y, t.constant({3, 8})})});
  t.add(Reshape{}, {b.add(Concat{-1}, {z, x}), b.ints({-1})});
  t.add(Dense{}, {t.input({1, 2}), b.constant(floats({1, 2}, {1e6, 1}))});
  t.check({Pretend::BusyGpu}, 1e-2, {.half_storage = true});
}

}  // namespace inlay::test::opencl::products
