#include <gtest/gtest.h>

#include <set>
#include <string>

#include "backends/cortex_m_trials.hpp"

namespace inlay::test::cortex_m {

TEST(CortexM, EqualsTheReferenceWithAndWithoutOverlap) {
  std::set<std::string> kernels;
  for (std::uint32_t seed = 0; seed < 1500; ++seed) {
    const char* kernel = Trial(seed).compare();
    ASSERT_NE(kernel, nullptr) << "seed " << seed;
    kernels.insert(kernel);
  }
  EXPECT_EQ(kernels, (std::set<std::string>{"column", "depthwise", "direct", "gate", "pairs", "plain", "pool", "quads",
                                            "vector", "whole"}));
}

TEST(CortexM, SigmoidAndTanhAreExact) { EXPECT_TRUE(gates_equal_their_definitions()); }

}  // namespace inlay::test::cortex_m
