// Built for 256-bit SVE, and run by CI on several processors: `sve_length runs` or `sve_length refuses`.
#include <cstdio>
#include <string_view>

#include "inlay/graph/builder.hpp"
#include "inlay/inlay.hpp"

using Net = inlay::Network<inlay::CpuNative, inlay::LayerList<inlay::Unary>>;
static_assert(std::is_same_v<inlay::CpuNative, inlay::CpuSve<256>>);

namespace {

/// Apart, so that none of its code runs at the wrong length.
[[gnu::noinline]] bool negates() {
  inlay::GraphBuilder b;
  b.output("y", b.add(inlay::Unary{inlay::UnaryOp::Neg}, {b.input("x", {inlay::DType::Float32, {19}})}));
  Net net = Net::create(b.build(), {.optimize = false}).value();
  net.input<float>(0).value()[18] = 3;
  net.run().value();
  return net.output<float>(0).value()[18] == -3;
}

/// The check must come before any reading, since the reader too is compiled for the one length.
[[gnu::noinline]] bool refuses() {
  const inlay::Result<Net> net = Net::load("any.inlay");
  if (net.ok()) {
    return false;
  }
  std::puts(net.error().what());
  return net.error().code() == inlay::ErrorCode::Device &&
         std::string_view(net.error().what()).find("SVE with 256-bit vectors") != std::string_view::npos;
}

}  // namespace

int main(int argc, char** argv) {
  return argc == 2 && (std::string_view(argv[1]) == "runs" ? negates() : refuses()) ? 0 : 1;
}
