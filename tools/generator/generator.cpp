// Instantiates the planner and the header writer, and finds targets by name.
#include "generator/generator.hpp"

#include "generator/targets.hpp"
#include "inlay/codegen/generate.hpp"
#include "inlay/compiled.hpp"

namespace inlay::tools {

std::vector<std::string> generation_target_names() {
  std::vector<std::string> names;
  for (const detail::GenerationTarget& target : targets()) {
    names.emplace_back(target.name);
  }
  return names;
}

Result<detail::GeneratedHeader> generate_header(std::string_view target, Graph graph, const NetworkOptions& network,
                                                const detail::GenerateOptions& options) {
  for (const detail::GenerationTarget& known : targets()) {
    if (known.name == target) {
      return detail::generate_header(std::move(graph), known, detail::compiled_kernels(), network, options);
    }
  }
  return detail::wrong_argument("there is no target '{}'", target);
}

}  // namespace inlay::tools
