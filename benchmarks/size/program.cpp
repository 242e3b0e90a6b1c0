// Loads a .inlay file and runs it. measure.sh compiles this with each list of layers.
#include <inlay/inlay.hpp>

using MobileNetV2Layers = inlay::LayerList<inlay::Conv, inlay::Dense, inlay::Reduce, inlay::Reshape, inlay::Transpose>;

int main(int count, char** arguments) {
  auto net = inlay::Network<inlay::CpuNative, LAYERS>::load(arguments[count - 1]);
  const inlay::Status status = net ? net->run() : net.error();
  std::puts(status ? "ran" : status.error().message().c_str());
  return status ? 0 : 1;
}
