// An Arm NN network in memory. The file reader, the file writer, the lowering and compat/ all share it.
#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "inlay/core/tensor.hpp"
#include "inlay/formats/armnn/schema.hpp"

namespace inlay::detail::armnn {

inline constexpr std::size_t most_axes = 5;

struct TensorType {
  ElementType element = ElementType::Float32;
  Shape shape = Shape::unranked();
  /// One, or one for each index of `axis`.
  std::vector<float> scales{0};
  std::int32_t offset = 0;
  std::uint32_t axis = 0;

  [[nodiscard]] DType storage() const { return storage_of(element); }
  [[nodiscard]] bool quantized() const { return is_integer(storage()) && size_of(storage()) <= 2; }

  /// Float tensors often carry a scale, which means nothing.
  [[nodiscard]] Quantization quantization() const {
    return quantized() && scales.size() == 1 ? Quantization{scales[0], offset} : Quantization{};
  }
};

/// The Arm NN type that holds a tensor of inlay's, if there is one.
inline std::optional<TensorType> type_for(const TensorInfo& info) {
  using enum ElementType;
  for (const ElementType element : {Float32, Float16, Signed32, Signed64, Boolean, QAsymmU8, QAsymmS8, QSymmS16}) {
    if (storage_of(element) == info.type && info.shape.rank() <= most_axes) {
      return TensorType{element, info.shape, {info.quantization.scale}, info.quantization.zero_point};
    }
  }
  return {};
}

/// Absent if it has no data.
struct Constant {
  TensorType type{};
  Tensor data{};
};

struct Connection {
  /// A position in Model::layers.
  std::uint32_t layer = 0;
  std::uint32_t slot = 0;
  /// The consumer reads the same bytes as this type.
  std::optional<TensorType> seen_as{};
};

/// One descriptor field: a number, or a list of them. A double holds each of the file's types exactly.
using Numbers = std::vector<double>;

struct Layer {
  Kind kind;
  std::string name;
  std::int32_t binding_id = 0;
  /// In the order of the schema's fields.
  std::vector<Numbers> fields;
  std::vector<Constant> constants;
  std::vector<Connection> inputs;
  std::vector<TensorType> outputs;
  /// Depthwise weights are [M, I, H, W], as up to release 21.05, instead of [1, H, W, I * M].
  bool multiplier_first = false;

  /// With the file's default in every field.
  explicit Layer(Kind layer_kind, std::string layer_name = {})
      : kind(layer_kind), name(std::move(layer_name)), constants(schema_of(kind).constants) {
    for (const FieldSchema& field : fields_of(kind)) {
      fields.emplace_back(field.is_list() ? 0 : 1, field.fallback);
    }
  }

  /// The number of fields if the descriptor has none of that name.
  [[nodiscard, gnu::noinline]] std::size_t position_of(std::string_view field) const {
    const std::vector<FieldSchema> all = fields_of(kind);
    const auto named = [&](const FieldSchema& candidate) { return candidate.name == field; };
    return static_cast<std::size_t>(std::find_if(all.begin(), all.end(), named) - all.begin());
  }

  [[nodiscard]] const Numbers& list(std::string_view field) const { return fields.at(position_of(field)); }
  [[nodiscard]] double number(std::string_view field) const { return list(field).at(0); }
  [[nodiscard]] bool flag(std::string_view field) const { return number(field) != 0; }
  void set(std::string_view field, Numbers numbers) { fields.at(position_of(field)) = std::move(numbers); }

  [[nodiscard]] bool has_weight_inputs() const { return takes_weight_inputs(kind) && inputs.size() > 1; }

  [[nodiscard]] std::size_t stated_inputs() const {
    const bool by_views = kind == Kind::Concat || kind == Kind::Merger;
    const int fixed = schema_of(kind).inputs;
    return static_cast<std::size_t>(fixed >= 0 ? fixed : number(by_views ? "numViews" : "numInputs"));
  }

  [[nodiscard]] std::size_t stated_outputs() const {
    const int fixed = schema_of(kind).outputs;
    return static_cast<std::size_t>(fixed >= 0 ? fixed : number(kind == Kind::Splitter ? "numViews" : "numOutputs"));
  }
};

/// "Convolution2d layer 'stem'", for messages.
inline std::string to_string(const Layer& layer) { return format("{} layer '{}'", layer.kind, layer.name); }

/// The layers are in any order, but that of the Input layers, and of the Output layers, is the order of the bindings.
struct Model {
  std::vector<Layer> layers;

  [[nodiscard]] const TensorType& type_of(const Connection& input) const {
    return input.seen_as ? *input.seen_as : layers[input.layer].outputs[input.slot];
  }
};

inline Status check_slots(const Model& model, const Layer& layer) {
  const std::size_t inputs = layer.inputs.size();
  const std::size_t outputs = layer.outputs.size();
  const bool weight_inputs = layer.has_weight_inputs() && inputs <= 3;
  // Its first releases had only the sequence as an output.
  const bool sequence_alone = layer.kind == Kind::UnidirectionalSequenceLstm && outputs == 1;
  if ((inputs != layer.stated_inputs() && !weight_inputs) || (outputs != layer.stated_outputs() && !sequence_alone)) {
    return malformed("it has {} input(s) and {} output(s), expected {} and {}", inputs, outputs, layer.stated_inputs(),
                     layer.stated_outputs());
  }
  for (const Connection& input : layer.inputs) {
    if (input.layer >= model.layers.size() || input.slot >= model.layers[input.layer].outputs.size()) {
      return malformed("an input is connected to an output that does not exist");
    }
  }
  return {};
}

/// After this check, every connection and every slot that a layer's kind implies can be indexed.
[[gnu::cold]] inline Status check_structure(const Model& model) {
  std::set<std::pair<Kind, std::int32_t>> bindings;
  for (const Layer& layer : model.layers) {
    if (const Status status = check_slots(model, layer); !status) {
      return located(to_string(layer), status.error());
    }
    const bool bindable = layer.kind == Kind::Input || layer.kind == Kind::Output;
    if (bindable && !bindings.emplace(layer.kind, layer.binding_id).second) {
      return malformed("{}: the binding id {} is used twice", layer, layer.binding_id);
    }
  }
  return {};
}

/// The roots and the layers that they depend on, each after its producers.
[[gnu::cold]] inline Result<std::vector<std::uint32_t>> execution_order(const Model& model,
                                                                        const std::vector<std::uint32_t>& roots) {
  enum Mark : std::uint8_t { New, Open, Done };
  std::vector<Mark> marks(model.layers.size(), New);
  std::vector<std::size_t> inputs_seen(model.layers.size());
  std::vector<std::uint32_t> order;
  for (const std::uint32_t root : roots) {
    for (std::vector path(marks[root] == New ? 1 : 0, root); !path.empty();) {
      const std::uint32_t index = path.back();
      const Layer& layer = model.layers[index];
      marks[index] = Open;
      if (inputs_seen[index] == layer.inputs.size()) {
        marks[index] = Done;
        order.push_back(index);
        path.pop_back();
      } else if (const std::uint32_t producer = layer.inputs[inputs_seen[index]++].layer; marks[producer] == New) {
        path.push_back(producer);
      } else if (marks[producer] == Open) {
        return malformed("{} depends on its own output: the network has a cycle", layer);
      }
    }
  }
  return order;
}

}  // namespace inlay::detail::armnn
