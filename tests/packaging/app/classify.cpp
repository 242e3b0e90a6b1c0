#include <algorithm>
#include <inlay/inlay.hpp>

#include "trousers.hpp"

using Layers =
    inlay::LayerList<inlay::Conv, inlay::Dense, inlay::Flatten, inlay::Reshape, inlay::Softmax, inlay::Transpose>;

inlay::Result<int> classify(const char* model) {
  auto net = inlay::Network<inlay::CpuNative, Layers>::load(model).value();
  draw_trousers(net.input<float>("image").value().data());
  net.run().value();
  auto scores = net.output<float>(0).value();
  return static_cast<int>(std::ranges::max_element(scores) - scores.begin());
}
