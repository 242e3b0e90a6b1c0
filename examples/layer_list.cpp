// Compiles only the kernels that one model needs, for a smaller program and a quicker build:
//   inlay convert examples/fashion/model.onnx -o model.inlay
//   inlay inspect model.inlay      # prints the list below
#include <algorithm>
#include <cstdio>
#include <inlay/inlay.hpp>

#include "fashion/trousers.hpp"

using FashionLayers =
    inlay::LayerList<inlay::Conv, inlay::Dense, inlay::Flatten, inlay::Reshape, inlay::Softmax, inlay::Transpose>;

int main(int argc, char** argv) {
  auto net = inlay::Network<inlay::CpuNative, FashionLayers>::load(argc > 1 ? argv[1] : "model.inlay");
  if (!net) {
    // For a model that needs other layers, the message names them all.
    std::fprintf(stderr, "%s\n", net.error().what());
    return 1;
  }
  draw_trousers(net->input<float>("image").value());
  net->run().value();
  const auto scores = net->output<float>(0).value();
  std::printf("class %td\n", std::ranges::max_element(scores) - scores.begin());
}
