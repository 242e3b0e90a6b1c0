// A program written for Arm NN 20.08. Porting it changes only the compiler's line:
//   g++ examples/armnn_port.cpp -larmnn                                              # Arm NN
//   g++ -std=c++20 -O2 -I include -I include/inlay/compat examples/armnn_port.cpp    # inlay; in CMake, inlay::armnn
#include <armnn/ArmNN.hpp>
#include <cstdio>
#include <vector>

int main() {
  const armnn::TensorInfo input_info({1, 3}, armnn::DataType::Float32);
  const armnn::TensorInfo output_info({1, 2}, armnn::DataType::Float32);
  const std::vector<float> weights{1, 10, 2, 20, 3, 30};

  const armnn::INetworkPtr network = armnn::INetwork::Create();
  armnn::IConnectableLayer* input = network->AddInputLayer(0);
  armnn::IConnectableLayer* dense = network->AddFullyConnectedLayer(
      armnn::FullyConnectedDescriptor(),
      armnn::ConstTensor(armnn::TensorInfo({3, 2}, armnn::DataType::Float32), weights), armnn::EmptyOptional());
  armnn::IConnectableLayer* output = network->AddOutputLayer(0);
  input->GetOutputSlot(0).Connect(dense->GetInputSlot(0));
  input->GetOutputSlot(0).SetTensorInfo(input_info);
  dense->GetOutputSlot(0).Connect(output->GetInputSlot(0));
  dense->GetOutputSlot(0).SetTensorInfo(output_info);

  const armnn::IRuntimePtr runtime = armnn::IRuntime::Create(armnn::IRuntime::CreationOptions());
  const std::vector<armnn::BackendId> backends{armnn::Compute::CpuAcc, armnn::Compute::CpuRef};
  armnn::NetworkId id = 0;
  if (runtime->LoadNetwork(id, armnn::Optimize(*network, backends, runtime->GetDeviceSpec())) !=
      armnn::Status::Success) {
    return 1;
  }

  const std::vector<float> x{1, 2, 3};
  std::vector<float> y(2);
  if (runtime->EnqueueWorkload(id, {{0, armnn::ConstTensor(input_info, x)}},
                               {{0, armnn::Tensor(output_info, y.data())}}) != armnn::Status::Success) {
    return 1;
  }
  std::printf("y: %g %g\n", y[0], y[1]);
}
