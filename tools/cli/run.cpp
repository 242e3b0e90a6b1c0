// inlay run
#include <filesystem>

#include "inlay/interop/npy.hpp"
#include "output.hpp"
#include "session.hpp"

namespace inlay::cli {
namespace {

std::string first_elements(const Tensor& tensor) {
  constexpr std::size_t shown = 10;
  std::string items;
  for (std::size_t i = 0; i < std::min(tensor.size(), shown); ++i) {
    const bool real = is_float(tensor.type()) || tensor.type() == DType::UInt64;
    detail::append_item(items, real ? detail::format("{}", tensor.real(i)) : std::to_string(tensor.integer(i)));
  }
  return tensor.size() > shown ? items + ", ..." : items;
}

}  // namespace

void run(const Arguments& arguments) {
  NamedTensors inputs;
  for (const auto& [name, path] : arguments.inputs) {
    inputs[name] = load_npy(path).value();
  }
  Session session(arguments, inputs);
  session.fill(inputs, true);
  Context& context = session.context();
  context.run().value();

  const std::filesystem::path folder = arguments.destination;
  if (!folder.empty()) {
    std::filesystem::create_directories(folder);
  }
  Json outputs = Json::array();
  for (std::size_t i = 0; i < context.outputs().size(); ++i) {
    const Binding& output = context.outputs()[i];
    const Tensor tensor = context.output_tensor(i).value();
    outputs.push_back(to_json(output.name, output.info));
    if (!folder.empty()) {
      const std::string file = folder / detail::format("output_{}.npy", i);
      save_npy(tensor, file).value();
      outputs.back()["file"] = file;
    }
    if (!arguments.json) {
      print_line("{}: {} = {}", output.name, output.info, first_elements(tensor));
    }
  }
  if (arguments.json) {
    Json report{{"backend", arguments.backend}, {"outputs", outputs}};
    report.update(session.placement());
    print_json(report);
  }
}

}  // namespace inlay::cli
