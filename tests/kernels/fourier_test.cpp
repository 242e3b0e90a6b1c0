#include "inlay/layers/numerical.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::fourier {

using namespace agreement;

TEST(Fourier, MatchesATransformWorkedByHand) {
  expect_layer(Fourier{}, {floats({4, 2}, {1, 0, 2, 0, 3, 0, 4, 0})}, {floats({4, 2}, {10, 0, -2, 2, -2, 0, -2, -2})},
               1e-6);
}

TEST(Fourier, ALargePrimeFactorBecomesAConvolution) {
  Random random(1);
  for (const auto& [length, kernel] : {std::pair(1, "stockham"),
                                       {2, "stockham"},
                                       {97, "stockham"},
                                       {360, "stockham"},
                                       {509, "bluestein"},
                                       {521, "bluestein"},
                                       {2 * 503, "bluestein"}}) {
    for (const bool inverse : {false, true}) {
      expect_agreement(Fourier{inverse}, {random_tensor(random, {2, length, 2}, DType::Float64)}, {kernel, 1e-11});
    }
  }
}

}  // namespace inlay::test::fourier
