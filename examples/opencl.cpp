// Runs a model on an OpenCL device, and on the CPU whatever that cannot run:
//   inlay convert examples/fashion/model.onnx -o model.inlay
//   g++ -std=c++20 -O2 -I include examples/opencl.cpp -o opencl -ldl && ./opencl
#include <algorithm>
#include <cstdio>
#include <inlay/backends/opencl.hpp>

#include "fashion/trousers.hpp"

int main() {
  using Backend = inlay::Fallback<inlay::GpuCl, inlay::CpuNative>;
  auto net = inlay::Network<Backend>::load("model.inlay", {}, {.cache_folder = "opencl-cache"}).value();
  std::printf("device: %s\n", net.device() ? net.device()->name.c_str() : "none");
  for (const inlay::Placement& layer : net.placement()) {
    std::printf("%s: %s%s\n", layer.layer, layer.on_device ? "on the device" : "on the CPU: ", layer.reason.c_str());
  }

  draw_trousers(net.input<float>("image").value());
  net.run().value();
  auto scores = net.output<float>(0).value();
  std::printf("class %td\n", std::ranges::max_element(scores) - scores.begin());
}
