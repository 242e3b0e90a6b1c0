// Opens a model of any format.
#pragma once

#include <array>
#include <map>
#include <string>

#include "arguments.hpp"
#include "inlay/runtime/options.hpp"
#include "parser.hpp"

namespace inlay::cli {

struct FormatEntry {
  const char* name;
  /// Its binary and text forms.
  std::array<detail::FileFormat, 2> forms;
  /// Null if this build lacks it.
  const Parser* parser;
};

/// Every format but .inlay.
const std::array<FormatEntry, 4>& formats();

/// Null for an .inlay file.
const FormatEntry* format_of(const ModelFiles& files);

/// Recognises the model by its content, and refuses a file that this build cannot read.
ModelFiles locate_model(const Arguments& arguments);

struct Model {
  Graph graph;
  /// What the arguments ask of it.
  NetworkOptions options;
  /// Null for an .inlay file.
  const FormatEntry* format = nullptr;
  /// What the options point to, if anything.
  std::shared_ptr<const WeightStore> weight_cache{};

  [[nodiscard]] bool is_caffe() const { return format != nullptr && format->forms[0] == detail::FileFormat::Caffe; }
};

using detail::node_name;

using NamedTensors = std::map<std::string, Tensor>;

/// The shapes of `inputs` override those of a Caffe model.
Model load_model(const Arguments& arguments, const NamedTensors& inputs = {});

/// Refuses a path with the extension of another format.
void check_inlay_destination(const std::string& path, const char* command);

/// Refuses to write to a path that is a model or its weights.
void spare_model(const Arguments& arguments, const std::string& path);

}  // namespace inlay::cli
