// Lowers a Model to a Graph.
#pragma once

#include "inlay/formats/armnn/composite.hpp"
#include "inlay/formats/armnn/math.hpp"
#include "inlay/formats/armnn/movement.hpp"
#include "inlay/formats/armnn/spatial.hpp"
#include "inlay/graph/import_options.hpp"

namespace inlay::detail::armnn {

inline const Rule* find_rule(Kind kind) {
  for (const std::span<const Rule> rules :
       std::array<std::span<const Rule>, 4>{math_rules, spatial_rules, movement_rules, composite_rules}) {
    for (const Rule& rule : rules) {
      if (rule.kind == kind) {
        return &rule;
      }
    }
  }
  return nullptr;
}

inline bool is_supported(Kind kind) {
  return kind == Kind::Input || kind == Kind::Output || find_rule(kind) != nullptr;
}

inline std::vector<std::string> layer_names() {
  std::set<std::string> names;
  for (std::size_t tag = 1; tag <= schemas.size(); ++tag) {
    if (const auto kind = static_cast<Kind>(tag); is_supported(kind)) {
      names.emplace(to_string(kind));
    }
  }
  return {names.begin(), names.end()};
}

inline std::vector<std::string> unsupported_layers(const Model& model) {
  std::set<std::string> names;
  for (const Layer& layer : model.layers) {
    if (!is_supported(layer.kind)) {
      names.emplace(to_string(layer.kind));
    }
  }
  return {names.begin(), names.end()};
}

/// Checks a result against what its slot states. Like Arm NN's AllowExpandedDims, it lets axes of extent 1 differ.
inline void settle(Operation& op, Stored& result) {
  const TensorInfo found = op.builder.info(result.value);
  const TensorInfo stated{result.type.storage(), op.stated_shapes_hold ? result.type.shape : Shape::unranked()};
  const auto squeezed = [](const Shape& shape) {
    Shape rest;
    std::copy_if(shape.begin(), shape.end(), std::back_inserter(rest), [](std::int64_t extent) { return extent != 1; });
    return rest;
  };
  const bool fits = stated.shape.agrees_with(found.shape) ||
                    (stated.shape.is_static() && squeezed(stated.shape) == squeezed(found.shape));
  if (op.require(fits && found.type == stated.type, "its output is stated to be {}, but it gives {}", stated, found) &&
      stated.shape.is_static() && stated.shape != found.shape) {
    result.value = op.reshape(result.value, stated.shape);
  }
}

class Importer {
 public:
  Importer(const Model& model, const ImportOptions& options)
      : model_(model), options_(options), builder_(options.limits), results_(model.layers.size()) {}

  [[gnu::cold]] Result<Graph> run() {
    INLAY_TRY(check_structure(model_));
    INLAY_TRY_ASSIGN(const std::vector<std::uint32_t> roots, choose_outputs());
    INLAY_TRY_ASSIGN(const std::vector<std::uint32_t> order, execution_order(model_, roots));
    std::string missing;
    for (const std::uint32_t index : order) {
      if (!is_supported(model_.layers[index].kind)) {
        append_item(missing, to_string(model_.layers[index]));
      }
    }
    if (!missing.empty()) {
      return unsupported("unsupported Arm NN layers: {}", missing);
    }
    INLAY_TRY(add_inputs());
    for (const std::uint32_t index : order) {
      lower(index);
      if (!builder_.status()) {
        return located(to_string(model_.layers[index]), builder_.status().error());
      }
    }
    add_outputs(roots);
    return builder_.build();
  }

 private:
  /// The Output layers, or else the layers that were asked for by name.
  Result<std::vector<std::uint32_t>> choose_outputs() const {
    std::vector<std::uint32_t> own;
    std::map<std::string_view, std::uint32_t> by_name;
    std::string names;
    for (std::uint32_t index = 0; index < model_.layers.size(); ++index) {
      if (model_.layers[index].kind == Kind::Output) {
        own.push_back(index);
        by_name.emplace(model_.layers[index].name, index);
        append_item(names, model_.layers[index].name);
      }
    }
    if (options_.outputs.empty()) {
      return own.empty() ? malformed("the network has no Output layer") : Result(own);
    }
    for (std::uint32_t index = 0; index < model_.layers.size(); ++index) {
      if (!model_.layers[index].outputs.empty()) {
        by_name.emplace(model_.layers[index].name, index);
      }
    }
    std::vector<std::uint32_t> chosen;
    for (const std::string& name : options_.outputs) {
      if (!by_name.contains(name)) {
        return wrong_argument("the model has no layer '{}'; its outputs are: {}", name, names);
      }
      chosen.push_back(by_name[name]);
    }
    return chosen;
  }

  Status add_inputs() {
    INLAY_TRY(refuse_named_extents(options_));
    INLAY_TRY(refuse_signature(options_));
    std::map<std::string, Shape> unused = options_.input_shapes;
    std::string names;
    for (std::size_t index = 0; index < model_.layers.size(); ++index) {
      const Layer& layer = model_.layers[index];
      if (layer.kind != Kind::Input) {
        continue;
      }
      const TensorType& type = layer.outputs[0];
      const auto given = unused.extract(layer.name);
      const Shape shape = given ? given.mapped() : type.shape;
      if (type.shape.ranked() && shape.rank() != type.shape.rank()) {
        return wrong_argument("input '{}' has shape {}, so it cannot take {}", layer.name, type.shape, shape);
      }
      stated_shapes_hold_ = stated_shapes_hold_ && shape == type.shape;
      results_[index] = {
          {builder_.input(layer.name, {type.storage(), shape, type.quantization()}, layer.binding_id), type}};
      append_item(names, layer.name);
    }
    if (!unused.empty()) {
      return wrong_argument("the model has no input '{}'; its inputs are: {}", unused.begin()->first, names);
    }
    return builder_.status();
  }

  Stored operand(const Connection& input) {
    const Stored& source = results_[input.layer][input.slot];
    if (!input.seen_as) {
      return source;
    }
    if (input.seen_as->storage() != source.type.storage()) {
      builder_.fail(unsupported("it reads {} as {}", source.type.storage(), input.seen_as->storage()).error());
    }
    return {builder_.add(Reshape{}, {source.value, builder_.ints(input.seen_as->shape)}), *input.seen_as};
  }

  void lower(std::uint32_t index) {
    const Layer& layer = model_.layers[index];
    if (layer.kind == Kind::Input) {
      return;
    }
    builder_.label_nodes(layer.name);
    std::vector<Stored> inputs(layer.inputs.size());
    std::transform(layer.inputs.begin(), layer.inputs.end(), inputs.begin(),
                   [&](const Connection& input) { return operand(input); });
    if (layer.kind == Kind::Output) {
      results_[index] = inputs;
      return;
    }
    Operation op(builder_, layer, std::move(inputs));
    op.stated_shapes_hold = stated_shapes_hold_;
    find_rule(layer.kind)->lower(op);
    for (Stored& result : op.outputs) {
      settle(op, result);
    }
    if (!op.outputs.empty()) {
      builder_.name(op.outputs[0].value, layer.name);
    }
    results_[index] = std::move(op.outputs);
  }

  /// An inner tensor gets the lowest binding id that no Output layer has.
  void add_outputs(const std::vector<std::uint32_t>& roots) {
    std::set<std::int32_t> taken;
    for (const Layer& layer : model_.layers) {
      if (layer.kind == Kind::Output) {
        taken.insert(layer.binding_id);
      }
    }
    std::int32_t free_id = 0;
    for (const std::uint32_t index : roots) {
      const Layer& layer = model_.layers[index];
      while (layer.kind != Kind::Output && !taken.insert(free_id).second) {
        ++free_id;
      }
      const Stored& result = results_[index][0];
      builder_.output(layer.name, result.value, result.type.quantization(),
                      layer.kind == Kind::Output ? layer.binding_id : free_id);
    }
  }

  const Model& model_;
  const ImportOptions& options_;
  GraphBuilder builder_;
  /// By layer and slot. An Output layer has its input here.
  std::vector<std::vector<Stored>> results_;
  bool stated_shapes_hold_ = true;
};

/// What one layer gives for inputs of these shapes, which need be no part of a network.
[[gnu::cold]] inline Result<std::vector<Shape>> output_shapes(const Layer& layer, std::span<const Shape> shapes) {
  if (find_rule(layer.kind) == nullptr) {
    return unsupported("{} is not supported", layer);
  }
  // The rules of these two need scales and data, which a shape does not have.
  if (layer.kind == Kind::QLstm || layer.kind == Kind::ReverseV2) {
    return layer.kind == Kind::QLstm ? std::vector{shapes[1], shapes[2], shapes[1]} : std::vector{shapes[0]};
  }
  GraphBuilder builder;
  std::vector<Stored> inputs;
  for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
    const Kind kind = layer.kind;
    const bool indices = i == 1 && (kind == Kind::Gather || kind == Kind::GatherNd || kind == Kind::ScatterNd);
    const bool logical =
        kind == Kind::LogicalBinary || (kind == Kind::ElementwiseUnary && layer.number("operation") == 5);
    const TensorType type{indices ? ElementType::Signed32 : (logical ? ElementType::Boolean : ElementType::Float32),
                          shapes[i]};
    inputs.push_back({builder.input("", {type.storage(), type.shape}), type});
  }
  Operation op(builder, layer, inputs);
  std::fill(op.outputs.begin(), op.outputs.end(), Stored{});
  find_rule(layer.kind)->lower(op);
  INLAY_TRY(builder.status());
  std::vector<Shape> results(op.outputs.size());
  std::transform(op.outputs.begin(), op.outputs.end(), results.begin(),
                 [&](const Stored& output) { return builder.shape(output.value); });
  return results;
}

inline Result<Graph> import_model(const Model& model, const ImportOptions& options = {}) {
  return Importer(model, options).run();
}

}  // namespace inlay::detail::armnn
