// Every enum value of release 1.0, under its name and in its place. Files store the numbers, so enums only grow.
#include "inlay/formats/armnn.hpp"
#include "inlay/inlay.hpp"

namespace inlay::test::promises {

template <class... Values>
constexpr bool count_from_zero(Values... values) {
  int expected = 0;
  return ((static_cast<int>(values) == expected++) && ...);
}

static_assert([] {
  using enum ErrorCode;
  return count_from_zero(Malformed, Unsupported, NotInLayerList, OverLimit, WrongArgument, Device, Io);
}());

static_assert([] {
  using enum DType;
  return count_from_zero(Float32, Float16, Float64, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Bool);
}());
static_assert(count_from_zero(Rounding::NearestEven, Rounding::FixedDouble, Rounding::FixedSingle));
static_assert(count_from_zero(ArmnnLayout::Release2008, ArmnnLayout::Release2308));

static_assert([] {
  using enum BinaryOp;
  return count_from_zero(Add, Sub, Mul, Div, Min, Max, Prelu, SquaredDifference, Pow, FloorDiv, Mod, Remainder, Atan2,
                         And, Or, Xor, ShiftLeft, ShiftRight, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual);
}());
static_assert(count_from_zero(BoxCoding::Corner, BoxCoding::CenterSize, BoxCoding::CornerSize));
static_assert(count_from_zero(IntegerLstm::X, IntegerLstm::InputWeights, IntegerLstm::RecurrentWeights,
                              IntegerLstm::Biases, IntegerLstm::InitialOutput, IntegerLstm::InitialCell,
                              IntegerLstm::Factors, IntegerLstm::Peepholes, IntegerLstm::Projection,
                              IntegerLstm::ProjectionBias, IntegerLstm::NormScales));

static_assert([] {
  using enum PadMode;
  return count_from_zero(Constant, Edge, Reflect, Symmetric, Wrap);
}());
static_assert(count_from_zero(PoolOp::Max, PoolOp::Average, PoolOp::Sum));
static_assert(count_from_zero(RecurrentCell::Plain, RecurrentCell::Gru, RecurrentCell::Lstm));
static_assert(count_from_zero(Direction::Forward, Direction::Reverse, Direction::Bidirectional));

static_assert([] {
  using enum GateOp;
  return count_from_zero(Default, Sigmoid, Tanh, Relu, Affine, LeakyRelu, ThresholdedRelu, ScaledTanh, HardSigmoid, Elu,
                         Softsign, Softplus, Clamp);
}());
static_assert(count_from_zero(Recurrent::Input::X, Recurrent::InputWeights, Recurrent::RecurrentWeights,
                              Recurrent::Biases, Recurrent::Lengths, Recurrent::InitialOutput, Recurrent::InitialCell,
                              Recurrent::Peepholes, Recurrent::Projection, Recurrent::ProjectionBias,
                              Recurrent::NormScales));
static_assert(Recurrent::WeightScales == 11 && Recurrent::WeightZeroPoints == 12);

static_assert([] {
  using enum ReduceOp;
  return count_from_zero(Sum, Mean, Product, Min, Max, LogSumExp);
}());
static_assert(count_from_zero(Requirement::FittingBranch, Requirement::Inference));
static_assert(count_from_zero(Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic));

static_assert([] {
  using enum Coordinates;
  return count_from_zero(HalfPixel, HalfPixelSymmetric, PytorchHalfPixel, AlignCorners, Asymmetric, HalfPixelUnshifted,
                         CropAndResize);
}());
static_assert(count_from_zero(NearestRounding::HalfDown, NearestRounding::HalfUp, NearestRounding::Floor,
                              NearestRounding::Ceil));
static_assert(count_from_zero(AspectRatio::Stretch, AspectRatio::NotLarger, AspectRatio::NotSmaller));
static_assert(count_from_zero(Outside::Zeros, Outside::Border, Outside::Reflection));
static_assert(count_from_zero(GridUnits::Edges, GridUnits::Centers, GridUnits::Cells));
static_assert(count_from_zero(RegionOp::AlignMean, RegionOp::AlignMax, RegionOp::Max));

static_assert([] {
  using enum ScatterOp;
  return count_from_zero(Replace, Add, Mul, Min, Max);
}());

static_assert([] {
  using enum UnaryOp;
  return count_from_zero(Identity, Clamp, Affine, LeakyRelu, Elu, HardSigmoid, HardSwish, Sigmoid, Silu, Tanh, Gelu,
                         GeluTanh, Softplus, Softsign, Mish, Abs, Neg, Sign, Square, Not, Floor, Ceil, Round,
                         Reciprocal, Sqrt, Rsqrt, Exp, Log, Erf, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh,
                         Acosh, Atanh);
}());
static_assert(count_from_zero(Padding::Explicit, Padding::SameUpper, Padding::SameLower));
static_assert(count_from_zero(Overhang::Drop, Overhang::KeepInside, Overhang::Keep));

static_assert([] {
  using enum AudioOp;
  return count_from_zero(Window, AutoScale, Energy, FilterBank, SquareRoot, SubtractNoise, GainControl, Log,
                         OverlapAdd);
}());

}  // namespace inlay::test::promises
