// Writes a Model as the bytes of a .armnn file.
#pragma once

#include <flatbuffers/flatbuffer_builder.h>

#include "inlay/formats/armnn/layout.hpp"
#include "inlay/formats/common/flat_table.hpp"

namespace inlay::detail::armnn {

class Writer {
 public:
  /// The model must be arranged for the layout.
  [[gnu::cold]] std::vector<std::byte> write(const Model& model, ArmnnLayout layout) {
    builder_.ForceDefaults(true);
    std::vector<Offset> layers;
    std::vector<std::int32_t> input_ids;
    std::vector<std::int32_t> output_ids;
    bool multiplier_first = false;
    for (const Layer& layer : model.layers) {
      const Offset table = add_layer(layer, static_cast<std::uint32_t>(layers.size()));
      layers.push_back(
          add_table({{AnyLayerSlot::Tag, 'b', static_cast<double>(layer.kind)}, {AnyLayerSlot::Layer, table}}));
      if (layer.kind == Kind::Input || layer.kind == Kind::Output) {
        (layer.kind == Kind::Input ? input_ids : output_ids).push_back(layer.binding_id);
      }
      multiplier_first |= layer.kind == Kind::DepthwiseConvolution2d && layer.multiplier_first;
    }
    // Release 23.08 garbles the Constant layers of a file that states the old weight layout, so it is stated only if
    // some weights have it.
    const Offset features =
        add_table({{FeatureSlot::BindingIds, 'u', 1},
                   {FeatureSlot::WeightsLayout, 'u', multiplier_first ? 0.0 : 1.0},
                   {FeatureSlot::ConstantsAsInputs, 'u', layout == ArmnnLayout::Release2008 ? 0.0 : 1.0}});
    builder_.Finish(add_table({{GraphSlot::Layers, add_vector(layers)},
                               {GraphSlot::InputIds, add_vector(input_ids)},
                               {GraphSlot::OutputIds, add_vector(output_ids)},
                               {GraphSlot::Features, features}}));
    const auto bytes = std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));
    return {bytes.begin(), bytes.end()};
  }

 private:
  using Offset = flatbuffers::Offset<void>;

  /// A scalar of one of the schema's types, a connection, or an offset. A null offset is left out.
  struct Entry {
    Entry(int id, char scalar_type, double value) : slot(id), type(scalar_type), number(value) {}
    Entry(int id, Offset target) : slot(id), type('o'), offset(target) {}
    Entry(int id, const Connection& input) : slot(id), type('c'), source{input.layer, input.slot} {}

    int slot;
    char type;
    double number = 0;
    Offset offset{};
    std::array<std::uint32_t, 2> source{};
  };

  Offset add_table(const std::vector<Entry>& entries) {
    const auto start = builder_.StartTable();
    for (const Entry& entry : entries) {
      const flatbuffers::voffset_t slot = flat_slot(entry.slot);
      switch (entry.type) {
        case 'u': builder_.AddElement<std::uint32_t>(slot, static_cast<std::uint32_t>(entry.number), 0); break;
        case 'i': builder_.AddElement<std::int32_t>(slot, static_cast<std::int32_t>(entry.number), 0); break;
        case 'f': builder_.AddElement<float>(slot, static_cast<float>(entry.number), 0); break;
        case 'b': builder_.AddElement<std::uint8_t>(slot, static_cast<std::uint8_t>(entry.number), 0); break;
        case 'c': builder_.AddStruct(slot, &entry.source); break;
        default: builder_.AddOffset(slot, entry.offset);
      }
    }
    return {builder_.EndTable(start)};
  }

  template <class T>
  Offset add_vector(const std::vector<T>& items) {
    return builder_.CreateVector(items).Union();
  }

  template <class T>
  Offset add_numbers(std::span<const double> numbers) {
    std::vector<T> items(numbers.size());
    std::transform(numbers.begin(), numbers.end(), items.begin(), convert_element<T, double>);
    return add_vector(items);
  }

  Offset add_type(const TensorType& type) {
    std::vector<std::uint32_t> extents;
    std::vector<std::uint8_t> known;
    for (const std::int64_t extent : type.shape) {
      extents.push_back(static_cast<std::uint32_t>(std::max<std::int64_t>(extent, 0)));
      known.push_back(extent == dynamic ? 0 : 1);
    }
    const bool scalar = type.shape.ranked() && type.shape.empty();
    extents.resize(scalar ? 1 : extents.size(), 1);
    return add_table({{InfoSlot::Extents, add_vector(extents)},
                      {InfoSlot::Type, 'b', static_cast<double>(type.element)},
                      {InfoSlot::Scale, 'f', type.scales[0]},
                      {InfoSlot::Offset, 'i', static_cast<double>(type.offset)},
                      {InfoSlot::Scales, type.scales.size() > 1 ? add_vector(type.scales) : Offset()},
                      {InfoSlot::Axis, 'u', type.scales.size() > 1 ? static_cast<double>(type.axis) : 0},
                      {InfoSlot::Dimensionality, 'u', scalar ? 2.0 : (type.shape.ranked() ? 1.0 : 0.0)},
                      {InfoSlot::Known, known.empty() ? Offset() : add_vector(known)}});
  }

  /// Typed, since no call that takes an element size suits every version of flatbuffers.
  template <class T>
  Offset add_elements(const Tensor& tensor) {
    T* target = nullptr;
    const auto vector = builder_.CreateUninitializedVector(tensor.size(), &target);
    copy_bytes(target, tensor.data(), tensor.bytes().size());
    return vector.Union();
  }

  Offset add_constant(const Constant& constant) {
    if (!constant.data) {
      return {};
    }
    const std::size_t width = size_of(constant.data.type());
    const Offset data = width == 1   ? add_elements<std::uint8_t>(constant.data)
                        : width == 2 ? add_elements<std::uint16_t>(constant.data)
                        : width == 4 ? add_elements<std::uint32_t>(constant.data)
                                     : add_elements<std::uint64_t>(constant.data);
    return add_table({{ConstantSlot::Data, add_table({{0, data}})},
                      {ConstantSlot::Tag, 'b', static_cast<double>(std::bit_width(width))},
                      {ConstantSlot::Info, add_type(constant.type)}});
  }

  Entry add_field(int slot, const FieldSchema& field, const Numbers& numbers, const Layer& layer) {
    if (!field.is_list()) {
      return {slot, field.type, numbers[0]};
    }
    if (field.type != 'R') {
      return {slot, field.type == 'U' ? add_numbers<std::uint32_t>(numbers) : add_numbers<std::int32_t>(numbers)};
    }
    std::vector<Offset> rows;
    const auto width = static_cast<std::size_t>(layer.number("numDimensions"));
    for (std::size_t first = 0; width > 0 && first + width <= numbers.size(); first += width) {
      rows.push_back(add_table({{0, add_numbers<std::uint32_t>(std::span(numbers).subspan(first, width))}}));
    }
    return {slot, add_vector(rows)};
  }

  Offset add_descriptor(const Layer& layer) {
    const std::vector<FieldSchema> fields = fields_of(layer.kind);
    std::vector<Entry> entries;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (layer.kind == Kind::Splitter && i == origin_field_count) {
        entries = {{0, add_table(entries)}};
      }
      entries.push_back(add_field(static_cast<int>(entries.size()), fields[i], layer.fields[i], layer));
    }
    return add_table(entries);
  }

  Offset add_base(const Layer& layer, std::uint32_t index) {
    std::vector<Offset> inputs;
    std::vector<Offset> outputs;
    inputs.reserve(layer.inputs.size());
    outputs.reserve(layer.outputs.size());
    for (const Connection& input : layer.inputs) {
      inputs.push_back(add_table({{InputSlot::Index, 'u', static_cast<double>(inputs.size())},
                                  {InputSlot::Connection, input},
                                  {InputSlot::Overridden, 'b', input.seen_as ? 1.0 : 0.0},
                                  {InputSlot::Info, input.seen_as ? add_type(*input.seen_as) : Offset()}}));
    }
    for (const TensorType& type : layer.outputs) {
      outputs.push_back(add_table(
          {{OutputSlot::Index, 'u', static_cast<double>(outputs.size())}, {OutputSlot::Info, add_type(type)}}));
    }
    return add_table({{BaseSlot::Index, 'u', static_cast<double>(index)},
                      {BaseSlot::Name, builder_.CreateString(layer.name).Union()},
                      {BaseSlot::TypeNumber, 'u', static_cast<double>(schema_of(layer.kind).type_number)},
                      {BaseSlot::Inputs, add_vector(inputs)},
                      {BaseSlot::Outputs, add_vector(outputs)}});
  }

  Offset add_layer(const Layer& layer, std::uint32_t index) {
    const Offset base = add_base(layer, index);
    if (layer.kind == Kind::Input || layer.kind == Kind::Output) {
      return add_table({{0, add_table({{BindableSlot::Base, base},
                                       {BindableSlot::Id, 'i', static_cast<double>(layer.binding_id)}})}});
    }
    const auto append = [](std::vector<Entry>& entries, Offset part) {
      entries.emplace_back(static_cast<int>(entries.size()), part);
    };
    std::vector<Entry> entries{{0, base}};
    if (!layer.fields.empty()) {
      append(entries, add_descriptor(layer));
    }
    if (layer.constants.size() == LstmTensor::Count) {
      std::vector<Entry> tensors;
      for (const std::uint8_t position : lstm_slots(layer.kind)) {
        append(tensors, add_constant(layer.constants[position]));
      }
      append(entries, add_table(tensors));
    } else {
      for (const Constant& constant : layer.constants) {
        append(entries, add_constant(constant));
      }
    }
    return add_table(entries);
  }

  flatbuffers::FlatBufferBuilder builder_;
};

/// The model must be arranged for the layout.
inline Result<std::vector<std::byte>> write_model(const Model& model, ArmnnLayout layout) {
  std::uint64_t bytes = 0;
  for (const Layer& layer : model.layers) {
    // More than the tables of any slot, field or constant take.
    constexpr std::size_t overhead = 512;
    bytes += layer.name.size() + overhead * (2 + layer.inputs.size() + layer.outputs.size());
    for (const Constant& constant : layer.constants) {
      bytes += constant.data ? overhead + constant.data.bytes().size() + 4 * constant.type.scales.size() : 0;
    }
  }
  if (bytes >= max_extent) {
    return over_limit("the network takes about {} bytes, but a .armnn file holds at most 2 GiB", bytes);
  }
  return Writer().write(model, layout);
}

}  // namespace inlay::detail::armnn
