#include "session.hpp"

#include <random>

#include "commands/devices.hpp"
#include "inputs/inputs.hpp"
#include "opencl.hpp"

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

}  // namespace

const std::vector<std::string>& backends() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all = backend_names();
    all.insert(all.begin(), "opencl");
    return all;
  }();
  return names;
}

std::vector<std::string> levels() { return target_names(); }

std::string backend_of(const std::string& level) {
  return detail::compiled_kernels().choose_level(level).value().target.backend;
}

bool has_half_arithmetic() {
  const detail::KernelSet& kernels = detail::compiled_kernels();
  return kernels.computes_in_half(kernels.choose_level("").value().target);
}

Session::Session(Model model, const Arguments& arguments, const std::string& backend, const std::string& target)
    : pool_(ThreadOptions{.threads = arguments.threads, .pin = arguments.pin}) {
  model.options.target = target;
  model.options.executor = threads() > 1 ? &pool_ : nullptr;
  if (backend == "opencl") {
    auto started = create_opencl_context(std::move(model.graph), model.options, arguments.opencl).value();
    placement_ = report_placement(started);
    context_ = std::move(started.context);
  } else {
    context_ = create_network(backend, std::move(model.graph), model.options).value();
  }
  if (context_->precision() != model.options.precision) {
    notice("{} has no float16 arithmetic, so the model runs in float32{}",
           backend == "opencl" || backend == "ref" ? "the backend " + backend
                                                   : detail::format("the target {}", context_->target()),
           backend == "opencl" ? "; --half stores tensors in float16" : "");
  }
}

NamedTensors Session::fill(const NamedTensors& inputs, bool announce_seeded) {
  std::mt19937 random(0);
  NamedTensors filled;
  for (std::size_t i = 0; i < context_->inputs().size(); ++i) {
    const Binding input = context_->inputs()[i];
    const auto file = inputs.find(input.name);
    if (file == inputs.end() && announce_seeded) {
      notice("input '{}' was not given, and gets seeded values", input.name);
    }
    filled[input.name] = file == inputs.end() ? seeded_tensor(input.info, random) : narrowed(file->second, input);
    if (file != inputs.end() && file->second.type() != filled[input.name].type()) {
      notice("input '{}' is converted from {} to {}", input.name, file->second.type(), input.info.type);
    }
    context_->set_input(i, filled[input.name]).value();
  }
  return filled;
}

}  // namespace inlay::cli
