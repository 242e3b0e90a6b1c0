// Builds the Graph of a connected net.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "inlay/formats/caffe/attributes.hpp"
#include "inlay/formats/caffe/rules.hpp"

namespace inlay::detail::caffe {

inline std::set<std::string> unsupported_types(const Net& net, const ImportOptions& options = {}) {
  std::set<std::string> types;
  for (const NetLayer& layer : net.layers) {
    if (layer.needed && find_rule(layer.type) == nullptr && find_custom_rule(options, layer.type) == nullptr) {
      types.insert(layer.type.empty() ? format("'{}' (no known type)", layer.name) : layer.type);
    }
  }
  return types;
}

class Importer {
 public:
  /// `attributes` are by layer, and only a prototxt has them.
  Importer(const Net& net, const ImportOptions& options, std::span<const Attributes> attributes)
      : net_(net), options_(options), attributes_(attributes), cache_(options.limits) {}

  /// A Caffe net can be reshaped, so an input that the caller has not fixed is dynamic but for its channels, and starts
  /// with the file's shape. The first build checks the net at those shapes; it stays where a layer needs fixed ones.
  Result<Graph> import() {
    INLAY_TRY(check_request());
    INLAY_TRY_ASSIGN(Graph fixed, build(false));
    Result<Graph> resizable = build(true);
    return resizable ? *std::move(resizable) : std::move(fixed);
  }

 private:
  Status check_request() const {
    std::string types;
    bool trains = false;
    for (const std::string& type : unsupported_types(net_, options_)) {
      append_item(types, type);
      trains = trains || type_key(type).ends_with("loss") || type_key(type) == "accuracy";
    }
    if (!types.empty()) {
      return unsupported("unsupported Caffe layers: {}{}", types,
                         trains ? "; use the deploy prototxt, or ask for an output that comes before the loss" : "");
    }
    std::string names;
    std::set<std::string> known;
    for (const NetInput& input : net_.inputs) {
      known.insert(net_.blobs[input.blob].name);
      append_item(names, format("'{}'", net_.blobs[input.blob].name));
    }
    for (const auto& [name, shape] : options_.input_shapes) {
      if (!known.contains(name)) {
        return wrong_argument("the model has no input named '{}'; its inputs are {}", name, names);
      }
    }
    INLAY_TRY(refuse_signature(options_));
    return refuse_named_extents(options_);
  }

  Result<Graph> build(bool resizable) {
    GraphBuilder graph(options_.limits);
    values_.assign(net_.blobs.size(), no_value);
    std::vector<std::optional<Shape>> initial_shapes;
    for (const NetInput& input : net_.inputs) {
      const BlobVersion& blob = net_.blobs[input.blob];
      const auto asked = options_.input_shapes.find(blob.name);
      const bool given = asked != options_.input_shapes.end();
      Shape shape = given ? asked->second : input.shape;
      if (!blob.needed && !given && !(input.declared && shape.ranked())) {
        continue;
      }
      if (!shape.ranked()) {
        return wrong_argument("the file does not state the shape of input '{}'; give it with --shape or input_shapes",
                              blob.name);
      }
      initial_shapes.emplace_back();
      if (resizable && !given && shape.is_static()) {
        initial_shapes.back() = std::exchange(shape, Shape::of_rank(shape.rank()));
        shape[1] = input.shape[1];
      }
      values_[input.blob] = graph.input(blob.name, {DType::Float32, shape});
    }
    INLAY_TRY(graph.status());
    for (const NetLayer& layer : net_.layers) {
      if (const Status status = layer.needed ? lower(layer, graph) : Status(); !status) {
        return located(layer.describe(), status.error());
      }
      INLAY_TRY(graph.status());
    }
    for (const std::size_t output : net_.outputs) {
      graph.output(net_.blobs[output].name, values_[output]);
    }
    INLAY_TRY_ASSIGN(Graph result, graph.build());
    for (std::size_t i = 0; i < initial_shapes.size(); ++i) {
      result.inputs[i].initial_shape = initial_shapes[i];
    }
    return result;
  }

  /// Its inputs are the bottoms, and then the blobs.
  Status lower_custom(Lowering& in, const CustomRule& rule) {
    CustomOperator use{.builder = in.graph, .inputs = in.bottoms};
    if (in.layer.position < attributes_.size()) {
      use.attributes = attributes_[in.layer.position];
    } else if (!in.layer.unknown_field.empty()) {
      return unsupported("a rule can read a layer's settings only from a prototxt");
    }
    for (const Extent& blob : in.layer.weights) {
      use.inputs.push_back(in.graph.constant(cache_.get(blob)));
    }
    use.input_quantization.resize(use.inputs.size());
    use.outputs.assign(in.layer.tops.size(), {.shape = Shape::unranked()});
    in.tops = apply_custom_rule(rule, std::move(use));
    return in.graph.status();
  }

  static Status lower_known(Lowering& in, const Rule& rule) {
    if (!in.layer.unknown_field.empty()) {
      return unknown_field_error(in.layer.unknown_field);
    }
    if (in.bottoms.size() < rule.bottoms.least || in.bottoms.size() > rule.bottoms.most) {
      return malformed("it cannot have {} bottom(s)", in.bottoms.size());
    }
    in.settings = in.layer.settings.child(rule.settings);
    return rule.lower(in);
  }

  Status lower(const NetLayer& layer, GraphBuilder& graph) {
    Lowering in{graph, cache_, layer, Settings(), {}};
    for (const std::size_t bottom : layer.bottoms) {
      in.bottoms.push_back(values_[bottom]);
    }
    graph.label_nodes(layer.name);
    const CustomRule* custom = find_custom_rule(options_, layer.type);
    INLAY_TRY(custom != nullptr ? lower_custom(in, *custom) : lower_known(in, *find_rule(layer.type)));
    if (in.tops.size() != layer.tops.size()) {
      return unsupported("it has {} top(s), expected {}", layer.tops.size(), in.tops.size());
    }
    // A layer without weights may share its name with one that has them.
    if (in.blobs_taken != 0 && in.blobs_taken != layer.weights.size()) {
      return malformed("its settings use {} blob(s), but {} are stored", in.blobs_taken, layer.weights.size());
    }
    for (std::size_t i = 0; i < in.tops.size(); ++i) {
      const std::string& name = net_.blobs[layer.tops[i]].name;
      values_[layer.tops[i]] = in.tops[i];
      if (net_.newest.at(name) == layer.tops[i]) {
        graph.name(in.tops[i], name);
      }
    }
    return {};
  }

  const Net& net_;
  const ImportOptions& options_;
  std::span<const Attributes> attributes_;
  BlobCache cache_;
  /// For each of the net's blobs.
  std::vector<ValueId> values_;
};

}  // namespace inlay::detail::caffe
