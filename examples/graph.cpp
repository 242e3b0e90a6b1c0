// A graph built by hand: it finds the upright edges in a picture of any size.
#include <algorithm>
#include <cstdio>
#include <inlay/inlay.hpp>
#include <vector>

inlay::Result<inlay::Graph> edge_finder() {
  inlay::GraphBuilder b;
  // Spatial layers are channels-last: [batch, height, width, channels].
  const auto picture = b.input("picture", {inlay::DType::Float32, {1, inlay::dynamic, inlay::dynamic, 1}});
  // Sobel's filter, as [outputs, height, width, channels].
  const auto sobel = b.constant<float>({1, 3, 3, 1}, {-1, 0, 1, -2, 0, 2, -1, 0, 1});
  const auto slope = b.add(inlay::Conv{}, {picture, sobel});
  b.output("edges", b.add(inlay::Unary{inlay::UnaryOp::Abs}, {slope}));
  return b.build();  // The first mistake above, if there was one, comes out here.
}

int main() {
  auto net = inlay::Network<inlay::CpuNative>::create(edge_finder()).value();

  const std::vector<float> pixels{0, 0, 0, 1, 1, 1, 0, 0,  //
                                  0, 0, 0, 1, 1, 1, 0, 0,  //
                                  0, 0, 0, 1, 1, 1, 0, 0};
  net.reshape("picture", {1, 3, 8, 1}).value();
  std::ranges::copy(pixels, net.input<float>("picture").value().begin());
  net.run().value();

  const auto edges = net.output<float>("edges").value();
  std::printf("edges %s:", to_string(edges.shape()).c_str());
  for (const float strength : edges) {
    std::printf(" %g", strength);
  }
  std::printf("\n");
}
