// Operation: one operator as its lowering sees it. Quantized tensors are read through Dequantize and written through
// Quantize, so that one lowering serves float and quantized models. Errors collect in the builder.
#pragma once

#include "inlay/formats/common/term_arrays.hpp"
#include "inlay/formats/tflite/scope.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/slice.hpp"
#include "inlay/layers/views.hpp"

namespace inlay::detail::tflite {

using formula::add, formula::Term, formula::Terms;

/// An end for Slice that lies past any axis.
inline constexpr std::int64_t far_end = max_extent;

class Operation {
 public:
  /// Options of another type than `options_type` are ignored, as TFLite ignores them.
  Operation(Scope& scope, const FlatTable& table, int options_type)
      : scope(scope),
        builder(scope.builder),
        table(table),
        options(options_type != 0 && table.scalar<std::uint8_t>(OperatorField::OptionsType) == options_type
                    ? table.table(OperatorField::Options)
                    : FlatTable()),
        inputs_(table.vector<std::int32_t>(OperatorField::Inputs)),
        outputs_(table.vector<std::int32_t>(OperatorField::Outputs)) {}

  [[nodiscard]] std::int64_t integer_option(int id, std::int32_t fallback = 0) const {
    return options.scalar<std::int32_t>(id, fallback);
  }
  [[nodiscard]] bool flag(int id) const { return options.scalar<bool>(id); }
  std::span<const std::byte> custom_options() {
    return scope.import.model.bytes_of(table, OperatorField::CustomOptions, OperatorField::LargeOptionsOffset,
                                       OperatorField::LargeOptionsSize);
  }

  [[nodiscard]] std::size_t input_count() const { return inputs_.size(); }
  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
  [[nodiscard]] bool has(std::size_t i) const { return i < inputs_.size() && inputs_[i] != -1; }
  std::int32_t input_index(std::size_t i) { return index_in(inputs_, i, "input"); }
  std::int32_t output_index(std::size_t i = 0) { return index_in(outputs_, i, "output"); }
  const Declaration& declared(std::size_t i) { return scope.declared(input_index(i)); }
  const Declaration& declared_output(std::size_t i = 0) { return scope.declared(output_index(i)); }

  /// An input as it is stored.
  ValueId stored(std::size_t i) { return scope.value(input_index(i)); }
  Shape shape(std::size_t i) { return builder.shape(stored(i)); }
  /// For a lowering that is written as a formula.
  Term term(std::size_t i) { return {&builder, stored(i)}; }
  ValueId int64(std::size_t i) { return cast(stored(i), DType::Int64); }

  /// An input as real numbers, if it is quantized.
  [[gnu::noinline]] ValueId real(std::size_t i) {
    ValueId& known = scope.slot(input_index(i)).real;
    if (known == no_value) {
      known = dequantized(stored(i), declared(i));
    }
    return known;
  }

  /// An input as real numbers, for an operator that TFLite runs on the stored integers whatever their scales are.
  ValueId real_at_output_scale(std::size_t i) {
    return keeps_quantization(i + 1) || !declared(i).quantized() ? real(i) : dequantized(stored(i), declared_output());
  }

  /// The elements of an input that must be a constant.
  [[gnu::noinline]] std::vector<std::int64_t> constant(std::size_t i, const char* role) {
    const Tensor data = builder.data(stored(i));
    if (!data || !is_integer(data.type())) {
      fail(unsupported("{} must be an integer constant", role));
      return {};
    }
    std::vector<std::int64_t> items(data.size());
    load_elements(data.type(), data.data(), 0, 1, items.size(), items.data());
    return items;
  }

  std::int64_t constant_scalar(std::size_t i, const char* role) {
    const std::vector<std::int64_t> items = constant(i, role);
    require(items.size() == 1, "{} has {} elements, expected 1", role, items.size());
    return items.empty() ? 0 : items[0];
  }

  /// Weights as real numbers. With an `order` they are transposed first, and any scales per channel go on axis 0.
  [[gnu::noinline]] ValueId weights(std::size_t i, const Op* order = nullptr) {
    Declaration tensor = declared(i);
    ValueId x = stored(i);
    if (tensor.info.type == DType::UInt8 && tensor.quantization().zero_point == 0 &&
        is_float(declared_output().info.type)) {
      // Early hybrid models call their signed weights uint8.
      x = builder.add(Cast{DType::Int8, true}, {x});
    }
    if (order != nullptr) {
      x = builder.add(*order, {x});
      tensor.axis = 0;
    }
    return dequantized(x, tensor);
  }

  /// An optional bias. An integer one has the product of the scales of inputs `x` and `weights`, whatever it says.
  [[gnu::noinline]] ValueId bias(std::size_t i, std::size_t x, std::size_t weights) {
    if (!has(i) || is_float(declared(i).info.type)) {
      return has(i) ? flat(stored(i)) : no_value;
    }
    std::vector<float> scales = declared(weights).scales;
    for (float& scale : scales) {
      scale *= declared(x).quantization().scale;
    }
    require(declared(x).quantized() && !scales.empty(), "an integer bias needs a quantized input and weights");
    return builder.add(Dequantize{}, {flat(stored(i)), per_channel(scales)});
  }

  void yield(ValueId value, std::size_t i = 0) { scope.bind(output_index(i), value); }

  /// Quantizes if the output is quantized.
  void yield_real(ValueId value) { yield(quantized(value, declared_output())); }

  /// Applies the fused activation in option `id` first.
  [[gnu::noinline]] void yield_activated(ValueId value, int id) {
    const Unary function = activation(id);
    yield_real(function.op == UnaryOp::Identity ? value : builder.add(function, {value}));
  }

  Unary activation(int id) {
    constexpr std::array functions{Unary{}, Unary::relu(), Unary::clamp(-1, 1), Unary::clamp(0, 6),
                                   Unary{UnaryOp::Tanh}};
    const auto code = options.scalar<std::uint8_t>(id);
    if (code >= functions.size()) {
      fail(unsupported("the fused activation {} is not supported", code));
      return {};
    }
    return functions[code];
  }

  /// `forced` reads the scale of a wide integer too.
  [[gnu::noinline]] ValueId dequantized(ValueId x, const Declaration& tensor, bool forced = false) {
    if (!tensor.quantized() && !forced) {
      return x;
    }
    return builder.add(Dequantize{tensor.axis}, {x, per_channel(tensor.scales), zero_points(tensor, builder.type(x))});
  }

  [[gnu::noinline]] ValueId quantized(ValueId x, const Declaration& tensor, bool forced = false) {
    if ((!tensor.quantized() && !forced) || !is_float(builder.type(x))) {
      return x;
    }
    return builder.add(Quantize{tensor.info.type, Rounding::FixedDouble, tensor.axis},
                       {x, per_channel(tensor.scales), zero_points(tensor, tensor.info.type)});
  }

  /// Whether the first `count` inputs are stored as the output is, so that their integers can be moved as they are.
  bool keeps_quantization(std::size_t count) {
    bool same = true;
    for (std::size_t i = 0; i < count; ++i) {
      same = same && declared(i).scales == declared_output().scales &&
             declared(i).zero_points == declared_output().zero_points;
    }
    return same || !declared_output().quantized();
  }

  /// Shape arithmetic, on int64 lists. The builder turns it into constants where the shapes are static.
  ValueId extents(ValueId x, std::int64_t first = 0, std::int64_t last = far_end) {
    return builder.add(ShapeOf{first, last}, {x});
  }
  ValueId extent(ValueId x, std::int64_t axis) { return extents(x, axis, axis + 1); }
  ValueId entry(ValueId list, std::int64_t i) { return builder.add(Gather{}, {list, builder.ints({i})}); }
  ValueId joined(const std::vector<ValueId>& lists) {
    return lists.empty() ? builder.ints({}) : builder.add(Concat{}, lists);
  }

  ValueId binary(BinaryOp op, ValueId a, ValueId b) { return builder.add(Binary{op}, {a, b}); }
  ValueId cast(ValueId x, DType to) { return builder.type(x) == to ? x : builder.add(Cast{to}, {x}); }
  ValueId reshape(ValueId x, ValueId shape) { return builder.add(Reshape{}, {x, shape}); }
  ValueId flat(ValueId x) { return builder.shape(x).rank() == 1 ? x : reshape(x, builder.ints({-1})); }
  ValueId unsqueeze(ValueId x, std::int64_t axis) { return builder.add(Unsqueeze{}, {x, builder.ints({axis})}); }
  ValueId squeeze(ValueId x, std::int64_t axis) { return builder.add(Squeeze{}, {x, builder.ints({axis})}); }

  /// The rank of an input, which must be known.
  std::int64_t rank(std::size_t i) {
    if (!shape(i).ranked()) {
      fail(unsupported("the rank of input {} depends on the data", i));
    }
    return static_cast<std::int64_t>(shape(i).rank());
  }

  void fail(const Failure& failure) { builder.fail(failure.error()); }

  template <class... Arguments>
  bool require(bool condition, const char* pattern, const Arguments&... arguments) {
    if (!condition) {
      fail(malformed(pattern, arguments...));
    }
    return builder.status().ok();
  }

  Scope& scope;
  GraphBuilder& builder;
  FlatTable table;
  FlatTable options;

 private:
  std::int32_t index_in(const FlatVector<std::int32_t>& list, std::size_t i, const char* role) {
    const std::int32_t index = i < list.size() ? list[i] : -1;
    require(index != -1, "{} {} is missing", role, i);
    return index;
  }

  /// A scalar, or a list.
  template <class T>
  ValueId per_channel(const std::vector<T>& items, DType type = dtype_of<T>) {
    require(!items.empty(), "a tensor that must be quantized has no scale");
    const Result<Tensor> tensor =
        Tensor::of(items.size() == 1 ? Shape{} : Shape{static_cast<std::int64_t>(items.size())}, items);
    return builder.constant(tensor ? tensor->converted(type) : tensor);
  }

  ValueId zero_points(const Declaration& tensor, DType type) { return per_channel(tensor.zero_points, type); }

  FlatVector<std::int32_t> inputs_;
  FlatVector<std::int32_t> outputs_;
};

/// How one operator is read. Lowerings address its options by field id, in the order of the schema.
struct Rule {
  std::string_view name;
  /// The number of its table in the BuiltinOptions union; 0 if it has nothing to read there.
  int options_type;
  void (*lower)(Operation&);
};

}  // namespace inlay::detail::tflite
