// Precision, threads for boards, and cancelling. Add to this file, and change nothing.
#include <gtest/gtest.h>

#include "inlay/compiled.hpp"
#include "inlay/inlay.hpp"

namespace inlay::test::promises {

TEST(Promised, PrecisionThreadsAndCancelling) {
  GraphBuilder b;
  const ValueId y = b.add(Unary{UnaryOp::Affine, 2, 1}, {b.input("x", {DType::Float32, {1}})});
  b.name(y, "y");
  b.output("y", y);
  ThreadPool pool(ThreadOptions{.threads = 0, .pin = false});
  const NetworkOptions options{
      .executor = &pool, .target = "emulated-half", .precision = Precision::Float16, .float32_layers = {"y"}};
  Context net = create_network("any", b.build(), options).value();
  const Precision precision = net.precision();
  EXPECT_EQ(to_string(precision), "float16");
  EXPECT_EQ(to_string(Precision::Float32), "float32");

  std::atomic<bool> cancelled{true};
  EXPECT_EQ(net.run_unless(cancelled).error().code(), ErrorCode::Cancelled);
  cancelled = false;
  EXPECT_TRUE(net.run_unless(cancelled).ok());
}

TEST(Promised, BFloat16) {
  static_assert(dtype_of<BFloat16> == DType::BFloat16 && static_cast<int>(DType::BFloat16) == 12);
  static_assert(BFloat16(2.0F).bits == 0x4000 && static_cast<float>(BFloat16()) == 0);
  static_assert(Cast{.to = DType::BFloat16, .may_stay_wide = true}.may_stay_wide);
  EXPECT_EQ(to_string(DType::BFloat16), "bfloat16");
}

}  // namespace inlay::test::promises
