// Turns a Graph into the bytes of an .inlay file.
#pragma once

#include <flatbuffers/flatbuffer_builder.h>

#include <map>
#include <vector>

#include "inlay/formats/common/recognize.hpp"
#include "inlay/formats/native/schema.hpp"
#include "inlay/graph/graph.hpp"

namespace inlay::detail::native {

/// Where the bytes go.
struct Sink {
  void* target;
  Status (*write)(void* target, std::span<const std::byte>);
};

/// Small tensors stay as they are, so that a model in flash can use them in place.
[[gnu::cold]] inline bool fits_half(const Tensor& tensor) {
  constexpr std::size_t least_elements = 4096;
  const auto exact = [](float value) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(Half(value))) == std::bit_cast<std::uint32_t>(value);
  };
  return tensor.type() == DType::Float32 && tensor.size() >= least_elements &&
         std::all_of(tensor.data<float>(), tensor.data<float>() + tensor.size(), exact);
}

/// A template, so that only the programs which save a file compile it.
template <class Builder = flatbuffers::FlatBufferBuilder>
class Writer {
 public:
  [[gnu::cold]] Status write(const Graph& graph, const Sink& sink) {
    const Offset main = add_graph(graph);
    builder_.Finish(table({{ModelTable::layers, tables(layer_tables_)},
                           {ModelTable::blobs, tables(blob_tables_)},
                           {ModelTable::graph, main}},
                          {}));
    const auto flatbuffer = std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()));

    Header header{
        {}, format_version, static_cast<std::uint32_t>(flatbuffer.size()), sizeof header + flatbuffer.size(), 0};
    inlay_magic.copy(header.magic.data(), header.magic.size());
    std::uint64_t offset = header.file_bytes;
    for (const Blob& blob : blobs_) {
      header.file_bytes += padding_at(header.file_bytes) + blob.tensor->bytes().size() / (blob.as_half ? 2 : 1);
    }
    header.file_bytes += sizeof(std::uint64_t);
    std::uint64_t sum = header.graph_checksum = graph_checksum(header, flatbuffer);

    INLAY_TRY(sink.write(sink.target, std::as_bytes(std::span(&header, 1))));
    INLAY_TRY(sink.write(sink.target, flatbuffer));
    for (const Blob& blob : blobs_) {
      constexpr std::array<std::byte, weight_alignment> zeros{};
      INLAY_TRY_ASSIGN(const Tensor stored,
                       blob.tensor->converted(blob.as_half ? DType::Float16 : blob.tensor->type()));
      INLAY_TRY(sink.write(sink.target, std::span(zeros).first(padding_at(offset))));
      INLAY_TRY(sink.write(sink.target, stored.bytes()));
      offset += padding_at(offset) + stored.bytes().size();
      sum = checksum(stored.bytes(), sum);
    }
    return sink.write(sink.target, std::as_bytes(std::span(&sum, 1)));
  }

 private:
  using Offset = flatbuffers::Offset<void>;

  struct Blob {
    const Tensor* tensor;
    bool as_half;
  };
  struct Child {
    int id;
    Offset offset;
  };
  /// Every scalar in the schema is 32 bits wide, and 0 by default.
  struct Scalar {
    template <class T>
    Scalar(int field, T value) : id(field), bits(static_cast<std::uint32_t>(value)) {}

    int id;
    std::uint32_t bits;
  };

  [[gnu::noinline]] Offset table(std::initializer_list<Child> children, std::initializer_list<Scalar> scalars) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const Child& child : children) {
      builder_.AddOffset(flat_slot(child.id), child.offset);
    }
    for (const Scalar& scalar : scalars) {
      builder_.template AddElement<std::uint32_t>(flat_slot(scalar.id), scalar.bits, 0);
    }
    return {builder_.EndTable(start)};
  }

  template <class List>
  [[gnu::noinline]] Offset vector(const List& items) {
    return items.empty() ? Offset() : builder_.CreateVector(items.data(), items.size()).Union();
  }
  Offset tables(const std::vector<Offset>& items) { return vector(items); }
  [[gnu::noinline]] Offset string(std::string_view text) {
    return text.empty() ? Offset() : builder_.CreateString(text.data(), text.size()).Union();
  }

  [[gnu::cold]] Offset add_tensor(const TensorInfo& info, std::string_view name, std::size_t blob, bool as_half) {
    return table({{TensorTable::shape, vector<Dims>(info.shape)}, {TensorTable::name, string(name)}},
                 {{TensorTable::type, info.type},
                  {TensorTable::unranked, !info.shape.ranked()},
                  {TensorTable::blob, blob},
                  {TensorTable::as_half, as_half}});
  }

  /// Counts from 1.
  [[gnu::cold]] std::size_t blob_number(const Tensor& tensor) {
    std::size_t& number = blob_numbers_[tensor.data()];
    const Tensor* known = number == 0 ? nullptr : blobs_[number - 1].tensor;
    if (known == nullptr || known->type() != tensor.type() || known->size() != tensor.size()) {
      blobs_.push_back({&tensor, fits_half(tensor)});
      blob_tables_.push_back(add_tensor(tensor.info(), "", 0, blobs_.back().as_half));
      number = blobs_.size();
    }
    return number;
  }

  [[gnu::cold]] std::size_t layer_index(const LayerTraits& traits) {
    const auto index =
        static_cast<std::size_t>(std::find(layer_ids_.begin(), layer_ids_.end(), traits.id) - layer_ids_.begin());
    if (index == layer_ids_.size()) {
      layer_ids_.push_back(traits.id);
      layer_tables_.push_back(table({{LayerTable::name, string(traits.name)}}, {{LayerTable::id, traits.id}}));
    }
    return index;
  }

  /// Defaults are left out, so that an older reader refuses a newer field only where it matters.
  [[gnu::cold]] Offset add_fields(const Op& op) {
    std::vector<Dims> defaults;
    Op(op.type()).for_each_field([&](const Field& field) { defaults.push_back(encode_field(field)); });
    std::vector<Offset> fields;
    std::size_t index = 0;
    op.for_each_field([&](const Field& field) {
      if (const Dims items = encode_field(field); items != defaults[index++]) {
        fields.push_back(
            table({{FieldTable::items, vector(items)}}, {{FieldTable::id, field.id}, {FieldTable::kind, field.kind}}));
      }
    });
    return tables(fields);
  }

  /// Values are numbered as they are met, which drops those that nothing uses.
  [[gnu::cold]] Offset add_graph(const Graph& graph) {
    std::vector<Offset> values;
    std::vector<ValueId> numbers(graph.values.size(), no_value);
    const auto number_of = [&](ValueId id, bool is_input = false) {
      if (id != no_value && numbers[id] == no_value) {
        const Value& value = graph.values[id];
        const TensorInfo info = value.constant ? value.constant.info() : is_input ? value.info : TensorInfo();
        numbers[id] = static_cast<ValueId>(values.size());
        values.push_back(add_tensor(info, value.name, value.constant ? blob_number(value.constant) : 0, false));
      }
      return id == no_value ? id : numbers[id];
    };
    const auto add_ids = [&](std::vector<ValueId> ids) {
      for (ValueId& id : ids) {
        id = number_of(id);
      }
      return vector(ids);
    };
    const auto add_ports = [&](const std::vector<Port>& ports, bool are_inputs) {
      std::vector<Offset> offsets;
      offsets.reserve(ports.size());
      for (const Port& port : ports) {
        const Offset initial = port.initial_shape ? vector<Dims>(*port.initial_shape) : Offset();
        offsets.push_back(table({{PortTable::name, string(port.name)}, {PortTable::initial_shape, initial}},
                                {{PortTable::id, port.id},
                                 {PortTable::value, number_of(port.value, are_inputs)},
                                 {PortTable::scale, std::bit_cast<std::uint32_t>(port.quantization.scale)},
                                 {PortTable::zero_point, port.quantization.zero_point}}));
      }
      return tables(offsets);
    };

    const Offset inputs = add_ports(graph.inputs, true);
    std::vector<Offset> nodes;
    for (const Node& node : graph.nodes) {
      std::vector<Offset> subgraphs;
      subgraphs.reserve(node.subgraphs.size());
      for (const Graph& subgraph : node.subgraphs) {
        subgraphs.push_back(add_graph(subgraph));
      }
      nodes.push_back(table({{NodeTable::name, string(node.name)},
                             {NodeTable::fields, add_fields(node.op)},
                             {NodeTable::inputs, add_ids(node.inputs)},
                             {NodeTable::outputs, add_ids(node.outputs)},
                             {NodeTable::subgraphs, tables(subgraphs)}},
                            {{NodeTable::layer, layer_index(node.op.traits())}}));
    }
    std::vector<ValueId> states;
    for (const State& state : graph.states) {
      states.insert(states.end(), {state.current, state.next, state.initial});
    }
    // A braced list is evaluated in order, so the values come last.
    return table({{GraphTable::inputs, inputs},
                  {GraphTable::nodes, tables(nodes)},
                  {GraphTable::outputs, add_ports(graph.outputs, false)},
                  {GraphTable::states, add_ids(states)},
                  {GraphTable::values, tables(values)}},
                 {});
  }

  Builder builder_;
  std::vector<std::uint32_t> layer_ids_;
  std::vector<Offset> layer_tables_;
  std::vector<Blob> blobs_;
  std::vector<Offset> blob_tables_;
  std::map<const void*, std::size_t> blob_numbers_;
};

}  // namespace inlay::detail::native
