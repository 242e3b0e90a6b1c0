// The smallest whole program. It links no library:
//   inlay convert examples/fashion/model.onnx -o model.inlay
//   g++ -std=c++20 -O2 -I include examples/quickstart.cpp -o quickstart && ./quickstart
#include <algorithm>
#include <cstdio>
#include <inlay/inlay.hpp>
#include <vector>

int main() {
  // Two upright bars, which look like trousers.
  std::vector<float> pixels(28 * 28);
  for (std::size_t row = 0; row < 28; ++row) {
    std::fill_n(&pixels[28 * row + 9], 4, 0.8F);
    std::fill_n(&pixels[28 * row + 15], 4, 0.8F);
  }

  auto net = inlay::Network<inlay::CpuNative>::load("model.inlay").value();
  auto image = net.input<float>("image").value();
  std::ranges::copy(pixels, image.begin());
  net.run().value();
  auto scores = net.output<float>(0).value();

  std::printf("class %td\n", std::ranges::max_element(scores) - scores.begin());
}
