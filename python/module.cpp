// The module inlay._inlay: its errors, conversion, and the command.
#include "bindings.hpp"
#include "inlay/compiled.hpp"
#include "inlay/formats/native.hpp"

namespace inlay::python {

cli::Model ModelSource::load(const std::string& weight_cache) const {
  cli::Arguments arguments;
  arguments.weight_cache = weight_cache;
  arguments.model = path;
  arguments.weights = weights;
  arguments.import.outputs = outputs;
  arguments.import.signature = signature;
  arguments.import.allow_newer_opset = allow_newer_opset;
  arguments.import.on_note = [this](const std::string& note) { notes.push_back(note); };
  for (const auto& [name, extents] : input_shapes) {
    if (extents.size() > max_rank) {
      throw Error(ErrorCode::WrongArgument, detail::format("the shape of '{}' has more than {} axes", name, max_rank));
    }
    arguments.import.input_shapes[name] = Dims(std::span(extents));
  }
  return cli::load_model(arguments);
}

namespace {

void convert(const ModelSource& source, const std::string& destination) {
  cli::check_inlay_destination(destination, "convert");
  cli::Model model = source.load();
  model.options.optimize = true;
  detail::write_inlay(optimize(CpuAny::name, std::move(model.graph), model.options).value(), destination).value();
}

int command(const std::vector<nb::bytes>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (const nb::bytes& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  return cli::exit_status_of(static_cast<int>(pointers.size()), pointers.data());
}

void bind_errors(nb::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc(
      "inlay.Error", "A bad model, input or option. Its message names the cause.", PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        const auto raise = [raised](const std::exception& error) {
          PyErr_SetObject(static_cast<PyObject*>(raised), text_of(error.what()).ptr());
        };
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          raise(error);
        } catch (const cli::UsageError& error) {
          raise(error);
        }
      },
      type);
}

}  // namespace
}  // namespace inlay::python

NB_MODULE(_inlay, module) {
  using namespace inlay::python;
  bind_errors(module);
  module.attr("version") =
      inlay::detail::format("{}.{}.{}", inlay::version_major, inlay::version_minor, inlay::version_patch);
  nb::class_<ModelSource>(module, "ModelSource")
      .def("__init__",
           [](ModelSource* self, const nb::bytes& path, const nb::bytes& weights,
              decltype(ModelSource::input_shapes) input_shapes, std::vector<std::string> outputs, std::string signature,
              bool allow_newer_opset) {
             new (self) ModelSource{{path.c_str(), path.size()}, {weights.c_str(), weights.size()},
                                    std::move(input_shapes),     std::move(outputs),
                                    std::move(signature),        allow_newer_opset};
           })
      .def("notes", [](const ModelSource& source) {
        nb::list notes;
        for (const std::string& note : source.notes) {
          notes.append(text_of(note));
        }
        return notes;
      });
  module.def("convert", convert, nb::call_guard<nb::gil_scoped_release>());
  module.def("command", command);
  bind_network(module);
  bind_quantize(module);
}
