// inlay generate
#include <set>

#include "generator/generator.hpp"
#include "inlay/codegen/external_rule.hpp"
#include "inputs/assembly.hpp"
#include "inputs/files.hpp"
#include "reports/output.hpp"

namespace inlay::cli {

std::vector<std::string> targets() { return tools::generation_target_names(); }

void generate(const Arguments& arguments) {
  const auto check = [](const Status& status) {
    if (!status) {
      throw UsageError(status.error().message());
    }
  };
  check(detail::check_global_name(arguments.name));
  check(arguments.section.empty() ? Status() : detail::check_section_name(arguments.section));
  spare_model(arguments, arguments.destination);
  detail::GenerateOptions options{.name = arguments.name,
                                  .extern_c = arguments.extern_c,
                                  .strips = !arguments.no_strips,
                                  .section = arguments.section};
  Arguments with_rules = arguments;
  std::set<std::string> unused;
  for (const auto& [name, function] : arguments.custom_functions) {
    check(detail::check_global_name(function));
    unused.insert(name);
    with_rules.import.custom_operators[name] =
        [&unused, key = name, rule = detail::external_rule(function, options.external_operators)](CustomOperator& use) {
          unused.erase(key);
          return rule(use);
        };
  }
  Model model = assemble_model(with_rules, true);
  if (!unused.empty()) {
    throw Error(ErrorCode::WrongArgument, detail::format("--custom: the model has no operator '{}'", *unused.begin()));
  }
  const auto header = tools::generate_header(arguments.target, std::move(model.graph), model.options, options).value();
  if (header.precision != arguments.precision) {
    notice("the target {} has no float16 arithmetic, so the model runs in float32", arguments.target);
  }
  for (const std::string& warning : header.warnings) {
    notice("{}", warning);
  }
  write_text(arguments.destination, header.text);
  if (arguments.json) {
    print_json({{"file", arguments.destination},
                {"name", arguments.name},
                {"target", arguments.target},
                {"precision", to_string(header.precision)},
                {"arena_bytes", header.arena_bytes},
                {"state_bytes", header.state_bytes},
                {"weight_bytes", header.weight_bytes},
                {"warnings", header.warnings}});
  } else {
    print_line("{} for {}: arena_bytes {}, weight_bytes {}", arguments.name, arguments.target, header.arena_bytes,
               header.weight_bytes);
  }
}

}  // namespace inlay::cli
