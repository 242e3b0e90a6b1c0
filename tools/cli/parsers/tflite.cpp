#include "inlay/formats/tflite.hpp"

#include "cli/parser.hpp"

namespace inlay::cli {

const Parser tflite_parser{.load = [](const ModelFiles& files, const ImportOptions& options) -> Result<Graph> {
                             detail::tflite::Names used;
                             for (const auto& [name, shape] : files.given_shapes) {
                               used.insert(name);
                             }
                             used.erase("");
                             INLAY_TRY_ASSIGN(detail::FileBytes file, detail::read_file(files.path, options.limits));
                             return detail::in_file(files.path, detail::tflite::load(std::move(file), options, used));
                           },
                           .operators = detail::tflite::operator_names,
                           .unsupported = [](const ModelFiles& files) -> Result<std::vector<std::string>> {
                             INLAY_TRY_ASSIGN(const detail::FileBytes file, detail::read_file(files.path));
                             return detail::in_file(files.path, detail::tflite::unsupported_operators(file.bytes));
                           }};

}  // namespace inlay::cli
