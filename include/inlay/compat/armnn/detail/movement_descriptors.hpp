// The descriptors of layers that move elements, apart from Concat and Splitter.
#pragma once

#include "armnn/detail/base_descriptor.hpp"

namespace armnn {

struct BatchToSpaceNdDescriptor : BaseDescriptor {
  BatchToSpaceNdDescriptor() = default;
  BatchToSpaceNdDescriptor(std::vector<unsigned int> blockShape, detail::Borders crops)
      : m_BlockShape(std::move(blockShape)), m_Crops(std::move(crops)) {}

  std::vector<unsigned int> m_BlockShape = {1, 1};
  detail::Borders m_Crops = {{0, 0}, {0, 0}};
  DataLayout m_DataLayout = DataLayout::NCHW;

  auto Fields(auto visit) { return visit(m_BlockShape, m_Crops, m_DataLayout); }
};

struct SpaceToBatchNdDescriptor : BaseDescriptor {
  SpaceToBatchNdDescriptor() = default;
  SpaceToBatchNdDescriptor(std::vector<unsigned int> blockShape, detail::Borders padList)
      : m_BlockShape(std::move(blockShape)), m_PadList(std::move(padList)) {}

  std::vector<unsigned int> m_BlockShape = {1, 1};
  detail::Borders m_PadList = {{0, 0}, {0, 0}};
  DataLayout m_DataLayout = DataLayout::NCHW;

  auto Fields(auto visit) { return visit(m_BlockShape, m_PadList, m_DataLayout); }
};

struct SpaceToDepthDescriptor : BaseDescriptor {
  SpaceToDepthDescriptor() = default;
  SpaceToDepthDescriptor(std::uint32_t blockSize, DataLayout dataLayout)
      : m_BlockSize(blockSize), m_DataLayout(dataLayout) {}

  std::uint32_t m_BlockSize = 1;
  DataLayout m_DataLayout = DataLayout::NHWC;

  auto Fields(auto visit) { return visit(m_BlockSize, m_DataLayout); }
};

struct ChannelShuffleDescriptor : BaseDescriptor {
  ChannelShuffleDescriptor() = default;
  ChannelShuffleDescriptor(std::uint32_t numGroups, std::uint32_t axis) : m_Axis(axis), m_NumGroups(numGroups) {}

  std::uint32_t m_Axis = 0;
  std::uint32_t m_NumGroups = 0;

  auto Fields(auto visit) { return visit(m_Axis, m_NumGroups); }
};

struct FillDescriptor : BaseDescriptor {
  FillDescriptor() = default;
  FillDescriptor(float value) : m_Value(value) {}

  float m_Value = 0;

  auto Fields(auto visit) { return visit(m_Value); }
};

struct GatherDescriptor : BaseDescriptor {
  GatherDescriptor() = default;
  GatherDescriptor(std::int32_t axis) : m_Axis(axis) {}

  std::int32_t m_Axis = 0;

  auto Fields(auto visit) { return visit(m_Axis); }
};

struct PadDescriptor : BaseDescriptor {
  PadDescriptor() = default;
  PadDescriptor(detail::Borders padList, float padValue = 0, PaddingMode paddingMode = PaddingMode::Constant)
      : m_PadList(std::move(padList)), m_PadValue(padValue), m_PaddingMode(paddingMode) {}

  detail::Borders m_PadList;
  float m_PadValue = 0;
  PaddingMode m_PaddingMode = PaddingMode::Constant;

  auto Fields(auto visit) { return visit(m_PadList, m_PadValue, m_PaddingMode); }
};

struct PermuteDescriptor : BaseDescriptor {
  PermuteDescriptor() = default;
  PermuteDescriptor(PermutationVector dimMappings) : m_DimMappings(std::move(dimMappings)) {}

  PermutationVector m_DimMappings;

  auto Fields(auto visit) { return visit(m_DimMappings); }
};

struct TransposeDescriptor : BaseDescriptor {
  TransposeDescriptor() = default;
  TransposeDescriptor(PermutationVector dimMappings) : m_DimMappings(std::move(dimMappings)) {}

  PermutationVector m_DimMappings;

  auto Fields(auto visit) { return visit(m_DimMappings); }
};

struct ReshapeDescriptor : BaseDescriptor {
  ReshapeDescriptor() = default;
  ReshapeDescriptor(const TensorShape& targetShape) : m_TargetShape(targetShape) {}

  TensorShape m_TargetShape;

  auto Fields(auto visit) { return visit(m_TargetShape); }
};

struct ScatterNdDescriptor : BaseDescriptor {
  ScatterNdDescriptor() = default;
  ScatterNdDescriptor(ScatterNdFunction function, bool inputEnabled = true)
      : m_Function(function), m_InputEnabled(inputEnabled) {}

  ScatterNdFunction m_Function = ScatterNdFunction::Update;
  bool m_InputEnabled = true;
  std::int32_t m_Axis = 0;
  bool m_AxisEnabled = false;

  auto Fields(auto visit) { return visit(m_Function, m_InputEnabled, m_Axis, m_AxisEnabled); }
};

struct SliceDescriptor : BaseDescriptor {
  SliceDescriptor() = default;
  SliceDescriptor(std::vector<unsigned int> begin, std::vector<unsigned int> size)
      : m_Begin(std::move(begin)), m_Size(std::move(size)) {}

  std::vector<unsigned int> m_Begin;
  std::vector<unsigned int> m_Size;

  auto Fields(auto visit) { return visit(m_Begin, m_Size); }
};

struct StackDescriptor : BaseDescriptor {
  StackDescriptor() = default;
  StackDescriptor(std::uint32_t axis, std::uint32_t numInputs, const TensorShape& inputShape)
      : m_Axis(axis), m_NumInputs(numInputs), m_InputShape(inputShape) {}

  std::uint32_t m_Axis = 0;
  std::uint32_t m_NumInputs = 0;
  TensorShape m_InputShape;

  auto Fields(auto visit) { return visit(m_Axis, m_NumInputs, m_InputShape); }
};

struct StridedSliceDescriptor : BaseDescriptor {
  StridedSliceDescriptor() = default;
  StridedSliceDescriptor(std::vector<int> begin, std::vector<int> end, std::vector<int> stride)
      : m_Begin(std::move(begin)), m_End(std::move(end)), m_Stride(std::move(stride)) {}

  std::vector<int> m_Begin;
  std::vector<int> m_End;
  std::vector<int> m_Stride;
  std::int32_t m_BeginMask = 0;
  std::int32_t m_EndMask = 0;
  std::int32_t m_ShrinkAxisMask = 0;
  std::int32_t m_EllipsisMask = 0;
  std::int32_t m_NewAxisMask = 0;
  DataLayout m_DataLayout = DataLayout::NCHW;

  auto Fields(auto visit) {
    return visit(m_Begin, m_End, m_Stride, m_BeginMask, m_EndMask, m_ShrinkAxisMask, m_EllipsisMask, m_NewAxisMask,
                 m_DataLayout);
  }
};

struct TileDescriptor : BaseDescriptor {
  TileDescriptor() = default;
  TileDescriptor(std::vector<unsigned int> multiples) : m_Multiples(std::move(multiples)) {}

  std::vector<unsigned int> m_Multiples;

  auto Fields(auto visit) { return visit(m_Multiples); }
};

using DepthToSpaceDescriptor = SpaceToDepthDescriptor;

}  // namespace armnn
