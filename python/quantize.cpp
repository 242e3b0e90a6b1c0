// The quantizer, on samples that Python supplies.
#include "inlay/quantize.hpp"

#include "bindings.hpp"
#include "inlay/compiled.hpp"
#include "inlay/formats/native.hpp"
#include "inlay/runtime/thread_pool.hpp"

namespace inlay::python {
namespace {

/// A dict of arrays by name, or the array of the only input. The tensors are copies, which need no GIL.
CalibrationSample sample_of(const std::vector<Binding>& inputs, const nb::object& given) {
  CalibrationSample sample;
  const auto add = [&](const Binding& input, nb::handle array) {
    const Tensor tensor = tensor_for(input, array);
    sample.inputs[input.name] = Tensor::copy(tensor.info(), tensor.bytes()).value();
  };
  if (nb::isinstance<nb::dict>(given)) {
    for (const auto [key, array] : nb::borrow<nb::dict>(given)) {
      const std::string name = nb::str(key).c_str();
      const std::size_t index = detail::index_of_name(inputs, name);
      // The quantizer refuses a name that is unknown.
      add(index < inputs.size() ? inputs[index] : Binding{name, 0, {}}, array);
    }
  } else if (inputs.size() == 1) {
    add(inputs[0], given);
  } else {
    throw Error(ErrorCode::WrongArgument,
                detail::format("each sample must be a dict, with the inputs {}", detail::quoted_names(inputs)));
  }
  return sample;
}

QuantizedModel quantize_file(const ModelSource& source, const std::string& destination, std::size_t count,
                             const nb::callable& read, QuantizeOptions options, std::size_t threads) {
  const nb::gil_scoped_release unlocked;
  cli::check_inlay_destination(destination, "quantize");
  cli::Model model = source.load();
  std::vector<Binding> inputs;
  inputs.reserve(model.graph.inputs.size());
  for (const Port& port : model.graph.inputs) {
    inputs.push_back({port.name, port.id, model.graph.values[port.value].info});
  }
  const Calibration calibration{count, [&](std::size_t index) {
                                  const nb::gil_scoped_acquire locked;
                                  return sample_of(inputs, read(index));
                                }};
  ThreadPool pool(ThreadOptions{.threads = threads});
  options.network = model.options;
  options.network.executor = &pool;
  QuantizedModel quantized = quantize_model<CpuAny>(std::move(model.graph), calibration, options).value();
  detail::write_inlay(quantized.graph, destination).value();
  return quantized;
}

QuantizedModel quantize_weights_of(const ModelSource& source, const std::string& destination, WeightOptions options) {
  const nb::gil_scoped_release unlocked;
  cli::check_inlay_destination(destination, "quantize");
  cli::Model model = source.load();
  options.network = model.options;
  QuantizedModel quantized = quantize_weights<CpuAny>(std::move(model.graph), options).value();
  detail::write_inlay(quantized.graph, destination).value();
  return quantized;
}

nb::tuple report_of(const QuantizedModel& model) {
  nb::list layers;
  for (const LayerError& layer : model.layers) {
    layers.append(nb::make_tuple(text_of(layer.name), layer.layer, text_of(to_string(layer.type)), layer.error));
  }
  return nb::make_tuple(model.error, layers, model.float_weight_bytes, model.weight_bytes, model.float_layers,
                        model.int16_layers);
}

}  // namespace

void bind_quantize(nb::module_& module) {
  nb::class_<QuantizeOptions>(module, "QuantizeOptions")
      .def("__init__",
           [](QuantizeOptions* self, bool int16, bool min_max) {
             new (self) QuantizeOptions{.activations = int16 ? DType::Int16 : DType::Int8,
                                        .ranges = min_max ? RangeMethod::MinMax : RangeMethod::LeastError};
           })
      .def_rw("integer_inputs", &QuantizeOptions::integer_inputs)
      .def_rw("integer_outputs", &QuantizeOptions::integer_outputs)
      .def_rw("equalize", &QuantizeOptions::equalize)
      .def_rw("correct_bias", &QuantizeOptions::correct_bias)
      .def_rw("float_layers", &QuantizeOptions::float_layers)
      .def_rw("int16_layers", &QuantizeOptions::int16_layers)
      .def_rw("error_budget", &QuantizeOptions::error_budget);
  module.def("quantize", [](const ModelSource& source, const std::string& destination, std::size_t count,
                            const nb::callable& read, const QuantizeOptions& options, std::size_t threads) {
    return report_of(quantize_file(source, destination, count, read, options, threads));
  });
  module.def("quantize_weights", [](const ModelSource& source, const std::string& destination, bool int4,
                                    std::int64_t block, const std::vector<std::string>& float_layers) {
    const WeightMode mode = int4 ? WeightMode::Int4 : WeightMode::Dynamic;
    return report_of(quantize_weights_of(source, destination, {mode, block, float_layers}));
  });
}

}  // namespace inlay::python
