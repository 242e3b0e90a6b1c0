#include "inputs/shapes.hpp"

#include "reports/output.hpp"

namespace inlay::cli {

Shape wanted_shape(const Model& model, const Port& port) {
  Shape shape = model.graph.values[port.value].info.shape;
  const auto asked = model.options.input_shapes.find(port.name);
  if (asked == model.options.input_shapes.end()) {
    return shape;
  }
  if (!shape.ranked() || !shape.agrees_with(asked->second)) {
    return asked->second;
  }
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] = std::max(shape[axis], asked->second[axis]);
  }
  return shape;
}

void settle_shapes(Model& model, const NamedTensors& inputs, const std::string* left_dynamic) {
  for (const Port& port : model.graph.inputs) {
    Shape shape = wanted_shape(model, port);
    const auto file = inputs.find(port.name);
    if (file != inputs.end() && !shape.agrees_with(file->second.shape())) {
      const TensorInfo wanted{model.graph.values[port.value].info.type, shape};
      throw Error(ErrorCode::WrongArgument,
                  detail::format("input '{}' is {}, but was given {}", port.name, wanted, file->second.info()));
    }
    if (shape.is_static() || (left_dynamic != nullptr && *left_dynamic == port.name)) {
      continue;
    }
    if (file != inputs.end()) {
      shape = file->second.shape();
    } else if (port.initial_shape && port.initial_shape->agrees_with(shape)) {
      shape = *port.initial_shape;
    } else if (!shape.ranked()) {
      throw Error(ErrorCode::WrongArgument,
                  detail::format("input '{}' has no shape: give one with --shape", port.name));
    } else {
      const Shape declared = shape;
      std::replace(shape.begin(), shape.end(), dynamic, std::int64_t{1});
      notice("input '{}' has the dynamic shape {}; using {} (see --shape)", port.name, declared, shape);
    }
    model.options.input_shapes[port.name] = shape;
  }
}

}  // namespace inlay::cli
