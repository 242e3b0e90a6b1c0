#include "inlay/backends/cortex_m.hpp"
#include "inlay/runtime/network.hpp"
#include "support/harness.hpp"

namespace inlay::test::whole_numbers {

Result<Tensor> on_cortex_m(const Op& op, const std::vector<Tensor>& operands) {
  const Graph graph = make_graph(
      operands, [&](GraphBuilder& b, const std::vector<ValueId>& inputs) { return std::vector{b.add(op, inputs)}; });
  INLAY_TRY_ASSIGN(auto net, Network<CortexM, LayerList<Binary, Cast>>::create(graph));
  for (std::size_t i = 0; i < operands.size(); ++i) {
    INLAY_TRY(net.set_input(i, operands[i]));
  }
  INLAY_TRY(net.run());
  INLAY_TRY_ASSIGN(const Tensor result, net.output_tensor(0));
  return Tensor::copy(result.info(), result.bytes());
}

void expect_as_reference(const Op& op, const std::vector<Tensor>& operands) {
  const Tensor got = on_cortex_m(op, operands).value();
  const Tensor want = run_layer(op, operands).value().outputs[0];
  EXPECT_EQ(got.info(), want.info());
  EXPECT_TRUE(std::ranges::equal(got.bytes(), want.bytes()))
      << to_string(op) << " on " << to_string(operands[0].info());
}

TEST(CortexM, Int32ArithmeticEqualsTheReference) {
  const Tensor a = tensor_of(DType::Int32, {2, 3}, {INT32_MIN, INT32_MAX, -7, 7, 100000, -1});
  const Tensor b = tensor_of(DType::Int32, {2, 3}, {-1, INT32_MAX, 2, -2, 100000, INT32_MIN});
  const Tensor one = tensor_of(DType::Int32, {}, {-3});
  const Tensor row = tensor_of(DType::Int32, {3}, {5, -6, 7});
  using enum BinaryOp;
  for (const BinaryOp op : {Add, Sub, Mul, Div, Min, Max, FloorDiv}) {
    for (const std::vector<Tensor>& operands : {std::vector{a, b}, {a, one}, {one, b}, {one, one}, {a, row}}) {
      expect_as_reference(Binary{op}, operands);
    }
  }
  expect_as_reference(Binary{Add, Unary::relu()}, {a, one});
  EXPECT_TRUE(fails_with(on_cortex_m(Binary{Div}, {a, tensor_of(DType::Int32, {}, {0})}), {"division by zero"}));
}

TEST(CortexM, IntegerCastsEqualTheReference) {
  const Tensor numbers = ints({0, 1, -1, 127, 128, -129, 40000, -40000, 0x1234'5678'9abc'def0, INT64_MIN});
  using enum DType;
  const auto types = {Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Bool, Float32};
  for (const DType from : types) {
    for (const DType to : types) {
      expect_as_reference(Cast{to}, {numbers.converted(from).value()});
    }
  }
}

}  // namespace inlay::test::whole_numbers
