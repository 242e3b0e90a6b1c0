// inlay convert
#include "inlay/compiled.hpp"
#include "inlay/formats/native.hpp"
#include "inputs/assembly.hpp"
#include "reports/output.hpp"

namespace inlay::cli {

void convert(const Arguments& arguments) {
  check_inlay_destination(arguments.destination, "convert");
  Model model = assemble_model(arguments, false);
  const Graph graph = optimize(arguments.backend, std::move(model.graph), model.options).value();
  detail::write_inlay(graph, arguments.destination).value();
  if (arguments.json) {
    print_json({{"file", arguments.destination}, {"layers", graph.nodes.size()}});
  }
}

}  // namespace inlay::cli
