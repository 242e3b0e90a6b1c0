// What the parsers share: the bindings of the network that they read last.
#pragma once

#include <map>

#include "armnn/INetwork.hpp"

namespace armnn::detail {

class Parser {
 protected:
  using Shapes = std::map<std::string, TensorShape>;

  static inlay::ImportOptions Options(const Shapes& shapes, const std::vector<std::string>& outputs = {}) {
    inlay::ImportOptions options{.outputs = outputs};
    for (const auto& [name, shape] : shapes) {
      options.input_shapes[name] = ToModel(shape);
    }
    return options;
  }

  static const char* Text(const char* text) {
    Require(text != nullptr, "a file name or a model's text is null");
    return text;
  }

  /// From a Graph or a Model.
  template <class Contents>
  INetworkPtr Adopt(inlay::Result<Contents> parsed) {
    bindings_ = {};
    Contents contents = Unwrap<ParseException>(std::move(parsed));
    if constexpr (std::is_same_v<Contents, inlay::Graph>) {
      Unwrap<ParseException>(file::fix_shapes(contents));
    }
    Bindings bindings = Bindings::Of(contents);
    INetworkPtr network = INetwork::Create();
    try {
      network->Assign(std::move(contents));
    } catch (const InvalidArgumentException& damaged) {
      throw ParseException(damaged.what());
    }
    bindings_ = std::move(bindings);
    return network;
  }

  [[nodiscard]] BindingPointInfo Input(const std::string& name) const { return Find(bindings_.inputs, name, "input"); }
  [[nodiscard]] BindingPointInfo Output(const std::string& name) const {
    return Find(bindings_.outputs, name, "output");
  }

  Bindings bindings_;

 private:
  static BindingPointInfo Find(const std::vector<Binding>& bindings, const std::string& name, const char* kind) {
    const std::size_t index = inlay::detail::index_of_name(bindings, name);
    Require<ParseException>(index < bindings.size(), "there is no {} named '{}'; the {}s are {}", kind, name, kind,
                            inlay::detail::quoted_names(bindings));
    return {bindings[index].id, bindings[index].info};
  }
};

}  // namespace armnn::detail
