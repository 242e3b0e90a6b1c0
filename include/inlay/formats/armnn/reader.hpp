// Reads a .armnn file into a Model.
#pragma once

#include <map>

#include "inlay/formats/armnn/model.hpp"
#include "inlay/formats/common/flat_table.hpp"
#include "inlay/formats/common/input_file.hpp"
#include "inlay/formats/common/recognize.hpp"

namespace inlay::detail::armnn {

inline Result<Shape> read_shape(const FlatTable& table) {
  const auto dimensionality = table.scalar<std::uint32_t>(InfoSlot::Dimensionality, 1);
  if (dimensionality > 2) {
    return malformed("a tensor has the unknown dimensionality {}", dimensionality);
  }
  if (dimensionality != 1) {
    return dimensionality == 0 ? Shape::unranked() : Shape{};
  }
  const auto extents = table.vector<std::uint32_t>(InfoSlot::Extents);
  const auto known = table.vector<std::uint8_t>(InfoSlot::Known);
  if (extents.size() > most_axes) {
    return malformed("a tensor has {} axes, but the format allows {}", extents.size(), most_axes);
  }
  Shape shape;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    shape.push_back(i < known.size() && known[i] == 0 ? dynamic : std::int64_t{extents[i]});
  }
  INLAY_TRY(check_shape(shape));
  return shape;
}

inline Result<TensorType> read_type(const FlatTable& table) {
  const auto code = table.scalar<std::uint8_t>(InfoSlot::Type);
  if (!table) {
    return malformed("a tensor has no type and shape");
  }
  if (code > static_cast<int>(ElementType::Signed64)) {
    return unsupported("a tensor has the unknown data type {}", code);
  }
  TensorType type;
  type.element = code == 2 ? ElementType::QAsymmU8 : (code == 5 ? ElementType::QSymmS16 : ElementType{code});
  INLAY_TRY_ASSIGN(type.shape, read_shape(table));
  type.scales = table.vector<float>(InfoSlot::Scales).to_vector();
  type.axis = table.scalar<std::uint32_t>(InfoSlot::Axis);
  if (type.scales.empty()) {
    type.scales = {table.scalar<float>(InfoSlot::Scale, 1)};
    type.offset = table.scalar<std::int32_t>(InfoSlot::Offset);
  }
  return type;
}

/// The payload's tag is not read: the type gives its width, and old writers left the tag of int8 data out.
inline Result<Constant> read_constant(const FlatTable& table, const std::shared_ptr<const void>& owner) {
  if (!table) {
    return Constant{};
  }
  INLAY_TRY_ASSIGN(TensorType type, read_type(table.table(ConstantSlot::Info)));
  const TensorInfo info{type.storage(), type.shape};
  if (!info.shape.is_static()) {
    return malformed("a constant has the shape {}", info.shape);
  }
  const FlatTable payload = table.table(ConstantSlot::Data);
  const std::size_t width = size_of(info.type);
  const std::span<const std::byte> bytes = width == 1   ? payload.vector<std::int8_t>(0).bytes()
                                           : width == 2 ? payload.vector<std::int16_t>(0).bytes()
                                           : width == 4 ? payload.vector<std::int32_t>(0).bytes()
                                                        : payload.vector<std::int64_t>(0).bytes();
  const bool in_place = owner && reinterpret_cast<std::uintptr_t>(bytes.data()) % width == 0;
  INLAY_TRY_ASSIGN(Tensor data, in_place ? Tensor::borrow(info, bytes, owner) : Tensor::copy(info, bytes));
  if (info.type == DType::Bool) {
    INLAY_TRY_ASSIGN(data, Tensor::borrow({DType::UInt8, info.shape}, bytes)->converted(DType::Bool));
  }
  return Constant{std::move(type), std::move(data)};
}

inline Result<Numbers> read_field(const FlatTable& table, int slot, const FieldSchema& field, const Layer& layer) {
  const auto scalar = [&]<class T>(T /*tag*/) {
    return Numbers{static_cast<double>(table.scalar<T>(slot, static_cast<T>(field.fallback)))};
  };
  switch (field.type) {
    case 'u': return scalar(std::uint32_t{});
    case 'i': return scalar(std::int32_t{});
    case 'f': return scalar(float{});
    case 'b': return scalar(std::uint8_t{});
    case 'U': return table.vector<std::uint32_t>(slot).to_vector<double>();
    case 'I': return table.vector<std::int32_t>(slot).to_vector<double>();
    default: break;
  }
  Numbers rows;
  const double width = layer.number("numDimensions");
  for (const FlatTable row : table.tables(slot)) {
    const auto items = row.vector<std::uint32_t>(0);
    if (static_cast<double>(items.size()) != width || items.size() > most_axes) {
      return malformed("a row of {} has {} numbers, and numDimensions is {}", field.name, items.size(), width);
    }
    for (const std::uint32_t item : items) {
      rows.push_back(item);
    }
  }
  return rows;
}

inline Status read_descriptor(const FlatTable& table, Layer& layer) {
  // Gather had none before 20.08.
  if (!table && layer.kind != Kind::Gather) {
    return malformed("it has no descriptor");
  }
  const std::vector<FieldSchema> fields = fields_of(layer.kind);
  const std::size_t nested = layer.kind == Kind::Splitter ? origin_field_count : 0;
  int slot = nested == 0 ? 0 : 1;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    INLAY_TRY_ASSIGN(layer.fields[i], i < nested ? read_field(table.table(0), static_cast<int>(i), fields[i], layer)
                                                 : read_field(table, slot++, fields[i], layer));
  }
  for (; slot < table.id_count(); ++slot) {
    if (table.has(slot)) {
      return unsupported("its descriptor has the unknown field {}, from a newer Arm NN", slot);
    }
  }
  return {};
}

/// Slots carry their own index. Connections are left naming their producer as the file does.
inline Status read_slots(const FlatTable& base, Layer& layer) {
  const auto in_order = [&](int list) -> Result<std::vector<FlatTable>> {
    const FlatVector<FlatTable> slots = base.tables(list);
    std::vector<FlatTable> ordered(slots.size());
    for (const FlatTable slot : slots) {
      const auto index = slot.scalar<std::uint32_t>(InputSlot::Index);
      if (!slot || index >= ordered.size() || ordered[index]) {
        return malformed("the slot index {} is out of range or used twice", index);
      }
      ordered[index] = slot;
    }
    return ordered;
  };
  INLAY_TRY_ASSIGN(const std::vector<FlatTable> inputs, in_order(BaseSlot::Inputs));
  for (const FlatTable& slot : inputs) {
    if (!slot.has(InputSlot::Connection)) {
      return malformed("input {} is not connected", layer.inputs.size());
    }
    const auto source = slot.scalar<std::array<std::uint32_t, 2>>(InputSlot::Connection);
    layer.inputs.push_back({source[0], source[1]});
    if (slot.scalar<bool>(InputSlot::Overridden)) {
      INLAY_TRY_ASSIGN(layer.inputs.back().seen_as, read_type(slot.table(InputSlot::Info)));
    }
  }
  INLAY_TRY_ASSIGN(const std::vector<FlatTable> outputs, in_order(BaseSlot::Outputs));
  for (const FlatTable& slot : outputs) {
    INLAY_TRY_ASSIGN(layer.outputs.emplace_back(), read_type(slot.table(OutputSlot::Info)));
  }
  return {};
}

class Reader {
 public:
  explicit Reader(const FileBytes& file) : file_(file), buffer_(file.bytes) {}

  [[gnu::cold]] Result<Model> read() {
    Result<Model> model = read_model();
    INLAY_TRY(check_sound());
    return model;
  }

 private:
  Status check_sound() const {
    if (buffer_.damaged()) {
      return malformed("the Arm NN model is damaged or truncated: an offset points outside its {} bytes",
                       file_.bytes.size());
    }
    // No writer shares tables, and sharing would let a small file ask for any amount of memory.
    if (buffer_.bytes_visited() > 4 * std::uint64_t{file_.bytes.size()}) {
      return malformed("the Arm NN model is damaged: its parts overlap");
    }
    return {};
  }

  Result<Model> read_model() {
    const FlatTable root = buffer_.root();
    const FlatTable features = root.table(GraphSlot::Features);
    for (const int slot : {FeatureSlot::BindingIds, FeatureSlot::WeightsLayout, FeatureSlot::ConstantsAsInputs}) {
      if (const auto version = features.scalar<std::uint32_t>(slot); version > 1) {
        return unsupported("feature {} of the file has version {}, from a newer Arm NN", slot, version);
      }
    }
    for (const FlatTable any : root.tables(GraphSlot::Layers)) {
      INLAY_TRY(read_layer(any));
      INLAY_TRY(check_sound());
      layers_.back().multiplier_first = features.scalar<std::uint32_t>(FeatureSlot::WeightsLayout) == 0;
    }
    if (layers_.empty()) {
      return malformed("the file has no layers: it is damaged, or not an Arm NN model");
    }
    return arranged(root, features.scalar<std::uint32_t>(FeatureSlot::BindingIds) == 1);
  }

  Status read_layer(const FlatTable& any) {
    const auto tag = any.scalar<std::uint8_t>(AnyLayerSlot::Tag);
    if (tag == 0 || tag > schemas.size()) {
      return unsupported("layer {} has the unknown type {}: the file is damaged, or from a newer Arm NN",
                         layers_.size(), tag);
    }
    const Kind kind{tag};
    const FlatTable table = any.table(AnyLayerSlot::Layer);
    const bool bindable = kind == Kind::Input || kind == Kind::Output;
    const FlatTable base = bindable ? table.table(0).table(BindableSlot::Base) : table.table(0);
    // The tags up to Switch moved twice before 19.08, and the type numbers never did.
    if (!base ||
        (kind <= Kind::Switch && base.scalar<std::uint32_t>(BaseSlot::TypeNumber) != schema_of(kind).type_number)) {
      return unsupported("the two type numbers of layer {} disagree: the file is damaged, or older than Arm NN 19.08",
                         layers_.size());
    }
    Layer& layer = layers_.emplace_back(kind, std::string(base.string(BaseSlot::Name)));
    layer.binding_id = bindable ? table.table(0).scalar<std::int32_t>(BindableSlot::Id) : 0;
    if (const auto index = base.scalar<std::uint32_t>(BaseSlot::Index);
        !by_index_.emplace(index, layers_.size() - 1).second) {
      return malformed("{}: the layer index {} is used twice", layer, index);
    }
    const Status status = read_contents(table, base, layer);
    return status ? status : located(to_string(layer), status.error());
  }

  Status read_contents(const FlatTable& table, const FlatTable& base, Layer& layer) const {
    INLAY_TRY(read_slots(base, layer));
    int slot = 1;
    if (!layer.fields.empty()) {
      INLAY_TRY(read_descriptor(table.table(slot++), layer));
    }
    if (layer.constants.size() == LstmTensor::Count) {
      const FlatTable tensors = table.table(std::exchange(slot, 0));
      for (const std::uint8_t position : lstm_slots(layer.kind)) {
        INLAY_TRY_ASSIGN(layer.constants[position], read_constant(tensors.table(slot++), file_.owner));
      }
      return {};
    }
    for (Constant& constant : layer.constants) {
      INLAY_TRY_ASSIGN(constant, read_constant(table.table(slot++), file_.owner));
    }
    return {};
  }

  /// Puts the Input layers first and the Output layers last, each in the order of the file's list of them.
  Result<Model> arranged(const FlatTable& root, bool lists_binding_ids) {
    std::map<std::pair<Kind, std::int64_t>, std::int64_t> places;
    for (const auto& [kind, slot] :
         {std::pair{Kind::Input, GraphSlot::InputIds}, {Kind::Output, GraphSlot::OutputIds}}) {
      for (const std::int32_t id : root.vector<std::int32_t>(slot)) {
        places.emplace(std::pair{kind, id}, places.size());
      }
    }
    std::multimap<std::pair<int, std::int64_t>, std::uint32_t> order;
    for (const auto& [index, position] : by_index_) {
      const Layer& layer = layers_[position];
      const auto place = places.find({layer.kind, lists_binding_ids ? std::int64_t{layer.binding_id} : index});
      const int group = layer.kind == Kind::Input ? 0 : (layer.kind == Kind::Output ? 2 : 1);
      order.emplace(std::pair{group, place == places.end() ? max_extent : place->second}, index);
    }
    Model model;
    for (const auto& [place, index] : order) {
      model.layers.push_back(std::move(layers_[std::exchange(by_index_[index], model.layers.size())]));
    }
    for (Layer& layer : model.layers) {
      for (Connection& input : layer.inputs) {
        const auto producer = by_index_.find(input.layer);
        if (producer == by_index_.end()) {
          return malformed("{} is connected to layer {}, which does not exist", layer, input.layer);
        }
        input.layer = static_cast<std::uint32_t>(producer->second);
      }
    }
    INLAY_TRY(check_structure(model));
    return model;
  }

  const FileBytes& file_;
  FlatBuffer buffer_;
  std::vector<Layer> layers_;
  std::map<std::uint32_t, std::size_t> by_index_;
};

/// The constants share the file's bytes if it has an owner, and are copies otherwise.
inline Result<Model> read_model(const FileBytes& file) {
  INLAY_TRY(expect_format(file.bytes, FileFormat::Armnn, "an Arm NN model"));
  return Reader(file).read();
}

}  // namespace inlay::detail::armnn
