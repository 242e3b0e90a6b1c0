// Random layers on CortexM and on CpuRef. It drives the kernels directly, so that it also runs on a board.
#pragma once

#include <numeric>
#include <vector>

#include "inlay/backends/cortex_m.hpp"
#include "inlay/backends/reference/policy.hpp"
#include "inlay/kernels/integer/product/kernel.hpp"

namespace inlay::test::cortex_m {

using Bytes = std::vector<std::uint8_t>;

struct Operand {
  TensorInfo info;
  Bytes bytes;
};

struct Outcome {
  Bytes output;
  const char* kernel = "failed";
};

/// With `overlapped`, the output starts as near before the input as the kernel allows.
template <class Backend, class Layer>
Outcome run(const Layer& layer, const std::vector<Operand>& operands, bool overlapped) {
  using K = Kernel<Layer, Backend>;
  std::vector<detail::Operand> known;
  std::array<const void*, 4> inputs{};
  for (const Operand& operand : operands) {
    inputs[known.size()] = operand.bytes.data();
    known.push_back({&operand.info, true, operand.bytes.data()});
  }
  TensorInfo result;
  Inference inference(known, {&result, 1});
  if (!layer.infer_types(inference) || !layer.infer_shapes(inference)) {
    return {};
  }
  const Allocator allocator;
  detail::Buffer packed;
  detail::Buffer table;
  Packing packing(known, {packed, allocator}, detail::portable_target);
  if constexpr (requires { &K::pack; }) {
    if (!K::pack(layer, packing)) {
      return {};
    }
  }
  const detail::PackedWeights weights = packing.result();
  Setup setup(known, {&result, 1}, weights, {table, allocator}, detail::portable_target);
  typename K::Params params{};
  if (!K::configure(layer, setup, params)) {
    return {};
  }
  Bytes memory(result.bytes());
  if (overlapped && setup.needs().overlap_lead != ~std::size_t{0}) {
    const std::size_t lead = detail::round_up(setup.needs().overlap_lead, size_of(operands[0].info.type));
    memory.resize(std::max(memory.size(), lead + operands[0].bytes.size()));
    inputs[0] = std::memcpy(memory.data() + lead, inputs[0], operands[0].bytes.size());
  }
  std::vector<std::byte> scratch(setup.needs().exact_scratch, std::byte{0x55});
  std::vector<std::byte> worker_scratch(setup.needs().worker_scratch);
  void* const output = memory.data();
  const auto run_kernel = [&] {
    return K::run(params, {inputs.data(), &output, packed.data(), table.data(), scratch.data(), worker_scratch.data()});
  };
  if constexpr (std::is_void_v<decltype(run_kernel())>) {
    run_kernel();
  } else if (run_kernel()) {
    return {};
  }
  memory.resize(result.bytes());
  return {memory, setup.needs().name};
}

/// For every int16, and every scale of a cell.
inline bool gates_equal_their_definitions() {
  using Definition = detail::FixedFunctions<std::int16_t>;
  using Gates = detail::CortexMIsa::Gates;
  for (std::int32_t first = -32768; first < 32768; first += detail::lstm_block) {
    // -1 stands for the sigmoid.
    for (int bits = -1; bits <= 6; ++bits) {
      std::array<std::int16_t, detail::lstm_block> gate;
      std::iota(gate.begin(), gate.end(), first);
      bits < 0 ? Gates::apply_sigmoid(gate.data(), gate.size()) : Gates::apply_tanh(gate.data(), gate.size(), bits);
      for (std::size_t i = 0; i < gate.size(); ++i) {
        const auto x = static_cast<std::int16_t>(first + static_cast<std::int32_t>(i));
        if (gate[i] != (bits < 0 ? Definition::sigmoid(x, 3) : Definition::tanh(x, bits))) {
          return false;
        }
      }
    }
  }
  return true;
}

class Trial {
 public:
  explicit Trial(std::uint32_t seed) : state_(seed) {}

  /// The name of CortexM's kernel, or null if its output differs from CpuRef's.
  const char* compare() {
    switch (between(0, 10)) {
      case 0: return binary();
      case 1: return pool();
      case 2: return mean();
      case 3: return dense();
      case 4: return gate();
      case 5: return whole_numbers();
      default: return conv();
    }
  }

 private:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return low + static_cast<std::int64_t>((state_ >> 32) * static_cast<std::uint64_t>(high - low + 1) >> 32);
  }
  bool one_in(std::int64_t count) { return between(1, count) == 1; }
  DType byte_type() { return one_in(3) ? DType::UInt8 : DType::Int8; }
  DType stored_type() { return one_in(3) ? DType::Int16 : byte_type(); }
  std::int64_t stored(DType type) { return between(detail::lowest_stored(type), detail::highest_stored(type)); }

  /// Near 2^exponent. Exact powers of two make ties.
  float scale(int exponent) {
    return std::ldexp(one_in(3) ? 1 : static_cast<float>(between(600, 1400)) / 1000, exponent);
  }

  template <class Element>
  static Operand filled(DType type, const Shape& shape, Element element) {
    Operand operand{{type, shape}, Bytes(shape.count() * size_of(type))};
    for (std::size_t i = 0; i < shape.count(); ++i) {
      detail::store_element(type, operand.bytes.data(), i, element());
    }
    return operand;
  }
  Operand noise(DType type, const Shape& shape) {
    return filled(type, shape, [&] { return stored(type); });
  }

  IntegerOutput output(DType type) {
    IntegerOutput out{.type = type, .quantization = {scale(0), stored(type)}};
    out.rounding = one_in(2) ? Rounding::FixedDouble : static_cast<Rounding>(between(0, 2));
    out.low = one_in(3) ? detail::lowest_stored(type) + between(0, 130) : out.low;
    out.high = one_in(3) ? detail::highest_stored(type) - between(0, 100) : out.high;
    return out;
  }

  template <class Layer>
  static const char* agree(const Layer& layer, const std::vector<Operand>& operands) {
    const Bytes expected = run<CpuRef>(layer, operands, false).output;
    const Outcome apart = run<CortexM>(layer, operands, false);
    const bool same = apart.output == expected && run<CortexM>(layer, operands, true).output == expected;
    return same && !expected.empty() ? apart.kernel : nullptr;
  }

  template <class Layer>
  const char* product(Layer layer, const Shape& input, const Shape& weights) {
    const DType input_type = stored_type();
    const bool words = input_type == DType::Int16;
    const DType weight_type = byte_type();
    const std::int64_t middle = detail::flip_of(weight_type);
    layer.product = {{scale(0), words && !one_in(4) ? 0 : stored(input_type)},
                     one_in(words ? 10 : 3) ? stored(weight_type) : middle,
                     output(one_in(5) ? stored_type() : (words ? input_type : byte_type()))};
    layer.product.output = one_in(15) ? IntegerOutput{.type = DType::Int32} : layer.product.output;
    // Now and then, sums and factors over their whole range.
    const bool extreme = one_in(6);
    const bool long_bias = words && one_in(2);
    const std::int64_t bias = extreme ? 0x7fffffff : 5000;
    const std::int64_t highest = one_in(2) ? 4 : -4;
    const std::int64_t reach = one_in(5) ? 8 : 128;
    const auto factor = [&] { return scale(static_cast<int>(extreme ? between(-36, highest) : between(-12, -7))); };
    return agree(layer, {noise(input_type, input),
                         filled(weight_type, weights, [&] { return middle + between(-reach, reach - 1); }),
                         filled(long_bias ? DType::Int64 : DType::Int32, {weights[0]},
                                [&] { return between(-bias, bias) * (long_bias ? 64 : 1); }),
                         filled(DType::Float32, {one_in(4) ? 1 : weights[0]}, [&] { return double{factor()}; })});
  }

  const char* dense() {
    const std::int64_t depth = between(1, one_in(4) ? 1600 : 70);
    return product(IntegerDense{}, {between(1, 6), depth}, {between(1, 13), depth});
  }

  /// Returns a kernel's extents, and adds spatial axes that it fits to `input`.
  Dims slide(Window& w, bool pointwise, Shape& input) {
    Dims kernel;
    for (std::int64_t axes = one_in(20) ? 3 : one_in(5) ? 1 : 2, axis = 0; axis < axes; ++axis) {
      kernel.push_back(pointwise ? 1 : between(1, axes == 3 ? 2 : 4));
      w.strides.push_back(between(1, 3));
      w.dilations.push_back(one_in(4) ? 2 : 1);
      w.pads_begin.push_back(pointwise ? 0 : between(0, 3));
      w.pads_end.push_back(pointwise && !one_in(4) ? 0 : between(0, 3));
      const std::int64_t span = (kernel.back() - 1) * w.dilations.back() + 1;
      input.push_back(std::max<std::int64_t>(span - w.pads_begin.back() - w.pads_end.back(), 1) + between(0, 5));
    }
    return kernel;
  }

  const char* pool() {
    const IntegerOutput stored_as = output(stored_type());
    const bool largest = one_in(3);
    const IntegerScale given = largest || one_in(2) ? stored_as.quantization : output(stored_as.type).quantization;
    IntegerPool layer{{.op = largest ? PoolOp::Max : PoolOp::Average}, {given, stored_as}};
    Shape input{between(1, 2)};
    layer.pool.kernel = slide(layer.pool.window, false, input);
    layer.pool.overhang = static_cast<Overhang>(between(0, 2));
    layer.pool.count_padding = one_in(5);
    input.push_back(between(1, 9));
    return agree(layer, {noise(stored_as.type, input)});
  }

  const char* mean() {
    const IntegerOutput stored_as = output(stored_type());
    const IntegerScale given{scale(static_cast<int>(between(-3, 3))), stored(stored_as.type)};
    const IntegerReduce layer{{.op = one_in(8) ? ReduceOp::Sum : ReduceOp::Mean}, {given, stored_as}};
    std::int64_t axis = between(0, 2);
    const Operand axes =
        filled(DType::Int64, {between(1, 2)}, [&] { return std::exchange(axis, (axis + between(1, 2)) % 4); });
    return agree(layer, {noise(stored_as.type, {between(1, 2), between(1, 6), between(1, 5), between(1, 9)}), axes});
  }

  const char* conv() {
    const bool depthwise = one_in(3);
    const bool pointwise = one_in(4);
    IntegerConv layer{.groups = depthwise ? between(2, 21) : one_in(4) ? between(2, 3) : 1};
    const std::int64_t channels = depthwise ? 1 : one_in(2) ? 4 * between(1, 5) : between(1, 18);
    Shape input{between(1, 2)};
    Shape weights{layer.groups * (!depthwise ? between(1, 9) : one_in(5) ? 2 : 1)};
    for (const std::int64_t extent : slide(layer.window, pointwise, input)) {
      weights.push_back(extent);
    }
    input.push_back(layer.groups * channels);
    weights.push_back(channels);
    return product(layer, input, weights);
  }

  const char* whole_numbers() {
    const DType type = one_in(2) ? stored_type() : (one_in(2) ? DType::Int32 : DType::Int64);
    const Shape shape{between(1, 3), between(1, 9)};
    const Operand x = filled(type, shape, [&] { return between(-99999, 99999); });
    if (one_in(4)) {
      return agree(Cast{one_in(2) ? stored_type() : DType::Int64}, {x});
    }
    const auto op = static_cast<BinaryOp>(between(0, static_cast<int>(BinaryOp::GreaterEqual)));
    return agree(Binary{op}, {x, filled(type, {shape[1]}, [&] { return between(1, 7) * (one_in(4) ? -1 : 1); })});
  }

  /// The products of the recurrent layers, beside the loops of the other backends.
  const char* gate() {
    using Gates = detail::CortexMIsa::Gates;
    using Plain = detail::IntegerGates<detail::PortableIsa>;
    const Shape shape{between(1, 11), between(1, 50)};
    const Operand weights = noise(DType::Int8, shape);
    const Operand x = filled(DType::Int16, {shape[1]}, [&] { return between(-255, 255); });
    const Operand biases = filled(DType::Int32, {shape[0]}, [&] { return between(-90000, 90000); });
    const detail::GateProduct product{
        reinterpret_cast<const std::int8_t*>(weights.bytes.data()),
        reinterpret_cast<const std::int16_t*>(x.bytes.data()),
        shape.count(0, 1),
        shape.count(1),
        one_in(2) ? nullptr : reinterpret_cast<const std::int32_t*>(biases.bytes.data()),
        detail::FixedFactor::of(scale(static_cast<int>(one_in(4) ? between(-34, 17) : between(-8, 2))))};
    Operand got = noise(DType::Int16, {shape[0]});
    Operand expected = got;
    Gates::add_products(product, reinterpret_cast<std::int16_t*>(got.bytes.data()));
    Plain::add_products(product, reinterpret_cast<std::int16_t*>(expected.bytes.data()));
    const Operand memory = noise(DType::Int16, {shape[1]});
    const auto* words = reinterpret_cast<const std::int16_t*>(memory.bytes.data());
    const bool dots_agree =
        Gates::dot(words, product.x, product.depth, 7) == Plain::dot(words, product.x, product.depth, 7);
    return dots_agree && got.bytes == expected.bytes ? "gate" : nullptr;
  }

  const char* binary() {
    const DType type = byte_type();
    const IntegerBinary layer{
        std::array{BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul}[static_cast<std::size_t>(between(0, 2))],
        {scale(static_cast<int>(between(-6, 0))), stored(type)},
        {scale(static_cast<int>(between(-6, 0))), stored(type)},
        output(type)};
    const Shape shape{between(1, 5), between(1, 40)};
    return agree(layer, {noise(type, shape), noise(type, one_in(5) ? Shape{shape[1]} : shape)});
  }

  std::uint64_t state_;
};

}  // namespace inlay::test::cortex_m
