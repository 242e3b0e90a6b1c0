// Eigen's matrices as inputs and outputs, and tensors as Eigen maps, with no copy:
//   inlay convert examples/fashion/model.onnx -o model.inlay
//   g++ -std=c++20 -O2 -I include -isystem /usr/include/eigen3 examples/eigen.cpp -o eigen && ./eigen
#include <cstdio>
#include <inlay/inlay.hpp>
#include <inlay/interop/eigen.hpp>

int main() {
  auto net = inlay::Network<inlay::CpuNative>::load("model.inlay").value();
  Eigen::Index best = 0;

  // The network's memory, seen through Eigen: two upright bars, which look like trousers.
  auto image = inlay::eigen_matrix(net.input<float>("image").value()).value();
  image.middleCols(9, 4).setConstant(0.8F);
  image.middleCols(15, 4).setConstant(0.8F);
  net.run().value();
  inlay::eigen_vector(net.output<float>(0).value()).maxCoeff(&best);
  std::printf("mapped: class %td\n", best);

  // Eigen's memory, used by the network. A matrix must be row-major.
  const Eigen::Matrix<float, 28, 28, Eigen::RowMajor> picture = image;
  Eigen::VectorXf scores = Eigen::VectorXf::Zero(10);
  net.bind_input("image", inlay::view_of(picture, {1, 1, 28, 28}).value()).value();
  net.bind_output(0, inlay::view_of(scores, {1, 10}).value()).value();
  net.run().value();
  scores.maxCoeff(&best);
  std::printf("bound: class %td\n", best);
}
