// Release 1.0's OpenCL interface, used as a program would use it. Add to this file, and change nothing.
#include "trial.hpp"

namespace inlay::test::opencl::promises {

using PromisedOpenCl = OnDevice;

TEST_F(PromisedOpenCl, Networks) {
  const OpenClDevice first = opencl_devices().value().at(0);
  EXPECT_FALSE(first.name.empty() || first.platform.empty() || first.driver_version.empty() || first.memory_bytes == 0);

  GraphBuilder b;
  b.label_nodes("rectify");
  b.output("y", b.add(Unary::relu(), {b.input("x", {DType::Float32, {2}})}));
  const Graph graph = b.build().value();
  const OpenClOptions options{.device = "0", .half_storage = false, .cache_folder = "", .tune = false, .min_work = 0};
  using Few = LayerList<Unary, Accumulate>;
  auto net = Network<Fallback<GpuCl, CpuNative>, Few>::create(graph, {}, options).value();
  const Placement& placed = net.placement()[0];
  EXPECT_TRUE(placed.node == "rectify" && placed.layer == std::string("Unary") && placed.on_device);
  EXPECT_EQ(placed.reason, "");
  EXPECT_EQ(net.device().value().is_gpu, first.is_gpu);
  EXPECT_TRUE(net.run() && net.device_bytes() > 0);
  EXPECT_EQ((Network<GpuCl, Few>::load("missing.inlay", {}, options).error().code()), ErrorCode::Io);
}

}  // namespace inlay::test::opencl::promises
