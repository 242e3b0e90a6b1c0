// Scope: one subgraph's tensors while its operators are lowered into a builder.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inlay/formats/tflite/tensors.hpp"
#include "inlay/graph/import_options.hpp"
#include "inlay/layers/quantize.hpp"

namespace inlay::detail::tflite {

class Scope;

/// A resource variable of the main graph.
struct Variable {
  ValueId state = no_value;
  ValueId value = no_value;
};

/// What all the subgraphs of one import share.
struct Import {
  Model& model;
  const ImportOptions& options;
  const Limits& limits;
  /// Lowers all operators of a scope. Control flow calls back through it.
  Status (*lower)(Scope&);
  /// The builder of the main graph, which alone can hold state.
  GraphBuilder* main = nullptr;
  std::map<std::string, Variable> variables{};
  /// Of the scopes that are open.
  std::size_t depth = 0;
  /// Subgraphs are copied to where they are called, so a small file can ask for any amount of work.
  std::size_t work = 0;
  /// Tensors may share one buffer and each expand it.
  GraphSize declared{};
};

class Scope {
 public:
  struct Slot {
    std::optional<Declaration> declaration{};
    /// As stored, and dequantized.
    ValueId value = no_value;
    ValueId real = no_value;
    /// Of a complex tensor, whose `value` is the real part.
    ValueId imaginary = no_value;
    /// Of a variable tensor.
    ValueId state = no_value;
    /// The variable that a handle stands for.
    std::string resource{};
  };

  Scope(Import& import, GraphBuilder& builder, const FlatTable& subgraph)
      : import(import), builder(builder), subgraph(subgraph), tensors_(subgraph.tables(SubgraphField::Tensors)) {}

  [[nodiscard]] std::size_t tensor_count() const { return tensors_.size(); }
  [[nodiscard]] FlatTable tensor(std::int32_t index) const {
    return index >= 0 && static_cast<std::size_t>(index) < tensors_.size() ? tensors_[static_cast<std::size_t>(index)]
                                                                           : FlatTable();
  }
  [[nodiscard]] std::string name(std::int32_t index) const {
    const std::string_view stated = tensor(index).string(TensorField::Name);
    return stated.empty() ? format("tensor_{}", index) : std::string(stated);
  }

  /// Unlike declared(), it accepts a tensor of any type.
  [[nodiscard]] bool is_complex(std::int32_t index) const {
    return word_at(type_names, tensor(index).scalar<std::uint8_t>(TensorField::Type)) == "complex64";
  }

  Slot& slot(std::int32_t index) { return slots_[index]; }

  /// An error goes to the builder, here and below.
  [[gnu::noinline]] const Declaration& declared(std::int32_t index) {
    std::optional<Declaration>& declaration = slot(index).declaration;
    if (!declaration) {
      Result<Declaration> read = read_within_limits(index);
      if (!read) {
        builder.fail(located(format("tensor '{}'", name(index)), read.error()).error());
      }
      declaration = read ? *std::move(read) : Declaration{};
    }
    return *declaration;
  }

  [[gnu::noinline]] ValueId value(std::int32_t index) {
    Slot& found = slot(index);
    if (found.value != no_value) {
      return found.value;
    }
    const Declaration& tensor = declared(index);
    if (tensor.variable) {
      found.value = found.state =
          builder.state(filled(tensor.info, tensor.info.type == DType::Int8 ? tensor.quantization().zero_point : 0));
    } else if (tensor.blockwise) {
      found.value = dequantized_blocks(index, *tensor.blockwise);
    } else if (tensor.data || tensor.info.shape.product() == 0) {
      found.value = builder.constant(tensor.data ? tensor.data : Tensor::allocate(tensor.info));
    } else {
      return builder.fail(malformed("tensor '{}' has no data, and no earlier operator writes it", name(index)).error());
    }
    builder.name(found.value, name(index));
    return found.value;
  }

  [[gnu::noinline]] void bind(std::int32_t index, ValueId value) {
    const Declaration& tensor = declared(index);
    if (builder.type(value) != tensor.info.type) {
      builder.fail(unsupported("tensor '{}' is declared as {}, but its inputs make it {}", name(index),
                               tensor.info.type, builder.type(value))
                       .error());
    }
    Slot& found = slot(index);
    found.value = value;
    found.real = no_value;
    if (found.state != no_value) {
      builder.assign(found.state, value);
    } else if (import.depth <= 1) {
      builder.name(value, name(index));
    }
  }

  static Result<Tensor> filled(const TensorInfo& info, std::int64_t number) {
    INLAY_TRY_ASSIGN(Tensor tensor, Tensor::allocate(info));
    for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
      store_element(info.type, tensor.mutable_data(), i, number);
    }
    return tensor;
  }

  Import& import;
  GraphBuilder& builder;
  FlatTable subgraph;

 private:
  Result<Declaration> read_within_limits(std::int32_t index) {
    INLAY_TRY(tensor(index) ? import.declared.check(import.limits)
                            : malformed("the subgraph has only {} tensors", tensors_.size()));
    INLAY_TRY_ASSIGN(Declaration read, read_declaration(import.model, tensor(index), import.limits));
    INLAY_TRY(mend_infinite_scales(read));
    import.declared.constant_bytes += read.data || read.variable ? read.info.bytes() : 0;
    import.declared.constant_bytes += read.blockwise ? read.info.count() : 0;
    return read;
  }

  /// The passes keep the integers where a product or a lookup reads them.
  [[gnu::cold]] ValueId dequantized_blocks(std::int32_t index, const Blockwise& weights) {
    Shape blocks = weights.integers.shape();
    blocks.back() = divide_up(blocks.back(), weights.block);
    const auto by_block = [&](std::int32_t source, DType type, const char* role) {
      const Tensor& given = declared(source).data;
      const Result<Tensor> converted = given ? given.converted(type) : Result<Tensor>(Tensor());
      bool fits = converted && *converted && given.size() == blocks.count() && is_float(given.type()) == is_float(type);
      for (std::size_t i = 0; fits && i < given.size(); ++i) {
        fits = std::isfinite(given.real(i)) && converted->real(i) == given.real(i);
      }
      return fits ? builder.constant(converted->reshaped(blocks))
                  : builder.fail(malformed("tensor '{}' needs {} {} for its blocks, which tensor {} does not hold",
                                           name(index), blocks, role, source)
                                     .error());
    };
    const ValueId scales = by_block(weights.scales, DType::Float32, "scales");
    const ValueId zero_points =
        weights.zero_points == -1 ? no_value : by_block(weights.zero_points, weights.integers.type(), "zero points");
    return builder.add(Dequantize{-1, weights.block}, {builder.constant(weights.integers), scales, zero_points});
  }

  FlatVector<FlatTable> tensors_;
  std::map<std::int32_t, Slot> slots_;
};

}  // namespace inlay::detail::tflite
