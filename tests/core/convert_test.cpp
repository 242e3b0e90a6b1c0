#include "inlay/core/convert.hpp"

#include <cmath>

#include "support/harness.hpp"

namespace inlay::test::convert {

TEST(Half, EveryValueSurvivesFloat) {
  for (std::uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto half = std::bit_cast<Half>(static_cast<std::uint16_t>(bits));
    const int exponent = static_cast<int>(bits >> 10) & 31;
    const double sign = bits >= 0x8000 ? -1 : 1;
    if (exponent == 31) {
      ASSERT_EQ(std::isnan(static_cast<float>(half)), (bits & 1023) != 0);
      continue;
    }
    const double defined = sign * std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    ASSERT_EQ(static_cast<float>(half), defined);
    ASSERT_EQ(Half(static_cast<float>(half)).bits, bits);
  }
}

TEST(Half, TiesGoToEven) {
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const auto next = static_cast<std::uint16_t>(bits + 1);
    const float middle =
        (static_cast<float>(std::bit_cast<Half>(bits)) + static_cast<float>(std::bit_cast<Half>(next))) / 2;
    ASSERT_EQ(Half(middle).bits, bits % 2 == 0 ? bits : next);
    ASSERT_EQ(Half(std::nextafter(middle, 0.0F)).bits, bits);
  }
  EXPECT_EQ(Half(65520.0F).bits, 0x7c00);
}

TEST(Convert, FloatsSaturateIntoIntegers) {
  const Tensor source = floats({5}, {-1e30, -1.9, std::nan(""), 1.9, 1e30});
  EXPECT_TRUE(near(source.converted(DType::Int8).value(), Tensor::of<std::int8_t>({5}, {-128, -1, 0, 1, 127}).value()));
  EXPECT_TRUE(near(source.converted(DType::UInt8).value(), Tensor::of<std::uint8_t>({5}, {0, 0, 0, 1, 255}).value()));
  EXPECT_EQ(source.converted(DType::Int64).value().integer(4), std::numeric_limits<std::int64_t>::max());
}

TEST(Convert, QuantizesByABindingsInfo) {
  const TensorInfo info{DType::Int8, {1}, {0.5F, -3}};
  EXPECT_EQ(quantize<std::int8_t>(1.25F, info), 0);
  EXPECT_EQ(quantize<std::int8_t>(-1.25F, info), -6);
  EXPECT_EQ(quantize<std::int8_t>(1000, info), 127);
  EXPECT_EQ(dequantize(7, info), 5);
}

}  // namespace inlay::test::convert
