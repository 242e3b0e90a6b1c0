// inlay generate
#include "generator/generator.hpp"
#include "inputs/assembly.hpp"
#include "inputs/files.hpp"
#include "reports/output.hpp"

namespace inlay::cli {

std::vector<std::string> targets() { return tools::generation_target_names(); }

void generate(const Arguments& arguments) {
  if (const Status status = detail::check_model_name(arguments.name); !status) {
    throw UsageError(status.error().message());
  }
  spare_model(arguments, arguments.destination);
  Model model = assemble_model(arguments, true);
  const detail::GenerateOptions options{
      .name = arguments.name, .extern_c = arguments.extern_c, .strips = !arguments.no_strips};
  const auto header = tools::generate_header(arguments.target, std::move(model.graph), model.options, options).value();
  if (header.precision != arguments.precision) {
    notice("the target {} has no float16 arithmetic, so the model runs in float32", arguments.target);
  }
  write_text(arguments.destination, header.text);
  if (arguments.json) {
    print_json({{"file", arguments.destination},
                {"name", arguments.name},
                {"target", arguments.target},
                {"precision", to_string(header.precision)},
                {"arena_bytes", header.arena_bytes},
                {"weight_bytes", header.weight_bytes}});
  } else {
    print_line("{} for {}: arena_bytes {}, weight_bytes {}", arguments.name, arguments.target, header.arena_bytes,
               header.weight_bytes);
  }
}

}  // namespace inlay::cli
