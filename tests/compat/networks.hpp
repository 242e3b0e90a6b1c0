// Networks in the calls of Arm NN 20.08. This file compiles against Arm NN itself too, so it keeps to C++17.
#pragma once

#include <armnn/ArmNN.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnSerializer/ISerializer.hpp>
#include <cstring>
#include <deque>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace networks {

using namespace armnn;

inline TensorInfo Floats(const TensorShape& shape) { return {shape, DataType::Float32}; }
inline TensorInfo Bytes(const TensorShape& shape, float scale, int offset) {
  return {shape, DataType::QAsymmU8, scale, offset};
}

/// Floats in [low, low + 2), small int32s, or any bytes.
inline std::vector<char> RandomData(const TensorInfo& info, std::mt19937& random, float low = -1) {
  std::vector<char> data(info.GetNumBytes());
  for (std::size_t i = 0; i < info.GetNumElements(); ++i) {
    const auto number = static_cast<std::int32_t>(random() % 256);
    const float real = low + static_cast<float>(number) / 128;
    if (info.GetDataType() == DataType::Float32) {
      std::memcpy(&data[4 * i], &real, 4);
    } else if (info.GetDataType() == DataType::Signed32) {
      std::memcpy(&data[4 * i], &number, 4);
    } else {
      data[i] = static_cast<char>(number);
    }
  }
  return data;
}

/// Inputs have the binding ids 10, 9, ... and outputs -3, -2, ..., so that no id is a position.
struct Sketch {
  INetworkPtr net = INetwork::Create();
  int inputs = 0;
  int outputs = 0;
  std::mt19937 random{1};
  std::deque<std::vector<char>> storage;

  ConstTensor Weights(const TensorInfo& info, float low = -1) {
    return {info, static_cast<const void*>(storage.emplace_back(RandomData(info, random, low)).data())};
  }

  static IOutputSlot* Link(IConnectableLayer* layer, const std::vector<IOutputSlot*>& from, const TensorInfo& info) {
    for (unsigned int i = 0; i < from.size(); ++i) {
      from[i]->Connect(layer->GetInputSlot(i));
    }
    layer->GetOutputSlot(0).SetTensorInfo(info);
    return &layer->GetOutputSlot(0);
  }

  /// The layer works out its own output shape.
  static IOutputSlot* Infer(IConnectableLayer* layer, const std::vector<IOutputSlot*>& from) {
    std::vector<TensorShape> shapes;
    shapes.reserve(from.size());
    for (const IOutputSlot* slot : from) {
      shapes.push_back(slot->GetTensorInfo().GetShape());
    }
    TensorInfo info = from[0]->GetTensorInfo();
    info.SetShape(layer->InferOutputShapes(shapes).at(0));
    return Link(layer, from, info);
  }

  IOutputSlot* In(const TensorInfo& info) {
    const int i = inputs++;
    return Link(net->AddInputLayer(10 - i, ("in" + std::to_string(i)).c_str()), {}, info);
  }

  void Out(IOutputSlot* slot) {
    const int i = outputs++;
    slot->Connect(net->AddOutputLayer(i - 3, ("out" + std::to_string(i)).c_str())->GetInputSlot(0));
  }
};

template <class Descriptor>
Descriptor Sliding(DataLayout layout, unsigned int stride, unsigned int pad) {
  Descriptor d;
  d.m_StrideX = d.m_StrideY = stride;
  d.m_PadLeft = d.m_PadRight = d.m_PadTop = d.m_PadBottom = pad;
  d.m_DataLayout = layout;
  return d;
}

inline void Classifier(Sketch& s) {
  auto conv = Sliding<Convolution2dDescriptor>(DataLayout::NCHW, 1, 1);
  conv.m_BiasEnabled = true;
  const ConstTensor kernel = s.Weights(Floats({4, 2, 3, 3}));
  IOutputSlot* x = s.In(Floats({1, 2, 7, 7}));
  x = s.Link(s.net->AddConvolution2dLayer(conv, kernel, Optional<ConstTensor>(s.Weights(Floats({4}))), "conv"), {x},
             Floats({1, 4, 7, 7}));
  const ConstTensor mean = s.Weights(Floats({4}));
  const ConstTensor variance = s.Weights(Floats({4}), 2);
  x = s.Infer(s.net->AddBatchNormalizationLayer(BatchNormalizationDescriptor(), mean, variance, mean, variance), {x});
  x = s.Infer(s.net->AddActivationLayer({ActivationFunction::BoundedReLu, 1, -0.5F}), {x});
  auto pool = Sliding<Pooling2dDescriptor>(DataLayout::NCHW, 2, 0);
  pool.m_PoolType = PoolingAlgorithm::Average;
  pool.m_PoolWidth = pool.m_PoolHeight = 2;
  pool.m_OutputShapeRounding = OutputShapeRounding::Ceiling;
  x = s.Infer(s.net->AddPooling2dLayer(pool), {x});
  x = s.Link(s.net->AddFullyConnectedLayer({}, s.Weights(Floats({64, 5})), EmptyOptional(), "dense"), {x},
             Floats({1, 5}));
  SoftmaxDescriptor softmax;
  softmax.m_Beta = 0.25F;
  s.Out(s.Infer(s.net->AddSoftmaxLayer(softmax), {x}));
}

inline void Quantized(Sketch& s) {
  auto depthwise = Sliding<DepthwiseConvolution2dDescriptor>(DataLayout::NHWC, 2, 1);
  depthwise.m_BiasEnabled = true;
  const ConstTensor kernel = s.Weights(Bytes({2, 3, 3, 3}, 0.01F, 120));
  const Optional<ConstTensor> bias = s.Weights({{6}, DataType::Signed32, 0.0002F});
  IOutputSlot* x = s.In(Bytes({1, 6, 6, 3}, 0.02F, 128));
  x = s.Link(s.net->AddDepthwiseConvolution2dLayer(depthwise, kernel, bias), {x}, Bytes({1, 3, 3, 6}, 0.06F, 125));
  IOutputSlot* offset =
      s.Link(s.net->AddConstantLayer(s.Weights(Bytes({1, 1, 1, 6}, 0.01F, 7))), {}, Bytes({1, 1, 1, 6}, 0.01F, 7));
  s.Out(s.Link(s.net->AddAdditionLayer(), {x, offset}, Bytes({1, 3, 3, 6}, 0.08F, 110)));
}

inline void Decoder(Sketch& s) {
  IOutputSlot* x = s.In(Floats({1, 3, 3, 2}));
  IOutputSlot* skip = s.In(Floats({1, 2, 3, 4}));
  const auto up = Sliding<TransposeConvolution2dDescriptor>(DataLayout::NHWC, 2, 1);
  x = s.Link(s.net->AddTransposeConvolution2dLayer(up, s.Weights(Floats({3, 3, 3, 2})), EmptyOptional()), {x},
             Floats({1, 5, 5, 3}));
  ResizeDescriptor resize;
  resize.m_TargetHeight = resize.m_TargetWidth = 5;
  resize.m_Method = ResizeMethod::Bilinear;
  resize.m_DataLayout = DataLayout::NHWC;
  skip = s.Infer(s.net->AddResizeLayer(resize), {s.Infer(s.net->AddPermuteLayer({{0, 3, 1, 2}}), {skip})});
  const std::vector<TensorShape> parts{x->GetTensorInfo().GetShape(), skip->GetTensorInfo().GetShape()};
  x = s.Infer(s.net->AddConcatLayer(CreateDescriptorForConcatenation(parts.begin(), parts.end(), 3)), {x, skip});
  x = s.Link(s.net->AddPadLayer(PadDescriptor({{0, 0}, {1, 0}, {0, 2}, {0, 0}}, 0.5F)), {x}, Floats({1, 6, 7, 5}));
  s.Out(s.Link(s.net->AddMeanLayer(MeanDescriptor({1}, false)), {x}, Floats({1, 7, 5})));
}

inline void Splitting(Sketch& s) {
  ViewsDescriptor views(2, 2);
  for (unsigned int view = 0; view < 2; ++view) {
    views.SetViewOriginCoord(view, 1, 2 * view);
    views.SetViewSize(view, 0, 3);
    views.SetViewSize(view, 1, 2 + view);
  }
  IOutputSlot* x = s.Link(s.net->AddStridedSliceLayer(StridedSliceDescriptor({4, 1}, {1, 10}, {-1, 2})),
                          {s.In(Floats({5, 10}))}, Floats({3, 5}));
  IConnectableLayer* splitter = s.net->AddSplitterLayer(views);
  s.Out(s.Link(splitter, {x}, Floats({3, 2})));
  splitter->GetOutputSlot(1).SetTensorInfo(Floats({3, 3}));
  s.Out(&splitter->GetOutputSlot(1));
}

inline void Recurrent(Sketch& s) {
  LstmDescriptor d;
  d.m_ActivationFunc = 4;
  d.m_PeepholeEnabled = true;
  LstmInputParams p;
  std::deque<ConstTensor> tensors;
  const auto fill = [&](const TensorShape& shape, std::initializer_list<const ConstTensor**> members) {
    for (const ConstTensor** member : members) {
      *member = &tensors.emplace_back(s.Weights(Floats(shape)));
    }
  };
  fill({4, 3}, {&p.m_InputToForgetWeights, &p.m_InputToCellWeights, &p.m_InputToOutputWeights});
  fill({4, 4}, {&p.m_RecurrentToForgetWeights, &p.m_RecurrentToCellWeights, &p.m_RecurrentToOutputWeights});
  fill({4},
       {&p.m_ForgetGateBias, &p.m_CellBias, &p.m_OutputGateBias, &p.m_CellToForgetWeights, &p.m_CellToOutputWeights});
  IConnectableLayer* lstm = s.net->AddLstmLayer(d, p);
  s.Link(lstm, {s.In(Floats({2, 3})), s.In(Floats({2, 4})), s.In(Floats({2, 4}))}, Floats({2, 12}));
  for (unsigned int slot = 1; slot < 4; ++slot) {
    lstm->GetOutputSlot(slot).SetTensorInfo(Floats({2, 4}));
    s.Out(&lstm->GetOutputSlot(slot));
  }
}

inline std::map<std::string, void (*)(Sketch&)> All() {
  return {{"classifier", Classifier},
          {"quantized", Quantized},
          {"decoder", Decoder},
          {"splitting", Splitting},
          {"recurrent", Recurrent}};
}

inline std::string Serialized(const INetwork& network) {
  const auto serializer = armnnSerializer::ISerializer::Create();
  serializer->Serialize(network);
  std::ostringstream stream;
  serializer->SaveSerializedToStream(stream);
  return stream.str();
}

inline INetworkPtr Deserialized(const std::string& bytes) {
  std::istringstream stream(bytes);
  return armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(stream);
}

/// Every output's elements, as stored, for seeded inputs. `network` has the bindings of `sketch`.
inline std::vector<float> Run(const INetwork& network, const Sketch& sketch) {
  const IRuntimePtr runtime = IRuntime::Create(IRuntime::CreationOptions());
  NetworkId id = 0;
  if (runtime->LoadNetwork(id, Optimize(network, {Compute::CpuAcc, Compute::CpuRef}, runtime->GetDeviceSpec())) !=
      Status::Success) {
    throw Exception("the network did not load");
  }
  std::mt19937 random(2);
  std::deque<std::vector<char>> buffers;
  InputTensors inputs;
  OutputTensors outputs;
  for (int i = 0; i < sketch.inputs; ++i) {
    const TensorInfo info = runtime->GetInputTensorInfo(id, 10 - i);
    inputs.emplace_back(10 - i, ConstTensor(info, buffers.emplace_back(RandomData(info, random))));
  }
  for (int i = 0; i < sketch.outputs; ++i) {
    const TensorInfo info = runtime->GetOutputTensorInfo(id, i - 3);
    outputs.emplace_back(i - 3, Tensor(info, buffers.emplace_back(info.GetNumBytes()).data()));
  }
  runtime->EnqueueWorkload(id, inputs, outputs);
  runtime->UnloadNetwork(id);
  std::vector<float> results;
  for (const auto& [binding, tensor] : outputs) {
    const void* data = tensor.GetMemoryArea();
    for (unsigned int i = 0; i < tensor.GetNumElements(); ++i) {
      results.push_back(tensor.GetDataType() == DataType::Float32
                            ? static_cast<const float*>(data)[i]
                            : static_cast<float>(static_cast<const std::uint8_t*>(data)[i]));
    }
  }
  return results;
}

}  // namespace networks
