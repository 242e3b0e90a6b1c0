#include "inlay/formats/tflite.hpp"

#include "cli/parser.hpp"

namespace inlay::cli {

const Parser tflite_parser{
    .load = [](const ModelFiles& files, const ImportOptions& options) { return load_tflite(files.path, options); },
    .operators = detail::tflite::operator_names,
    .unsupported = [](const ModelFiles& files) -> Result<std::vector<std::string>> {
      INLAY_TRY_ASSIGN(const detail::FileBytes file, detail::read_file(files.path));
      return detail::in_file(files.path, detail::tflite::unsupported_operators(file.bytes));
    }};

}  // namespace inlay::cli
