#include "inlay/core/tensor.hpp"

#include "support/harness.hpp"

namespace inlay::test::tensor {

TEST(Shape, PrintsWhatIsUnknown) {
  EXPECT_EQ(to_string(Shape{1, dynamic, 3}), "[1, ?, 3]");
  EXPECT_EQ(to_string(Shape::unranked()), "[...]");
  EXPECT_EQ(to_string(TensorInfo{DType::UInt8, {}}), "uint8[]");
}

TEST(Shape, BroadcastsDynamicExtents) {
  EXPECT_EQ(detail::broadcast({dynamic, 1, dynamic}, {4, 5}).value(), (Shape{dynamic, 4, 5}));
  EXPECT_EQ(detail::broadcast({0, 1}, {1, dynamic}).value(), (Shape{0, dynamic}));
  EXPECT_TRUE(fails_with(detail::broadcast({2, 3}, {4}), {"[2, 3]", "[4]"}));
}

TEST(Tensor, RefusesSizesThatWrapOrDisagree) {
  constexpr std::int64_t huge = std::int64_t{1} << 32;
  EXPECT_TRUE(fails_with(Tensor::copy({DType::Float32, {huge, huge}}, {}), {"too large"}));
  EXPECT_TRUE(fails_with(Tensor::of<float>({2, 2}, {1, 2, 3}), {"16 bytes", "12"}));
  EXPECT_TRUE(fails_with(Tensor::allocate({DType::Int8, {1, 1, 1, 1, 1, 1, 1, 1, 1}}), {"more than 8 axes"}));
  EXPECT_TRUE(fails_with(floats({1}, {1}).view<int>(), {"float32", "int32"}));
}

TEST(Result, ValueThrowsTheError) {
  const Result<int> failed = Error(ErrorCode::Unsupported, "no such thing");
  try {
    static_cast<void>(failed.value());
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::Unsupported);
    EXPECT_STREQ(error.what(), "no such thing");
  }
}

}  // namespace inlay::test::tensor
