// inlay operators: writes docs/operators.md from the parsers' own tables.
#include <set>

#include "inlay/compiled.hpp"
#include "inputs/model.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

void print_names(const char* title, const std::set<std::string>& names) {
  constexpr std::size_t width = 120;
  std::cout << "\n## " << title << " (" << names.size() << ")\n\n";
  std::string line;
  for (const std::string& name : names) {
    if (line.size() + name.size() + 5 > width) {
      std::cout << line << ",\n";
      line.clear();
    }
    detail::append_item(line, "`" + name + "`");
  }
  std::cout << line << '\n';
}

}  // namespace

void list_operators(const Arguments& /*arguments*/) {
  std::cout << "# Operators\n\n"
               "What each parser reads. Any other operator is refused by name, as is an attribute that inlay does not\n"
               "implement. `inlay operators > docs/operators.md` writes this page.\n";
  for (const FormatEntry& format : formats()) {
    if (format.parser != nullptr) {
      const std::vector<std::string> names = format.parser->operators();
      print_names(format.name, {names.begin(), names.end()});
    }
  }
  std::set<std::string> layers;
  for (const detail::LayerType* type : detail::compiled_kernels().layers) {
    layers.insert(type->traits.name);
  }
  print_names("inlay's own layers, to which those are lowered", layers);
}

}  // namespace inlay::cli
