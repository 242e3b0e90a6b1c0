// A Context that takes and gives arrays by name.
#include <mutex>

#include "bindings.hpp"
#include "inlay/compiled.hpp"
#include "inlay/runtime/profile.hpp"
#include "inlay/runtime/thread_pool.hpp"

namespace inlay::python {
namespace {

std::size_t position_of(std::span<const Binding> bindings, const char* kind, std::string_view name) {
  const std::size_t index = detail::index_of_name(bindings, name);
  if (index == bindings.size()) {
    throw Error(ErrorCode::WrongArgument, detail::format("there is no {} named '{}'; the {}s are {}", kind, name, kind,
                                                         detail::quoted_names(bindings)));
  }
  return index;
}

class ArrayNetwork {
 public:
  /// What the contexts of one network share.
  struct Shared {
    std::unique_ptr<ThreadPool> pool;
    /// With their declared shapes.
    std::vector<Binding> inputs{};
    std::vector<Binding> outputs{};
    /// By input.
    std::vector<bool> is_carried{};
  };

  ArrayNetwork(std::shared_ptr<const Shared> shared, Context context)
      : shared_(std::move(shared)), context_(std::move(context)) {}

  static ArrayNetwork* load(const ModelSource& source, const std::string& backend, std::size_t threads, bool half,
                            std::vector<std::string> float32_layers, const std::map<std::string, std::string>& carry,
                            const std::string& weight_cache) {
    const auto shared =
        std::make_shared<Shared>(Shared{std::make_unique<ThreadPool>(ThreadOptions{.threads = threads})});
    cli::Model model = source.load(weight_cache);
    model.options.executor = shared->pool->workers() > 1 ? shared->pool.get() : nullptr;
    model.options.precision = half ? Precision::Float16 : Precision::Float32;
    model.options.float32_layers = std::move(float32_layers);
    model.options.carry = carry;
    std::map<std::string, Shape> declared;
    for (const Port& port : model.graph.inputs) {
      const auto fixed = model.options.input_shapes.find(port.name);
      declared[port.name] =
          fixed != model.options.input_shapes.end() ? fixed->second : model.graph.values[port.value].info.shape;
    }
    Context context = create_network(backend, std::move(model.graph), model.options).value();
    shared->outputs.assign(context.outputs().begin(), context.outputs().end());
    for (Binding input : context.inputs()) {
      const auto is_target = [&](const auto& pair) { return pair.second == input.name; };
      shared->is_carried.push_back(std::any_of(carry.begin(), carry.end(), is_target));
      input.info.shape = shared->is_carried.back() ? declared[input.name] : input.info.shape;
      shared->inputs.push_back(std::move(input));
    }
    return new ArrayNetwork(shared, std::move(context));
  }

  [[nodiscard]] ArrayNetwork* make_context() const {
    return new ArrayNetwork(shared_, context_.make_context().value());
  }
  [[nodiscard]] const Shared& shared() const { return *shared_; }
  [[nodiscard]] const Context& context() const { return context_; }

  nb::dict run(const nb::dict& arrays) {
    const std::vector<Tensor> inputs = tensors_of(arrays);
    std::vector<Tensor> outputs;
    {
      const nb::gil_scoped_release unlocked;
      outputs = run_tensors(inputs, nullptr);
    }
    nb::dict results;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      results[text_of(shared_->outputs[i].name)] = array_of(std::move(outputs[i]));
    }
    return results;
  }

  nb::list profile(const nb::dict& arrays, std::size_t runs) {
    const std::vector<Tensor> inputs = tensors_of(arrays);
    Profile profile;
    for (std::size_t i = 0; i < runs; ++i) {
      const nb::gil_scoped_release unlocked;
      run_tensors(inputs, &profile);
    }
    nb::list steps;
    const auto count = static_cast<double>(runs);
    for (const StepProfile& step : profile.steps()) {
      steps.append(
          nb::make_tuple(text_of(step.node), step.layer, step.kernel, step.seconds / count, step.macs / count));
    }
    return steps;
  }

  void reset() {
    const std::lock_guard lock(mutex_);
    context_.reset();
  }

  void seed(std::uint64_t value) {
    const std::lock_guard lock(mutex_);
    context_.seed(value);
  }

  void release_memory() {
    const std::lock_guard lock(mutex_);
    context_.release_memory().value();
  }

 private:
  /// By input. A carried one may be left out.
  [[nodiscard]] std::vector<Tensor> tensors_of(const nb::dict& arrays) const {
    const std::vector<Binding>& bindings = shared_->inputs;
    std::vector<Tensor> inputs(bindings.size());
    for (const auto [name, array] : arrays) {
      const std::size_t index = position_of(bindings, "input", nb::str(name).c_str());
      inputs[index] = tensor_for(bindings[index], array);
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i] && !shared_->is_carried[i]) {
        throw Error(ErrorCode::WrongArgument, detail::format("input '{}' was not given", bindings[i].name));
      }
    }
    return inputs;
  }

  /// Each result has memory of its own, which the run writes directly if its shape is known beforehand.
  std::vector<Tensor> run_tensors(const std::vector<Tensor>& inputs, Observer* observer) {
    const std::lock_guard lock(mutex_);
    // Every run binds every input again, so none is read after its array has gone.
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]) {
        (shared_->is_carried[i] ? context_.set_input(i, inputs[i])
                                : context_.bind_input(i, inputs[i].info(), inputs[i].data()))
            .value();
      }
    }
    context_.prepare().value();
    std::vector<Tensor> outputs(shared_->outputs.size());
    for (std::size_t i = 0; context_.allocation_free() && i < outputs.size(); ++i) {
      outputs[i] = Tensor::allocate(context_.outputs()[i].info).value();
    }
    run_into(outputs, observer).value();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i]) {
        const Tensor result = context_.output_tensor(i).value();
        outputs[i] = Tensor::copy(result.info(), result.bytes()).value();
      }
    }
    return outputs;
  }

  /// Whatever happens, the context keeps no pointer to the outputs or the observer.
  Status run_into(std::vector<Tensor>& outputs, Observer* observer) {
    Status status;
    for (std::size_t i = 0; status && i < outputs.size(); ++i) {
      status = outputs[i] ? context_.bind_output(i, outputs[i].info(), outputs[i].mutable_data()) : Status();
    }
    context_.observe(observer);
    status = status ? context_.run() : status;
    context_.observe(nullptr);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i]) {
        context_.unbind_output(i).value();
      }
    }
    return status;
  }

  std::shared_ptr<const Shared> shared_;
  Context context_;
  /// Runs give up the GIL, so Python's threads may meet here.
  std::mutex mutex_;
};

nb::list describe(std::span<const Binding> bindings) {
  nb::list rows;
  for (const auto& [name, id, info] : bindings) {
    const nb::object shape =
        info.shape.ranked() ? nb::cast(std::vector(info.shape.begin(), info.shape.end())) : nb::none();
    rows.append(nb::make_tuple(text_of(name), text_of(to_string(info.type)), shape, info.quantization.scale,
                               info.quantization.zero_point));
  }
  return rows;
}

}  // namespace

void bind_network(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<ArrayNetwork>(module, "Network")
      .def_static("load", ArrayNetwork::load, without_gil)
      .def("make_context", &ArrayNetwork::make_context, without_gil)
      .def("run", &ArrayNetwork::run)
      .def("profile", &ArrayNetwork::profile)
      .def("reset", &ArrayNetwork::reset, without_gil)
      .def("seed", &ArrayNetwork::seed, without_gil)
      .def("release_memory", &ArrayNetwork::release_memory, without_gil)
      .def("inputs", [](const ArrayNetwork& net) { return describe(net.shared().inputs); })
      .def("outputs", [](const ArrayNetwork& net) { return describe(net.shared().outputs); })
      .def("target", [](const ArrayNetwork& net) { return net.context().target(); })
      .def("precision", [](const ArrayNetwork& net) { return text_of(to_string(net.context().precision())); });
}

}  // namespace inlay::python
