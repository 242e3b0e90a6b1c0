// Runs a model on an OpenCL device, and on the CPU whatever that cannot run:
//   inlay convert examples/fashion/model.onnx -o model.inlay
//   g++ -std=c++20 -O2 -I include examples/opencl.cpp -o opencl -ldl && ./opencl
#include <algorithm>
#include <cstdio>
#include <inlay/backends/opencl.hpp>

int main() {
  using Backend = inlay::Fallback<inlay::GpuCl, inlay::CpuNative>;
  auto net = inlay::Network<Backend>::load("model.inlay", {}, {.cache_folder = "opencl-cache"}).value();
  std::printf("device: %s\n", net.device() ? net.device()->name.c_str() : "none");
  for (const inlay::Placement& layer : net.placement()) {
    if (!layer.on_device) {
      std::printf("%s '%s' runs on the CPU: %s\n", layer.layer, layer.node.c_str(), layer.reason.c_str());
    }
  }

  // Two upright bars, which look like trousers.
  auto image = net.input<float>("image").value();
  for (std::size_t i = 0; i < image.size(); ++i) {
    image[i] = (i % 28 >= 9 && i % 28 < 13) || (i % 28 >= 15 && i % 28 < 19) ? 0.8F : 0;
  }
  net.run().value();
  auto scores = net.output<float>(0).value();
  std::printf("class %td\n", std::ranges::max_element(scores) - scores.begin());
}
