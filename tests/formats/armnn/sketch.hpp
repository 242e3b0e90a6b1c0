// Builds .armnn files for the tests, layer by layer.
#pragma once

#include "inlay/formats/armnn.hpp"
#include "support/harness.hpp"

namespace inlay::test::armnn_files {

namespace file = detail::armnn;
using file::Connection;
using file::ElementType;
using file::Kind;
using file::TensorType;

inline file::Constant held(const Tensor& tensor, Quantization quantization = {}) {
  return {*file::type_for({tensor.type(), tensor.shape(), quantization}), tensor};
}

struct Sketch {
  file::Model model;
  std::vector<Tensor> inputs;

  /// The output's shape is left to inference unless it is given.
  Connection add(Kind kind, const std::vector<Connection>& from, const std::vector<file::FieldValue>& fields = {},
                 const TensorType& type = {}) {
    file::Layer layer(kind, "layer" + std::to_string(model.layers.size()));
    for (const file::FieldValue& field : fields) {
      layer.set(field.name, field.value);
    }
    layer.binding_id = 100 - static_cast<std::int32_t>(model.layers.size());
    layer.inputs = from;
    layer.outputs.assign(layer.stated_outputs(), type);
    return file::add_layer(model, layer);
  }

  file::Layer& last() { return model.layers.back(); }

  Connection input(const Tensor& tensor, Quantization quantization = {}) {
    inputs.push_back(tensor);
    return add(Kind::Input, {}, {}, held(tensor, quantization).type);
  }

  void output(const Connection& x) { add(Kind::Output, {x}); }

  [[nodiscard]] std::vector<std::byte> bytes() const {
    return file::write_model(model, ArmnnLayout::Release2308).value();
  }
  [[nodiscard]] Result<Graph> load(const ImportOptions& options = {}) const { return load_armnn(bytes(), options); }

  /// Makes `y` the output, and runs the file.
  Tensor result(const Connection& y) {
    output(y);
    return run(load().value(), inputs).value().outputs[0];
  }
};

}  // namespace inlay::test::armnn_files
