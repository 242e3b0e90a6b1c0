// The layers of a net that run at test time, with their blob names resolved and their weights found.
#pragma once

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "inlay/formats/caffe/records.hpp"
#include "inlay/formats/caffe/settings.hpp"
#include "inlay/formats/caffe/text.hpp"
#include "inlay/graph/import_options.hpp"

namespace inlay::detail::caffe {

/// INNER_PRODUCT and InnerProduct are one type.
inline std::string type_key(std::string_view type) {
  std::string key;
  for (const char c : type) {
    key.append(c == '_' ? 0 : 1, static_cast<char>(std::tolower(static_cast<unsigned char>(c))));
  }
  return key;
}

/// One version of a named blob. A layer that works in place makes a new one.
struct BlobVersion {
  std::string name;
  bool consumed = false;
  bool needed = false;
};

struct NetLayer {
  Settings settings;
  std::string name;
  std::string type;
  std::string unknown_field;
  std::vector<Extent> weights;
  /// Among the file's layers.
  std::size_t position = 0;
  /// Indices into Net::blobs.
  std::vector<std::size_t> bottoms{};
  std::vector<std::size_t> tops{};
  bool needed = false;
  /// Whether its own `phase` has it compute as in training, although the net is tested.
  bool trains = false;

  [[nodiscard]] std::string describe() const { return format("{} layer '{}'", type, name); }
};

struct NetInput {
  std::size_t blob;
  /// Unranked where the file states none.
  Shape shape;
  /// What a data layer would have read, such as labels, is an input only if an output needs it.
  bool declared;
};

inline Shape shape_from(const Settings& shape) { return Shape(Dims(shape.integers("dim"))); }

struct Net {
  std::vector<NetLayer> layers;
  std::vector<BlobVersion> blobs;
  std::vector<NetInput> inputs;
  std::vector<std::size_t> outputs;
  /// The newest version of each name.
  std::map<std::string, std::size_t> newest;

  std::size_t add_blob(const std::string& name) {
    blobs.push_back({name});
    return newest[name] = blobs.size() - 1;
  }

  Status add_input(const std::string& name, const Shape& shape, bool declared) {
    if (newest.contains(name)) {
      return malformed("input '{}' is declared twice", name);
    }
    inputs.push_back({add_blob(name), shape, declared});
    return {};
  }
};

inline bool meets_rule(const Settings& state, const Settings& rule) {
  const std::int64_t level = state.integer("level");
  const std::vector<std::string> stages = state.texts("stage");
  const auto in_state = [&](const std::string& stage) { return std::count(stages.begin(), stages.end(), stage) > 0; };
  const std::vector<std::string> wanted = rule.texts("stage");
  const std::vector<std::string> unwanted = rule.texts("not_stage");
  return rule.text("phase", "TEST") == "TEST" && level >= rule.integer("min_level", level) &&
         level <= rule.integer("max_level", level) && std::all_of(wanted.begin(), wanted.end(), in_state) &&
         std::none_of(unwanted.begin(), unwanted.end(), in_state);
}

inline Result<bool> runs_at_test_time(const Settings& state, const Settings& layer) {
  if (layer.has("include") && layer.has("exclude")) {
    return malformed("layer '{}' has both include and exclude rules", layer.text("name"));
  }
  const std::vector<Settings> rules = layer.children(layer.has("include") ? "include" : "exclude");
  return layer.has("include") ==
         std::any_of(rules.begin(), rules.end(), [&](const Settings& rule) { return meets_rule(state, rule); });
}

inline Status add_legacy_inputs(const Settings& file, Net& net) {
  const std::vector<std::string> names = file.texts("input");
  const std::vector<Settings> shapes = file.children("input_shape");
  const std::vector<std::int64_t> dims = file.integers("input_dim");
  if ((!shapes.empty() && (shapes.size() != names.size() || !dims.empty())) ||
      (!dims.empty() && dims.size() != 4 * names.size())) {
    return malformed(
        "the net has {} input(s), with {} input_shape and {} input_dim; each needs one input_shape or four input_dim",
        names.size(), shapes.size(), dims.size());
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Shape shape = !shapes.empty() ? shape_from(shapes[i])
                        : !dims.empty() ? Shape(Dims(std::span(dims).subspan(4 * i, 4)))
                                        : Shape::unranked();
    INLAY_TRY(net.add_input(names[i], shape, true));
  }
  return {};
}

/// The tops of an Input layer or of a data layer.
inline Status add_source_layer(const NetLayer& layer, Net& net) {
  const bool declared = type_key(layer.type) == "input";
  const std::vector<std::string> tops = layer.settings.texts("top");
  const std::vector<Settings> shapes = layer.settings.child("input_param").children("shape");
  if (shapes.size() > 1 && shapes.size() != tops.size()) {
    return malformed("{} has {} shapes for {} tops", layer.describe(), shapes.size(), tops.size());
  }
  if (declared && !layer.unknown_field.empty()) {
    return unknown_field_error(layer.unknown_field);
  }
  for (std::size_t i = 0; i < tops.size(); ++i) {
    Shape shape = shapes.empty() ? Shape::unranked() : shape_from(shapes[shapes.size() == 1 ? 0 : i]);
    if (i == 0 && layer.settings.has("memory_data_param")) {
      const Settings memory = layer.settings.child("memory_data_param");
      shape = {memory.integer("batch_size"), memory.integer("channels"), memory.integer("height"),
               memory.integer("width")};
    }
    INLAY_TRY(net.add_input(tops[i], shape, declared));
  }
  return {};
}

/// `training_data` names the tops of the data layers that were filtered out.
inline Status connect_layer(NetLayer layer, const std::set<std::string>& training_data, Net& net) {
  const std::vector<std::string> bottoms = layer.settings.texts("bottom");
  for (const std::string& name : bottoms) {
    if (!net.newest.contains(name) && training_data.contains(name)) {
      INLAY_TRY(net.add_input(name, Shape::unranked(), false));
    }
    const auto found = net.newest.find(name);
    if (found == net.newest.end()) {
      return malformed("{} reads the blob '{}', which no earlier layer produces", layer.describe(), name);
    }
    layer.bottoms.push_back(found->second);
    net.blobs[found->second].consumed = true;
  }
  for (const std::string& name : layer.settings.texts("top")) {
    if (net.newest.contains(name) && std::count(bottoms.begin(), bottoms.end(), name) == 0) {
      return malformed("{} produces the blob '{}', which already exists", layer.describe(), name);
    }
    layer.tops.push_back(net.add_blob(name));
  }
  net.layers.push_back(std::move(layer));
  return {};
}

/// `stored` holds the blobs that are inside the same file, for each of its layers.
inline Result<Net> connect(const Settings& file, const UnknownFields& unknown, const std::vector<StoredLayer>& stored) {
  if (file.has("layer") && file.has("layers")) {
    return malformed("the net mixes 'layer' with the older 'layers'");
  }
  const std::vector<Settings> layers = file.children(file.has("layer") ? "layer" : "layers");
  if (layers.empty() || layers.size() != stored.size()) {
    return malformed("the net has no layers: the file may be truncated");
  }
  Net net;
  INLAY_TRY(add_legacy_inputs(file, net));
  std::set<std::string> training_data;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Settings& settings = layers[i];
    if (settings.has("layer")) {
      return unsupported("the net is in Caffe's oldest (V0) form; upgrade it with Caffe's upgrade_net_proto_text");
    }
    NetLayer layer{settings,
                   settings.text("name"),
                   settings.text("type"),
                   unknown.contains(i) ? unknown.at(i) : settings.unknown_field("the layer"),
                   stored[i].blobs,
                   i};
    const std::string key = type_key(layer.type);
    const bool is_source = !settings.has("bottom") && (key == "input" || (key.ends_with("data") && key != "dummydata"));
    INLAY_TRY_ASSIGN(const bool runs, runs_at_test_time(file.child("state"), settings));
    if (runs) {
      INLAY_TRY(is_source ? add_source_layer(layer, net) : connect_layer(std::move(layer), training_data, net));
    } else if (is_source) {
      const std::vector<std::string> tops = settings.texts("top");
      training_data.insert(tops.begin(), tops.end());
    }
  }
  return net;
}

/// Caffe writes its solver's phase on every layer of a snapshot, where it says nothing of how the net is deployed.
inline void read_phases(Net& net, bool is_binary) {
  const auto says_train = [](const NetLayer& layer) { return layer.settings.text("phase", "TEST") == "TRAIN"; };
  const bool is_snapshot = is_binary && std::all_of(net.layers.begin(), net.layers.end(), says_train);
  for (NetLayer& layer : net.layers) {
    layer.trains = !is_snapshot && says_train(layer);
  }
}

/// Chooses the outputs, and marks what they need.
inline Status select_outputs(const std::vector<std::string>& names, Net& net) {
  std::string own;
  for (const NetLayer& layer : net.layers) {
    for (const std::size_t top : layer.tops) {
      if (!net.blobs[top].consumed) {
        net.outputs.push_back(top);
        append_item(own, format("'{}'", net.blobs[top].name));
      }
    }
  }
  net.outputs.resize(names.empty() ? net.outputs.size() : 0);
  for (const std::string& name : names) {
    if (!net.newest.contains(name)) {
      return wrong_argument("the net has no blob named '{}'; its outputs are {}", name, own);
    }
    net.outputs.push_back(net.newest.at(name));
  }
  if (net.outputs.empty()) {
    return malformed("the net computes nothing at test time");
  }
  for (const std::size_t output : net.outputs) {
    net.blobs[output].needed = true;
  }
  for (auto layer = net.layers.rbegin(); layer != net.layers.rend(); ++layer) {
    layer->needed =
        std::any_of(layer->tops.begin(), layer->tops.end(), [&](std::size_t top) { return net.blobs[top].needed; });
    for (const std::size_t bottom : layer->bottoms) {
      net.blobs[bottom].needed = net.blobs[bottom].needed || layer->needed;
    }
  }
  return {};
}

/// Gives each layer the blobs of its namesake in a caffemodel.
inline Status attach_weights(const std::vector<StoredLayer>& stored, Net& net) {
  std::multimap<std::string, const StoredLayer*> by_name;
  for (const StoredLayer& layer : stored) {
    if (!layer.blobs.empty()) {
      by_name.emplace(layer.name, &layer);
    }
  }
  for (NetLayer& layer : net.layers) {
    if (layer.needed && by_name.count(layer.name) > 1) {
      return malformed("the caffemodel has weights for several layers named '{}'", layer.name);
    }
    if (const auto found = by_name.find(layer.name); found != by_name.end()) {
      layer.weights = found->second->blobs;
    }
  }
  return {};
}

/// Blobs with one `param` name are one tensor, and Caffe leaves it with the values that it loaded last.
inline void share_weights(Net& net, bool old_layers) {
  const auto names_of = [&](const NetLayer& layer) {
    std::vector<std::string> names = old_layers ? layer.settings.texts("param") : std::vector<std::string>();
    for (const Settings& share : layer.settings.children(old_layers ? "" : "param")) {
      names.push_back(share.text("name"));
    }
    return names;
  };
  std::map<std::string, Extent> shared;
  for (const NetLayer& layer : net.layers) {
    const std::vector<std::string> names = names_of(layer);
    for (std::size_t i = 0; i < std::min(names.size(), layer.weights.size()); ++i) {
      shared[names[i]] = layer.weights[i];
    }
  }
  shared.erase("");
  for (NetLayer& layer : net.layers) {
    const std::vector<std::string> names = names_of(layer);
    for (std::size_t i = 0; i < names.size() && i <= layer.weights.size(); ++i) {
      if (const auto found = shared.find(names[i]); found != shared.end()) {
        layer.weights.resize(std::max(layer.weights.size(), i + 1));
        layer.weights[i] = found->second;
      }
    }
  }
}

}  // namespace inlay::detail::caffe
