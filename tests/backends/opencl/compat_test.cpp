#define INLAY_COMPAT_OPENCL
#include "compat/kernels.hpp"
// The rest come after it.
#include "compat/networks.hpp"
#include "support/scratch_folder.hpp"
#include "trial.hpp"

namespace inlay_compat_test::gpu_acc {

using namespace networks;
using OpenClCompat = inlay::test::opencl::OnDevice;

/// y = 2 * x + 1, and then perhaps the place of the largest, which has no kernel on the device.
void sketch(Sketch& s, bool ranks) {
  IOutputSlot* y = s.Infer(s.net->AddActivationLayer({ActivationFunction::Linear, 2, 1}), {s.In(Floats({2}))});
  s.Out(ranks ? Sketch::Link(s.net->AddArgMinMaxLayer({}, "rank"), {y}, {{1}, DataType::Signed32}) : y);
}

TEST_F(OpenClCompat, GpuAccRunsAndCaches) {
  const inlay::test::ScratchFolder folder;
  IRuntime::CreationOptions creation;
  creation.m_BackendOptions = {{"GpuAcc", {{"TuningLevel", 1}, {"TuningFile", folder.path("tuning")}}}};
  const IRuntimePtr runtime = IRuntime::Create(creation);
  Sketch s;
  sketch(s, false);
  NetworkId id = 0;
  ASSERT_EQ(runtime->LoadNetwork(id, Optimize(*s.net, {Compute::GpuAcc}, runtime->GetDeviceSpec())), Status::Success);
  std::vector<float> x{3, -4};
  std::vector<float> y(2);
  runtime->EnqueueWorkload(id, {{10, ConstTensor(Floats({2}), x.data())}}, {{-3, Tensor(Floats({2}), y.data())}});
  EXPECT_EQ(y, (std::vector<float>{7, -7}));
  EXPECT_FALSE(std::filesystem::is_empty(folder.path("tuning.inlay-cache")));
}

TEST_F(OpenClCompat, GpuAccFallsBackOnlyToAListedBackendAndSaysSo) {
  Sketch s;
  sketch(s, true);
  std::vector<std::string> messages;
  const Optional<std::vector<std::string>&> sink(messages);
  EXPECT_THROW(Optimize(*s.net, {Compute::GpuAcc}, IDeviceSpec(), OptimizerOptions(), sink), InvalidArgumentException);
  EXPECT_NE(messages.at(0).find("ArgReduce node 'rank'"), std::string::npos) << messages[0];
  Optimize(*s.net, {Compute::GpuAcc, Compute::CpuRef}, IDeviceSpec(), OptimizerOptions(), sink);
  EXPECT_NE(messages.at(2).find("'rank' runs on CpuRef"), std::string::npos) << messages[2];
}

}  // namespace inlay_compat_test::gpu_acc
