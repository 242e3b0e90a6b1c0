// The layers of the .armnn format and their descriptors, as one table that the reader and the writer both follow.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/core/dtype.hpp"

namespace inlay::detail::armnn {

/// The tags of the file's layer union.
// clang-format off
enum class Kind : std::uint8_t {
  Activation = 1, Addition, BatchToSpaceNd, BatchNormalization, Constant, Convolution2d, DepthwiseConvolution2d,
  FullyConnected, Input, Multiplication, Output, Permute, Pooling2d, Reshape, Softmax, SpaceToBatchNd, Division, Minimum,
  Equal, Maximum, Normalization, Pad, Rsqrt, Floor, Greater, ResizeBilinear, Subtraction, StridedSlice, Gather, Mean,
  Merger, L2Normalization, Splitter, DetectionPostProcess, Lstm, QuantizedLstm, Quantize, Dequantize, Merge, Switch,
  Concat, SpaceToDepth, Prelu, TransposeConvolution2d, Resize, Stack, Abs, ArgMinMax, Slice, DepthToSpace,
  InstanceNormalization, LogSoftmax, Comparison, StandIn, ElementwiseUnary, Transpose, QLstm, Fill, Rank, LogicalBinary,
  Reduce, Cast, Shape, UnidirectionalSequenceLstm, ChannelShuffle, Convolution3d, Pooling3d, GatherNd, BatchMatMul,
  ElementwiseBinary, ReverseV2, Tile, ScatterNd,
};
// clang-format on

inline constexpr Kind last_kind_of_20_08 = Kind::Rank;

/// The file's numbers. 2 and 5 are the older ones of QAsymmU8 and QSymmS16.
enum class ElementType : std::uint8_t {
  Float16,
  Float32,
  Signed32 = 3,
  Boolean,
  QAsymmU8 = 6,
  QSymmS16,
  QAsymmS8,
  QSymmS8,
  Signed64,
};

constexpr DType storage_of(ElementType type) {
  using enum DType;
  return std::array{
      Float16, Float32, UInt8, Int32, Bool, Int16, UInt8, Int16, Int8, Int8, Int64}[static_cast<int>(type)];
}

/// Where each of an LSTM's tensors is in Layer::constants. Gates go input, forget, cell, output; the cell gate has no
/// peephole.
struct LstmTensor {
  enum : std::uint8_t {
    InputWeights = 0,
    RecurrentWeights = 4,
    Peepholes = 8,
    Biases = 11,
    Projection = 15,
    ProjectionBias = 16,
    NormScales = 17,
    Count = 21,
  };
};

struct LayerSchema {
  const char* name;
  /// The layer's second number, which files hold beside the tag.
  std::uint8_t type_number;
  /// Weights that arrive as inputs come on top of these. -1 means that the descriptor decides.
  std::int8_t inputs = 1;
  std::int8_t outputs = 1;
  /// The descriptor's fields in slot order, as "name:type" or "name:type=default". The types are u32, i32, float, byte
  /// (a bool or an enum), lists of U32 and I32, and Rows of u32 that are each numDimensions long.
  std::string_view fields{};
  /// The tensors that follow the descriptor.
  std::uint8_t constants = 0;
};

inline constexpr std::string_view convolution_fields =
    "padLeft:u padRight:u padTop:u padBottom:u strideX:u strideY:u dilationX:u=1 dilationY:u=1 biasEnabled:b "
    "dataLayout:b=1";
inline constexpr std::string_view origin_fields = "concatAxis:u numViews:u numDimensions:u viewOrigins:R";

/// A Splitter keeps this many of its fields in a table of their own, in its descriptor's first slot.
inline constexpr std::size_t origin_field_count = 4;

inline constexpr std::array<LayerSchema, 73> schemas{{
    {"Activation", 9, 1, 1, "activationFunction:b a:f b:f"},
    {"Addition", 0, 2},
    {"BatchToSpaceNd", 14, 1, 1, "blockShape:U crops:U dataLayout:b"},
    {"BatchNormalization", 23, 1, 1, "eps:f dataLayout:b", 4},
    {"Constant", 12, 0, 1, "", 1},
    {"Convolution2d", 7, 1, 1, convolution_fields, 2},
    {"DepthwiseConvolution2d", 8, 1, 1, convolution_fields, 2},
    {"FullyConnected", 11, 1, 1, "biasEnabled:b transposeWeightsMatrix:b constantWeights:b=1", 2},
    {"Input", 1, 0},
    {"Multiplication", 2, 2},
    {"Output", 3, 1, 0},
    {"Permute", 10, 1, 1, "dimMappings:U"},
    {"Pooling2d", 4, 1, 1,
     "poolType:b padLeft:u padRight:u padTop:u padBottom:u poolWidth:u poolHeight:u strideX:u strideY:u "
     "outputShapeRounding:b paddingMethod:b dataLayout:b"},
    {"Reshape", 5, 1, 1, "targetShape:U"},
    {"Softmax", 6, 1, 1, "beta:f axis:i=-1"},
    {"SpaceToBatchNd", 13, 1, 1, "blockShape:U padList:U dataLayout:b"},
    {"Division", 15, 2},
    {"Minimum", 16, 2},
    {"Equal", 17, 2},
    {"Maximum", 18, 2},
    {"Normalization", 19, 1, 1, "normChannelType:b normMethodType:b normSize:u alpha:f beta:f k:f dataLayout:b=1"},
    {"Pad", 20, 1, 1, "padList:U padValue:f paddingMode:b"},
    {"Rsqrt", 21},
    {"Floor", 22},
    {"Greater", 24, 2},
    {"ResizeBilinear", 25, 1, 1, "targetWidth:u targetHeight:u dataLayout:b alignCorners:b halfPixelCenters:b"},
    {"Subtraction", 26, 2},
    {"StridedSlice", 27, 1, 1,
     "begin:I end:I stride:I beginMask:i endMask:i shrinkAxisMask:i ellipsisMask:i newAxisMask:i dataLayout:b"},
    {"Gather", 28, 2, 1, "axis:i"},
    {"Mean", 29, 1, 1, "axis:U keepDims:b"},
    {"Merger", 30, -1, 1, origin_fields},
    {"L2Normalization", 31, 1, 1, "dataLayout:b=1 eps:f=1e-12"},
    {"Splitter", 32, 1, -1, "concatAxis:u numViews:u numDimensions:u viewOrigins:R viewSizes:R hasAxis:b axis:i"},
    {"DetectionPostProcess", 33, 2, 4,
     "maxDetections:u maxClassesPerDetection:u detectionsPerClass:u nmsScoreThreshold:f nmsIouThreshold:f "
     "numClasses:u useRegularNms:b scaleX:f scaleY:f scaleW:f scaleH:f",
     1},
    {"Lstm", 34, 3, 4,
     "activationFunc:u clippingThresCell:f clippingThresProj:f cifgEnabled:b=1 peepholeEnabled:b projectionEnabled:b "
     "layerNormEnabled:b",
     LstmTensor::Count},
    {"QuantizedLstm", 45, 3, 2, "", LstmTensor::Count},
    {"Quantize", 35},
    {"Dequantize", 36},
    {"Merge", 37, 2},
    {"Switch", 38, 2, 2},
    {"Concat", 39, -1, 1, origin_fields},
    {"SpaceToDepth", 40, 1, 1, "blockSize:u dataLayout:b"},
    {"Prelu", 41, 2},
    {"TransposeConvolution2d", 42, 1, 1,
     "padLeft:u padRight:u padTop:u padBottom:u strideX:u strideY:u biasEnabled:b dataLayout:b=1", 2},
    {"Resize", 43, 1, 1, "targetHeight:u targetWidth:u method:b dataLayout:b alignCorners:b halfPixelCenters:b"},
    {"Stack", 44, -1, 1, "axis:u numInputs:u inputShape:U"},
    {"Abs", 46},
    {"ArgMinMax", 47, 1, 1, "argMinMaxFunction:b axis:i"},
    {"Slice", 48, 1, 1, "begin:U size:U"},
    {"DepthToSpace", 49, 1, 1, "blockSize:u dataLayout:b"},
    {"InstanceNormalization", 50, 1, 1, "gamma:f beta:f eps:f dataLayout:b"},
    {"LogSoftmax", 51, 1, 1, "beta:f=1 axis:i=-1"},
    {"Comparison", 52, 2, 1, "operation:b"},
    {"StandIn", 53, -1, -1, "numInputs:u numOutputs:u"},
    {"ElementwiseUnary", 54, 1, 1, "operation:b"},
    {"Transpose", 55, 1, 1, "dimMappings:U"},
    {"QLstm", 56, 3, 3,
     "cifgEnabled:b=1 peepholeEnabled:b projectionEnabled:b layerNormEnabled:b cellClip:f projectionClip:f "
     "inputIntermediateScale:f forgetIntermediateScale:f cellIntermediateScale:f outputIntermediateScale:f "
     "hiddenStateZeroPoint:i hiddenStateScale:f",
     LstmTensor::Count},
    {"Fill", 57, 1, 1, "value:f"},
    {"Rank", 58},
    {"LogicalBinary", 59, 2, 1, "operation:b"},
    {"Reduce", 60, 1, 1, "keepDims:b axis:U reduceOperation:b"},
    {"Cast", 61},
    {"Shape", 62},
    {"UnidirectionalSequenceLstm", 63, 3, 3,
     "activationFunc:u clippingThresCell:f clippingThresProj:f cifgEnabled:b=1 peepholeEnabled:b projectionEnabled:b "
     "layerNormEnabled:b timeMajor:b",
     LstmTensor::Count},
    {"ChannelShuffle", 64, 1, 1, "axis:u numGroups:u"},
    {"Convolution3d", 65, 1, 1,
     "padLeft:u padRight:u padTop:u padBottom:u padFront:u padBack:u strideX:u strideY:u strideZ:u dilationX:u=1 "
     "dilationY:u=1 dilationZ:u=1 biasEnabled:b dataLayout:b=2"},
    {"Pooling3d", 66, 1, 1,
     "poolType:b padLeft:u padRight:u padTop:u padBottom:u padFront:u padBack:u poolWidth:u poolHeight:u poolDepth:u "
     "strideX:u strideY:u strideZ:u outputShapeRounding:b paddingMethod:b dataLayout:b"},
    {"GatherNd", 67, 2},
    {"BatchMatMul", 68, 2, 1, "transposeX:b transposeY:b adjointX:b adjointY:b dataLayoutX:b=1 dataLayoutY:b=1"},
    {"ElementwiseBinary", 69, 2, 1, "operation:b"},
    {"ReverseV2", 70, 2},
    {"Tile", 71, 1, 1, "multiples:U"},
    {"ScatterNd", 72, 3, 1, "function:b inputEnabled:b=1 axis:i axisEnabled:b"},
}};

constexpr const LayerSchema& schema_of(Kind kind) { return schemas[static_cast<std::size_t>(kind) - 1]; }
constexpr std::string_view to_string(Kind kind) { return schema_of(kind).name; }

/// Whether the weights and the bias may be inputs 1 and 2.
constexpr bool takes_weight_inputs(Kind kind) {
  return (kind >= Kind::Convolution2d && kind <= Kind::FullyConnected) || kind == Kind::Convolution3d;
}

struct FieldSchema {
  std::string_view name;
  char type;
  double fallback;

  [[nodiscard]] bool is_list() const { return type < 'a'; }
};

[[gnu::noinline]] inline std::vector<FieldSchema> fields_of(Kind kind) {
  std::vector<FieldSchema> fields;
  for (std::string_view rest = schema_of(kind).fields; !rest.empty();) {
    const std::string_view word = word_at(rest, 0);
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    const std::size_t colon = word.find(':');
    const std::string stated(word.substr(std::min(colon + 3, word.size())));
    fields.push_back({word.substr(0, colon), word[colon + 1], std::strtod(stated.c_str(), nullptr)});
  }
  return fields;
}

/// The descriptor fields of one spatial axis.
struct AxisFields {
  const char* stride;
  const char* dilation;
  const char* pad_begin;
  const char* pad_end;
  const char* pool;
};

/// Outermost first.
inline std::span<const AxisFields> axis_fields(Kind kind) {
  static constexpr std::array<AxisFields, 3> all{{{"strideZ", "dilationZ", "padFront", "padBack", "poolDepth"},
                                                  {"strideY", "dilationY", "padTop", "padBottom", "poolHeight"},
                                                  {"strideX", "dilationX", "padLeft", "padRight", "poolWidth"}}};
  return std::span(all).last(kind == Kind::Convolution3d || kind == Kind::Pooling3d ? 3 : 2);
}

/// For each slot of an LSTM's table of tensors, its LstmTensor position. Each of the three tables has its own order.
inline std::vector<std::uint8_t> lstm_slots(Kind kind) {
  if (kind == Kind::QuantizedLstm) {
    return {0, 1, 2, 3, 4, 5, 6, 7, 11, 12, 13, 14};
  }
  if (kind == Kind::QLstm) {
    return {1, 2, 3, 5, 6, 7, 12, 13, 14, 0, 4, 11, 15, 16, 8, 9, 10, 17, 18, 19, 20};
  }
  return {1, 2, 3, 5, 6, 7, 12, 13, 14, 0, 4, 8, 11, 15, 16, 9, 10, 17, 18, 19, 20};
}

// The slots of the tables that every layer shares.
// clang-format off
struct GraphSlot { enum : std::uint8_t { Layers, InputIds, OutputIds, Features }; };
struct FeatureSlot { enum : std::uint8_t { BindingIds, WeightsLayout, ConstantsAsInputs }; };
struct AnyLayerSlot { enum : std::uint8_t { Tag, Layer }; };
struct BaseSlot { enum : std::uint8_t { Index, Name, TypeNumber, Inputs, Outputs }; };
struct BindableSlot { enum : std::uint8_t { Base, Id }; };
struct InputSlot { enum : std::uint8_t { Index, Connection, Overridden, Info }; };
struct OutputSlot { enum : std::uint8_t { Index, Info }; };
struct InfoSlot { enum : std::uint8_t { Extents, Type, Scale, Offset, Scales, Axis, Dimensionality, Known }; };
struct ConstantSlot { enum : std::uint8_t { Info, Tag, Data }; };
// clang-format on

}  // namespace inlay::detail::armnn
