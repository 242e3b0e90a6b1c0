// Decodes the graph tables of an .inlay file. What it gives has still to pass verify().
#pragma once

#include <vector>

#include "inlay/core/limits.hpp"
#include "inlay/formats/native/schema.hpp"
#include "inlay/graph/graph.hpp"

namespace inlay::detail::native {

[[gnu::cold]] inline Dims read_dims(const FlatVector<std::int64_t>& items) {
  Dims dims;
  for (const std::int64_t item : items) {
    dims.push_back(item);
  }
  return dims;
}

[[gnu::cold]] inline Result<TensorInfo> read_info(const FlatTable& table) {
  const auto type = table.scalar<std::uint32_t>(TensorTable::type);
  if (word_at(enum_names(DType{}), type).empty()) {
    return unsupported("the file uses element type {}, from a newer version of inlay", type);
  }
  const bool unranked = table.scalar<std::uint32_t>(TensorTable::unranked) != 0;
  const Shape shape = unranked ? Shape::unranked() : Shape(read_dims(table.vector<std::int64_t>(TensorTable::shape)));
  INLAY_TRY(check_shape(shape));
  return TensorInfo{static_cast<DType>(type), shape};
}

/// Lists where in `available` each entry of the file's table of layers is.
[[gnu::cold]] inline Status match_layers(const FlatVector<FlatTable>& used, std::span<const LayerType* const> available,
                                         std::vector<std::size_t>& positions) {
  constexpr std::size_t longest_message = 4096;

  std::string missing;
  for (const FlatTable layer : used) {
    const auto id = layer.scalar<std::uint32_t>(LayerTable::id);
    const std::string_view name = layer.string(LayerTable::name);
    // Two users may choose the same id, so their layers must agree in name too.
    const auto found = std::find_if(available.begin(), available.end(), [&](const LayerType* type) {
      return type->traits.id == id && (id < first_user_layer_id || type->traits.name == name);
    });
    if (found != available.end()) {
      positions.push_back(static_cast<std::size_t>(found - available.begin()));
    } else if (missing.size() < longest_message) {
      append_item(missing, name.empty() ? format("{}", id) : name);
    }
  }
  if (!missing.empty()) {
    return fail(ErrorCode::NotInLayerList, "the model uses layers that are not in the layer list: {}", missing);
  }
  return {};
}

/// It makes each list at its full size, since the code that grows one takes up to a kilobyte for each type.
struct GraphReader {
  const FlatBuffer& buffer;
  /// The writer shares no table, so reading visits no more bytes than the flatbuffer has.
  std::uint64_t visit_limit;
  std::span<const LayerType* const> available;
  /// From match_layers().
  std::span<const std::size_t> layers;
  std::span<const Tensor> blobs;
  const Limits& limits;

  [[nodiscard]] Status check() const {
    if (buffer.damaged() || buffer.bytes_visited() > visit_limit) {
      return malformed("the file is damaged: its graph tables are not sound");
    }
    return {};
  }

  [[gnu::cold]] Status read_value(const FlatTable& table, Value& value) const {
    value.name = table.string(TensorTable::name);
    INLAY_TRY_ASSIGN(value.info, read_info(table));
    if (const auto blob = table.scalar<std::uint32_t>(TensorTable::blob); blob > blobs.size()) {
      return malformed("tensor '{}' refers to weights that the file lacks", value.name);
    } else if (blob != 0) {
      INLAY_TRY_ASSIGN(value.constant, blobs[blob - 1].reshaped(value.info.shape));
    }
    return check();
  }

  [[gnu::cold]] Status read_field(const FlatTable& table, Op& op) const {
    const auto id = table.scalar<std::int32_t>(FieldTable::id);
    const Dims items = read_dims(table.vector<std::int64_t>(FieldTable::items));
    bool understood = false;
    op.for_each_field([&](const Field& field) {
      if (field.id == id && static_cast<std::uint32_t>(field.kind) == table.scalar<std::uint32_t>(FieldTable::kind)) {
        understood = decode_field(items, field);
      }
    });
    if (!understood) {
      return unsupported("a {} node has field {} = {}, which needs a newer version of inlay", op.traits().name, id,
                         items);
    }
    return check();
  }

  [[gnu::cold]] Status read_node(const FlatTable& table, Graph& graph, std::size_t depth) const {
    const auto layer = table.scalar<std::uint32_t>(NodeTable::layer);
    if (layer >= layers.size()) {
      return malformed("a node refers to a layer that the file does not list");
    }
    graph.nodes.push_back({std::string(table.string(NodeTable::name)),
                           Op(*available[layers[layer]]),
                           table.vector<ValueId>(NodeTable::inputs).to_vector(),
                           table.vector<ValueId>(NodeTable::outputs).to_vector(),
                           {}});
    Node& node = graph.nodes.back();
    for (const FlatTable field : table.tables(NodeTable::fields)) {
      INLAY_TRY(read_field(field, node.op));
    }
    const FlatVector<FlatTable> subgraphs = table.tables(NodeTable::subgraphs);
    node.subgraphs = std::vector<Graph>(subgraphs.size());
    for (std::size_t i = 0; i < subgraphs.size(); ++i) {
      INLAY_TRY(read(subgraphs[i], node.subgraphs[i], depth + 1));
    }
    return check();
  }

  [[gnu::cold]] Status read_ports(const FlatVector<FlatTable>& tables, std::vector<Port>& ports) const {
    ports = std::vector<Port>(tables.size());
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const FlatTable table = tables[i];
      Port& port = ports[i];
      port.name = table.string(PortTable::name);
      port.id = table.scalar<std::int32_t>(PortTable::id);
      port.value = table.scalar<ValueId>(PortTable::value);
      port.quantization = {table.scalar<float>(PortTable::scale), table.scalar<std::int32_t>(PortTable::zero_point)};
      if (table.has(PortTable::initial_shape)) {
        port.initial_shape = read_dims(table.vector<std::int64_t>(PortTable::initial_shape));
        INLAY_TRY(check_shape(*port.initial_shape));
      }
      INLAY_TRY(check());
    }
    return {};
  }

  [[gnu::cold]] Status read(const FlatTable& table, Graph& graph, std::size_t depth = 0) const {
    if (depth > limits.subgraph_depth) {
      return over_limit("subgraphs are nested deeper than the limit of {}", limits.subgraph_depth);
    }
    const FlatVector<FlatTable> values = table.tables(GraphTable::values);
    graph.values = std::vector<Value>(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      INLAY_TRY(read_value(values[i], graph.values[i]));
    }
    for (const FlatTable node : table.tables(GraphTable::nodes)) {
      INLAY_TRY(read_node(node, graph, depth));
    }
    INLAY_TRY(read_ports(table.tables(GraphTable::inputs), graph.inputs));
    INLAY_TRY(read_ports(table.tables(GraphTable::outputs), graph.outputs));
    const FlatVector<ValueId> states = table.vector<ValueId>(GraphTable::states);
    graph.states = std::vector<State>(divide_up(states.size(), 3));
    for (std::size_t i = 0; i < states.size(); i += 3) {
      graph.states[i / 3] = {states[i], states[i + 1], states[i + 2]};
    }
    return check();
  }
};

}  // namespace inlay::detail::native
