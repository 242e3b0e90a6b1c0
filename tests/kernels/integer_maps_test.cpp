// The integer layers without weights, and the rules that make them, against the float layers that they replace.
#include "inlay/layers/integer_maps.hpp"

#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/transpose.hpp"
#include "kernels/coordinates.hpp"

namespace inlay::test::integer_maps {

struct Storage {
  DType type;
  Rounding rounding;
  IntegerScale quantization;

  ValueId read(GraphBuilder& b, ValueId x) const { return b.add(Dequantize{}, with_scale(b, x)); }
  ValueId write(GraphBuilder& b, ValueId x) const { return b.add(Quantize{type, rounding}, with_scale(b, x)); }

  std::vector<ValueId> with_scale(GraphBuilder& b, ValueId x) const {
    return {x, b.scalar(quantization.scale), b.scalar(static_cast<double>(quantization.zero_point), type)};
  }

  [[nodiscard]] Storage scaled(float factor) const {
    return {type, rounding, {quantization.scale * factor, quantization.zero_point + (type == DType::Int16 ? 0 : 3)}};
  }

  Tensor pick(Random& random, const Shape& shape) const {
    return tensor_from(type, shape, [&](const Dims&) {
      return random_int(random, detail::lowest_stored(type), detail::highest_stored(type));
    });
  }
};

std::vector<Storage> storages() {
  std::vector<Storage> all;
  for (const Rounding rounding : {Rounding::NearestEven, Rounding::FixedDouble, Rounding::FixedSingle}) {
    all.insert(all.end(), {{DType::Int8, rounding, {0.031F, -9}},
                           {DType::UInt8, rounding, {0.027F, 101}},
                           {DType::Int16, rounding, {1.1e-4F, 0}}});
  }
  return all;
}

using Body = std::function<ValueId(GraphBuilder&, ValueId)>;

/// After the passes, exactly `layers` run. All backends agree to the bit, and are within `steps` of the float layers.
void expect_lowered(const Storage& from, const Storage& to, const Tensor& x, const Body& body,
                    const std::vector<std::string>& layers, double steps) {
  SCOPED_TRACE(detail::format("{} {}", x.info(), from.rounding));
  const Graph graph = make_graph({x}, [&](GraphBuilder& b, const std::vector<ValueId>& inputs) {
    return std::vector{to.write(b, body(b, from.read(b, inputs[0])))};
  });
  const Graph lowered = optimized(graph).value();
  std::vector<std::string> names(lowered.nodes.size());
  std::transform(lowered.nodes.begin(), lowered.nodes.end(), names.begin(),
                 [](const Node& node) { return node.op.traits().name; });
  EXPECT_EQ(names, layers);
  const Tensor reference = run(graph, {x}).value().outputs[0];
  EXPECT_TRUE(near(reference, run(graph, {x}, {.optimize = false}).value().outputs[0], steps));
  for (const std::string& backend : backends()) {
    EXPECT_TRUE(near(run(graph, {x}, {.backend = backend, .through_file = true}).value().outputs[0], reference))
        << backend;
  }
}

Body just(const Op& op) {
  return [op](GraphBuilder& b, ValueId x) { return b.add(op, {x}); };
}

TEST(IntegerPool, MatchesTheFloatPool) {
  Random random(1);
  for (const Storage& s : storages()) {
    for (const std::int64_t channels : {3, 16, 35}) {
      const Tensor x = s.pick(random, {2, 4, 5, channels});
      Pool pool{PoolOp::Max, {2, 3}, {.strides = {2, 1}, .pads_begin = {1, 1}, .pads_end = {0, 2}}};
      expect_lowered(s, s, x, just(pool), {"IntegerPool"}, 0);
      pool.op = PoolOp::Average;
      pool.count_padding = channels == 16;
      expect_lowered(s, channels == 3 ? s.scaled(0.6F) : s, x, just(pool), {"IntegerPool"}, 1);
    }
  }
}

TEST(IntegerPool, AveragesOfStoredIntegersRoundAwayFromZero) {
  const IntegerEnds ends{{1, 100}, {.quantization = {1, 100}, .rounding = Rounding::FixedDouble}};
  expect_layer(IntegerPool{{PoolOp::Average, {2}}, ends}, {tensor_of(DType::Int8, {1, 2, 2}, {2, -2, 3, -3})},
               {tensor_of(DType::Int8, {1, 1, 2}, {3, -3})});
}

TEST(IntegerPool, ReplacesAMaximumBetweenCasts) {
  const Tensor x = tensor_of(DType::Int8, {1, 3, 1}, {-128, 127, -5});
  const Graph graph = make_graph({x}, [](GraphBuilder& b, const std::vector<ValueId>& inputs) {
    return std::vector{
        b.add(Cast{DType::Int8}, {b.add(Pool{PoolOp::Max, {2}, {.pads_end = {2}}}, {b.add(Cast{}, inputs)})})};
  });
  const Outcome outcome = run(graph, {x}).value();
  EXPECT_TRUE(near(outcome.outputs[0], tensor_of(DType::Int8, {1, 4, 1}, {127, 127, -5, -128})));
  EXPECT_EQ(outcome.kernels, std::vector<std::string>{"IntegerPool:plain"});
}

TEST(IntegerPool, AveragesRoundTiesToEvenForOnnx) {
  expect_layer(IntegerPool{{PoolOp::Average, {2}}}, {tensor_of(DType::Int8, {1, 2, 4}, {2, -2, 3, -3, 3, -3, 4, -4})},
               {tensor_of(DType::Int8, {1, 1, 4}, {2, -2, 4, -4})});
}

TEST(IntegerPool, AWindowOfPaddingAloneStaysInFloat) {
  Random random(2);
  const Storage s = storages()[0];
  expect_lowered(s, s.scaled(9), s.pick(random, {1, 3, 2}), just(Pool{PoolOp::Max, {1}, {.pads_end = {1}}}),
                 {"Dequantize", "Pool", "Quantize"}, 0);
}

TEST(IntegerReduce, MatchesTheFloatReduce) {
  Random random(3);
  for (const Storage& s : storages()) {
    for (const Dims& axes : {Dims{1, 2}, Dims{3}, Dims{0, 2}}) {
      const ReduceOp op = axes.size() == 1 ? ReduceOp::Sum : ReduceOp::Mean;
      const auto body = [&](GraphBuilder& b, ValueId x) { return b.add(Reduce{op}, {x, b.ints(axes)}); };
      const Tensor x = s.pick(random, {2, 3, 5, pick_one<std::int64_t>(random, {2, 15, 16, 17})});
      expect_lowered(s, s.scaled(op == ReduceOp::Sum ? 5 : 0.7F), x, body, {"IntegerReduce"}, 1);
    }
  }
}

TEST(IntegerPoolAndReduce, LongSumsOfExtremesAreExact) {
  for (const Storage& s : storages()) {
    const auto extreme = [&](const Dims& at) {
      return at[2] % 2 == 0 ? detail::lowest_stored(s.type) : detail::highest_stored(s.type);
    };
    const Tensor x = tensor_from(s.type, {1, 600, 16}, extreme);
    const Tensor want = tensor_from(s.type, {1, 1, 16}, extreme);
    const IntegerEnds ends{s.quantization, {.type = s.type, .quantization = s.quantization, .rounding = s.rounding}};
    const IntegerPool pool{{PoolOp::Average, {600}}, ends};
    const IntegerReduce mean{{ReduceOp::Mean}, ends};
    expect_layer(pool, {x}, {want});
    expect_layer(mean, {x, ints({1})}, {want});
    if (s.type != DType::Int16) {
      expect_tuned_path(pool, {x}, "IntegerPool:vector");
      expect_tuned_path(mean, {x, ints({1})}, "IntegerReduce:vector");
    }
  }
}

TEST(IntegerSoftmax, IsCloseToTheFloatSoftmax) {
  Random random(4);
  for (const Storage& s : storages()) {
    const bool wide = s.type == DType::Int16;
    const Storage to{s.type, s.rounding, {wide ? 0x1p-15F : 0x1p-8F, wide ? 0 : detail::lowest_stored(s.type)}};
    for (const std::int64_t width : {1, 5, 9000}) {
      if (s.rounding != Rounding::NearestEven) {
        expect_lowered(s, to, s.pick(random, {1, width}), just(Softmax{}), {"IntegerSoftmax"}, wide ? 8 : 1);
      }
    }
  }
}

TEST(IntegerResize, IsCloseToTheFloatResize) {
  Random random(5);
  for (const Storage& s : storages()) {
    for (const std::int64_t channels : {2, 16, 19}) {
      const Resize layer{.interpolation = Interpolation::Linear, .axes = {1, 2}};
      const auto body = [&](GraphBuilder& b, ValueId x) { return b.add(layer, {x, no_value, b.ints({6, 8})}); };
      if (s.rounding != Rounding::NearestEven) {
        expect_lowered(s, s, s.pick(random, {2, 3, 2, channels}), body, {"IntegerResize"}, 1);
      }
    }
  }
}

TEST(Lookup, ReplacesAnyFunctionOfOneTensor) {
  Random random(6);
  for (const Storage& s : storages()) {
    const Tensor x = s.pick(random, {s.type == DType::Int16 ? 32768 : 301});
    const auto body = [&](GraphBuilder& b, ValueId real) {
      const ValueId gate = s.read(b, s.write(b, b.add(Unary{UnaryOp::Sin}, {real})));
      const ValueId shifted = b.add(Binary{BinaryOp::Add}, {real, b.scalar(0.25)});
      return b.add(Binary{BinaryOp::Mul}, {s.type == DType::Int16 ? real : gate, shifted});
    };
    if (s.type != DType::Int16 || s.rounding == Rounding::NearestEven) {
      expect_lowered(s, s.scaled(1.3F), x, body, {"Lookup"}, 1);
    }
  }
}

TEST(Lookup, ChangesTheTypeOrVanishes) {
  Random random(7);
  const Storage bytes{DType::UInt8, Rounding::NearestEven, {0.5F, 0}};
  const Storage signed_bytes{DType::Int8, Rounding::NearestEven, {0.5F, -128}};
  const Tensor x = bytes.pick(random, {77});
  expect_lowered(bytes, signed_bytes, x, just(Unary{}), {"Lookup"}, 0);
  expect_lowered(bytes, storages()[2], x, just(Unary{}), {"Lookup"}, 0);
  expect_lowered(bytes, bytes, x, just(Unary::relu()), {}, 0);
}

TEST(IntegerMovement, LetsAProductMeetItsDequantize) {
  Random random(9);
  const Storage s = storages()[0];
  const auto body = [&](GraphBuilder& b, ValueId real) {
    return b.add(Dense{}, {b.add(Transpose{}, {real}), s.read(b, b.constant(s.pick(random, {3, 4})))});
  };
  expect_lowered(s, s.scaled(9), s.pick(random, {4, 6}), body, {"Transpose", "IntegerDense"}, 1);
}

TEST(IntegerMovement, MovesStoredIntegersAndRescalesParts) {
  Random random(8);
  for (const Storage& s : storages()) {
    const Tensor x = s.pick(random, {4, 6});
    const auto moves = [&](GraphBuilder& b, ValueId real) {
      const std::vector<ValueId> halves = b.add_multi(Split{1}, {b.add(Pad{}, {real, b.ints({1, 0, 0, 2})})}, 2);
      return b.add(Concat{0}, {halves[1], halves[0]});
    };
    expect_lowered(s, s, x, moves, {"Pad", "Split", "Concat"}, 0);
    const auto joins = [&](GraphBuilder& b, ValueId real) {
      const ValueId other = s.scaled(2).read(b, s.write(b, real));
      return b.add(Concat{1}, {real, other, b.constant({4, 1}, std::vector{1.0F, 2.0F, -1.0F, 0.0F})});
    };
    if (s.type != DType::Int16) {
      expect_lowered(s, s, x, joins, {"Lookup", "Concat"}, 0);
    }
  }
}

}  // namespace inlay::test::integer_maps
