#include "session.hpp"

#include <cmath>
#include <random>

#include "backends/backends.hpp"
#include "devices.hpp"

namespace inlay::cli {
namespace {

/// Floats lie in [-1, 1) and 8-bit integers span their type. Wider integers are often indices, so they are 0 or 1.
Tensor seeded_tensor(const TensorInfo& info, std::mt19937& random) {
  Tensor tensor = Tensor::allocate(info).value();
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
    const auto bits = static_cast<std::int64_t>(random() >> 8);
    if (is_float(info.type)) {
      detail::store_element(info.type, tensor.mutable_data(), i, static_cast<double>(bits) * 0x1p-23 - 1);
    } else {
      const bool any_value = info.quantization || (is_integer(info.type) && size_of(info.type) == 1);
      detail::store_element(info.type, tensor.mutable_data(), i, any_value ? bits : bits % 2);
    }
  }
  return tensor;
}

/// NumPy's default types are float64 and int64, so those are narrowed where no value overflows. Any other difference
/// is left for the context to refuse.
Tensor narrowed(const Tensor& given, const Binding& input) {
  const DType to = input.info.type;
  const bool floats = given.type() == DType::Float64 && is_float(to);
  if (given.type() == to || !(floats || (given.type() == DType::Int64 && is_integer(to)))) {
    return given;
  }
  Tensor result = given.converted(to).value();
  for (std::size_t i = 0, count = given.size(); i < count; ++i) {
    if (floats ? std::isinf(result.real(i)) != std::isinf(given.real(i)) : result.real(i) != given.real(i)) {
      throw Error(ErrorCode::WrongArgument, detail::format("input '{}' is {}, but was given {} whose element {} is {}",
                                                           input.name, input.info, given.info(), i, given.real(i)));
    }
  }
  notice("input '{}' is converted from {} to {}", input.name, given.type(), to);
  return result;
}

/// The declared shape, as far as --shape refines it.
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

}  // namespace

const std::vector<std::string>& backends() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all = tools::backend_names();
    all.insert(all.begin(), "opencl");
    return all;
  }();
  return names;
}

void settle_shapes(Model& model, const NamedTensors& inputs) {
  for (const Port& port : model.graph.inputs) {
    Shape shape = wanted_shape(model, port);
    const auto file = inputs.find(port.name);
    if (file != inputs.end() && !shape.agrees_with(file->second.shape())) {
      const TensorInfo wanted{model.graph.values[port.value].info.type, shape};
      throw Error(ErrorCode::WrongArgument,
                  detail::format("input '{}' is {}, but was given {}", port.name, wanted, file->second.info()));
    }
    if (shape.is_static()) {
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

Session::Session(const Arguments& arguments, const NamedTensors& inputs) : pool_(arguments.threads) {
  Model model = load_model(arguments, inputs);
  for (const auto& [name, tensor] : inputs) {
    if (detail::index_of_name(model.graph.inputs, name) == model.graph.inputs.size()) {
      throw Error(ErrorCode::WrongArgument, detail::format("the model has no input named '{}'; its inputs are {}", name,
                                                           detail::quoted_names(model.graph.inputs)));
    }
  }
  settle_shapes(model, inputs);
  model.options.executor = arguments.threads > 1 ? &pool_ : nullptr;
  if (arguments.backend == "opencl") {
    auto started = tools::create_opencl_context(std::move(model.graph), model.options, arguments.opencl).value();
    placement_ = report_placement(started);
    context_ = std::move(started.context);
  } else {
    context_ = tools::create_context(arguments.backend, std::move(model.graph), model.options).value();
  }
}

void Session::fill(const NamedTensors& inputs, bool announce_seeded) {
  std::mt19937 random(0);
  for (std::size_t i = 0; i < context_->inputs().size(); ++i) {
    const Binding input = context_->inputs()[i];
    const auto file = inputs.find(input.name);
    if (file == inputs.end() && announce_seeded) {
      notice("input '{}' was not given, and gets seeded values", input.name);
    }
    context_->set_input(i, file == inputs.end() ? seeded_tensor(input.info, random) : narrowed(file->second, input))
        .value();
  }
}

}  // namespace inlay::cli
