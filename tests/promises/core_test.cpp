// Release 1.0's values, tensors and graphs, used as a program would use them. Add to this file, and change nothing.
#include <gtest/gtest.h>

#include "inlay/inlay.hpp"

namespace inlay::test::promises {

static_assert(version_major >= 1 && version_minor >= 0 && version_patch >= 0);
static_assert(max_rank >= 8 && max_extent >= 0x7fffffff && dynamic == -1 && buffer_alignment >= 64);
static_assert(Element<Half> && NamedEnum<DType> && dtype_of<float> == DType::Float32 && size_of(DType::Int16) == 2);
static_assert(is_float(DType::Float16) && is_integer(DType::Int8) && is_signed_integer(DType::Int8) &&
              is_unsigned_integer(DType::UInt8));

Result<int> half_of(int number) {
  if (number % 2 != 0) {
    return Error(ErrorCode::WrongArgument, "odd");
  }
  return number / 2;
}

Status divides_by_four(int number) {
  INLAY_TRY_ASSIGN(const int half, half_of(number));
  INLAY_TRY(half_of(half));
  return {};
}

TEST(Promised, Results) {
  EXPECT_EQ(half_of(4).value() + *half_of(2), 3);
  EXPECT_TRUE(divides_by_four(8).ok());
  const Status failed = divides_by_four(6);
  ASSERT_FALSE(failed);
  EXPECT_EQ(failed.error().code(), ErrorCode::WrongArgument);
  EXPECT_EQ(failed.error().message(), failed.error().what());
  EXPECT_THROW(failed.value(), Error);
}

TEST(Promised, ListsAndShapes) {
  Dims list = Dims::filled(2, 3);
  list.push_back(4);
  list.append(Ints{5, 6}, 1, 2);
  list.pop_back();
  EXPECT_EQ(to_string(list), "[3, 3, 4]");
  EXPECT_EQ(list.back() + list[0] + *list.data() + list.at_or(3, 10), 20);
  EXPECT_EQ(list.end() - list.begin(), 3);
  EXPECT_FALSE(list.empty() || list.overflowed() || list.size() > IntList<4>::capacity);

  const Shape shape(list);
  EXPECT_TRUE(shape.ranked() && shape.is_static() && shape.agrees_with(Shape::of_rank(shape.rank())));
  EXPECT_EQ(shape.product(1), 12);
  EXPECT_EQ(shape.count(0, 2), 9U);
  EXPECT_EQ(to_string(Shape{1, dynamic}) + to_string(Shape::unranked()), "[1, ?][...]");
  EXPECT_EQ(resolve_axis(-1, 3).value(), 2U);
}

TEST(Promised, Tensors) {
  const TensorInfo info{.type = DType::Int8, .shape = {2}, .quantization = {.scale = 0.5F, .zero_point = 1}};
  EXPECT_TRUE(info.quantization);
  EXPECT_EQ(info.count() + info.bytes(), 4U);
  EXPECT_EQ(to_string(info), std::string(to_string(DType::Int8)) + "[2]");
  EXPECT_EQ(dequantize(quantize<std::int8_t>(1.4F, info), info), 1.5F);
  EXPECT_EQ(Half(1).bits, 0x3c00);
  EXPECT_EQ(static_cast<float>(Half(0.5F)), 0.5F);

  Tensor made = Tensor::allocate(info, Allocator{}).value();
  std::fill_n(made.mutable_data<std::int8_t>(), made.size(), 3);
  EXPECT_EQ(Tensor::copy(info, made.bytes())->integer(1), 3);
  EXPECT_EQ(Tensor::borrow(made.info(), made.bytes())->data(), made.data());
  EXPECT_EQ(made.reshaped({1, 2})->shape(), (Shape{1, 2}));
  EXPECT_EQ(made.converted(DType::Float64)->real(0), 3.0);
  EXPECT_EQ(made.type(), DType::Int8);
  EXPECT_FALSE(Tensor());

  const Tensor pair = Tensor::of<float>({2}, {1, 2}).value();
  const TensorView<const float> view = pair.view<float>().value();
  const TensorView<const float>::value_type sum = view[0] + *view.begin() + *(view.end() - 1) + *view.data();
  EXPECT_EQ(sum, 5);
  EXPECT_EQ(std::span<const float>(pair.view<float>().value()).size(), view.size());
  EXPECT_EQ(view.shape(), pair.shape());
}

TEST(Promised, Graphs) {
  const Limits limits{.file_bytes = 1 << 20,
                      .tensor_bytes = 1 << 20,
                      .weight_bytes = 1 << 20,
                      .arena_bytes = 1 << 20,
                      .folded_bytes = 1 << 20,
                      .nodes = 10,
                      .subgraph_depth = 2,
                      .loop_trips = 5};
  GraphBuilder b(limits);
  const ValueId x = b.input("x", {DType::Float32, {1, 2, 3}});
  const ValueId total = b.state(Tensor::of<float>({1}, {0}));
  b.label_nodes("turn");
  const ValueId y = b.add(Transpose::to_channels_last(3), {x});
  b.name(y, "inner");
  b.output("y", b.add(Transpose::to_channels_first(3), std::vector{y}));
  EXPECT_EQ(b.info(y), (TensorInfo{b.type(x), b.shape(y)}));
  EXPECT_EQ(b.limits().nodes, 10U);
  EXPECT_TRUE(b.status());

  Graph graph = b.build().value();
  const Value& inner = graph.values[y];
  EXPECT_TRUE(inner.name == "inner" && inner.info.shape == (Shape{1, 3, 2}) && !inner.constant && !inner.partial);
  const Port& port = graph.inputs[0];
  EXPECT_TRUE(port.name == "x" && port.id == 0 && port.value == x && !port.quantization && !port.initial_shape);
  const State& state = graph.states[0];
  EXPECT_TRUE(state.current == total && state.next == total && graph.values[state.initial].constant);
  Node& node = graph.nodes[0];
  EXPECT_TRUE(node.name == "turn" && node.inputs[0] == x && node.input(1) == no_value && node.subgraphs.empty());
  EXPECT_EQ(graph.nodes[1].outputs[0], graph.outputs[0].value);
  EXPECT_TRUE(node.op.is<Transpose>() && node.op.layer() == node.op.get_if<Transpose>());
  EXPECT_EQ(to_string(node.op), "Transpose(order=[0, 2, 1])");

  b.fail(Error(ErrorCode::Unsupported, "mine"));
  EXPECT_EQ(b.build().error().message(), "mine");
}

static_assert(Binary{BinaryOp::Less}.compares() && Recurrent{}.directions() == 1 && Recurrent{}.gates() == 4);
static_assert(IntegerOutput{}.lowest() == -128 && IntegerOutput{}.highest() == 127);

}  // namespace inlay::test::promises
