// inlay generate
#include <filesystem>

#include "generator/generator.hpp"
#include "inlay/formats/common/output_file.hpp"
#include "output.hpp"
#include "session.hpp"

namespace inlay::cli {

std::vector<std::string> targets() { return tools::target_names(); }

void generate(const Arguments& arguments) {
  if (const Status status = detail::check_model_name(arguments.name); !status) {
    throw UsageError(status.error().message());
  }
  for (const std::string& source : {arguments.model, arguments.weights}) {
    if (std::error_code missing; std::filesystem::equivalent(source, arguments.destination, missing)) {
      throw UsageError(detail::format("the header would replace the model '{}'", source));
    }
  }
  Model model = load_model(arguments);
  settle_shapes(model, {});
  // Fixed shapes can leave more to fold, even in an .inlay file.
  model.options.optimize = true;
  const detail::GenerateOptions options{
      .name = arguments.name, .extern_c = arguments.extern_c, .strips = !arguments.no_strips};
  const auto header = tools::generate_header(arguments.target, std::move(model.graph), model.options, options).value();
  detail::write_file(arguments.destination, {std::as_bytes(std::span(header.text))}).value();
  if (arguments.json) {
    print_json({{"file", arguments.destination},
                {"name", arguments.name},
                {"target", arguments.target},
                {"arena_bytes", header.arena_bytes},
                {"weight_bytes", header.weight_bytes}});
  } else {
    print_line("{} for {}: arena_bytes {}, weight_bytes {}", arguments.name, arguments.target, header.arena_bytes,
               header.weight_bytes);
  }
}

}  // namespace inlay::cli
