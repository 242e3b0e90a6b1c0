#include <algorithm>
#include <cstdio>
#include <inlay/compiled.hpp>

#include "../app/trousers.hpp"

int main() {
  auto net = inlay::Network<inlay::CpuAny>::load("model.inlay").value();
  draw_trousers(net.input<float>("image").value().data());
  net.run().value();
  auto scores = net.output<float>(0).value();
  std::printf("class %td on %s\n", std::ranges::max_element(scores) - scores.begin(), net.target());
}
