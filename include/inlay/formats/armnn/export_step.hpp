// One node of a Graph while it is restated as Arm NN layers.
#pragma once

#include "inlay/formats/armnn/layout.hpp"
#include "inlay/graph/builder.hpp"

namespace inlay::detail::armnn {

/// What a graph value has become: a layer's output, or a constant that has no layer until something reads it.
struct Exported {
  std::optional<Connection> connection{};
  Constant constant{};
  /// The value is the real numbers that the constant's integers stand for.
  bool dequantized = false;
};

struct FieldValue {
  FieldValue(std::string_view field, Numbers numbers) : name(field), value(std::move(numbers)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  FieldValue(std::string_view field, T number) : name(field), value{static_cast<double>(number)} {}
  FieldValue(std::string_view field, const Dims& list) : name(field), value(list.begin(), list.end()) {}

  std::string_view name;
  Numbers value;
};

class ExportStep {
 public:
  ExportStep(Model& target, std::vector<Exported>& exported, const Graph& source, const Node& current)
      : model(target), values(exported), graph(source), node(current), operands(operands_of(source, current)) {}

  Model& model;
  std::vector<Exported>& values;
  const Graph& graph;
  const Node& node;
  std::vector<Operand> operands;

  [[nodiscard]] Inputs inputs() const { return Inputs(operands); }
  [[nodiscard]] bool has(std::size_t i) const { return node.input(i) != no_value; }
  [[nodiscard]] const Shape& shape(std::size_t i) const { return graph.values[node.inputs[i]].info.shape; }
  [[nodiscard]] const TensorInfo& result(std::size_t slot = 0) const { return graph.values[node.outputs[slot]].info; }
  [[nodiscard]] Exported& value(std::size_t i) const { return values[node.inputs[i]]; }
  [[nodiscard]] Connection input(std::size_t i) const { return connect(value(i)); }

  [[gnu::noinline]] Connection connect(Exported& x) const {
    if (!x.connection) {
      x.connection = add_constant_layer(model, x.constant, node.name);
      if (x.dequantized) {
        x.connection =
            add(Kind::Dequantize, {*x.connection}, {}, TensorType{ElementType::Float32, x.constant.type.shape});
      }
    }
    return *x.connection;
  }

  [[nodiscard, gnu::noinline]] Connection add(Kind kind, std::vector<Connection> from,
                                              const std::vector<FieldValue>& fields, const TensorType& type) const {
    Layer layer(kind, node.name.empty() ? graph.values[node.outputs[0]].name : node.name);
    for (const FieldValue& field : fields) {
      layer.set(field.name, field.value);
    }
    layer.inputs = std::move(from);
    layer.outputs = {type};
    return add_layer(model, std::move(layer));
  }

  /// A layer whose output has the node's type and shape. Moved integers keep their quantization.
  [[nodiscard]] Connection add(Kind kind, const std::vector<Connection>& from,
                               const std::vector<FieldValue>& fields = {}) const {
    const bool moved = model.type_of(from[0]).storage() == result().type;
    return add(kind, from, fields, moved ? like(from[0], result().shape) : *type_for(result()));
  }

  [[nodiscard]] TensorType like(const Connection& x, const Shape& extents) const {
    TensorType type = model.type_of(x);
    type.shape = extents;
    return type;
  }

  /// Any constant must have one scale.
  [[nodiscard]] Connection reshape(const Connection& x, const Shape& to) const {
    if (model.type_of(x).shape == to) {
      return x;
    }
    if (const Layer& source = model.layers[x.layer]; source.kind == Kind::Constant) {
      return add_constant_layer(model, *reshaped(source.constants[0], to), node.name);
    }
    return add(Kind::Reshape, {x}, {{"targetShape", to.empty() ? Shape{1} : to}}, like(x, to));
  }

  /// Input i with leading axes of 1 up to the result's rank, which Arm NN needs to broadcast.
  [[nodiscard]] Connection broadcast(std::size_t i) const {
    Shape padded = Dims::filled(result().shape.rank() - shape(i).rank(), 1);
    padded.append(shape(i));
    return reshape(input(i), padded);
  }

  [[nodiscard]] Result<Exported> transpose(Exported x, const Dims& order) const {
    if (x.constant.data) {
      INLAY_TRY_ASSIGN(x.constant, transposed(x.constant, order));
      x.connection.reset();
      return x;
    }
    const TensorType type = like(*x.connection, permute(model.type_of(*x.connection).shape, order));
    return Exported{add(Kind::Transpose, {*x.connection}, {{"dimMappings", order}}, type)};
  }

  /// Input i, which must be a constant, as its real numbers.
  [[nodiscard]] Result<Constant> real_constant(std::size_t i) const {
    if (!value(i).constant.data) {
      return unsupported("input {} is not constant", i);
    }
    return value(i).dequantized ? dequantized(value(i).constant) : value(i).constant;
  }

  /// These return a Status so that a rule can end with them.
  Status yield(const Exported& x, std::size_t slot = 0) const {
    values[node.outputs[slot]] = x;
    return {};
  }
  Status yield(const Connection& x, std::size_t slot = 0) const { return yield(Exported{x}, slot); }
};

struct ExportRule {
  std::uint32_t layer_id;
  Status (*run)(const ExportStep&);
};

template <::inlay::Layer L, Status (*Function)(const ExportStep&, const L&)>
inline constexpr ExportRule export_rule{
    L::traits.id, [](const ExportStep& step) { return Function(step, *step.node.op.get_if<L>()); }};

/// The position of `item` in a list that is in the order of one of the file's enums, or -1.
template <class T>
int number_among(T item, std::initializer_list<T> items) {
  const T* found = std::find(items.begin(), items.end(), item);
  return found == items.end() ? -1 : static_cast<int>(found - items.begin());
}

}  // namespace inlay::detail::armnn
