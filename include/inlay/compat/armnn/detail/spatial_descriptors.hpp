// The descriptors of convolutions, pooling, resizing, normalisation and detection.
#pragma once

#include "armnn/detail/base_descriptor.hpp"

namespace armnn {

struct Convolution2dDescriptor : BaseDescriptor {
  std::uint32_t m_PadLeft = 0;
  std::uint32_t m_PadRight = 0;
  std::uint32_t m_PadTop = 0;
  std::uint32_t m_PadBottom = 0;
  std::uint32_t m_StrideX = 1;
  std::uint32_t m_StrideY = 1;
  std::uint32_t m_DilationX = 1;
  std::uint32_t m_DilationY = 1;
  bool m_BiasEnabled = false;
  DataLayout m_DataLayout = DataLayout::NCHW;

  [[nodiscard]] std::uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

  auto Fields(auto visit) {
    return visit(m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_StrideX, m_StrideY, m_DilationX, m_DilationY,
                 m_BiasEnabled, m_DataLayout);
  }
};

struct DepthwiseConvolution2dDescriptor : BaseDescriptor {
  std::uint32_t m_PadLeft = 0;
  std::uint32_t m_PadRight = 0;
  std::uint32_t m_PadTop = 0;
  std::uint32_t m_PadBottom = 0;
  std::uint32_t m_StrideX = 1;
  std::uint32_t m_StrideY = 1;
  std::uint32_t m_DilationX = 1;
  std::uint32_t m_DilationY = 1;
  bool m_BiasEnabled = false;
  DataLayout m_DataLayout = DataLayout::NCHW;

  [[nodiscard]] std::uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

  auto Fields(auto visit) {
    return visit(m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_StrideX, m_StrideY, m_DilationX, m_DilationY,
                 m_BiasEnabled, m_DataLayout);
  }
};

struct Convolution3dDescriptor : BaseDescriptor {
  std::uint32_t m_PadLeft = 0;
  std::uint32_t m_PadRight = 0;
  std::uint32_t m_PadTop = 0;
  std::uint32_t m_PadBottom = 0;
  std::uint32_t m_PadFront = 0;
  std::uint32_t m_PadBack = 0;
  std::uint32_t m_StrideX = 1;
  std::uint32_t m_StrideY = 1;
  std::uint32_t m_StrideZ = 1;
  std::uint32_t m_DilationX = 1;
  std::uint32_t m_DilationY = 1;
  std::uint32_t m_DilationZ = 1;
  bool m_BiasEnabled = false;
  DataLayout m_DataLayout = DataLayout::NDHWC;

  [[nodiscard]] std::uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

  auto Fields(auto visit) {
    return visit(m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_PadFront, m_PadBack, m_StrideX, m_StrideY, m_StrideZ,
                 m_DilationX, m_DilationY, m_DilationZ, m_BiasEnabled, m_DataLayout);
  }
};

struct TransposeConvolution2dDescriptor : BaseDescriptor {
  std::uint32_t m_PadLeft = 0;
  std::uint32_t m_PadRight = 0;
  std::uint32_t m_PadTop = 0;
  std::uint32_t m_PadBottom = 0;
  std::uint32_t m_StrideX = 0;
  std::uint32_t m_StrideY = 0;
  bool m_BiasEnabled = false;
  DataLayout m_DataLayout = DataLayout::NCHW;
  /// Files do not hold these two; the output slot has the shape.
  bool m_OutputShapeEnabled = false;
  std::vector<unsigned int> m_OutputShape;

  auto Fields(auto visit) {
    return visit(m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_StrideX, m_StrideY, m_BiasEnabled, m_DataLayout);
  }
};

struct Pooling2dDescriptor : BaseDescriptor {
  PoolingAlgorithm m_PoolType = PoolingAlgorithm::Max;
  std::uint32_t m_PadLeft = 0;
  std::uint32_t m_PadRight = 0;
  std::uint32_t m_PadTop = 0;
  std::uint32_t m_PadBottom = 0;
  std::uint32_t m_PoolWidth = 0;
  std::uint32_t m_PoolHeight = 0;
  std::uint32_t m_StrideX = 0;
  std::uint32_t m_StrideY = 0;
  OutputShapeRounding m_OutputShapeRounding = OutputShapeRounding::Floor;
  PaddingMethod m_PaddingMethod = PaddingMethod::Exclude;
  DataLayout m_DataLayout = DataLayout::NCHW;

  auto Fields(auto visit) {
    return visit(m_PoolType, m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_PoolWidth, m_PoolHeight, m_StrideX,
                 m_StrideY, m_OutputShapeRounding, m_PaddingMethod, m_DataLayout);
  }
};

struct Pooling3dDescriptor : BaseDescriptor {
  PoolingAlgorithm m_PoolType = PoolingAlgorithm::Max;
  std::uint32_t m_PadLeft = 0;
  std::uint32_t m_PadRight = 0;
  std::uint32_t m_PadTop = 0;
  std::uint32_t m_PadBottom = 0;
  std::uint32_t m_PadFront = 0;
  std::uint32_t m_PadBack = 0;
  std::uint32_t m_PoolWidth = 0;
  std::uint32_t m_PoolHeight = 0;
  std::uint32_t m_PoolDepth = 0;
  std::uint32_t m_StrideX = 0;
  std::uint32_t m_StrideY = 0;
  std::uint32_t m_StrideZ = 0;
  OutputShapeRounding m_OutputShapeRounding = OutputShapeRounding::Floor;
  PaddingMethod m_PaddingMethod = PaddingMethod::Exclude;
  DataLayout m_DataLayout = DataLayout::NCDHW;

  auto Fields(auto visit) {
    return visit(m_PoolType, m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_PadFront, m_PadBack, m_PoolWidth,
                 m_PoolHeight, m_PoolDepth, m_StrideX, m_StrideY, m_StrideZ, m_OutputShapeRounding, m_PaddingMethod,
                 m_DataLayout);
  }
};

struct ResizeDescriptor : BaseDescriptor {
  std::uint32_t m_TargetHeight = 0;
  std::uint32_t m_TargetWidth = 0;
  ResizeMethod m_Method = ResizeMethod::NearestNeighbor;
  DataLayout m_DataLayout = DataLayout::NCHW;
  bool m_AlignCorners = false;
  bool m_HalfPixelCenters = false;

  auto Fields(auto visit) {
    return visit(m_TargetHeight, m_TargetWidth, m_Method, m_DataLayout, m_AlignCorners, m_HalfPixelCenters);
  }
};

struct BatchNormalizationDescriptor : BaseDescriptor {
  float m_Eps = 0.0001F;
  DataLayout m_DataLayout = DataLayout::NCHW;

  auto Fields(auto visit) { return visit(m_Eps, m_DataLayout); }
};

struct InstanceNormalizationDescriptor : BaseDescriptor {
  float m_Gamma = 1;
  float m_Beta = 0;
  float m_Eps = 1e-12F;
  DataLayout m_DataLayout = DataLayout::NCHW;

  auto Fields(auto visit) { return visit(m_Gamma, m_Beta, m_Eps, m_DataLayout); }
};

struct L2NormalizationDescriptor : BaseDescriptor {
  DataLayout m_DataLayout = DataLayout::NCHW;
  float m_Eps = 1e-12F;

  auto Fields(auto visit) { return visit(m_DataLayout, m_Eps); }
};

struct NormalizationDescriptor : BaseDescriptor {
  NormalizationAlgorithmChannel m_NormChannelType = NormalizationAlgorithmChannel::Across;
  NormalizationAlgorithmMethod m_NormMethodType = NormalizationAlgorithmMethod::LocalBrightness;
  std::uint32_t m_NormSize = 0;
  float m_Alpha = 0;
  float m_Beta = 0;
  float m_K = 0;
  DataLayout m_DataLayout = DataLayout::NCHW;

  auto Fields(auto visit) {
    return visit(m_NormChannelType, m_NormMethodType, m_NormSize, m_Alpha, m_Beta, m_K, m_DataLayout);
  }
};

struct DetectionPostProcessDescriptor : BaseDescriptor {
  std::uint32_t m_MaxDetections = 0;
  std::uint32_t m_MaxClassesPerDetection = 1;
  std::uint32_t m_DetectionsPerClass = 1;
  float m_NmsScoreThreshold = 0;
  float m_NmsIouThreshold = 0;
  std::uint32_t m_NumClasses = 0;
  bool m_UseRegularNms = false;
  float m_ScaleX = 0;
  float m_ScaleY = 0;
  float m_ScaleW = 0;
  float m_ScaleH = 0;

  auto Fields(auto visit) {
    return visit(m_MaxDetections, m_MaxClassesPerDetection, m_DetectionsPerClass, m_NmsScoreThreshold,
                 m_NmsIouThreshold, m_NumClasses, m_UseRegularNms, m_ScaleX, m_ScaleY, m_ScaleW, m_ScaleH);
  }
};

struct ResizeBilinearDescriptor : ResizeDescriptor {
  ResizeBilinearDescriptor() { m_Method = ResizeMethod::Bilinear; }
};

}  // namespace armnn
